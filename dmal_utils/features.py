"""Covariates as standardised numbers, and the propensity score that is built on them.

The default model and the overlap check share both, so that they see the same units as alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dmal_utils.questions import Array, Indices

MOST_INDICATORS = 200  # over all categorical covariates; rarer levels count as unseen
_RIDGE = 10  # added to the number of features, to give the discriminant's penalty


@dataclass(frozen=True)
class Features:
    """Feature j is covariate `source[j]`, or whether that equals `level[j]` unless this is NaN.

    The rest describe each feature in the records. An infinite `sd` turns a constant into zeros.
    """

    source: Indices
    level: Array
    mean: Array
    sd: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, x: Array, categorical: NDArray[np.bool_]) -> Self:
        numeric = np.flatnonzero(~categorical)
        levels = [
            (count, covariate, level)
            for covariate in np.flatnonzero(categorical)
            for level, count in zip(*np.unique_counts(x[:, covariate]), strict=True)
        ]
        levels = sorted(levels, reverse=True)[:MOST_INDICATORS]
        source = np.array([*numeric, *(covariate for _, covariate, _ in levels)], dtype=np.intp)
        level = np.array([np.nan] * len(numeric) + [level for _, _, level in levels])
        values = _values(x, source, level)
        low, high = values.min(axis=0), values.max(axis=0)
        sd = np.where(high > low, values.std(axis=0), np.inf)
        return cls(source, level, values.mean(axis=0), sd, low, high)

    @property
    def is_indicator(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.level)

    def values(self, x: Array) -> Array:
        """(rows, features), in the covariates' units."""
        return _values(x, self.source, self.level)

    def standardised(self, x: Array, *, margin: float) -> Array:
        """(rows, features), held within `margin` standard deviations of the records' range."""
        low, high = self.low - margin * self.sd, self.high + margin * self.sd
        return (np.clip(self.values(x), low, high) - self.mean) / self.sd


@dataclass(frozen=True)
class PropensityScore:
    """A ridge discriminant: z·`weights` has variance 1, and rises with the chance of treatment.

    `left_out` is each record's score from the other records, so that overfitting does not pass
    for imbalance. `imbalance` is its correlation with the action, or 0 if that is negative.
    """

    weights: Array
    left_out: Array
    imbalance: float

    @classmethod
    def of(cls, z: Array, action: Indices) -> Self:
        centred = action - action.mean()
        solved = np.linalg.solve(z.T @ z + (_RIDGE + z.shape[1]) * np.eye(z.shape[1]), z.T)
        weights, leverage = solved @ centred, np.einsum("ij,ji->i", z, solved)
        scores = z @ weights
        left_out = (scores - leverage * centred) / (1 - leverage)
        lengths = np.linalg.norm(left_out) * np.linalg.norm(centred) + 1e-12
        sd = max(scores.std(), 1e-12)
        return cls(weights / sd, left_out / sd, max(float(left_out @ centred / lengths), 0.0))


def _values(x: Array, source: Indices, level: Array) -> Array:
    return np.where(np.isnan(level), x[:, source], x[:, source] == level)
