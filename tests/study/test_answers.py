"""The expert's answers are never lost, and never attached to another row."""

import multiprocessing
import os
import time
from pathlib import Path

import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study import InputError
from dmal_utils.study.answers import log as answers
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.spreadsheets import could_become

forking = pytest.mark.skipif(os.name != "posix", reason="needs fork")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.csv"


@pytest.fixture
def answered(make, clinic, path):
    study = make(answers=path)
    study.answer(clinic.id[0], "drug", 4)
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
    assert study.answers.iloc[:, :4].fillna(0).to_numpy().tolist() == [
        ["007", "outcome", "drug", 2.5],
        ["7", "comparison", "placebo", 0],
        ["Zoë-1", "outcome", "placebo", -0.125],
    ]


def test_replacing_and_undoing_only_append(answered, clinic, path):
    assert answered.answers.value.fillna(0).tolist() == [1.23456789, 0]
    before = path.read_bytes()
    answered.undo()
    answered.undo()
    assert answered.answers.value.tolist() == [4]
    assert path.read_bytes().startswith(before)
    assert cells(path).retracts.tolist()[-3:] == ["4", "3", "2"]


@pytest.mark.parametrize("on_disk", [True, False])
def test_each_expert_replaces_and_undoes_only_their_own(on_disk, make, path):
    log = answers.AnswerLog(make().wording, path if on_disk else None)
    for value, expert in enumerate(["Ann  Lee", "Bo", " ann LEE", "bo"]):
        log.add([Answer("outcome", 0, 1, value, expert=expert)])
    assert [(a.expert, a.value) for a in log.current()] == [("Ann Lee", 2), ("Bo", 3)]
    assert [log.spelling(name) for name in ("ANN LEE", " Cy", None)] == ["Ann Lee", "Cy", ""]
    with pytest.raises(InputError, match="now another one"):
        log.undo("Ann Lee", expected=log.last("Bo"))
    assert [log.undo("ann lee").value for _ in range(2)] == [2, 0]
    for expert in ("Ann Lee", ""):
        with pytest.raises(InputError, match="no answer .*'Bo'"):
            log.undo(expert)
    assert log.undo().value == 3


def test_after_a_restart_undo_needs_the_name(make, path):
    answers.AnswerLog(make().wording, path).add([given := Answer("comparison", 0, 1, expert="Bo")])
    log = make(answers=path).log
    with pytest.raises(InputError, match="Name the expert"):
        log.undo()
    assert log.undo("Bo") == given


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
    "number formats": lambda t: t.assign(
        format="2E+00", entry=t.entry + ".00", value=t.value.str.replace("n't", "n’t")
    ).to_csv(),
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
    assert found.iloc[2, :4].tolist() == [clinic.id[5], "outcome", "drug", 0.5]


@pytest.mark.parametrize("saved", ["number formats", "one cell a line", "european"])
def test_names_ranges_and_dont_knows_survive_it(saved, make, path):
    given = [
        Answer("outcome", 0, 1, -3.5, -1, expert="ŁUKASZ ÖZ"),
        Answer("outcome", 0, 1, 5, 8, expert="=1+1"),
        Answer("outcome", 0, 1, None, expert="李"),
        Answer("comparison", 0, 0, None, expert="007"),
    ]
    make(answers=path).log.add(given)
    assert not cells(path).expert.str.startswith("=").any()
    path.write_bytes(SPREADSHEETS[saved](cells(path)).encode("cp1252", errors="replace"))
    path.with_suffix(".csv.backup").unlink()
    assert make(answers=path).log.current() == given


@pytest.mark.parametrize(
    ("original", "saved", "edited"),
    [
        ("01-001", ["1-Jan", "01/01/2027"], ["01-007", "1", "01-001x"]),
        ("1-2", ["02. Jan", "2-janv.", "1/2/27", "2027-01-02 00:00:00"], ["1-3", "2-1", "x"]),
        ("2021-05-03", ["5/3/21", "3. Mai 2021", "44319"], ["2021-05-04", "5/4/21", "44320"]),
        ("MARCH1", ["1-Mar"], ["MARCH2", "APRIL1"]),
        ("13:30", ["1:30:00 PM"], ["13:31"]),
        ("12-A", [], ["12-B"]),
        ("5%", ["0.05", "5.00%"], ["6%", "5"]),
        ("(5)", ["-5"], ["(6)"]),
        ("12E3", ["12000", "1.20E+04"], ["13E3"]),
        ("1234567890123451", ["1234567890123450", "1,23457E+15"], ["1234567890123452"]),
        ("Иванов", ["??????", "Иванов".encode().decode("cp1252")], ["Петров", "Иванова"]),
        ("Zoë-1", ["Zo?-1", "Zo\ufffd-1", "ZoÃ«-1"], ["Zoë-7", "Léa-1", "Zoé-1"]),
    ],
)
def test_a_spreadsheet_s_change_is_told_from_an_edit(original, saved, edited):
    others = ["Zoé-1", "1234567890123450"]
    assert [cell for cell in saved + edited if could_become(original, cell, others)] == saved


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


@pytest.mark.parametrize("column", ["age", "bmi", "y"])
def test_a_corrected_value_is_named_and_its_answers_can_be_kept(column, answered, make, clinic):
    clinic.loc[0, column] += 1
    wording, path = make(clinic).wording, answered.log.file.path
    with pytest.raises(InputError, match=f"in column '{column}'. .* under `corrected`"):
        answers.AnswerLog(wording, path, corrected=[clinic.id[1]])
    kept = answers.AnswerLog(wording, path, corrected=[clinic.id[0]])
    assert kept.current() == answered.log.current()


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
        ({"expert": "Bo"}, "names the expert 'Bo'"),
        ({"versus": "drug"}, "more than two actions"),
        ({"value": "1e200", "exact": "v1e200"}, "cannot be 1e200"),
        ({"value": "8 to 5", "exact": "v8 to 5"}, "cannot be 8 to 5"),
    ],
)
def test_edited_rows_are_refused(edit, cause, answered, make, path):
    cells(path).assign(**edit).to_csv(path, index=False)
    path.with_suffix(".csv.backup").unlink()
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
        log = answers.AnswerLog(study.wording, path)
        whole = max(data[: length + 1].count(b"\n") - 1, 0)
        assert [answer.value for answer in log.current()] == [12.75] * whole
        log.add([Answer("outcome", 9, 1, 3.0)])
        assert [answer.value for answer in log.current()] == [12.75] * whole + [3]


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
