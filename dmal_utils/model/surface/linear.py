"""The part that is always in the model: for each action, an intercept and a slope per column.

A column's slopes under the actions are Σₖ ℓₖ·βₖ over the loadings, with βₖ ~ N(0, scaleₖ²/p) for p
columns. The scales decide how far the actions share their slopes. A last scale is that of the gap
between two intercepts. All are sampled with the weights integrated out.

Where the actions hardly overlap, an effect that varies with the propensity looks just like a bend
in the baseline. The data cannot rule either out, so the imbalance columns keep a fixed prior.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.algebra import solve_triangular
from dmal_utils.model.surface.prior import Prior
from dmal_utils.model.surface.regression import log_evidence
from dmal_utils.questions import Array

_COMMON_LEVEL_SD, _IMBALANCE_SD = 2.0, 0.6  # in standard deviations of the outcome
_WIDEST_MOVE, _SCALES_MOVED = 1.6, 4  # a Metropolis move's largest sd, and about how many it moves


@compiled()
def covariances(log_scale: Array, prior: Prior) -> Array:
    """Between the actions, of the intercepts, one column's slopes, and an imbalance column's."""
    actions = prior.loadings.shape[1]
    variance, blocks = np.exp(2 * log_scale), np.zeros((3, actions, actions))
    for a in range(actions):
        for b in range(actions):
            same = 1.0 * (a == b)
            blocks[0, a, b] = _COMMON_LEVEL_SD**2 + variance[-1] / 2 * (same - 1 / actions)
            blocks[1, a, b] = 1e-10 * same
            for k, loading in enumerate(prior.loadings):
                blocks[1, a, b] += variance[k] / prior.columns * loading[a] * loading[b]
            blocks[2, a, b] = _IMBALANCE_SD**2 * (1 + same)
    return blocks


@compiled()
def resample_scales(
    bordered: Array,
    log_scale: Array,
    prior: Prior,
    per_action: int,
    moves: int,
    rng: np.random.Generator,
) -> Array:
    """Metropolis moves on `log_scale`, in place.

    Returns the Cholesky factor of `bordered` with the linear part's prior added.
    """
    factor, log_posterior = _factor_and_log_posterior(bordered, log_scale, prior, per_action)
    for _ in range(moves):
        proposal = log_scale.copy()
        for k in range(len(proposal)):
            if rng.random() * len(proposal) < _SCALES_MOVED:
                proposal[k] += _WIDEST_MOVE * rng.standard_normal() * rng.random()
        proposed_factor, proposed = _factor_and_log_posterior(bordered, proposal, prior, per_action)
        if np.log(rng.random()) < proposed - log_posterior:
            factor, log_posterior = proposed_factor, proposed
            for k in range(len(proposal)):
                log_scale[k] = proposal[k]
    return factor


@compiled()
def _factor_and_log_posterior(
    bordered: Array, log_scale: Array, prior: Prior, per_action: int
) -> tuple[np.ndarray, float]:
    bordered, log_posterior = bordered.copy(), 0.0
    first = (0, 1, 1 + prior.columns, per_action)
    for part, covariance in enumerate(covariances(log_scale, prior)):
        root, precision = np.linalg.cholesky(covariance), np.eye(len(covariance))
        solve_triangular(root, precision, False)
        solve_triangular(root, precision, True)
        for a in range(len(root)):
            log_posterior -= (first[part + 1] - first[part]) * np.log(root[a, a])
            for b in range(len(root)):
                for j in range(first[part], first[part + 1]):
                    bordered[a * per_action + j, b * per_action + j] += precision[a, b]
    gap = log_scale - prior.log_scale
    for k in range(len(gap)):
        for other in range(len(gap)):
            log_posterior -= gap[k] * prior.log_scale_precision[k, other] * gap[other] / 2
    factor = np.linalg.cholesky(bordered)
    return factor, log_posterior + log_evidence(factor)
