"""From covariates in any units to the standardised columns that the model's terms read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from dmal_utils.questions import Array, Indices, Records

Columns = NDArray[np.float32]  # (columns, rows), so that a column is contiguous

MOST_LEVELS = 200  # over all categorical covariates; the rarest beyond it count as unseen
IMBALANCE_COLUMNS = 2
_QUANTILES = np.linspace(0, 1, 513)
_SKEWED, _SCORES = 1.5, np.linspace(-2.5, 2.5, 21)
_MARGIN = 0.5  # trends continue this many standard deviations past the records, then level off


@dataclass(frozen=True)
class Encoder:
    """Column j is covariate `source[j]`, or whether that equals `level[j]` unless this is NaN.

    A very `skewed` column is given a second time as normal scores, interpolated between its
    `knots`. Then comes a linear score of how likely the unit was to be treated. The last
    `IMBALANCE_COLUMNS` are that score and its size, times the cube of the `imbalance`, so that
    they count only where the score all but separates the actions.
    """

    source: Indices
    level: Array
    mean: Array
    sd: Array
    low: Array
    high: Array
    skewed: Indices
    knots: Array
    propensity: Array
    imbalance: float

    @classmethod
    def of(cls, records: Records, categorical: NDArray[np.bool_]) -> Self:
        numeric = np.flatnonzero(~categorical)
        levels = [
            (count, covariate, level)
            for covariate in np.flatnonzero(categorical)
            for level, count in zip(*np.unique_counts(records.x[:, covariate]), strict=True)
        ]
        levels = sorted(levels, reverse=True)[:MOST_LEVELS]
        source = np.array([*numeric, *(covariate for _, covariate, _ in levels)], dtype=np.intp)
        level = np.array([np.nan] * len(numeric) + [level for _, _, level in levels])
        values = _values(records.x, source, level)
        low, high = values.min(axis=0), values.max(axis=0)
        # An infinite sd turns a constant column into zeros.
        mean, sd = values.mean(axis=0), np.where(high > low, values.std(axis=0), np.inf)
        z = (values - mean) / sd
        two_valued = ((values == low) | (values == high)).all(axis=0)
        skewed = np.flatnonzero((np.abs((z * z * z).mean(axis=0)) > _SKEWED) & ~two_valued)
        knots = np.array([np.quantile(z[:, j], ndtr(_SCORES)) for j in skewed])
        return cls(
            source, level, mean, sd, low, high, skewed, knots, *_propensity(z, records.action)
        )

    def columns(self, x: Array) -> Columns:
        values = _values(x, self.source, self.level)
        z = np.clip(values, self.low - _MARGIN * self.sd, self.high + _MARGIN * self.sd) - self.mean
        z = z.T / self.sd[:, None]
        scores = [_normal_scores(*each) for each in zip(z[self.skewed], self.knots, strict=True)]
        propensity = self.propensity @ z
        unbalanced = self.imbalance**3 * np.array([propensity, np.hypot(propensity, 0.5) - 1])
        stacked = np.vstack([z[np.isfinite(self.sd)], *scores, propensity, unbalanced])
        return np.ascontiguousarray(stacked, dtype=np.float32)

    def novelty(self, x: Array) -> Array:
        """How far each row lies outside the records, in standard deviations.

        A level that they lack counts as 1, and so does another value of a constant.
        """
        values = _values(x, self.source, self.level)
        outside = np.maximum(self.low - values, values - self.high).clip(min=0)
        excess = np.where(np.isfinite(self.sd), outside / self.sd, outside > 0)
        indicator = ~np.isnan(self.level)
        unseen = len(set(self.source[indicator])) - values[:, indicator].sum(axis=1)
        return np.sqrt((excess[:, ~indicator].clip(max=1e6) ** 2).sum(axis=1) + unseen)


def quantiles(columns: Columns) -> Array:
    """Values that really occur in each column, at evenly spaced ranks: (columns, 513)."""
    ranks = np.rint(_QUANTILES * (columns.shape[1] - 1)).astype(np.intp)
    return np.ascontiguousarray(np.sort(columns, axis=1)[:, ranks], dtype=float)


def _values(x: Array, source: Indices, level: Array) -> Array:
    return np.where(np.isnan(level), x[:, source], x[:, source] == level)


def _normal_scores(values: Array, knots: Array) -> Array:
    """Tied knots share their mean score, so that negating a column negates its scores."""
    distinct, which = np.unique_inverse(knots)
    return np.interp(values, distinct, np.bincount(which, _SCORES) / np.bincount(which))


def _propensity(z: Array, action: Indices) -> tuple[Array, float]:
    """A ridge discriminant with scores of unit variance, and its correlation with the action.

    The correlation is of leave-one-out scores, so that overfitting does not pass for imbalance.
    """
    centred = action - action.mean()
    solved = np.linalg.solve(z.T @ z + (10 + z.shape[1]) * np.eye(z.shape[1]), z.T)
    weights, leverage = solved @ centred, np.einsum("ij,ji->i", z, solved)
    scores = z @ weights
    left_out = (scores - leverage * centred) / (1 - leverage)
    correlation = left_out @ centred / (np.linalg.norm(left_out) * np.linalg.norm(centred) + 1e-12)
    return weights / max(scores.std(), 1e-12), max(float(correlation), 0.0)
