"""A basis for sums of functions of one covariate each, in which every column has an owner."""

import numpy as np

from dmal_utils.features import Features
from dmal_utils.questions import Array, Indices
from dmal_utils.study.reading.covariates import Covariates

_RIDGE = 1e-7  # per row: it only settles columns that repeat each other


class Additive:
    """Indicators of levels, and for each number a line that bends at `knots` quantiles of `x`.

    `columns` maps each covariate's name to its columns. Column 0 is the constant.
    """

    def __init__(self, covariates: Covariates, x: Array, *, knots: int) -> None:
        # The last feature marks values that no record has, and belongs to no one covariate.
        self._features = Features.of(x[:, :-1], covariates.categorical[:-1])
        ranks = np.arange(1, knots + 1) / (knots + 1)
        bends = [
            (feature, knot)
            for feature, values in enumerate(self._standardised(x).T)
            for knot in np.unique(np.quantile(values, ranks, method="lower"))
            if values.min() < knot < values.max()
        ]
        self._bent = np.array([feature for feature, _ in bends], np.intp)
        self._knots = np.array([knot for _, knot in bends])
        names = np.array([part.name for _, part in covariates.features], object)
        owners = names[np.append(self._features.source, self._features.source[self._bent])]
        self.columns: dict[str, Indices] = {
            name: 1 + np.flatnonzero(owners == name) for name in dict.fromkeys(owners)
        }

    def design(self, x: Array) -> Array:
        z = self._standardised(x)
        return np.column_stack([np.ones(len(x)), z, np.maximum(z[:, self._bent] - self._knots, 0)])

    def _standardised(self, x: Array) -> Array:
        return self._features.standardised(x, margin=1)


def inverse(gram: Array) -> Array:
    """Of a design's XᵀX, which may be singular."""
    return np.linalg.inv(gram + _RIDGE * gram[0, 0] * np.eye(len(gram)))
