"""Answers among more than two actions: in the file, on a sheet and in the form."""

import hashlib
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from dmal_utils.study import InputError, InputWarning
from dmal_utils.study.answers.given import read_comparison
from dmal_utils.study.answers.sheet import Sheet
from dmal_utils.study.views import form as form_module
from dmal_utils.study.views.sitting import Sitting

DIET = "diet, öl"


@pytest.fixture
def reopen(make, arms, tmp_path):
    return lambda **changes: make(arms, answers=tmp_path / "answers.csv", **changes)


@pytest.fixture
def suggested(arms):
    pairs = {"action": ["drug", DIET, "None"], "versus": ["None", "drug", DIET]}
    return pd.DataFrame({"unit": arms.id[0]} | pairs)


def compare(study, unit, best, versus):
    study.log.add([read_comparison(study.wording, study.cohort.row(unit), best, versus)])


def told(study):
    return study.answers[["action", "versus", "answer"]].fillna("").to_numpy().tolist()


def test_an_answer_replaces_only_the_one_on_its_action_or_pair(reopen, arms):
    study, unit = reopen(), arms.id[0]
    for action, value in (("drug", 1), (DIET, "don't know"), ("drug", 2)):
        study.answer(unit, action, value)
    compare(study, unit, "drug", "None")
    compare(study, unit, "don't know", ("drug", DIET))
    compare(study, unit, "None", ("drug", "None"))
    expected = [
        [DIET, "", "don't know"],
        ["drug", "", "2"],
        [DIET, "drug", "don't know"],
        ["None", "drug", '"None"'],
    ]
    assert told(study) == told(reopen()) == told(reopen(control=DIET)) == expected
    assert 'treat "None" is better than "drug"' in reopen().undo()
    assert told(study)[2] == ["drug", "None", '"drug"']


@pytest.mark.parametrize(
    ("best", "versus", "cause"),
    [
        ("drug", None, "Say with `versus`"),
        ("don't know", "drug", "needs both"),
        ("drug", "Drug", "with itself"),
        ("drug", "pill", "not a value"),
        ("drug", ("None", DIET), "not one of the two"),
    ],
)
def test_a_comparison_needs_its_pair(best, versus, cause, reopen, arms):
    with pytest.raises(InputError, match=cause):
        compare(reopen(), arms.id[0], best, versus)


def test_of_two_actions_versus_may_be_named(make, clinic):
    study = make()
    compare(study, clinic.id[0], "drug", "None")
    study.compare(clinic.id[0], "None")
    assert study.answers.action.tolist() == ["None"]


def test_the_file_names_the_pair_as_the_format_says(reopen, arms, tmp_path):
    compare(reopen(), arms.id[0], DIET, "drug")
    path = tmp_path / "answers.csv"
    (tmp_path / "answers.csv.backup").unlink()
    written, rows = path.read_bytes(), pd.read_csv(path, dtype=str)
    assert (rows.format[0], rows.action[0], rows.versus[0]) == ("2", DIET, "drug")
    assert rows.check[0].split("-")[4] == hashlib.sha256(b"drug").hexdigest()[:6]
    rows.to_csv(path, sep=";", encoding="cp1252", index=False)
    assert told(reopen()) == [[DIET, "drug", f'"{DIET}"']]
    for edited in ("None", ""):
        rows.assign(versus=edited).to_csv(path, index=False)
        with pytest.raises(InputError, match="names the versus"):
            reopen()
    for cut in range(1, 10):
        path.write_bytes(written.rstrip()[:-cut])
        with pytest.warns(InputWarning, match="unfinished line"):
            assert reopen().answers.empty


def test_the_stored_sample_opens_whole(make, tmp_path):
    samples = Path(__file__).parent / "format_2"
    answers = shutil.copy(samples / "three_actions.csv", tmp_path)
    assert told(make(samples / "three_arms.csv", answers=answers)) == [
        [DIET, "", "1 to 2"],
        ["None", "drug", '"None"'],
        [DIET, "drug", "don't know"],
    ]


def test_a_workbook_offers_each_row_its_own_pair(reopen, suggested, tmp_path):
    study, path = reopen(), tmp_path / "sheet.xlsx"
    Sheet(study.log, suggested, "comparison").write(path)
    book = openpyxl.load_workbook(path)
    for place, drop_down in enumerate(book.active.data_validations.dataValidation):
        offered = [cell.value for (cell,) in book["Choices"][drop_down.formula1.split("!")[1]]]
        assert set(offered) == {*suggested.iloc[place, 1:], "don't know"}
        book.active[str(drop_down.sqref)] = offered[place]
    book.save(path)
    assert "Added 3 answers" in study.add_sheet(path)
    assert told(reopen()) == [
        ["None", "drug", '"None"'],
        ["drug", DIET, '"drug"'],
        ["None", DIET, "don't know"],
    ]
    assert "3 already there" in study.add_sheet(path)


def test_a_sheet_refuses_an_action_that_was_not_offered(reopen, suggested, tmp_path):
    study, path = reopen(), tmp_path / "sheet.csv"
    Sheet(study.log, suggested, "comparison").write(path)
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert f'"{DIET}" or "drug"?' in sheet.question[1]
    sheet.assign(answer="drug").to_csv(path, index=False)
    with pytest.raises(InputError, match="Row 4: 'drug' is not one of the two"):
        study.add_sheet(path)
    assert study.answers.empty


def test_the_form_offers_the_pair_and_undo_puts_it_again(reopen, suggested, monkeypatch):
    monkeypatch.setattr(form_module, "SETTLE", 0)
    study = reopen()

    def suggest(exclude):
        return suggested[len(study.answers) :].head(1)

    sitting = Sitting(study.log, suggest, kind="comparison", expert="", exclude=(), goal=None)
    form = form_module.Form(sitting)

    def offered():
        return [button.description for button in form.controls.children[:-2]]

    form.controls.children[1].click()
    assert (told(study), offered()) == ([["drug", "None", '"drug"']], [DIET, "drug"])
    form.undo.click()
    assert (told(study), offered()) == ([], ["None", "drug"])


def test_the_table_keeps_codes_as_they_are(make, arms):
    study = make(arms.assign(treat=arms.index % 3), control=None)
    study.answer(arms.id[0], 1, 0.5)
    compare(study, arms.id[0], 2, 1)
    assert repr(study.answers.versus.tolist()) == "[None, 1]"


@pytest.fixture
def before_the_diet(make, arms, tmp_path):
    """The same study while it had two actions, and the units that it had."""
    earlier = arms[arms.treat != DIET]
    return make(earlier, answers=tmp_path / "answers.csv"), earlier.id.tolist()


def test_answers_survive_a_new_action_and_name_their_pair(before_the_diet, reopen):
    study, units = before_the_diet
    study.answer(units[0], "drug", "1 to 2")
    study.compare(units[0], "drug")
    study.compare(units[1], "None")
    study.compare(units[2], "don't know")
    assert not [note for note in study.notes if "fewer actions" in note]
    later = reopen()
    assert told(later) == [
        ["drug", "", "1 to 2"],
        ["drug", "None", '"drug"'],
        ["None", "drug", '"None"'],
        ["None", "drug", "don't know"],
    ]
    assert "4 answers from a time when it had fewer actions" in repr(later)
    later.undo()
    later.compare(units[1], "drug", versus="None")
    assert told(reopen())[1:] == [["drug", "None", '"drug"']] * 2


def test_a_sheet_survives_a_new_action(before_the_diet, reopen, tmp_path):
    (study, units), path = before_the_diet, tmp_path / "sheet.csv"
    Sheet(study.log, pd.DataFrame({"unit": units[:1], "action": "drug"}), "comparison").write(path)
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    with pytest.raises(InputError, match="not one of the two"):
        reopen().add_sheet(sheet.assign(answer=DIET))
    reopen().add_sheet(sheet.assign(answer="None"))
    assert told(reopen()) == [["None", "drug", '"None"']]


@pytest.mark.parametrize("treat", [{DIET: "None"}, {DIET: "tea"}])
def test_answers_are_refused_once_an_action_is_gone(treat, reopen, make, arms, tmp_path):
    reopen().answer(arms.id[arms.treat == "drug"].iloc[0], "None", 1)
    with pytest.raises(InputError, match="but this study is about"):
        make(arms.replace({"treat": treat}), answers=tmp_path / "answers.csv")
