"""Money, units, bounds, dates, workbooks and the files of statistical packages."""

import datetime as dt
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from dmal_utils.study import InputError
from dmal_utils.study.reading import files
from dmal_utils.study.reading.files import read_table
from dmal_utils.study.views.overview import overview


def column(*cells, **options):
    return read_table(pd.DataFrame({"a": cells}), "the table", **options).column("a")


def assert_same_records(study, clean):
    for part in ("x", "action", "outcome"):
        assert np.array_equal(*(getattr(s.cohort.records, part) for s in (study, clean)))


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$1,234.50", "-$2", "$-3", "($4.00)", "$ (5)", "6"], [1234.5, -2, -3, -4, -5, 6], "$"),
        (["1.234,5 €", "2\u00a0€"], [1234.5, 2], "€"),
        (["₹33", "NA"], [33, np.nan], "₹"),
        (["(525.13)", "1,200.50"], [-525.13, 1200.5], ""),
        (["CHF 1'200", "CHF 3"], [1200, 3], "CHF"),
        (["30%", "7.5 %", "0"], [30, 7.5, 0], "%"),
        (["12 mg/dL", "<5 mg/dL"], [12, 5], "mg/dL"),
        (["40", ">85", "90+", "≤ 18"], [40, 85, 90, 18], ""),
    ],
)
def test_amounts_lose_their_unit_and_are_shown_as_written(cells, values, unit):
    read = column(*cells)
    np.testing.assert_array_equal(read.numbers(), values)
    assert (read.unit, read.shown(1)) == (unit, cells[1])


@pytest.mark.parametrize(
    "cells",
    [
        ["<18", "18-65", ">65"],
        ["<=50K", ">50K", "other"],
        ["none", "5 mg", "10 mg"],
        ["1st", "2nd"],
        ["(1)", "(2)"],
        ["3 West", "4 West"],
        [f"ICD {code}" for code in range(250, 280)],
    ],
)
def test_bands_and_doses_stay_labels(cells):
    assert not column(*cells).holds_numbers


@pytest.mark.parametrize(
    ("unit", "odd"), [("$", "5 €"), ("%", "0.3"), ("kg", "9 lb"), ("k", "900")]
)
def test_mixed_units_are_refused(unit, odd):
    with pytest.raises(InputError, match=f"index 20: '{odd}' is not in"):
        column(*(f"{each} {unit}" for each in range(1, 21)), odd).numbers()


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y", "%d %B %Y"),
        *("%d-%b-%Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"),
    ],
)
def test_dates_count_days_in_any_layout(layout):
    minutes = np.random.default_rng(0).integers(-20_000_000, 30_000_000, 60)
    minutes -= 0 if "%M" in layout else minutes % 1440
    dates = [dt.datetime(1970, 1, 1) + dt.timedelta(minutes=int(each)) for each in minutes]
    for cells in ([each.strftime(layout) for each in dates], dates):
        np.testing.assert_allclose(column(*cells).numbers(), minutes / 1440, rtol=0, atol=1e-9)


def test_a_time_zone_counts():
    assert column("1970-01-02T06:00+06:00", "1970-01-01 18:00-0600").numbers().tolist() == [1, 1]


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["13/02/2024", "02/14/2024"]])
def test_day_and_month_in_doubt_are_refused(cells):
    with pytest.raises(InputError, match=r"index 0.*the day or the month first"):
        column(*cells).numbers()


def test_a_bound_is_flagged_in_a_covariate_and_refused_in_the_outcome(clinic, make):
    old = clinic.age > 70
    topped = clinic.assign(age=clinic.age.astype(str).mask(old, ">70"))
    study = make(topped)
    assert np.array_equal(study.cohort.everyone.x[:, :2], np.c_[clinic.age.clip(upper=70), old])
    assert "age = '>70'" in str(study)
    assert make().cohort.targets(topped).x[:, -1].tolist() == old.tolist()
    with pytest.raises(InputError, match=r"'>70'.* is only a bound.*would bias"):
        make(topped, outcome="age", covariates="bmi")
    halves = clinic.assign(y=np.where(clinic.y > 0, ">50K", "<=50K"))
    assert make(halves, better=">50K").cohort.records.outcome.sum() == (clinic.y > 0).sum()


def test_targets_must_be_in_the_terms_of_the_records(clinic, make):
    study = make(clinic.assign(age=clinic.age.astype(str) + "%"))
    with pytest.raises(InputError, match="not written as the records are: in '%'"):
        study.cohort.targets(clinic.assign(age=clinic.age / 100))


def test_options_apply_to_records_and_targets(clinic, make, tmp_path):
    clinic["age"] *= 20
    grouped = clinic.assign(age=[f"{each:,}".replace(",", ".") for each in clinic.age])
    names = {"covariates": "age,ward"}
    grouped.drop(columns="bmi").to_csv(path := tmp_path / "r.tsv", sep="\t", encoding="cp1252")
    with pytest.raises(InputError, match='encoding="cp1252"'):
        make(path, **names)
    with pytest.raises(InputError, match='decimal=","'):
        make(path, encoding="cp1252", **names)
    grouped.to_csv(path, sep="\t", encoding="cp1252", decimal=",")
    study = make(path, encoding="cp1252", decimal=",", **names)
    assert_same_records(study, make(clinic, **names))
    assert np.array_equal(study.cohort.targets(path).x, study.cohort.everyone.x)
    for option in ({"decimal": ";"}, {"encoding": "klingon"}):
        with pytest.raises(InputError, match=f"`{next(iter(option))}` is"):
            make(path, **option)


def test_a_stored_number_is_never_in_doubt(tmp_path):
    pd.DataFrame({"a": [1.234, 735, 872, 940]}).to_excel(tmp_path / "t.xlsx")
    for decimal in (None, ","):
        table = read_table(tmp_path / "t.xlsx", "", decimal=decimal)
        assert table.column("a").numbers().tolist() == [1.234, 735, 872, 940]


def test_a_workbook_reads_as_its_csv_copy(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "code", "seen", "share", "ward"])
    for row in ([7, 12, dt.date(2021, 6, 15), 0.07, "North"], [1234, 304, dt.date(2021, 1, 2), 1]):
        book.active.append(row)
        for cell, layout in zip(
            book.active[book.active.max_row], ["000", '"P"00-00', "d-mmm", "0%"], strict=False
        ):
            cell.number_format = layout
    book.active.merge_cells("E2:E4")
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text(
        "id,code,seen,share,ward\n007,P00-12,15/06/2021,7%,North\n1234,P03-04,02/01/2021,100%,North"
    )
    sheet, copy = (read_table(tmp_path / name, "") for name in ("t.xlsx", "t.csv"))
    for name in copy.headers:
        for row in (0, 1):
            assert sheet.column(name).essence(row) == copy.column(name).essence(row)
    assert sheet.cells.to_numpy().tolist() == [
        ["007", "P00-12", "2021-06-15", "7%", "North"],
        ["1234", "P03-04", "2021-01-02", "100%", "North"],
    ]


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [("y", "=1+1", "row 9.*formula with no saved value"), ("ward", "#REF!", "row 9: '#REF!'")],
)
def test_uncalculated_cells_are_refused_only_where_used(name, cell, cause, clinic, make, tmp_path):
    spoilt = clinic[name].astype(object).mask(clinic.index == 7, cell)
    clinic.assign(unused=spoilt).to_excel(path := tmp_path / "r.xlsx", index=False)
    assert_same_records(make(path), make())
    clinic.assign(**{name: spoilt}).to_excel(path, index=False)
    with pytest.raises(InputError, match=cause):
        make(path)


def test_any_damage_to_a_workbook_gets_a_message(clinic, tmp_path):
    clinic.head(3).to_excel(tmp_path / "good.xlsx")
    with zipfile.ZipFile(tmp_path / "good.xlsx") as good:
        parts = {name: good.read(name) for name in good.namelist()}
    damages = [lambda _: None, lambda xml: xml[:99], lambda xml: xml.replace(b'="', b'="x')]
    for name in ("[Content_Types].xml", "xl/workbook.xml", "xl/worksheets/sheet1.xml"):
        for damage in damages:
            with zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
                for each, data in (parts | {name: damage(parts[name])}).items():
                    if data:
                        bad.writestr(each, data)
            with pytest.raises(InputError, match=r"bad\.xlsx"):
                read_table(tmp_path / "bad.xlsx", "")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_text(suffix, clinic, make, tmp_path, monkeypatch):
    clinic.to_csv(path := tmp_path / f"r.csv.{suffix}")
    assert_same_records(make(path), make())
    monkeypatch.setattr(files, "MOST_BYTES", path.stat().st_size)
    with pytest.raises(InputError, match="bytes when unpacked"):
        make(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=path.name):
        make(path)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_declared_labels_and_missing_values(suffix, clinic, make, tmp_path):
    labels = {"ward": {3: "North", 1: "Süd", 2: "NA"}, "treat": {1: "drug", 2: "None"}}
    codes = {
        name: clinic[name].map({v: k for k, v in each.items()}) for name, each in labels.items()
    }
    coded, path = clinic.assign(**codes), tmp_path / f"r.{suffix}"
    declared = {"variable_value_labels": labels, "column_labels": {"bmi": "Body mass"}}
    if suffix == "sav":
        pyreadstat.write_sav(coded.fillna(-9), path, missing_ranges={"bmi": [-9]}, **declared)
    else:
        coded["bmi"] = coded.bmi.astype(object).fillna("a")
        pyreadstat.write_dta(coded, path, missing_user_values={"bmi": ["a"]}, **declared)
    study = make(path)
    assert_same_records(study, make())
    assert study.cohort.table.titles == {"bmi": "Body mass"}
    for targets in (path, clinic, clinic.assign(**codes)):
        assert np.array_equal(study.cohort.targets(targets).x, study.cohort.everyone.x)


def test_sas_transport_and_damaged_files(clinic, make, tmp_path):
    pyreadstat.write_xport(clinic, tmp_path / "r.xpt")
    assert_same_records(make(tmp_path / "r.xpt"), make())
    for suffix in ("dta", "sav", "sas7bdat", "xpt"):
        (tmp_path / f"bad.{suffix}").write_text("text")
        with pytest.raises(InputError, match="not a valid"):
            make(tmp_path / f"bad.{suffix}")


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (
            lambda t: t.to_csv(index=False).replace("\n", "\n,years,kg/m²,,,,mm\n", 1),
            "second header",
        ),
        (lambda t: t.to_csv(sep=" ", index_label=False, quoting=2), "spaces.*row names"),
        (lambda t: t.to_csv(sep="\t", index_label=False), "row names"),
    ],
)
def test_other_layouts_are_named(save, cause, clinic, make, tmp_path):
    (tmp_path / "r.txt").write_text(save(clinic), "utf-8")
    with pytest.raises(InputError, match=cause):
        make(tmp_path / "r.txt")


def test_the_overview_describes_columns_and_suggests_none(clinic):
    table = clinic.assign(seen=pd.date_range("2020", periods=60), bmi=clinic.bmi.fillna(-9))
    shown = overview(read_table(table.assign(age="$" + clinic.age.astype(str)), "the records"))
    for part in ("from 2020-01-01 to 2020-02-29", "($)", "'-9' looks like a code"):
        assert part in shown
    assert "--covariates" not in shown
