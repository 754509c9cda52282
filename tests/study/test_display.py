import io

import numpy as np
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
    monkeypatch.setattr("dmal_utils.study.beliefs.Beliefs", lambda _, **o: asked.update(o))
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
