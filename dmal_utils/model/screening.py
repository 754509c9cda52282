"""Interactions that the residuals hint at, as entries for the library.

Among 60 columns, the chains would take hundreds of steps to propose a given pair by chance. Until
then they would agree with each other, and so look converged. A score test of every pair costs about
as much as one step.
"""

import numpy as np

from dmal_utils.model.likelihoods.likelihood import Data
from dmal_utils.model.surface.prior import Prior
from dmal_utils.model.surface.terms import BUMP, GATED, LINE, PAIR, STEP, TERM, Terms
from dmal_utils.questions import Array

_MOST_HINTS, _LEAST_Z = 6, 3.0
_RISING, _FALLING, _MEDIAN = 0.8, 0.2, 0.5  # as ranks of a rate, and of a knot


def hints(data: Data, prior: Prior, residual: Array, precision: Array) -> Terms:
    """Terms like the products of a column, or its size, and another that best fit `residual`."""
    features, count = data.features, len(data.columns)
    scores, variances, stop = [], [], 0
    for size in data.counts:
        rows = slice(stop, stop := stop + size)
        first, second = features[:, rows], features[: prior.columns, rows]
        weight = precision[rows].astype(np.float32)
        scores.append(first @ (second * weight * residual[rows].astype(np.float32)).T)
        variances.append(first**2 @ (second**2 * weight).T)
    z = np.abs(np.tensordot(prior.loadings, scores, 1))
    z /= np.sqrt(np.tensordot(prior.loadings**2, variances, 1) + 1)
    best = z.max(axis=0)
    best[:count] = np.tril(best[:count])  # each product of two columns is there twice
    best[np.arange(len(best)) % count >= prior.columns] = 0

    found = []
    for place in np.argsort(-best, axis=None)[:_MOST_HINTS]:
        feature, other = np.unravel_index(place, best.shape)
        if best[feature, other] > _LEAST_Z:
            loading, column = z[:, feature, other].argmax(), feature % count
            by_size = feature >= count
            for form, shape in [(GATED, BUMP)] if by_size else [(PAIR, LINE), (PAIR, STEP)]:
                found += [
                    _term(loading, form, shape, column, other, r) for r in (_RISING, _FALLING)
                ]
    return np.array(found, TERM)


def _term(loading: int, form: int, shape: int, first: int, second: int, rate: float) -> tuple:
    return loading, form, 0.0, (first, second, 0), shape, _MEDIAN, (_RISING, rate, rate), np.inf
