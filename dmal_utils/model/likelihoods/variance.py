"""How the noise's variance differs between records, from their squared residuals.

Both fits are Gamma regressions with a log link. Their standard errors come from the spread of the
squares themselves, so that heavy tails do not pass for a pattern.
"""

import numpy as np
from scipy.special import softmax

from dmal_utils.model.columns import with_sizes
from dmal_utils.model.surface.terms import Columns
from dmal_utils.questions import Array

_ITERATIONS = 8
_SLOPE_SD = 0.4  # of the log variance on a standardised feature that matters
_WIDEST = 2.5  # the log variance stays this near its mean, so that no few records take over
_NEGLIGIBLE = 0.01


def relative_variance(squares: Array, features: Columns, fitted: Array) -> Array:
    """Each record's variance as a multiple of the mean, by a few `features` or the `fitted` mean.

    Each pass supposes that one more feature matters, or as probably none, and averages over
    which. So the result moves smoothly with the data, and is flat unless they show otherwise.
    """
    features, n = np.vstack([features, with_sizes(fitted[None])]), len(squares)
    log_variance = np.zeros(n)
    for _ in range(_ITERATIONS):
        excess = _excess(squares, log_variance).astype(np.float32)
        slope = features @ excess / n
        spread = features**2 @ excess**2 / n
        error = np.maximum(spread, _spread(excess)) / n
        kept = _SLOPE_SD**2 / (_SLOPE_SD**2 + error)
        log_factor = (np.log1p(-kept) + kept * slope**2 / error) / 2
        chance = softmax(np.append(log_factor, np.log(len(slope))))[:-1]
        move = (chance * kept * slope).astype(np.float32)
        if np.abs(move).max() < _NEGLIGIBLE:
            break
        log_variance += move @ features
    variance = np.exp(log_variance.clip(-_WIDEST, _WIDEST))
    return variance / variance.mean()


def log_linear(squares: Array, features: Array, mean: Array, sd: Array) -> Array:
    """The log variance's slopes on `features` (features, records), under a normal prior."""
    centred, slopes = features - features.mean(axis=1, keepdims=True), mean.copy()
    for _ in range(_ITERATIONS):
        excess = _excess(squares, slopes @ centred)
        prior = _spread(excess) / sd**2
        score = centred @ excess - prior * (slopes - mean)
        slopes += np.linalg.solve(centred @ centred.T + np.diag(prior), score).clip(-0.5, 0.5)
    return slopes


def _excess(squares: Array, log_variance: Array) -> Array:
    ratio = (squares + 1e-12) / np.exp(log_variance)
    return ratio / ratio.mean() - 1


def _spread(excess: np.ndarray) -> float:
    """Their variance, but never less than under Gaussian noise."""
    return max(float(excess.var()), 2.0)
