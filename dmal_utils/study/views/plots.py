"""Figures of a study. They are not pyplot's, so a notebook shows each once and none piles up."""

import io
from collections.abc import Iterable
from os.path import commonprefix
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmal_utils.notebook.plots import ACTION_COLOURS, BLACK, GREEN, GREY, PURPLE, RED, legend_below
from dmal_utils.study.checks.overlap import Overlap
from dmal_utils.study.policy.decisions import STATUSES
from dmal_utils.study.reading.covariates import Category
from dmal_utils.study.reading.labels import text
from dmal_utils.study.wording import Wording

_STATUS_COLOURS = dict.fromkeys(STATUSES, PURPLE) | {
    "clear": GREEN,
    "doubtful": GREY,
    "unsupported": RED,
}
_MOST_BARS = 15
_MOST_EFFECTS = 300
_MOST_NAMED = 25


class Picture(Figure):
    """A figure that a notebook can show before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


def balance(wording: Wording) -> pd.Series:
    """Treated minus control, in pooled standard deviations, for each number and each level."""
    cohort = wording.cohort
    x, treated = cohort.records.x, cohort.records.action == 1
    names, gaps = [], []
    for values, (name, part) in zip(x.T, cohort.covariates.features, strict=False):
        term = wording.term(part.name)
        if isinstance(part, Category):
            shares = [
                np.bincount(values[rows].astype(int), minlength=len(part.levels)) / rows.sum()
                for rows in (~treated, treated)
            ]
            for level, a, b in zip(part.levels, *shares, strict=True):
                names.append(f"{term.name} = {term.words(level) or level or '(missing)'}")
                gaps.append((b - a, a * (1 - a) + b * (1 - b)))
        else:
            a, b = values[~treated], values[treated]
            names.append(term.name + name.removeprefix(part.name))
            gaps.append((b.mean() - a.mean(), a.var() + b.var()))
    scaled = [gap / max(np.sqrt(spread / 2), abs(gap) / 10) for gap, spread in gaps]
    return pd.Series(scaled, index=names, dtype=float)


def balance_and_overlap(wording: Wording, overlap: Overlap) -> Figure:
    cohort = wording.cohort
    figure = Picture(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    gaps = balance(wording).sort_values(key=np.abs)
    shown = gaps.tail(_MOST_BARS)
    colours = [ACTION_COLOURS[int(gap > 0)] for gap in shown]
    left.barh(range(len(shown)), shown, color=colours, tick_label=_short(shown.index))
    left.axvline(0, color=BLACK, linewidth=0.8)
    title = "Balance" + f" (the {len(shown)} largest of {len(gaps)})" * (len(gaps) > len(shown))
    left.set(title=title, xlabel="Treated minus control, in standard deviations")
    chance = overlap.propensity(cohort.records.x)[:, 1]
    for action, colour in enumerate(ACTION_COLOURS):
        values = chance[cohort.records.action == action]
        label = f"{_actions(wording)[action]} ({('control', 'treated')[action]})"
        right.hist(values, np.linspace(0, 1, 41).tolist(), color=colour, alpha=0.6, label=label)
    right.set(title="Overlap", xlabel="Estimated chance of being treated", ylabel="Records")
    legend_below(figure)
    return figure


def effects(wording: Wording, decisions: pd.DataFrame) -> Figure:
    """Past `_MOST_EFFECTS` targets, those at evenly spaced ranks stand for the rest."""
    figure = Picture(figsize=(9, 4), layout="constrained")
    ax = figure.subplots()
    ranks = np.unique(np.linspace(0, len(decisions) - 1, _MOST_EFFECTS).round().astype(int))
    shown = decisions.sort_values("effect").iloc[ranks]
    few = len(shown) <= _MOST_NAMED
    for status, colour in _STATUS_COLOURS.items():
        if (rows := (shown["status"] == status).to_numpy()).any():
            mean, reach = shown["effect"][rows], 1.96 * shown["effect_sd"][rows]
            label = f"{status} ({(decisions['status'] == status).sum():,})"
            at = ranks[rows] + 1
            ax.vlines(at, mean - reach, mean + reach, color=colour, alpha=0.8 if few else 0.35)
            ax.plot(at, mean, "o", color=colour, markersize=5 if few else 2, label=label)
    ax.axhline(0, color=BLACK, linewidth=0.8)
    if few:
        ax.set_xticks(ranks + 1, _short(shown.index), rotation=45, ha="right")
    (treatment,), (control, treated) = _short([wording.treatment]), _short(wording.actions)
    best = treated if wording.cohort.outcome.sign > 0 else control
    ax.set(
        title=f"{treatment}: {treated} minus {control}\nAbove 0, {best} is better",
        xlabel="Targets, in order of effect",
        ylabel=fill(f"Effect on {_short([wording.measure], 60)[0]}", 30),
    )
    legend_below(figure, title="Expected effect ± 1.96 standard deviations")
    return figure


def history(errors: pd.DataFrame) -> Figure:
    figure = Picture(figsize=(6, 3.2), layout="constrained")
    ax = figure.subplots()
    ax.plot(errors["mean_type_s"], "o-", color=RED, clip_on=False, label="Mean over the targets")
    if not errors["worst_type_s"].equals(errors["mean_type_s"]):
        ax.plot(errors["worst_type_s"], ".--", color=PURPLE, label="Most doubtful target")
    ax.set(xlabel="Questions answered", ylabel="Estimated Type S error", ylim=(0, 0.52))
    ax.set_xlim(-0.2, max(errors.index[-1], 3) + 0.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(figure)
    return figure


def _actions(wording: Wording) -> list[str]:
    return [f"{_short([wording.treatment])[0]} = {each}" for each in _short(wording.actions)]


def _short(values: Iterable[object], most: int = 30) -> list[str]:
    """Labels of at most `most` characters. Each keeps the part where it differs from the others."""
    labels = [text(value) for value in values]
    shared = [
        max((len(commonprefix([label, other])) for other in labels if other != label), default=0)
        for label in labels
    ]
    return [_literal(_cut(*each, most)) for each in zip(labels, shared, strict=True)]


def _cut(label: str, differs_at: int, most: int) -> str:
    third = most // 3
    if len(label) > most and differs_at > 2 * third:
        head = label[:third] + "…"
        label = head + label[min(differs_at - third // 2, len(label) + len(head) - most) :]
    return label if len(label) <= most else label[: most - 1] + "…"


def _literal(words: str) -> str:
    """Not a formula between dollar signs, and not hidden from legends by a first `_`."""
    return " " * words.startswith("_") + words.replace("$", r"\$")
