"""Claims, their 95% intervals, and the one rule that turns an interval into a verdict."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Estimate(NamedTuple):
    measured: float
    low: float
    high: float


def estimate(*columns: ArrayLike, statistic: Callable[..., Any] = np.mean) -> Estimate:
    """A statistic with its 95% percentile bootstrap interval.

    Give one row per independent repetition. Several columns are resampled together. Plain
    percentiles cover only 90% at ten rows, so they are widened as Student's t would be.
    """
    data = [np.asarray(column, dtype=float) for column in columns]
    n = len(data[0])
    if n < 2:
        raise ValueError(f"An interval needs at least two repetitions, not {n}.")
    tail = stats.norm.sf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.975, n - 1))
    interval = stats.bootstrap(
        data,
        statistic,
        paired=True,
        n_resamples=2000,
        batch=200,
        confidence_level=min(1 - 2 * tail, 0.999),
        method="percentile",
        rng=0,
    ).confidence_interval
    return Estimate(float(statistic(*data)), float(interval.low), float(interval.high))


def exact(value: float, *, error: float = 0.0) -> Estimate:
    """A computed value, with its numerical error in place of a sampling interval."""
    return Estimate(float(value), float(value - error), float(value + error))


def claim(
    text: str, value: Estimate, *, above: float = -np.inf, below: float = np.inf
) -> dict[str, Any]:
    """A row of the claims table, for the claim that `value` lies above and/or below a threshold.

    It holds ("yes") if the whole interval does, fails ("no") if none of the interval does, and
    is otherwise "inconclusive".
    """
    if above < value.low and value.high < below:
        holds = "yes"
    elif value.high <= above or below <= value.low:
        holds = "no"
    else:
        holds = "inconclusive"
    return {"claim": text, **value._asdict(), "holds": holds}


def tie(first: str, second: str, difference: Estimate, *, margin: float) -> dict[str, Any]:
    """The claim that two things are equivalent. Failing to find a difference does not show that."""
    return claim(f"{first} is within {margin} of {second}", difference, above=-margin, below=margin)
