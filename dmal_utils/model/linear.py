"""The part that is always in the model: for each action, an intercept and a slope per column.

A slope is a sum over the loadings, each with its own scale. The scales decide how far the actions
share their slopes, and are sampled with the weights integrated out.

Where the actions hardly overlap, an effect that varies with the propensity looks just like a bend
in the baseline. The data cannot rule either out, so the imbalance columns keep a fixed prior.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.inputs import IMBALANCE_COLUMNS, Columns
from dmal_utils.model.terms import LOADINGS
from dmal_utils.questions import Array

INTERCEPT_PRECISION = np.linalg.inv(4 * np.ones((2, 2)) + np.outer(LOADINGS[1], LOADINGS[1]))
IMBALANCE_PRECISION = np.linalg.inv(0.6**2 * (np.eye(2) + np.ones((2, 2))))
# Of the sd that all of a loading's slopes add up to.
TYPICAL_LOG_SCALE, SCALE_SPREAD = np.log([0.3, 0.12, 0.06, 0.06]), 1.5


def design(columns: Columns, contrast: Array) -> Columns:
    """Each action's intercept and slopes, at rows that observe `contrast`·f."""
    with_intercept = np.vstack([np.ones_like(columns[:1]), columns])
    both = np.vstack([with_intercept * share for share in contrast.T.astype(np.float32)])
    return np.ascontiguousarray(both)


@compiled()
def add_prior(table: Array, log_scale: Array, width: int) -> float:
    """Add the prior precision of the first 2·`width` weights; return ½·log of its determinant."""
    slopes = width - 1 - IMBALANCE_COLUMNS
    first = second = both = 0.0
    for k in range(len(LOADINGS)):
        variance = np.exp(2 * log_scale[k]) / slopes + 1e-10
        first += variance * LOADINGS[k, 0] ** 2
        second += variance * LOADINGS[k, 1] ** 2
        both += variance * LOADINGS[k, 0] * LOADINGS[k, 1]
    determinant = first * second - both**2
    slope_precision = np.array([[second, -both], [-both, first]]) / determinant
    for j in range(width):
        precision = slope_precision if j else INTERCEPT_PRECISION
        if j > slopes:
            precision = IMBALANCE_PRECISION
        for a in range(2):
            for b in range(2):
                table[a * width + j, b * width + j] += precision[a, b]
    return -slopes * np.log(determinant) / 2


@compiled()
def _factor(table: Array, log_scale: Array, width: int) -> tuple[np.ndarray, float]:
    """The Cholesky factor with the prior added, and the scales' log posterior."""
    table = table.copy()
    log_posterior = add_prior(table, log_scale, width)
    factor = np.linalg.cholesky(table)
    for i in range(len(factor) - 1):
        log_posterior -= np.log(factor[i, i])
    for k in range(len(log_scale)):
        log_posterior -= ((log_scale[k] - TYPICAL_LOG_SCALE[k]) / SCALE_SPREAD) ** 2 / 2
    return factor, log_posterior - factor[-1, -1] ** 2 / 2


@compiled()
def resample_scales(table: Array, log_scale: Array, width: int, rng: np.random.Generator) -> Array:
    """Metropolis steps on `log_scale`, in place. Returns the Cholesky factor that results."""
    factor, log_posterior = _factor(table, log_scale, width)
    for _ in range(2):
        proposal = log_scale.copy()
        for k in range(len(proposal)):
            proposal[k] += 1.3 * rng.standard_normal() * rng.random()
        proposed_factor, proposed = _factor(table, proposal, width)
        if np.log(rng.random()) < proposed - log_posterior:
            factor, log_posterior = proposed_factor, proposed
            for k in range(len(proposal)):
                log_scale[k] = proposal[k]
    return factor
