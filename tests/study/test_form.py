import shutil

import numpy as np
import pytest

from dmal_utils.study.views import form
from dmal_utils.study.views.answer_box import ENTER

LABELS = {"y": {"name": "gain", "unit": "kg"}, "treat": {"values": {"drug": "aspirin"}}}


@pytest.fixture(autouse=True)
def _no_wait(monkeypatch):
    monkeypatch.setattr(form, "SETTLE", 0)


def give(shown, typed):
    shown.box.text.value = typed
    shown.send.click()


def asked(shown):
    return shown.question.value.partition("Unit ")[2].partition(",")[0]


def unfitted(study):
    """The study asks about its units in turn, where the choice is not the point."""

    def suggest(*_, exclude, **__):
        left = study.cohort.units.difference([*exclude, *study.answers.unit])
        return left[:1].to_frame(name="unit").assign(action="drug")

    study.suggest = suggest
    return study


def test_an_answer_is_saved_for_the_unit_on_show_and_repeated(fitted, tmp_path):
    study = fitted(answers=tmp_path / "a.csv", labels=LABELS)
    best = study.suggest().iloc[0]
    shown = study.form(expert="Ann")
    assert asked(shown) == best.unit and "in kg?" in shown.question.value and shown.undo.disabled
    give(shown, "lots")
    assert "Nothing was recorded" in shown.message.value and study.answers.empty
    give(shown, "0,5 to 1")
    row = study.answers[["unit", "action", "value", "upper", "expert"]].iloc[0]
    assert row.tolist() == [best.unit, best.action, 0.5, 1, "Ann"]
    assert "Saved: gain is 0.5 to 1 kg" in shown.message.value
    assert "Ann: 1 answer so far" in shown.progress.value and asked(shown) != best.unit


def test_dont_know_is_kept_for_that_expert(fitted, tmp_path):
    shown = fitted(answers=tmp_path / "a.csv").form(expert="Ann")
    unit = asked(shown)
    shown.dont_know.click()
    later = fitted(answers=tmp_path / "a.csv")
    assert later.answers[["unit", "answer"]].iloc[0].tolist() == [unit, "don't know"]
    assert unit not in later.suggest(n=60, expert="ann").unit.tolist()
    assert unit in later.suggest(n=60, expert="Bo").unit.tolist()


def test_undo_after_a_skip_leaves_the_answer(make):
    study = unfitted(make())
    shown = study.form()
    give(shown, "1")
    skipped = asked(shown)
    shown.skip.click()
    assert asked(shown) != skipped and f"skipped unit {skipped}" in shown.undoes.value
    shown.undo.click()
    assert asked(shown) == skipped and len(study.answers) == 1
    shown.undo.click()
    assert study.answers.empty and shown.undo.disabled


@pytest.mark.parametrize("kind", ["outcome", "comparison"])
def test_after_a_restart_a_correction_goes_to_the_retracted_unit(kind, make, clinic, tmp_path):
    earlier = make(answers=tmp_path / "a.csv")
    earlier.answer(unit := max(clinic.id), "None", 2, expert="Ann")
    earlier.answer(clinic.id[1], "None", 3, expert="Bo")
    study = unfitted(make(answers=tmp_path / "a.csv"))
    shown = study.form(kind=kind, expert="ann")
    assert asked(shown) != unit and f"unit {unit}" in shown.undoes.value
    shown.undo.click()
    give(shown, "1")
    assert study.answers[["unit", "action", "value", "expert"]].to_numpy().tolist() == [
        [clinic.id[1], "None", 3, "Bo"],
        [unit, "None", 1, "Ann"],
    ]


def test_undo_retracts_only_what_it_names(make, clinic):
    study = unfitted(make())
    shown = study.form()
    give(shown, "1")
    study.answer(max(clinic.id), "drug", 2)
    shown.undo.click()
    assert len(study.answers) == 2 and f"unit {max(clinic.id)}" in shown.undoes.value


@pytest.mark.parametrize("seed", range(5))
def test_any_steps_undone_in_turn_retrace_the_questions(seed, make):
    study = unfitted(make())
    shown, questions = study.form(), []
    steps = [shown.skip.click, shown.dont_know.click, lambda: give(shown, "1")]
    for step in np.random.default_rng(seed).choice(steps, 8):
        questions.append(asked(shown))
        step()
    for question in reversed(questions):
        shown.undo.click()
        assert asked(shown) == question
    assert study.answers.empty


def test_a_far_value_is_saved_only_once_confirmed(make):
    study = unfitted(make())
    shown = study.form()
    give(shown, "250")
    assert "far outside" in shown.message.value and study.answers.empty
    give(shown, "2.5")
    shown.confirm.click()
    give(shown, "300")
    shown.confirm.click()
    assert study.answers.value.tolist() == [2.5, 300]


@pytest.mark.parametrize("labels", [("0_no", "1_yes"), (1.0, 2.0), ("No", "Yes")])
@pytest.mark.parametrize("good", [0, 1])
def test_a_button_records_its_own_label(labels, good, make, clinic):
    study = unfitted(make(clinic.assign(y=np.take(labels, clinic.y > 0)), better=labels[good]))
    shown = study.form()
    for button in shown.choices["outcome"]:
        button.click()
        assert study.answers.answer.iloc[-1] == f'"{button.description}"'


def test_a_typed_1_is_never_the_label_0_no(make, clinic):
    study = unfitted(make(clinic.assign(y=np.where(clinic.y > 0, "1_yes", "0_no")), better="0_no"))
    give(shown := study.form(), "1")
    assert study.answers.empty and "1_yes" in shown.message.value


def test_a_double_click_answers_one_question(make, monkeypatch):
    monkeypatch.setattr(form, "SETTLE", 60)
    study = unfitted(make())
    drug = study.form(kind="comparison").choices["comparison"][1]
    drug.click()
    drug.click()
    assert study.answers.action.tolist() == ["drug"]


def test_an_answer_entered_before_its_question_appeared_is_queried(make, monkeypatch):
    monkeypatch.setattr(form, "SETTLE", 60)
    study = unfitted(make())
    shown = study.form()
    for sent in ("1", f"1.5{ENTER}1", f"2{ENTER}2"):  # the first: the box was merely left
        shown.box.text.value = sent
    assert study.answers.value.tolist() == [1.5] and shown.confirm.description == "Yes, save 2"


def test_the_sitting_ends_at_its_goal(make):
    shown = unfitted(make()).form(goal=2)
    give(shown, "1")
    assert "1 of 2 answered" in shown.progress.value
    give(shown, "1")
    assert "No further question" in shown.question.value and not shown.controls.children


def test_the_form_says_when_a_stale_copy_replaced_the_file(make, tmp_path):
    path = tmp_path / "a.csv"
    study = unfitted(make(answers=path))
    give(shown := study.form(), "1")
    shutil.copy(path, tmp_path / "stale.csv")
    give(shown, "2")
    assert not shown.notes.value
    shutil.copy(tmp_path / "stale.csv", path)
    give(shown, "3")
    assert "a.csv" in shown.notes.value and study.answers.value.tolist() == [1, 2, 3]


def test_what_a_notebook_saves_of_the_form_names_no_unit(make, clinic):
    shown = unfitted(make(clinic.assign(id="secret" + clinic.id))).form()
    assert "secret" in shown.question.value and "secret" not in str(shown._repr_mimebundle_())
