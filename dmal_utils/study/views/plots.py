"""Figures of a study. They are not pyplot's, so a notebook shows each once and none piles up."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmal_utils.notebook.plots import ACTION_COLOURS, BLACK, GREEN, GREY, PURPLE, RED, legend_below
from dmal_utils.study.checks.overlap import Overlap
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.covariates import Category
from dmal_utils.study.reading.labels import text

_STATUS_COLOURS = {"clear": GREEN, "doubtful": GREY, "unsupported": RED}
_MOST_BARS = 15
_MOST_EFFECTS = 300
_MOST_NAMED = 25


class Picture(Figure):
    """A figure that a notebook can show before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


def balance(cohort: Cohort) -> pd.Series:
    """Treated minus control, in pooled standard deviations, for each number and each level."""
    x, treated = cohort.records.x, cohort.records.action == 1
    gaps = {}
    for values, (name, part) in zip(x.T, cohort.covariates.features, strict=False):
        if isinstance(part, Category):
            shares = [
                np.bincount(values[rows].astype(int), minlength=len(part.levels)) / rows.sum()
                for rows in (~treated, treated)
            ]
            for level, a, b in zip(part.levels, *shares, strict=True):
                gaps[f"{name} = {level or '(missing)'}"] = b - a, a * (1 - a) + b * (1 - b)
        else:
            a, b = values[~treated], values[treated]
            gaps[name] = b.mean() - a.mean(), a.var() + b.var()
    return pd.Series(
        {
            name: gap / max(np.sqrt(spread / 2), abs(gap) / 10)
            for name, (gap, spread) in gaps.items()
        },
        dtype=float,
    )


def balance_and_overlap(cohort: Cohort, overlap: Overlap) -> Figure:
    figure = Picture(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    gaps = balance(cohort).sort_values(key=np.abs)
    shown = gaps.tail(_MOST_BARS)
    colours = [ACTION_COLOURS[int(gap > 0)] for gap in shown]
    left.barh(range(len(shown)), shown, color=colours, tick_label=[*map(_literal, shown.index)])
    left.axvline(0, color=BLACK, linewidth=0.8)
    title = "Balance" + f" (the {len(shown)} largest of {len(gaps)})" * (len(gaps) > len(shown))
    left.set(title=title, xlabel="Treated minus control, in standard deviations")
    chance = overlap.propensity(cohort.records.x)
    for action, colour in enumerate(ACTION_COLOURS):
        values = chance[cohort.records.action == action]
        label = f"{_action(cohort, action)} ({('control', 'treated')[action]})"
        right.hist(values, np.linspace(0, 1, 41).tolist(), color=colour, alpha=0.6, label=label)
    right.set(title="Overlap", xlabel="Estimated chance of being treated", ylabel="Records")
    legend_below(figure)
    return figure


def effects(cohort: Cohort, decisions: pd.DataFrame) -> Figure:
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
        ax.set_xticks(ranks + 1, [_literal(unit) for unit in shown.index], rotation=45, ha="right")
    best = _action(cohort, int(cohort.outcome.sign > 0))
    ax.set(
        title=f"{_action(cohort, 1)} minus {_action(cohort, 0)}; above 0, {best} is better",
        xlabel="Targets, in order of effect",
        ylabel=f"Effect on {_literal(cohort.outcome.quantity, 60)}",
    )
    legend_below(figure, title="Expected effect ± 1.96 standard deviations")
    return figure


def history(errors: pd.DataFrame, size: tuple[float, float] = (6, 3.2)) -> Picture:
    figure = Picture(figsize=size, layout="constrained")
    ax = figure.subplots()
    ax.plot(errors["mean_type_s"], "o-", color=RED, clip_on=False, label="Mean over the targets")
    if not errors["worst_type_s"].equals(errors["mean_type_s"]):
        ax.plot(errors["worst_type_s"], ".--", color=PURPLE, label="Most doubtful target")
    ax.set(xlabel="Questions answered", ylabel="Estimated Type S error", ylim=(0, 0.52))
    ax.set_xlim(-0.2, max(errors.index[-1], 3) + 0.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(figure)
    return figure


def _action(cohort: Cohort, action: int) -> str:
    return f"{_literal(cohort.actions.name)} = {_literal(cohort.actions.labels[action])}"


def _literal(value: object, most: int = 30) -> str:
    """Short, not a formula between dollar signs, and not hidden from legends by a first `_`."""
    words = text(value)
    words = words if len(words) <= most else words[: most - 1] + "…"
    return " " * words.startswith("_") + words.replace("$", r"\$")
