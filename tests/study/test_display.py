import numpy as np
import pytest

from dmal_utils.study.views import form, plots


def test_the_form_answers_skips_and_undoes(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(form, "SETTLE", 0)
    study = fitted(answers=tmp_path / "a.csv")
    first, second = study.suggest().unit[0], study.suggest(exclude=study.suggest()).unit[0]
    shown = study.form()
    assert f"Unit {first}" in shown.question.value and shown.undo.disabled
    shown.skip.click()
    shown.value.value = "lots"
    shown.choices[0].click()
    assert "Nothing was recorded" in shown.message.value and study.answers.empty
    shown.value.value = "0,5"
    shown.choices[0].click()
    assert study.answers[["unit", "value"]].to_numpy().tolist() == [[second, 0.5]]
    assert "Saved in a.csv" in shown.message.value and "1 answer so far" in shown.doubt.value
    shown.undo.click()
    assert study.answers.empty and f"Unit {second}" in shown.question.value


def test_a_double_click_answers_one_question(fitted, monkeypatch):
    monkeypatch.setattr(form, "SETTLE", 60)
    study = fitted()
    drug = study.form(kind="comparison").choices[1]
    drug.click()
    drug.click()
    assert study.answers.action.tolist() == ["drug"]


def test_her_text_stays_text(make, clinic):
    odd = r"<img src=x>$\oops$"
    clinic = clinic.assign(id=odd + clinic.id, ward=odd + clinic.ward).replace("drug", odd)
    study = make(clinic.rename(columns={"y": odd}), outcome=odd)
    pages = [study._repr_html_(), study.decide()._repr_html_(), study.form().question.value]
    assert all("<img" not in page and "&lt;img" in page for page in pages)
    for figure in (study.plot_overlap(), study.plot_effects(clinic.set_index("id").head(3))):
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_plots_show_the_studys_numbers(fitted, clinic):
    study = fitted()
    ages = clinic.groupby("treat").age
    gap = (ages.mean()["drug"] - ages.mean()["None"]) / np.sqrt(ages.var(ddof=0).mean())
    assert plots.balance(study.cohort)["age"] == pytest.approx(gap)
    study.answer(clinic.id[0], "drug", 1)
    means = study.decide()[["records_type_s", "type_s"]].mean()
    assert study.plot_history().axes[0].lines[0].get_ydata() == pytest.approx(means.to_numpy())
