"""A file as people save it gives the clean file's numbers, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest

from dmal_utils.study import InputError
from dmal_utils.study.reading import layout
from dmal_utils.study.reading.files import read_table


def csv(table, **options):
    return table.to_csv(index=False, **options)


SAVED = {
    "plain": csv,
    "semicolons": lambda t: csv(t, sep=";"),
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "byte-order mark": lambda t: "\ufeff" + csv(t, lineterminator="\r\n"),
    "title": lambda t: "Ward report, March, final\nage,,,,,,\n\n" + csv(t),
    "empty rows": lambda t: csv(t).replace("\n", "\n\n,,,,,,\n"),
    "spaces": lambda t: csv(t).replace(",", " , "),
    "upper case": lambda t: csv(t).upper(),
    "mixed case": lambda t: csv(t).replace("drug", "Drug", 5).replace("North", "north", 3),
    "full stops": lambda t: csv(t).replace("North", "North.", 3),
    "true and false": lambda t: csv(t.assign(smoker=t.smoker == "Yes")),
    "ones and zeros": lambda t: csv(t.assign(smoker=1.0 * (t.smoker == "Yes"))),
    "NA for missing": lambda t: csv(t, na_rep="NA"),
    "another order": lambda t: csv(t.iloc[::-1, ::-1]),
    "pandas index": lambda t: t.to_csv(),
}


def assert_same_records(study, clean):
    for part in ("x", "action", "outcome"):
        assert np.array_equal(*(getattr(s.cohort.records, part) for s in (study, clean)))
    assert study.cohort.units[study.cohort.rows].equals(clean.cohort.units[clean.cohort.rows])


@pytest.mark.parametrize("form", SAVED)
def test_text_files_give_the_clean_records(form, clinic, make, tmp_path):
    (path := tmp_path / "records.csv").write_bytes(SAVED[form](clinic).encode())
    assert_same_records(make(path), make())


def test_other_formats_give_the_clean_records(clinic, make, tmp_path):
    with pd.ExcelWriter(tmp_path / "r.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Notes")
        clinic.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    clinic.set_index("id").to_parquet(tmp_path / "r.parquet")
    for source in (tmp_path / "r.xlsx", tmp_path / "r.parquet", clinic.convert_dtypes()):
        assert_same_records(make(source), make())


def test_constant_columns_and_the_order_of_covariates_change_nothing(clinic, make):
    names = ["smoker", "year", "ward", "site", "bmi", "age"]
    study = make(clinic.assign(year=2020, site="A"), covariates=names)
    assert_same_records(study, make())
    assert "of no use: site, year" in str(study)


def test_duplicate_rows_are_kept_and_counted(clinic, make):
    study = make(pd.concat([clinic, clinic.head(2)], ignore_index=True), id=None)
    assert len(study.cohort.records) == 62
    assert "equal to another in every column used: 2 records" in str(study)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"1,234",0.5\n"12,000",1', [1234, 12000]),
        ('a,b\n"1,234.5",1\n"2,000",1', [1234.5, 2000]),
        ("a;b\n1.234;0,5\n987;1", [1234, 987]),
        ("a;b\n1,234;1\n987;1", "row 2: '1,234' could hold.*decimal="),
        ("a\tb\n1.234\t1\n45.000\t1", "row 2: '1.234'.*decimal="),
        ("a,b\n1.234,1\n45.000,1", [1.234, 45]),
        ("a,b\n1.234,0.5\n987,1\n735,1\n872,1", "decimal mark or a thousands separator"),
        ("a;b\n1.234;0.5\n987;1", [1.234, 987]),
        ("a;b\n1 234,5;1\n−2e3;1", [1234.5, -2000]),
        ("a,b\n1.234,1\n+.5,1", [1.234, 0.5]),
        ("a;b\n1.234;1\n987;1", "decimal mark or a thousands separator"),
        ('a,b\n"1,234",1\n987,1', "decimal mark or a thousands separator"),
        ('a,b\n"1,234",1\n1.5,1', "decimal mark or a thousands separator"),
        ('a,b\n1.234,1\n2.345,1\n"3,5",1', "decimal mark or a thousands separator"),
        ("a;b\n1,5;1\n2,5;1\n3.5;1", "row 4: '3.5' has another decimal mark"),
        ("a,b\n1,1\n\n2,1\nabout 3,1", "row 5: 'about 3' is not a number"),
        ("a,b\n1,1\n-Inf,1", "row 3: '-Inf' is infinite"),
        ("a,b\n1,1\n1,5,1", "row 3 has 3 cells"),
        ("a,b\n1,1\n2", "row 3 has 1 cell"),
        ('a,b\n1,1\n2,"x\n3,1', "after row 2: a quote"),
        ("a,b,A\n1,1,1", [1]),
        ("a,b,a\n1,1,1", "2 columns named 'a'"),
        ("b,a\nx,1\ny,2\nTotal,3", "row 4 holds totals"),
        ("b,a\nPartial,1\nPartial,2\nTotal,7", [1, 2, 7]),
        ("a,b\n", "has no rows"),
        ("", "is empty"),
    ],
)
def test_numbers_are_read_rightly_or_refused(content, expected, tmp_path):
    (path := tmp_path / "t.csv").write_text(content, encoding="utf-8")
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_table(path, "", ["a", "b"]).column("a").numbers()
    else:
        assert read_table(path, "", ["a", "b"]).column("a").numbers().tolist() == expected


def test_any_float_survives_either_decimal_mark(tmp_path):
    rng = np.random.default_rng(1)
    values = rng.normal(size=300) * 10.0 ** rng.integers(-12, 12, 300)
    for form in ({}, {"sep": ";", "decimal": ","}):
        pd.DataFrame({"a": values, "b": 1}).to_csv(tmp_path / "t.csv", index=False, **form)
        assert np.array_equal(read_table(tmp_path / "t.csv", "").column("a").numbers(), values)


def test_unreadable_files_are_named(clinic, make, tmp_path):
    clinic.to_csv(tmp_path / "old.csv", encoding="cp1252")
    (tmp_path / "bad.xlsx").write_text("text")
    (tmp_path / "bad.parquet").write_text("text")
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for year in ("2020", "2021"):
            clinic.to_excel(book, sheet_name=year)
    causes = {
        "old.csv": "not UTF-8",
        "bad.xlsx": "not a valid",
        "bad.parquet": "not a valid",
        "two.xlsx": "sheets '2020', '2021'",
        "none.csv": "Cannot read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            make(tmp_path / name)


def test_too_many_rows_are_refused_in_every_format(clinic, make, tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MOST_ROWS", 59)
    clinic.to_csv(tmp_path / "r.csv")
    clinic.to_parquet(tmp_path / "r.parquet")
    for source in (clinic, tmp_path / "r.csv", tmp_path / "r.parquet"):
        with pytest.raises(InputError, match="limit of 59 rows"):
            make(source)


def with_cell(column, value):
    return lambda t: t.assign(**{column: t[column].astype(object).mask(t.index == 7, value)})


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (None, {"outcome": "yy"}, "no column 'yy'. Did you mean 'y'"),
        (None, {"covariates": []}, "must name the columns"),
        (None, {"covariates": ["age", "Y"]}, "'y' is the outcome"),
        (None, {"covariates": ["age", "id"]}, "'id' is the id"),
        (None, {"covariates": ["age", "treat"]}, "'treat' is the treatment"),
        (None, {"covariates": ["age", "AGE"]}, "listed twice"),
        (None, {"covariates": [f"x{i}" for i in range(201)]}, "limit of 200 covariates"),
        (None, {"categorical": ["y"]}, "`covariates` lacks"),
        (None, {"control": None}, "which value of 'treat' is the control: 'drug', 'None'"),
        (None, {"control": "placebo"}, "'placebo' is not a value of 'treat'"),
        (None, {"better": "more"}, "'higher' or 'lower', not 'more'"),
        (None, {"better": None}, "`better` is required"),
        (None, {"id": None, "answers": "a.csv"}, "needs `id`"),
        (None, {"missing": [99]}, "maps a column"),
        (lambda t: t.assign(treat=t.smoker.map({"Yes": 2, "No": 1})), {"control": None}, "1, 2"),
        (lambda t: t.assign(treat="drug"), {}, r"has 1: 'drug' \(60\)"),
        (with_cell("treat", "other"), {}, "index 7: 'other' is too rare"),
        (with_cell("age", "old"), {}, "'age', index 7: 'old' is not a number"),
        (with_cell("y", np.inf), {}, "'y', index 7: 'inf' is infinite"),
        (with_cell("id", None), {}, "every row needs an id"),
        (lambda t: t.assign(id=t.id.mask(t.index == 7, t.id[2])), {}, "duplicate id.*at 2"),
        (lambda t: t.set_axis([1] * 60), {"id": None}, "index has duplicate ids: 1"),
        (lambda t: t.assign(y=t.y.where(t.treat == "None")), {}, "'drug' has an outcome"),
        (lambda t: t.assign(y=1), {}, "numbers that vary"),
        (lambda t: t.assign(y=np.where(t.y > 0, "cured", "ill")), {}, "good value of 'y'"),
        (lambda t: t.assign(age="~" + t.age.astype(str)), {}, "looks like a date or a number"),
        (
            lambda t: t.assign(age=pd.date_range("2020", periods=60).strftime("%d/%m/%y")),
            {},
            "dates as 2021",
        ),
        (lambda t: t.assign(ward="P" + t.id), {}, "An id or free text is no covariate"),
    ],
)
def test_refusals_name_their_cause(change, settings, cause, clinic, make):
    with pytest.raises(InputError, match=cause):
        make(change(clinic) if change else clinic, **settings)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("No", "YES"), (0.0, 1.0)])
def test_the_control_is_inferred_from_no_and_yes(labels, clinic, make):
    treated = clinic.treat == "drug"
    study = make(clinic.assign(treat=[labels[each] for each in treated]), control=None)
    assert study.cohort.actions.labels == labels
    assert_same_records(study, make())


def test_missing_values_keep_their_rows_or_are_counted(clinic, make):
    clinic.loc[[0, 1], "age"] = 999
    clinic.loc[2, "ward"] = None
    clinic.loc[clinic.index[clinic.treat == "drug"][-2:], "y"] = -99
    clinic.loc[4, "treat"] = None
    study = make(clinic, missing={"age": 999, "y": [-99]})
    assert len(study.cohort.records) == 57
    for note in (
        "outcome: 0 with treat = None and 2 with treat = drug",
        "treatment: 1 row",
        "age (2), bmi (1), ward (1)",
        "ward (4)",
    ):
        assert note in str(study)
    x = study.cohort.everyone.x
    assert x[:, 0].max() < 80
    assert np.flatnonzero(x[:, 1]).tolist() == [0, 1]


def test_codes_are_levels_in_any_spelling(clinic, make):
    clinic["ward"] = clinic.ward.map({"North": "01", "Süd": "02", "NA": "NA"})
    study = make(clinic, categorical=["ward"])
    targets = clinic.head(3).assign(ward=[2.0, np.nan, 3.0])
    levels = study.cohort.covariates.parts[-1].levels
    assert levels == ["", "01", "02"]
    assert study.cohort.targets(targets).x[:, -2].tolist() == [2, 0, -1]
