"""The expert's answers are never lost, and never attached to another row."""

import multiprocessing
import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study import InputError, InputWarning
from dmal_utils.study.answers import log as answers

forking = pytest.mark.skipif(os.name != "posix", reason="needs fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.csv"


@pytest.fixture
def answered(make, clinic, path):
    study = make(answers=path)
    study.answer(clinic.id[0], "drug", 9)
    study.answer(clinic.id[0], "drug", 1.23456789)
    study.compare(clinic.id[1], "None")
    study.answer(clinic.id[2], "None", -3)
    study.undo()
    return study


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_format_1_sample_opens_for_ever():
    folder = Path(__file__).parent / "format_1"
    study = Study(
        folder / "records.csv",
        treatment="treat",
        outcome="pain",
        better="lower",
        control="placebo",
        covariates=["age", "ward"],
        id="patient",
        answers=folder / "answers.csv",
    )
    assert study.answers.fillna(0).to_numpy().tolist() == [
        ["007", "outcome", "drug", 2.5],
        ["7", "comparison", "placebo", 0],
        ["Zoë-1", "outcome", "placebo", -0.125],
    ]


def test_replacing_and_undoing_only_append(answered, clinic, path):
    assert answered.answers.value.fillna(0).tolist() == [1.23456789, 0]
    before = path.read_bytes()
    answered.undo()
    answered.undo()
    assert answered.answers.value.tolist() == [9]
    assert path.read_bytes().startswith(before)
    assert cells(path).retracts.tolist()[-3:] == ["4", "3", "2"]


def test_live_resumed_and_undone_studies_agree(fitted, clinic, path):
    live = fitted(answers=path)
    alone = live.decide()
    for unit, age in zip(clinic.id[:3], clinic.age, strict=False):
        for value in (5, (age - 50) / 10):
            live.answer(unit, "drug", value)
            live.decide()
    gap = (live.decide().type_s - fitted(answers=path).decide().type_s).abs()
    assert gap.mean() < 0.02
    assert not live.decide().type_s.equals(alone.type_s)
    for _ in range(6):
        live.undo()
    assert live.decide().equals(alone)


SPREADSHEETS = {
    "numbers": lambda t: t.assign(unit=t.unit.astype(int), value=t.value.str[:4]).to_csv(),
    "european": lambda t: (
        t.assign(value=t.value.str.replace(".", ",")).to_csv(sep=";", index=False).upper()
    ),
    "sorted, with notes": lambda t: t.iloc[::-1, ::-1].assign(note="é, ok").to_csv(index=False),
    "one cell a line": lambda t: pd.Series(t.to_csv(index=False).splitlines()).to_csv(
        index=False, header=False
    ),
    "no last newline": lambda t: t.to_csv(index=False, lineterminator="\r\n").strip(),
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("saved", SPREADSHEETS)
def test_a_spreadsheet_round_trip(saved, encoding, answered, make, clinic, path):
    expected = answered.answers
    path.write_bytes(SPREADSHEETS[saved](cells(path)).encode(encoding))
    make(answers=path).answer(clinic.id[5], "drug", 0.5)
    found = make(answers=path).answers
    assert found.head(2).equals(expected)
    assert found.iloc[2].tolist() == [clinic.id[5], "outcome", "drug", 0.5]


@pytest.mark.parametrize(
    ("unit", "saved", "other"),
    [
        ("007", "7", "7"),
        ("1-2", "02-Jan", "x"),
        ("12345678901234567", "1.23457E+16", "12345678901234568"),
        ("=A1", "'=A1", "A1"),
    ],
)
def test_a_mangled_id_still_finds_its_own_row(unit, saved, other, make, clinic, path):
    clinic["id"] = [unit, other, *("p" + clinic.id[2:])]
    make(clinic, answers=path).answer(unit, "drug", 1)
    cells(path).assign(unit=saved).to_csv(path, index=False)
    assert make(clinic, answers=path).answers.unit.tolist() == [unit]


def test_a_point_taken_for_a_thousands_separator(make, clinic, path):
    make(answers=path).answer(clinic.id[0], "drug", 1.234)
    cells(path).assign(value="1234").to_csv(path, index=False, sep=";")
    assert make(answers=path).answers.value.tolist() == [1.234]


def test_answers_survive_other_layouts_and_covariates(answered, make, clinic, path, tmp_path):
    clinic.assign(extra=1).iloc[::-1, ::-1].to_excel(tmp_path / "r.xlsx")
    study = make(tmp_path / "r.xlsx", answers=path, covariates=["extra", "age"], control="drug")
    assert study.answers.equals(answered.answers)


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda t: t.drop(0), {}, "unit '{0}' is no longer in"),
        (lambda t: t.assign(age=t.age + (t.index == 1)), {}, "unit '{1}' has changed"),
        (lambda t: t.assign(y=t.y + (t.index == 0)), {}, "unit '{0}' has changed"),
        (lambda t: t.assign(id=t.id.to_numpy()[::-1]), {}, "unit '{0}' has changed"),
        (lambda t: t.assign(z=t.y), {"outcome": "z"}, "unit '{0}' was about 'y by treat"),
        (lambda t: t, {"better": "lower"}, "comparison question on unit '{1}'"),
    ],
)
def test_answers_that_no_longer_fit_are_refused_by_name(
    change, settings, cause, answered, make, clinic, path
):
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause.format(*clinic.id)):
        make(change(clinic), answers=path, **settings)
    assert path.read_bytes() == before
    cells(path).assign(event="void").to_csv(path, index=False)
    assert make(change(clinic), answers=path, **settings).answers.empty


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"unit": "999"}, "names the unit '999'"),
        ({"action": "None"}, "names the action 'None'"),
        ({"value": "123"}, "exact copy"),
        ({"value": ""}, "exact copy"),
        ({"format": "3"}, "format '3'"),
        ({"entry": "1"}, "same entry number"),
        ({"check": "k12"}, "damaged"),
    ],
)
def test_edited_rows_are_refused(edit, cause, answered, make, path):
    cells(path).assign(**edit).to_csv(path, index=False)
    with pytest.raises(InputError, match=cause):
        make(answers=path)


def test_another_kind_of_file_is_left_alone(make, clinic, path):
    clinic.to_csv(path)
    with pytest.raises(InputError, match="not an answers file"):
        make(answers=path)
    assert path.read_bytes() == clinic.to_csv().encode()


@pytest.mark.filterwarnings("ignore::dmal_utils.study.InputWarning")
def test_a_file_cut_anywhere_keeps_its_whole_lines(make, clinic, path):
    study = make(answers=path)
    for unit in clinic.id[:2]:
        study.answer(unit, "drug", 12.75)
    data = path.read_bytes()
    for length in [*range(0, len(data), 19), len(data) - 2, len(data) - 1]:
        path.write_bytes(data[:length])
        path.with_suffix(".csv.backup").unlink()
        log = answers.AnswerLog(study.cohort, path)
        whole = max(data[: length + 1].count(b"\n") - 1, 0)
        assert [answer.value for answer in log.current()] == [12.75] * whole
        log.add([answers.Answer("outcome", 9, 1, 3.0)])
        assert [answer.value for answer in log.current()] == [12.75] * whole + [3]


def test_a_stale_copy_saved_over_the_file_is_noticed(answered, clinic, path, tmp_path):
    shutil.copy(path, tmp_path / "open.csv")
    answered.answer(clinic.id[8], "drug", 4.5)
    shutil.copy(tmp_path / "open.csv", path)
    with pytest.warns(InputWarning, match="has lost 1 row"):
        assert len(answered.answers) == 3


def test_a_failed_write_records_nothing(answered, clinic, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        answered.answer(clinic.id[8], "drug", 1)
    assert path.read_bytes() == before and len(answered.answers) == 2


def test_the_limit_on_answers(answered, clinic, monkeypatch):
    monkeypatch.setattr(answers, "MOST_ANSWERS", 2)
    answered.answer(clinic.id[0], "drug", 2)
    with pytest.raises(InputError, match="limit of 2 answers"):
        answered.answer(clinic.id[8], "drug", 2)


def start(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


@forking
def test_a_kill_loses_no_acknowledged_answer(make, clinic, path):
    study, done = make(answers=path), multiprocessing.RawValue("i", 0)

    def answer_for_ever():
        while True:
            study.answer(clinic.id[0], "drug", done.value + 1)
            done.value += 1

    for delay in (0, 1, 2, 3, 5, 8):
        seen, writer = done.value, start(answer_for_ever)
        while done.value == seen and writer.is_alive():
            time.sleep(0.001)
        time.sleep(delay / 1000)
        writer.kill()
        writer.join()
        assert done.value > seen
        assert make(answers=path).answers.value[0] in (done.value, done.value + 1)
        assert set(range(1, done.value + 1)) <= set(cells(path).value.astype(int))


@forking
def test_two_writers_lose_nothing_and_undo_their_own(make, clinic, path):
    study = make(answers=path)
    study.answer(clinic.id[40], "drug", 0)
    writers = [
        start(lambda units=units: [study.answer(unit, "drug", 1) for unit in units])
        for units in (clinic.id[:15], clinic.id[15:30])
    ]
    for writer in writers:
        writer.join()
    assert cells(path).entry.astype(int).tolist() == list(range(1, 32))
    study.undo()
    assert sorted(study.answers.unit) == sorted(clinic.id[:30])
