"""The records' noise: a variance per action, or the latent value behind a yes or no."""

import numpy as np

from dmal_utils.model.compiled import compiled
from dmal_utils.questions import Array, Indices

_TIE = 3.0  # the common variance counts as twice this many rows of each action
_LEAST_VARIANCE = 1e-5


@compiled()
def resample_variance(
    variance: Array, outcome: Array, fitted: Array, action: Indices, rng: np.random.Generator
) -> None:
    """In place. Both are drawn towards a common value, so that a rare action borrows from it."""
    common = rng.standard_gamma(2 * _TIE + 0.5) / (_TIE / variance[0] + _TIE / variance[1] + 1)
    shape, rate = np.full(2, _TIE), np.full(2, _TIE * common)
    for i in range(len(action)):
        shape[action[i]] += 0.5
        rate[action[i]] += ((outcome[i] - fitted[i]) ** 2 + _LEAST_VARIANCE) / 2
    for a in range(2):
        variance[a] = rate[a] / rng.standard_gamma(shape[a])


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
