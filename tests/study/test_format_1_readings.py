"""Answers in format 1 still open where a column is now read otherwise than when they were given.

The records are simulated. The answers and sheets beside them were written by the first release.
"""

import shutil
from pathlib import Path

import pytest

from dmal_utils import Study
from dmal_utils.study import InputError

STORED = Path(__file__).parent / "format_1_readings"
ROLES = {"treatment": "dose", "outcome": "y", "better": "higher", "id": "id", "control": 1}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def given(study):
    return [(study.cohort.unit_texts[a.row], a.kind, a.action) for a in study.log.current()]


def test_padded_ids_dates_percentages_and_merged_cells(folder):
    answers = folder / "workbook_answers.csv"
    study = Study(folder / "workbook.xlsx", covariates="seen,share,ward", answers=answers, **ROLES)
    assert given(study) == [("008", "outcome", 0), ("010", "outcome", 0), ("008", "comparison", 1)]
    assert study.cohort.records.outcome.max() == 61  # the workbook stores 0.61, and shows 61%
    assert study.answers.value.dropna().tolist() == pytest.approx([35, 20])
    study.add_sheet(folder / "workbook_sheet.csv")
    study.answer("007", 2, 55)
    again = Study(folder / "workbook.xlsx", covariates="seen,share,ward", answers=answers, **ROLES)
    assert again.answers.value.dropna().tolist() == pytest.approx([35, 40, 55])


@pytest.mark.parametrize("decimal", ".,")
def test_written_dates_money_bounds_and_thousands(decimal, folder):
    options = {"covariates": "seen,fee,age", "answers": folder / "text_answers.csv"} | ROLES
    study = Study(folder / "text.tsv", decimal=decimal, **options)
    assert given(study) == [("P0", "outcome", 1), ("P3", "outcome", 0), ("P0", "comparison", 1)]
    study.add_sheet(folder / "text_sheet.csv")
    assert study.answers.value.dropna().tolist() == [900, 950]

    records = (folder / "text.tsv").read_text("utf-8")
    (folder / "text.tsv").write_text(records.replace("Jun 15", "Jun 14"), "utf-8")
    with pytest.raises(InputError, match="unit 'P0' has changed"):
        Study(folder / "text.tsv", decimal=decimal, **options)


@pytest.mark.parametrize("better", ["lower", 0])
def test_two_values_that_a_workbook_shows_otherwise(better, folder):
    """The dose is shown as 00 or 01, and the outcome as 0% or 100%."""
    options = ROLES | {"better": better, "control": None, "covariates": "age"}
    study = Study(folder / "two_valued.xlsx", answers=folder / "two_valued_answers.csv", **options)
    study.add_sheet(folder / "two_valued_sheet.csv")
    assert study.answers.answer.tolist() == ["30%", '"100%"', '"01"', '"0%"', "20%"]
    assert study.wording.direction == 'For y, "0%" is better.'
