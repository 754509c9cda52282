"""Outcomes that are missing much more often under one action, which can bias its effect."""

from math import comb
from statistics import NormalDist

import numpy as np

from dmal_utils.questions import Indices
from dmal_utils.study.errors import WARNING
from dmal_utils.study.reading.labels import text
from dmal_utils.study.reading.levels import Levels
from dmal_utils.study.reading.table import Mask

_MATTERS = 0.05  # a difference between two actions' shares of missing outcomes
_BY_CHANCE = 0.02  # how often equal losses may raise the note, over all pairs of actions


def attrition_notes(actions: Levels, action: Indices, missing: Mask) -> list[str]:
    """`action` is −1 where it is unknown."""
    known = action >= 0
    rows, lost = np.bincount(action[known]), np.bincount(action[known], missing[known])
    share = lost / rows
    gap, both = share[:, None] - share, rows[:, None] + rows
    pooled = (lost[:, None] + lost) / both
    error = np.sqrt(pooled * (1 - pooled) * both / np.outer(rows, rows))
    critical = -NormalDist().inv_cdf(_BY_CHANCE / 2 / comb(len(actions), 2))
    gap[gap <= critical * error] = 0
    if gap.max() < _MATTERS:
        return []
    most, least = (
        f"{share[code]:.0%} with {actions.name} = {text(actions.labels[code])}"
        for code in np.unravel_index(gap.argmax(), gap.shape)
    )
    return [
        f"{WARNING}the outcome is missing for {most}, but for {least}. If those who were lost "
        "fared differently from similar units who stayed, the effects are biased."
    ]
