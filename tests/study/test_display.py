import io

import numpy as np
import pandas as pd
import pytest

from dmal_utils.study.policy.decisions import STATUSES
from dmal_utils.study.views import plots


def test_a_users_text_stays_text(make, clinic):
    odd = r"<img src=x>$\oops$"
    clinic = clinic.assign(id=odd + clinic.id, ward=odd + clinic.ward).replace("drug", odd)
    study = make(clinic.rename(columns={"y": odd}), outcome=odd)
    pages = [study._repr_html_(), study.decide()._repr_html_(), study.form().question.value]
    assert all("<img" not in page and "&lt;img" in page for page in pages)
    for figure in (study.plot_overlap(), study.plot_effects(clinic.set_index("id").head(3))):
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_long_labels_stay_distinct(make, clinic):
    stem = "Standard care at the regional hospital, with follow-up by "
    labels = {"treat": {"values": {"None": stem + "letter", "drug": stem + "telephone"}}}
    figure = make(clinic.assign(ward=stem + clinic.ward), labels=labels).plot_overlap()
    ticks = [each.get_text() for each in figure.axes[0].get_yticklabels()]
    assert len(set(ticks)) == len(ticks) and max(map(len, ticks)) <= 30
    control, treated = (each.get_text() for each in figure.legends[0].texts)
    assert "letter" in control and "telephone" in treated


def test_every_status_is_drawn_in_its_own_colour(fitted):
    study = fitted()
    decisions = study.decide().head(len(STATUSES)).assign(status=STATUSES)
    dots = plots.effects(study.wording, decisions).axes[0].lines[:-1]
    assert len({each.get_color() for each in dots}) == len(STATUSES)


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_terminal_gets_a_progress_bar(terminal, make, monkeypatch):
    stream, asked = io.StringIO(), {}
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr("dmal_utils.study.beliefs.Beliefs", lambda *_, **o: asked.update(o))
    _ = make(progress=True).beliefs
    assert asked["progress"] == terminal


def test_the_plots_show_the_studys_numbers(fitted, clinic):
    study = fitted()
    ages = clinic.groupby("treat").age
    gap = (ages.mean()["drug"] - ages.mean()["None"]) / np.sqrt(ages.var(ddof=0).mean())
    assert plots.balance(study.wording)["age"] == pytest.approx(gap)
    study.answer(clinic.id[0], "drug", 1)
    means = study.decide()[["records_type_s", "type_s"]].mean()
    assert study.plot_history().axes[0].lines[0].get_ydata() == pytest.approx(means.to_numpy())


@pytest.mark.parametrize("targets", [5, 1000])
@pytest.mark.parametrize("far", [-5000, 5000])
def test_a_far_target_is_named_and_flattens_no_other(targets, far, make, arms):
    effect = np.linspace(-1, 2, targets)
    decisions = pd.DataFrame({"effect": effect, "effect_sd": 0.5, "status": "clear"})
    decisions["action"], wording = "drug", make(arms).wording
    assert not plots.effects(wording, decisions).axes[0].texts
    decisions.loc[2, "effect"] = far
    ax, strip = plots.effects(wording, decisions).axes
    assert -2.5 < ax.get_ylim()[0] < -1.98 and 2.98 < ax.get_ylim()[1] < 3.5
    assert "1 target off the scale" in ax.texts[0].get_text()
    assert f"{far:,}" in ax.texts[0].get_text()
    assert set(strip.collections[0].get_offsets()[:, 1]) == {wording.actions.index("drug")}


def test_a_small_group_is_as_tall_as_a_large_one(make, clinic, arms):
    rare = clinic.assign(treat=["drug"] * 2 + ["None"] * 58)
    for table, panels in ((rare, 1), (arms, 3)):
        drawn = [each for ax in make(table).plot_overlap().axes[1:] for each in ax.patches]
        assert [abs(each.get_data().values).max() for each in drawn] == [1, 1] * panels


def test_an_error_past_a_half_is_not_cut_off():
    errors = pd.DataFrame({"mean_type_s": [0.7, 0.6], "worst_type_s": [0.85, 0.8]})
    assert plots.history(errors).axes[0].get_ylim()[1] > 0.85
