"""The part that is always in the model: for each action, an intercept and a slope per column.

A column's slopes under the two actions are Σₖ ℓₖ·βₖ over the loadings, with βₖ ~ N(0, scaleₖ²/p)
for p columns. The scales decide how far the actions share their slopes, and are sampled with the
weights integrated out.

Where the actions hardly overlap, an effect that varies with the propensity looks just like a bend
in the baseline. The data cannot rule either out, so the imbalance columns keep a fixed prior.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.columns import IMBALANCE_COLUMNS, Columns
from dmal_utils.model.regression import log_evidence
from dmal_utils.model.terms import LOADINGS
from dmal_utils.questions import Array

# Prior standard deviations, in those of the outcome.
_COMMON_LEVEL_SD, _MEAN_EFFECT_SD, _IMBALANCE_SD = 2.0, 1.0, 0.6
TYPICAL_LOG_SCALE, SCALE_SPREAD = np.log([0.3, 0.12, 0.06, 0.06]), 1.5

_BOTH, _DIFFERENCE = (np.outer(loading, loading).astype(float) for loading in LOADINGS[:2])
_INTERCEPT_PRECISION = np.linalg.inv(_COMMON_LEVEL_SD**2 * _BOTH + _MEAN_EFFECT_SD**2 * _DIFFERENCE)
_IMBALANCE_PRECISION = np.linalg.inv(_IMBALANCE_SD**2 * (np.eye(2) + _BOTH))

_SCALE_MOVES, _WIDEST_MOVE = 2, 1.3  # Metropolis moves in one step, and their largest sd


def design(columns: Columns, contrast: Array) -> Columns:
    """Each action's intercept and slopes, at rows that observe `contrast`·f: (weights, rows)."""
    with_intercept = np.vstack([np.ones_like(columns[:1]), columns])
    both = np.vstack([with_intercept * share for share in contrast.T.astype(np.float32)])
    return np.ascontiguousarray(both)


@compiled()
def add_prior(precision: Array, log_scale: Array, weights: int) -> float:
    """Add Λ for the first `weights`, in place. Returns ½·log|Λ|, up to a constant."""
    per_action = weights // 2
    slopes = per_action - 1 - IMBALANCE_COLUMNS
    control = treated = shared = 0.0  # the variances and covariance of one column's two slopes
    for k in range(len(LOADINGS)):
        variance = np.exp(2 * log_scale[k]) / slopes + 1e-10
        control += variance * LOADINGS[k, 0] ** 2
        treated += variance * LOADINGS[k, 1] ** 2
        shared += variance * LOADINGS[k, 0] * LOADINGS[k, 1]
    determinant = control * treated - shared**2
    slope_precision = np.array([[treated, -shared], [-shared, control]]) / determinant
    for j in range(per_action):
        own = slope_precision if j else _INTERCEPT_PRECISION
        if j > slopes:
            own = _IMBALANCE_PRECISION
        for a in range(2):
            for b in range(2):
                precision[a * per_action + j, b * per_action + j] += own[a, b]
    return -slopes * np.log(determinant) / 2


@compiled()
def resample_scales(
    bordered: Array, log_scale: Array, weights: int, rng: np.random.Generator
) -> Array:
    """Metropolis moves on `log_scale`, in place. Returns the Cholesky factor that results."""
    factor, log_posterior = _factor_and_log_posterior(bordered, log_scale, weights)
    for _ in range(_SCALE_MOVES):
        proposal = log_scale.copy()
        for k in range(len(proposal)):
            proposal[k] += _WIDEST_MOVE * rng.standard_normal() * rng.random()
        proposed_factor, proposed = _factor_and_log_posterior(bordered, proposal, weights)
        if np.log(rng.random()) < proposed - log_posterior:
            factor, log_posterior = proposed_factor, proposed
            for k in range(len(proposal)):
                log_scale[k] = proposal[k]
    return factor


@compiled()
def _factor_and_log_posterior(
    bordered: Array, log_scale: Array, weights: int
) -> tuple[np.ndarray, float]:
    bordered = bordered.copy()
    log_posterior = add_prior(bordered, log_scale, weights)
    for k in range(len(log_scale)):
        log_posterior -= ((log_scale[k] - TYPICAL_LOG_SCALE[k]) / SCALE_SPREAD) ** 2 / 2
    factor = np.linalg.cholesky(bordered)
    return factor, log_posterior + log_evidence(factor)
