"""One colour-blind-safe style, in which an action or a criterion always looks the same."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dmal_utils.notebook.claims import estimate
from dmal_utils.questions import Array

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#808080", "#000000"
ACTION_COLOURS = (BLUE, ORANGE)


class Look(NamedTuple):
    label: str
    colour: str
    line: str = "-"


CRITERION_LOOKS = {
    "decision_error": Look("Decision error", RED),
    "decision_entropy": Look("Decision entropy", ORANGE, "--"),
    "decision_kl": Look("Decision KL", PURPLE, ":"),
    "decision_regret": Look("Decision regret", GREEN, "-."),
    "targeted_ig": Look("Targeted information gain", BLUE),
    "eig": Look("Expected information gain", SKY, "--"),
    "uncertainty": Look("Uncertainty sampling", GREEN),
    "random": Look("Random question", BLACK),
    "new_observation": Look("New observation", GREY, "--"),
}
_MARKERS = "os^Dv"


def use_style() -> None:
    """Set the style of a notebook's figures and tables."""
    sns.set_theme(
        style="ticks",
        palette=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, BLACK],
        font_scale=0.9,
        rc={
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "legend.frameon": False,
        },
    )
    pd.set_option("display.max_colwidth", None, "display.width", 200, "display.max_columns", 30)


def band(ax: Axes, x: Array, mean: Array, sd: Array, *, colour: str, label: str) -> None:
    """A posterior mean with its 95% band."""
    x = np.ravel(x)
    ax.plot(x, mean, color=colour, label=label)
    ax.fill_between(x, mean - 1.96 * sd, mean + 1.96 * sd, color=colour, alpha=0.18, linewidth=0)


def learning_curves(
    ax: Axes,
    results: pd.DataFrame,
    measure: str,
    *,
    ylabel: str,
    resample: str = "repetition",
    looks: Mapping[str, Look] = CRITERION_LOOKS,
) -> None:
    """Each criterion's `measure` against "asked", with 95% bootstrap bands over `resample`."""
    for name, rows in results.groupby("criterion", sort=False):
        means = rows.pivot_table(index=resample, columns="asked", values=measure)
        mean, low, high = np.transpose([estimate(means[asked]) for asked in means])
        label, colour, line = _look(name, looks)
        ax.plot(means.columns, mean, line, color=colour, label=label)
        ax.fill_between(means.columns, low, high, color=colour, alpha=0.12, linewidth=0)
    ax.set(xlabel="Questions asked", ylabel=ylabel)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def beside_decision_error(
    ax: Axes, results: pd.DataFrame, measure: str, rivals: Collection[str], *, ylabel: str
) -> None:
    """Decision error's curve and band, over the mean curves of those `rivals` that were run."""
    learning_curves(ax, results[results["criterion"] == "decision_error"], measure, ylabel=ylabel)
    ax.lines[-1].set(linewidth=2.2, zorder=3)
    means = results.pivot_table(index="asked", columns="criterion", values=measure)
    for name, marker in zip(rivals, cycle(_MARKERS)):
        if name not in means:
            continue
        label, colour, line = _look(name, CRITERION_LOOKS)
        # Hollow markers keep a rival in sight where its curve is decision error's own.
        hollow: dict[str, Any] = {"marker": marker, "markersize": 5, "fillstyle": "none"}
        ax.plot(means[name], linestyle=line, linewidth=1, color=colour, label=label, **hollow)


def _look(name: object, looks: Mapping[str, Look]) -> Look:
    return looks.get(str(name), Look(str(name), GREY, "-."))


def legend_below(figure: Figure, *, title: str | None = None, columns: int = 4) -> None:
    """One legend for all panels, outside them."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, title=title)
