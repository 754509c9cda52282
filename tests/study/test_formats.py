"""What any release has stored opens whole, and can be added to."""

import os
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study import InputError, InputWarning
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.answers.sheet import add_sheet

SAMPLES = Path(__file__).parent
FORMAT_1 = [
    Answer("outcome", 0, 1, 2.5),
    Answer("comparison", 1, 0),
    Answer("outcome", 2, 0, -0.125),
]
NEW = Answer("outcome", 3, 1, 5.0, 8.0, expert="Öz")


def log_of(path, outcome="pain", better="lower"):
    study = Study(
        SAMPLES / "format_2" / "records.csv",
        treatment="treat",
        outcome=outcome,
        better=better,
        control="placebo",
        covariates=["age", "ward"],
        id="patient",
    )
    return AnswerLog(study.wording, path)


def copied(name, folder):
    return Path(shutil.copy(SAMPLES / "format_1" / name, folder))


def test_the_samples_of_format_1():
    assert log_of(SAMPLES / "format_1/answers.csv").current() == FORMAT_1
    assert log_of(SAMPLES / "format_1/two_valued.csv", "cured", "yes").current() == [
        Answer("outcome", 0, 1, 1, is_label=True),
        Answer("outcome", 1, 0, 0.3),
        Answer("outcome", 3, 1, 0, is_label=True),
    ]


def test_the_samples_of_format_2():
    assert log_of(SAMPLES / "format_2/answers.csv").current() == [
        Answer("outcome", 0, 1, 2.5),
        Answer("outcome", 0, 1, -3, -1, expert="Dr Öz"),
        Answer("outcome", 1, 0, None, expert="Dr Öz"),
        Answer("comparison", 2, 1, expert="Lee"),
        Answer("comparison", 3, 0, None, expert="Lee"),
    ]
    assert log_of(SAMPLES / "format_2/two_valued.csv", "cured", "yes").current() == [
        Answer("outcome", 0, 1, 1, is_label=True),
        Answer("outcome", 1, 0, 1),
        Answer("outcome", 3, 1, 0.2, 0.4),
    ]


def test_the_first_write_migrates_and_keeps_a_copy(tmp_path):
    path = copied("answers.csv", tmp_path)
    original, log, second = path.read_bytes(), log_of(path), log_of(path)
    assert os.listdir(tmp_path) == ["answers.csv"] and path.read_bytes() == original
    log.add([NEW])
    assert log_of(path).current() == [*FORMAT_1, NEW]
    second.undo()
    assert log.current() == [*FORMAT_1[:2], NEW]
    assert [each.read_bytes() for each in tmp_path.glob("*format1*")] == [original]
    # A reader of format 1 refuses any other number here, so it cannot miss an expert or a range.
    assert pd.read_csv(path)["format"].tolist() == [1] * 6 + [2] * 2


def test_labels_stay_labels_after_a_migration(tmp_path):
    log = log_of(path := copied("two_valued.csv", tmp_path), "cured", "yes")
    expected = [*log.current(), Answer("outcome", 2, 0, 1.0)]
    log.add(expected[-1:])
    assert log_of(path, "cured", "yes").current() == expected


def test_a_migration_keeps_the_columns_that_someone_added(tmp_path):
    path = copied("answers.csv", tmp_path)
    pd.read_csv(path, dtype=str).assign(Expert="a note").to_csv(path, sep=";", index=False)
    log_of(path).add([NEW])
    assert log_of(path).current() == [*FORMAT_1, NEW]
    assert pd.read_csv(path, sep=";")["Expert (own)"].count() == 6


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.parametrize("step", range(7))  # three files, each synced and renamed, and the folder
def test_a_kill_at_any_step_of_a_migration(step, tmp_path):
    log = log_of(path := copied("answers.csv", tmp_path))
    original = path.read_bytes()
    if not (child := os.fork()):
        steps = iter(range(99))

        def dying(call):
            return lambda *given: os._exit(9) if next(steps) == step else call(*given)

        os.fsync, Path.replace = dying(os.fsync), dying(Path.replace)
        try:
            log.add([NEW])
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert log_of(path).current() == FORMAT_1 + [NEW] * (step > 3)
    log.add([NEW])
    assert log_of(path).current() == [*FORMAT_1, NEW]
    assert sorted(os.listdir(tmp_path)) == [path.name + end for end in ("", ".backup", ".format1")]
    assert (tmp_path / "answers.csv.format1").read_bytes() == original


def test_a_format_1_copy_saved_over_the_migrated_file(tmp_path):
    log_of(path := copied("answers.csv", tmp_path)).add([NEW])
    copied("answers.csv", tmp_path)
    with pytest.warns(InputWarning, match="has lost 1 row"):
        log_of(path).undo()
    assert log_of(path).current() == [*FORMAT_1[:2], NEW]


def test_a_changed_record_in_format_1_lists_the_columns(tmp_path):
    records = pd.read_csv(SAMPLES / "format_1/records.csv", dtype=str, keep_default_na=False)
    options = {"treatment": "treat", "outcome": "pain", "better": "lower", "control": "placebo"}
    study = Study(records.replace("34", "43"), covariates=["age"], id="patient", **options)
    path = SAMPLES / "format_1/answers.csv"
    with pytest.raises(InputError, match="one or more of 'treat', 'pain', 'age', 'ward'"):
        AnswerLog(study.wording, path)
    assert AnswerLog(study.wording, path, corrected="007").current() == FORMAT_1


def filled(name, answers):
    return pd.read_csv(SAMPLES / name, dtype=str).assign(answer=answers)


def test_the_first_release_s_sheets(tmp_path):
    log = log_of(None)
    add_sheet(log, filled("format_1/sheet.csv", ["2,5", "", "-0.125"]).assign(expert="a covariate"))
    book = openpyxl.load_workbook(SAMPLES / "format_1/sheet.xlsx")
    book.active["G3"] = "Placebo"
    book.save(tmp_path / "filled.xlsx")
    add_sheet(log, tmp_path / "filled.xlsx", "Lee")
    assert log.current() == [FORMAT_1[0], FORMAT_1[2], Answer("comparison", 1, 0, expert="Lee")]


def test_a_sheet_added_in_format_1_does_not_revert_its_correction(tmp_path):
    log = log_of(copied("answers.csv", tmp_path))
    assert "Added 0" in add_sheet(log, filled("format_1/sheet.csv", ["4", "", "-0.125"]))
    assert log.current() == FORMAT_1


def test_the_sheet_of_format_2():
    add_sheet(log := log_of(None), filled("format_2/sheet.csv", ["", "5-8"]))
    assert log.current() == [Answer("outcome", 3, 1, 5, 8, expert="Dr Öz")]
