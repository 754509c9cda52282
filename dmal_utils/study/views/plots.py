"""Figures of a study. They are not pyplot's, so a notebook shows each once and none piles up."""

import io
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmal_utils.notebook.plots import ACTION_COLOURS, BLACK, GREEN, GREY, PURPLE, RED, legend_below
from dmal_utils.questions import Array
from dmal_utils.study.checks.groups import against_the_rest
from dmal_utils.study.checks.overlap import Overlap
from dmal_utils.study.errors import count
from dmal_utils.study.policy.decisions import STATUSES
from dmal_utils.study.reading.covariates import Category
from dmal_utils.study.views.captions import rounded, short
from dmal_utils.study.wording import Wording

_STATUS_COLOURS = dict.fromkeys(STATUSES, PURPLE) | {
    "clear": GREEN,
    "doubtful": GREY,
    "unsupported": RED,
}
_MOST_BARS = 15
_MOST_EFFECTS = 300
_MOST_NAMED = 25
_BINS = 40
_TAIL = 0.05  # the share of targets at either end that has no say in what is far
_FAR = 1.5  # times the range of the rest
_ROOM = 0.1  # of the range, at either edge, to name far targets in
_Z_95 = 1.96


class Picture(Figure):
    """A figure that a notebook can show before pyplot has been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := io.BytesIO(), format="png")
        return stream.getvalue()


def balance(wording: Wording, action: int = 1) -> pd.Series:
    """`action` minus control, in pooled standard deviations, for each number and each level."""
    cohort = wording.cohort
    x, control, treated = cohort.records.x, *(cohort.records.action == a for a in (0, action))
    names, gaps = [], []
    for values, (name, part) in zip(x.T, cohort.covariates.features, strict=False):
        term = wording.term(part.name)
        if isinstance(part, Category):
            shares = [
                np.bincount(values[rows].astype(int), minlength=len(part.levels)) / rows.sum()
                for rows in (control, treated)
            ]
            for level, a, b in zip(part.levels, *shares, strict=True):
                names.append(f"{term.name} = {term.words(level) or level or '(missing)'}")
                gaps.append((b - a, a * (1 - a) + b * (1 - b)))
        else:
            a, b = values[control], values[treated]
            names.append(term.name + name.removeprefix(part.name))
            gaps.append((b.mean() - a.mean(), a.var() + b.var()))
    scaled = [gap / max(np.sqrt(spread / 2), abs(gap) / 10) for gap, spread in gaps]
    return pd.Series(scaled, index=names, dtype=float)


def balance_and_overlap(wording: Wording, overlap: Overlap) -> Figure:
    records, names = wording.cohort.records, short(wording.actions)
    groups = against_the_rest(records.action, len(names))
    figure = Picture(figsize=(9, max(4, 1 + 0.8 * len(groups))), layout="constrained")
    grid = figure.add_gridspec(len(groups), 2)
    _draw_balance(figure.add_subplot(grid[:, 0]), wording)
    chances, several = overlap.propensity(records.x), len(groups) > 1
    bins = np.linspace(0, min(1, 1.05 * chances[:, list(groups)].max()), _BINS + 1)
    labels = ["Got another action", "Got this action"] if several else _control_and_treated(wording)
    for row, (action, got) in enumerate(groups.items()):
        ax = figure.add_subplot(grid[row, 1])
        _draw_mirrored(ax, [chances[got == side, action] for side in (0, 1)], bins, labels)
        ax.tick_params(labelbottom=row == len(groups) - 1)
        if several:
            ax.set_title(names[action], loc="left", fontsize="small", pad=2)
    what = "each action" if several else "being treated"
    ax.set_xlabel(f"Estimated chance of {what}")
    figure.axes[1].set_title("Overlap" + "\n" * several)
    legend_below(figure, title="Each group is drawn to its own scale")
    return figure


def _draw_balance(ax: Axes, wording: Wording) -> None:
    """For each covariate, the action that differs most from the control."""
    names = np.array(short(wording.actions[1:], 20))
    each = [balance(wording, action + 1) for action in range(len(names))]
    widest = np.abs(each).argmax(axis=0)
    gaps = np.array(each)[widest, np.arange(len(widest))]
    shown = np.argsort(np.abs(gaps))[-_MOST_BARS:]
    colours = [ACTION_COLOURS[int(gap > 0)] for gap in gaps[shown]]
    ticks = short(each[0].index[shown])
    ax.barh(range(len(shown)), gaps[shown], color=colours, tick_label=ticks)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    if len(names) > 1:
        ax.secondary_yaxis("right").set_ticks(range(len(shown)), names[widest[shown]], size="small")
    title = "Balance" + f" (the {len(shown)} largest of {len(gaps)})" * (len(gaps) > len(shown))
    who = "Treated" if len(names) == 1 else "The action that differs most"
    ax.set(title=title, xlabel=f"{who} minus control,\nin standard deviations")


def _draw_mirrored(ax: Axes, groups: list[Array], bins: Array, labels: list[str]) -> None:
    """Two histograms, one down and one up, equally tall so that neither hides the other."""
    for values, side, colour, label in zip(groups, (-1, 1), ACTION_COLOURS, labels, strict=True):
        heights = np.histogram(values, bins)[0]
        ax.stairs(side * heights / heights.max(), bins, fill=True, color=colour, label=label)
    ax.axhline(0, color=BLACK, linewidth=0.5)
    ax.set_yticks([-0.5, 0.5], [count(len(each), "record") for each in groups], size="small")
    ax.tick_params(left=False)
    ax.set_xlim(bins[0], bins[-1])


def effects(wording: Wording, decisions: pd.DataFrame) -> Figure:
    """Past `_MOST_EFFECTS` targets, those at evenly spaced ranks stand for the rest."""
    names = short(wording.actions)
    strip = 0.2 * len(names) * (len(names) > 2)  # inches, to show which action each target gets
    figure = Picture(figsize=(9, 4 + strip), layout="constrained")
    heights = [3, strip] if strip else [3]
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    ax, lowest = axes[0], axes[-1]
    ranks = np.unique(np.linspace(0, len(decisions) - 1, _MOST_EFFECTS).round().astype(int))
    shown = decisions.sort_values("effect").iloc[ranks]
    few = len(shown) <= _MOST_NAMED
    for status, colour in _STATUS_COLOURS.items():
        if (rows := (shown["status"] == status).to_numpy()).any():
            mean, reach = shown["effect"][rows], _Z_95 * shown["effect_sd"][rows]
            label = f"{status} ({(decisions['status'] == status).sum():,})"
            at = ranks[rows] + 1
            ax.vlines(at, mean - reach, mean + reach, color=colour, alpha=0.8 if few else 0.35)
            ax.plot(at, mean, "o", color=colour, markersize=5 if few else 2, label=label)
            if strip:
                chosen = [wording.cohort.actions.index(each) for each in shown["action"][rows]]
                lowest.scatter(at, chosen, marker="|", color=colour)
    ax.axhline(0, color=BLACK, linewidth=0.8)
    _zoom_to_the_bulk(ax, decisions)
    if few:
        lowest.set_xticks(ranks + 1, short(shown.index), rotation=45, ha="right")
    if strip:
        lowest.set_yticks(range(len(names)), names, size="small")
        lowest.set(ylim=(len(names) - 0.5, -0.5), ylabel="Decision")
    control, treated = names[0], "the best other action" if strip else names[1]
    best = treated if wording.cohort.outcome.sign > 0 else control
    ax.set(
        title=f"{short([wording.treatment])[0]}: {treated} minus {control}\n"
        f"Above 0, {best} gives the better outcome",
        ylabel=fill(f"Effect on {short([wording.measure], 60)[0]}", 30),
    )
    lowest.set_xlabel("Targets, in order of effect")
    legend_below(figure, title=f"Expected effect ± {_Z_95} standard deviations")
    return figure


def _zoom_to_the_bulk(ax: Axes, decisions: pd.DataFrame) -> None:
    """Far targets would flatten the rest, so they are named at the edge instead."""
    effect, reach = decisions["effect"].to_numpy(), _Z_95 * decisions["effect_sd"].to_numpy()
    low = min(np.quantile(effect - reach, _TAIL, method="higher"), 0)
    high = max(np.quantile(effect + reach, 1 - _TAIL, method="lower"), 0)
    ends = np.concatenate([effect - reach, effect, effect + reach, [0]])
    near = ends[np.abs(ends - ends.clip(low, high)) <= _FAR * (high - low)]
    if len(near) == len(ends) or high == low:
        return
    margin = _ROOM * np.ptp(near)
    ax.set_ylim(near.min() - margin, near.max() + margin)
    if len(below := effect[effect < near.min()]):
        words = f"▼ {count(len(below), 'target')} off the scale, down to {rounded(below.min())}"
        ax.text(0.06, 0.01, words, transform=ax.transAxes, ha="left", va="bottom", size="small")
    if len(above := effect[effect > near.max()]):
        words = f"{count(len(above), 'target')} off the scale, up to {rounded(above.max())} ▲"
        ax.text(0.94, 0.99, words, transform=ax.transAxes, ha="right", va="top", size="small")


def history(errors: pd.DataFrame) -> Figure:
    figure = Picture(figsize=(6, 3.2), layout="constrained")
    ax = figure.subplots()
    ax.plot(errors["mean_type_s"], "o-", color=RED, clip_on=False, label="Mean over the targets")
    if not errors["worst_type_s"].equals(errors["mean_type_s"]):
        ax.plot(errors["worst_type_s"], ".--", color=PURPLE, label="Most doubtful target")
    top = 1.04 * max(0.5, errors["worst_type_s"].max())  # past a half only among more actions
    ax.set(xlabel="Questions answered", ylabel="Estimated Type S error", ylim=(0, top))
    ax.set_xlim(-0.2, max(errors.index[-1], 3) + 0.2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend_below(figure)
    return figure


def _control_and_treated(wording: Wording) -> list[str]:
    names = zip(short(wording.actions), ("control", "treated"), strict=True)
    return [f"{short([wording.treatment])[0]} = {name} ({role})" for name, role in names]
