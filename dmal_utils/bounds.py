"""The bounds of the supplement's section 1, in its symbols. Notebook 01 derives and checks them.

The prior exceeds D on [−K, K] and the likelihood exceeds C there. The covariate densities p¹ and p⁰
have slopes of at most L, their difference is η, and h is a level that |η| reaches.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gamma, logsumexp, softmax

from dmal_utils.questions import Array


def log_wrong_sign(count: ArrayLike, *, K: float, D: float, C: float) -> Array:
    """Lemma S1: log 2K²D²Cⁿ, under the posterior probability of either sign after n outcomes.

    The outcomes must lie in [−K, K]. Divide C by the likelihood's peak if that exceeds 1.
    """
    return np.log(2 * K**2 * D**2) + np.asarray(count) * np.log(C)


def least_radius(*, h: float, L: float) -> float:
    """Lemma S3: η has no zero closer than h/2L to a point where |η| ≥ h."""
    return h / (2 * L)


def least_imbalance(*, h: float, L: float, dimensions: int = 1) -> float:
    """M, the least ∫|η| over that ball: a cone of height h and slope 2L, h²/2L on the line."""
    unit_ball = np.pi ** (dimensions / 2) / gamma(dimensions / 2 + 1)
    return unit_ball * least_radius(h=h, L=L) ** dimensions * h / (dimensions + 1)


def most_in_ball(*, mass: float, share: float, h: float, L: float) -> float:
    """Lemma S4 for both groups: Pᵃ − (1 − p(a))·h²/2L, over the share of all units in the ball.

    Action a has the higher density at the ball's centre, `mass` Pᵃ in it, and `share` p(a).
    """
    return mass - (1 - share) * least_imbalance(h=h, L=L)


def highest_density(*, L: float, length: float = np.inf) -> float:
    """Lemma S6: √L on the whole line. On an interval of finite `length`, the peak at one end."""
    if np.isinf(length):
        return np.sqrt(L)
    return np.sqrt(2 * L) if L * length**2 >= 2 else 1 / length + L * length / 2


def log_global_error(counts: Array, test_mass: Array, *, K: float, D: float, C: float) -> float:
    """Theorem 2's bound: Lemma S1 at each cell's expected count, averaged over the test units."""
    return float(logsumexp(log_wrong_sign(counts, K=K, D=D, C=C), b=test_mass))


def error_shares(counts: Array, test_mass: Array, *, C: float) -> Array:
    """Each cell's share of that bound. The corrected Theorem 2 weighs the cells by these."""
    with np.errstate(divide="ignore"):
        return softmax(np.log(test_mass) + counts * np.log(C))
