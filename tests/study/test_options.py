"""An option or a label means the same in the records, the targets, the sheet and the commands."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

from dmal_utils.cli import app
from dmal_utils.study import InputError
from dmal_utils.study.answers.sheet import Sheet


@pytest.mark.parametrize("words", [{1: "No", 2: "Yes"}, {1: "Yes", 2: "No"}, {0: "Yes", 1: "No"}])
@pytest.mark.parametrize("in_the_file", [True, False])
def test_yes_is_the_code_with_that_label(words, in_the_file, make, clinic, tmp_path):
    codes = {each: code for code, each in words.items()}
    coded = np.where(clinic.y > 0, codes["Yes"], codes["No"])
    table = clinic.assign(y=coded, treat=coded[::-1])
    source, labels = table, {name: {"values": words} for name in ("y", "treat")}
    if in_the_file:
        source, labels = tmp_path / "r.sav", None
        pyreadstat.write_sav(table, source, variable_value_labels={"y": words, "treat": words})
    for said, code in codes.items():
        study = make(source, better=code, control=code, labels=labels)
        assert study.wording.direction == f'For y, "{said}" is better.'
        assert study.wording.actions[0] == said
        study.answer(clinic.id[0], said.upper(), said.lower())
        assert study.answers[["action", "answer"]].values.tolist() == [[code, f'"{said}"']]


def test_missing_takes_a_value_label(make, clinic, tmp_path):
    words = {"y": {1: "Yes", 2: "No", 3: "Refused"}}
    pyreadstat.write_dta(
        clinic.assign(y=[1, 2, 3] * 20), tmp_path / "r.dta", variable_value_labels=words
    )
    study = make(tmp_path / "r.dta", better="No", missing={"y": "refused"})
    assert len(study.cohort.records) == 40
    assert study.wording.outcomes == ("Yes", "No")


def test_without_labels_yes_is_neither_1_nor_2(make, clinic):
    table = clinic.assign(y=1 + (clinic.y > 0), smoker=1 + (clinic.smoker == "Yes"))
    with pytest.raises(InputError, match="`better` must be"):
        make(table, better="yes")
    study = make(table, categorical="smoker")
    with pytest.raises(InputError, match="cannot be 'yes'"):
        study.answer(clinic.id[0], "drug", "yes")
    with pytest.raises(InputError, match="'smoker'.* is not a number"):
        study.cohort.targets(clinic)


def test_a_fraction_is_not_taken_for_a_percentage(make, clinic):
    study = make(clinic.assign(y=[f"{30 + each:.1f}%" for each in clinic.y]))
    with pytest.raises(InputError, match=r"0\.35% or 35%"):
        study.answer(clinic.id[0], "drug", 0.35)
    for unit, given in zip(clinic.id, ["35%", 35], strict=False):
        study.answer(unit, "drug", given)
    assert study.answers.value.tolist() == [35, 35]


def test_a_number_stored_in_a_sheet_is_never_in_doubt(make, clinic, tmp_path):
    study, path = make(decimal=","), tmp_path / "sheet.xlsx"
    Sheet(study.log, pd.DataFrame({"unit": clinic.id[:2], "action": "drug"}), "outcome").write(path)
    book = openpyxl.load_workbook(path)
    book.active["C5"], book.active["C6"] = 1.125, "1,375"
    book.save(path)
    study.add_sheet(path)
    assert study.answers.value.tolist() == [1.125, 1.375]


def test_a_placeholder_date_and_minus_one_among_yes_and_no_are_codes(make, clinic):
    seen = pd.Series(pd.date_range("2021", periods=60, freq="5D").strftime("%F"))
    table = clinic.assign(seen=seen.mask(seen.index < 12, "9999-12-31"))
    with pytest.raises(InputError, match=r"missing=\{'seen': \['9999-12-31'\]\}"):
        make(table, covariates="seen")
    assert "seen (12)" in repr(make(table, covariates="seen", missing={"seen": "9999-12-31"}))
    with pytest.raises(InputError, match="'-1' .* looks like a slip or a code"):
        make(clinic.assign(y=[-1] * 4 + [0, 1] * 28))
    assert make(clinic.assign(y=[-1, 0, 0, 0, 0, 1] * 10)).cohort.outcome.pair is None


def test_columns_follows_the_options_that_it_advises(clinic, tmp_path):
    table = clinic.assign(bmi=clinic.bmi.fillna(-999), cost=[*range(100, 159), 90_000])
    table.to_csv(path := tmp_path / "r.csv", sep=";", decimal=",", index=False)

    def columns(*flags):
        return CliRunner().invoke(app, ["columns", str(path), *flags]).output

    assert "missing={'bmi': ['-999']}" in columns()
    assert columns().count("unclear") == 2
    settled = columns("--missing", "bmi=-999", "--genuine", "cost", "--categorical", "age")
    assert "unclear" not in settled
    assert f"{clinic.age.nunique()} levels" in settled


@pytest.mark.parametrize("command", ["columns", "init"])
def test_the_named_columns_pick_the_sheet(command, clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.ExcelWriter("r.xlsx") as book:
        clinic.add_prefix("old_").to_excel(book, sheet_name="Old", index=False)
        clinic.to_excel(book, sheet_name="New", index=False)
    result = CliRunner().invoke(app, [command, "r.xlsx", "--treatment", "treat"])
    shown = result.output if command == "columns" else (tmp_path / "study.toml").read_text()
    assert "smoker" in shown
    assert "old_" not in shown


def test_dates_can_name_units_and_actions(make, clinic, tmp_path):
    starts = pd.to_datetime(["2020-01-01", "2021-01-01"] * 30)
    table = clinic.assign(id=pd.date_range("2021", periods=60, freq="12h"), treat=starts)
    options = {"control": "2020-01-01", "answers": tmp_path / "answers.csv"}
    study = make(table, **options)
    study.answer(table.id[1], starts[0], 1)
    study.answer("2021-01-02", "2021-01-01", 2)
    read = make(table, **options).answers
    assert (read.unit.tolist(), read.action.tolist()) == (table.id[1:3].tolist(), list(starts[:2]))


def test_a_stand_in_is_no_cost_of_asking(make, clinic):
    study = make(clinic.assign(fee=[999] + [2] * 59), missing={"fee": 999})
    with pytest.raises(InputError, match=f"unit '{clinic.id[0]}' has none"):
        study.suggest(costs="fee")


@pytest.mark.parametrize("value", [True, 1.0, "1", -1])
def test_a_count_is_a_whole_number(value, make):
    for call in (
        lambda: make(seed=value),
        lambda: make(effort=value),
        lambda: make().suggest(n=value),
        lambda: make().rule(depth=value),
        lambda: make().form(goal=value),
    ):
        with pytest.raises(InputError, match="must be a whole number from"):
            call()
