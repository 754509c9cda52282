"""The question sheet goes to an expert, and comes back with nothing misapplied."""

import io

import openpyxl
import pandas as pd
import pytest

from dmal_utils.study import InputError
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.answers.sheet import Sheet, add_sheet
from dmal_utils.study.export import as_csv, by_unit

LABELS = {
    "y": {"name": "Gain", "unit": "kg"},
    "bmi": "Answer",
    "treat": {"name": "Therapy", "values": {"None": "=waiting", "drug": "Médicament, daily"}},
}


@pytest.fixture(params=["file", "memory"])
def log(request, make, clinic, tmp_path):
    clinic = clinic.assign(id=[f"01-{n:03d}" for n in range(1, 61)], bmi=clinic.bmi / 3)
    wording = make(clinic, labels=LABELS, shown=["age", "bmi", "y"]).wording
    return AnswerLog(wording, tmp_path / "answers.csv" if request.param == "file" else None)


def sheet(log, kind="outcome", expert=None):
    questions = pd.DataFrame({"unit": ["01-001", "01-002", "01-003"], "action": "drug"})
    return Sheet(log, questions, kind, expert)


def table(log, *given):
    return pd.read_csv(io.StringIO(sheet(log, *given).csv()), dtype=str, keep_default_na=False)


def values(log):
    return {answer.row: answer.value for answer in log.current()}


def test_it_asks_in_words_and_shows_only_what_it_may(log):
    asked = table(log)
    shown = ["unit", "question", "answer", "age", "Answer (on record)", "Gain (kg)"]
    assert list(asked.columns[:6]) == shown and not {"ward", "smoker"} & set(asked.columns)
    for words in ("Médicament, daily", "in kg", "higher is better", "don't know"):
        assert words in asked.question[0]


def test_the_workbook(log, tmp_path):
    sheet(log, "comparison", "=Öz").write(path := tmp_path / "s.xlsx")
    book = openpyxl.load_workbook(path)
    page = book.active
    visible = [c.value for c in page[4] if not page.column_dimensions[c.column_letter].hidden]
    assert visible[:3] == ["unit", "question", "answer"] and visible[-2:] == ["Gain (kg)", "expert"]
    assert "for =Öz" in page["A1"].value and page.freeze_panes == "D5"
    assert (page["C5"].number_format, page["E5"].number_format) == ("@", "0.00")
    assert str(page.data_validations.dataValidation[0].sqref) == "C5 C6 C7"
    assert "f" not in {cell.data_type for each in book for row in each for cell in row}
    for row, (choice,) in enumerate(book["Choices"].values, 5):
        page.cell(row, 3, choice).data_type = "s"
    book.save(path)
    add_sheet(log, path)
    assert [(a.action, a.value) for a in log.current()] == [(0, 1), (1, 1), (0, None)]
    assert {answer.expert for answer in log.current()} == {"=Öz"}


def test_a_percent_cell_is_not_a_hundredth(log, tmp_path):
    sheet(log).write(path := tmp_path / "s.xlsx")
    book = openpyxl.load_workbook(path)
    book.active.cell(5, 3, 0.3).number_format = "0%"
    book.save(path)
    with pytest.raises(InputError, match="Row 5: .*could mean 30 or 0.3"):
        add_sheet(log, path)


def test_another_encoding_spoils_neither_name_nor_label(log, tmp_path):
    filled = table(log, "comparison", "Łukasz Öz")
    filled["answer"] = ["Médicament, daily", "don’t know", ""]
    filled.to_csv(tmp_path / "s.csv", sep=";", index=False, encoding="cp1252", errors="replace")
    add_sheet(log, tmp_path / "s.csv")
    found = [(answer.expert, answer.action, answer.value) for answer in log.current()]
    assert found == [("Łukasz Öz", 1, 1), ("Łukasz Öz", 0, None)]


def test_whose_answers_they_are(log):
    filled = table(log, "outcome", "Ann").assign(answer="1")
    for edited in (filled.assign(expert="Bo"), filled.drop(columns="made for")):
        with pytest.raises(InputError, match="Name the expert"):
            add_sheet(log, edited)
    assert "3 answers by 'Ann'" in add_sheet(log, filled)
    assert "3 already there" in add_sheet(log, filled, " ANN")
    assert "3 answers by 'Bo' (0 in place" in add_sheet(log, filled.assign(expert="Bo"), "Bo")


@pytest.mark.parametrize("unit", ["01-007", "01-999", "02-001", ""])
def test_an_edited_unit_is_refused(unit, log):
    filled = table(log).assign(answer="1", unit=[unit, "01-002", "01-003"])
    with pytest.raises(InputError, match=f"names the unit '{unit}', but .* for '01-001'"):
        add_sheet(log, filled)
    assert not log.current()


def test_adding_it_again_reverts_nothing(log):
    filled = table(log).assign(answer=["1", "2", "3"])
    add_sheet(log, filled)
    log.undo()
    log.add([Answer("outcome", 0, 1, 1.5)])
    receipt = add_sheet(log, filled)
    assert "1 already there" in receipt and "corrected or undone: rows 0, 2." in receipt
    assert values(log) == {0: 1.5, 1: 2}
    add_sheet(log, filled.assign(answer=["1", "2.5", "3"]))
    add_sheet(log, filled)
    assert values(log) == {0: 1.5, 1: 2.5}
    add_sheet(log, table(log).assign(answer=["1", "", "3"]))  # asked anew
    assert values(log) == {0: 1, 1: 2.5, 2: 3}


def test_nor_in_another_answers_file(log):
    log.add([Answer("outcome", row, 1, 0.0) for row in range(10, 12)])
    filled, other = table(log).assign(answer=["1", "", ""]), AnswerLog(log.wording, None)
    add_sheet(other, filled)
    other.add([Answer("outcome", 0, 1, 1.5)])
    add_sheet(other, filled)
    assert values(other) == {0: 1.5}


def test_a_far_value_is_added_and_named(log):
    receipt = add_sheet(log, table(log).assign(answer=["1", "250", "?"]))
    assert receipt.count("Check row") == 1 and "row 1, which was added: 250 kg lies far" in receipt
    assert values(log) == {0: 1, 1: 250, 2: None}


def test_without_ids_the_decisions_file_names_units_as_the_form_does(make, clinic):
    cohort = make(clinic.iloc[5:], id=None).cohort
    written = as_csv(by_unit(pd.DataFrame({"effect": 0.5}, index=cohort.units)))
    assert pd.read_csv(io.StringIO(written), dtype=str).unit.tolist() == cohort.unit_texts
