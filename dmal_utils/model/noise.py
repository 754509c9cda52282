"""The records' noise: a scale per action, or the latent value behind a yes or no.

Gaussian noise targets the mean outcome, but lets a few outliers pass for structure. Student's t
resists them, but would miss the mean of a skewed outcome, so it serves only symmetric tails.
"""

import numpy as np
from scipy.special import betaln

from dmal_utils.compiled import compiled
from dmal_utils.questions import Array, Indices

_TIE = 3.0  # the common variance counts as twice this many rows of each action
_LEAST_VARIANCE = 1e-5
_DEGREES = 4.0  # of freedom, for Student's t

# Student's t is not used if more than this share of the outcomes are equal, if an action has fewer
# records than this, or if the mean of what it discounts lies more standard errors from 0 than this.
_MOST_TIES, _FEWEST_RECORDS, _MOST_MISSED = 0.1, 10, 2.5
_EM_ITERATIONS = 8
_LEAST_SLOPE = 0.3


@compiled()
def resample_precisions(
    variance: Array, residual: Array, action: Indices, heavy: bool, rng: np.random.Generator
) -> Array:
    """Each record's precision. Also redraws `variance` in place.

    Each action's variance is InvGamma(TIE, TIE·common), with common ~ Gamma(½, 1), so that a rare
    action borrows from the other. Student's t is Gaussian noise with a Gamma weight on each row.
    """
    common = rng.standard_gamma(2 * _TIE + 0.5) / (_TIE / variance[0] + _TIE / variance[1] + 1)
    shape, rate, weight = np.full(2, _TIE), np.full(2, _TIE * common), np.ones(len(action))
    for i, a in enumerate(action):
        if heavy:
            spread = _DEGREES + residual[i] ** 2 / variance[a]
            weight[i] = 2 * rng.standard_gamma((_DEGREES + 1) / 2) / spread
        shape[a] += 0.5
        rate[a] += (weight[i] * residual[i] ** 2 + _LEAST_VARIANCE) / 2
    for a in range(2):
        variance[a] = rate[a] / rng.standard_gamma(shape[a])
    for i, a in enumerate(action):
        weight[i] /= variance[a]
    return weight


def has_heavy_symmetric_tails(outcome: Array, residual: Array, action: Indices) -> bool:
    """Whether t noise fits better, keeps the mean, and has no pile of ties to cling to."""
    if np.unique_counts(outcome).counts.max() > _MOST_TIES * len(outcome):
        return False
    gain = 0.0
    for own in (residual[action == a] for a in range(2)):
        if len(own) < _FEWEST_RECORDS:
            return False
        centre, variance = 0.0, own.var()
        for _ in range(_EM_ITERATIONS):
            weight = _weight(own - centre, variance)
            centre = weight @ own / weight.sum()
            variance = weight @ (own - centre) ** 2 / weight.sum() + _LEAST_VARIANCE
        missed, error = _missed_mean(own - centre, variance)
        if abs(missed) > _MOST_MISSED * error:
            return False
        # The mean log-likelihood under t, and then less that under a Gaussian.
        student = -(_DEGREES + 1) * np.log1p((own - centre) ** 2 / variance / _DEGREES).mean() / 2
        student -= np.log(_DEGREES * variance) / 2 + betaln(0.5, _DEGREES / 2)
        gain += len(own) * (student + np.log(2 * np.pi * np.e * own.var()) / 2)
    return bool(gain > 0)


def draw_shift(
    residual: Array, variance: Array, action: Indices, rng: np.random.Generator
) -> Array:
    """What to add to each action's fit under t noise, so that it is about the mean after all."""
    return np.array([rng.normal(*_missed_mean(residual[action == a], variance[a])) for a in (0, 1)])


def _weight(residual: Array, variance: float) -> Array:
    """The expected weight of each row under t noise."""
    return (_DEGREES + 1) / (_DEGREES + residual**2 / variance)


def _missed_mean(residual: Array, variance: float) -> tuple[float, float]:
    """The mean of the part of the residuals that t noise discounts, and its standard error."""
    weight = _weight(residual, variance)
    # Scaled by the slope of weight·residual, so that a common offset cancels.
    slope = (weight * (2 * weight * _DEGREES / (_DEGREES + 1) - 1)).mean()
    discounted = residual * (1 - weight / max(slope, _LEAST_SLOPE))
    return discounted.mean(), discounted.std() / np.sqrt(len(residual))


@compiled()
def with_sign(mean: Array, sign: Array, rng: np.random.Generator) -> Array:
    """A draw of N(mean, 1) given its sign, by rejection (Robert, 1995)."""
    drawn = np.empty(len(sign))
    for i in range(len(sign)):
        least = -sign[i] * mean[i]
        best_rate = (least + np.sqrt(least**2 + 4)) / 2
        while True:
            if least < 0:
                z = rng.standard_normal()
                if z > least:
                    break
            else:
                z = least + rng.standard_exponential() / best_rate
                if 2 * rng.standard_exponential() > (z - best_rate) ** 2:
                    break
        drawn[i] = mean[i] + sign[i] * z
    return drawn
