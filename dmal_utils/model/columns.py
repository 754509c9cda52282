"""From covariates in any units to the standardised columns that the model's terms read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from dmal_utils.features import Features, PropensityScore
from dmal_utils.model.surface.terms import Columns
from dmal_utils.questions import Array, Records

IMBALANCE_COLUMNS = 2
_KNOT_RANKS = np.linspace(0, 1, 513)
_SKEWED = 1.5  # the skewness past which a feature is also given as normal scores
_SCORES = np.linspace(-2.5, 2.5, 21)
_MARGIN = 0.5  # trends continue this many standard deviations past the records, then level off
_FARTHEST, _LEAST_SD = 3.0, 1e-3
_ROUNDING = 0.5  # of the corner in the propensity score's absolute value


@dataclass(frozen=True)
class Encoder:
    """The columns are, in this order:

    - the standardised `features` that vary;
    - each `skewed` one again as normal scores, interpolated between its `quantiles`;
    - the `propensities`: one score for two actions, and else one for each, the strongest last;
    - the `IMBALANCE_COLUMNS`: the last score and its absolute value, times the cube of its
      correlation with the action, so that they count only where it all but separates the actions.
    """

    features: Features
    skewed: NDArray[np.intp]
    quantiles: Array
    propensities: tuple[PropensityScore, ...]

    @classmethod
    def of(cls, records: Records, categorical: NDArray[np.bool_]) -> Self:
        features = Features.of(records.x, categorical)
        z = features.standardised(records.x, margin=_MARGIN)
        two_valued = ((z == z.min(axis=0)) | (z == z.max(axis=0))).all(axis=0)
        skewed = np.flatnonzero((np.abs((z * z * z).mean(axis=0)) > _SKEWED) & ~two_valued)
        quantiles = np.array([np.quantile(z[:, j], ndtr(_SCORES)) for j in skewed])
        scored = [1] if records.actions == 2 else range(records.actions)
        scores = [PropensityScore.of(z, 1 * (records.action == action)) for action in scored]
        return cls(features, skewed, quantiles, tuple(sorted(scores, key=lambda s: s.imbalance)))

    def columns(self, x: Array) -> Columns:
        z = self.features.standardised(x, margin=_MARGIN).T
        scores = map(_normal_scores, z[self.skewed], self.quantiles)
        propensity = [each.weights @ z for each in self.propensities]
        extremity = np.hypot(propensity[-1], _ROUNDING) - 1
        imbalance = self.propensities[-1].imbalance ** 3 * np.array([propensity[-1], extremity])
        stacked = np.vstack([z[np.isfinite(self.features.sd)], *scores, *propensity, imbalance])
        return np.ascontiguousarray(stacked, dtype=np.float32)

    def novelty(self, x: Array) -> Array:
        """How far each row lies outside the records, in standard deviations.

        A level that they lack counts as 1, and so does another value of a constant.
        """
        features = self.features
        values, indicator = features.values(x), features.is_indicator
        outside = np.maximum(features.low - values, values - features.high).clip(min=0)
        excess = np.where(np.isfinite(features.sd), outside / features.sd, outside > 0)
        unseen = len(set(features.source[indicator])) - values[:, indicator].sum(axis=1)
        return np.sqrt((excess[:, ~indicator].clip(max=1e6) ** 2).sum(axis=1) + unseen)


def possible_knots(columns: Columns) -> Array:
    """Values that really occur in each column, at evenly spaced ranks: (columns, ranks)."""
    ranks = np.rint(_KNOT_RANKS * (columns.shape[1] - 1)).astype(np.intp)
    return np.ascontiguousarray(np.sort(columns, axis=1)[:, ranks], dtype=float)


def with_sizes(columns: NDArray) -> Columns:
    """The columns and then their absolute values, standardised and without far outliers."""
    z = _standardised(columns).clip(-_FARTHEST, _FARTHEST)
    return _standardised(np.vstack([z, np.abs(z)])).astype(np.float32)


def _standardised(lines: NDArray) -> NDArray:
    centred = lines - lines.mean(axis=1, keepdims=True)
    return centred / centred.std(axis=1, keepdims=True).clip(min=_LEAST_SD)


def _normal_scores(values: Array, quantiles: Array) -> Array:
    """Tied quantiles share their mean score, so that negating a column negates its scores."""
    distinct, which = np.unique_inverse(quantiles)
    return np.interp(values, distinct, np.bincount(which, _SCORES) / np.bincount(which))
