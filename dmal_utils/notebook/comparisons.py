"""Estimates for claims about a ratio, and about every one of several cases."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dmal_utils.notebook.claims import Estimate, estimate
from dmal_utils.questions import Array


def ratio(top: ArrayLike, bottom: ArrayLike) -> Estimate:
    """Of two means over the same repetitions. It is 0 where the second is."""

    def of_means(top: Array, bottom: Array, axis: int = -1) -> Array:
        below = bottom.mean(axis=axis)
        return top.mean(axis=axis) / np.where(below == 0, np.inf, below)

    return estimate(top, bottom, statistic=of_means)


def worst(cases: Iterable[Estimate]) -> Estimate:
    """The case whose interval reaches highest, for the claim that every case is below a threshold.

    That claim holds if each case's own interval is below, with no allowance for their number (an
    intersection-union test). This case is the last to get there.
    """
    return max(cases, key=lambda case: (case.high, case.measured))
