"""Probit observations, P(yes) = Φ(g), of a Gaussian g: comparisons and binary outcomes alike."""

import numpy as np
from scipy.special import erfcx, ndtr, owens_t

from dmal_utils.questions import Array


def hazard(z: Array) -> Array:
    """φ(z)/Φ(z), accurate far into both tails."""
    return np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))


def variance_removed(z: Array) -> Array:
    """The share of a N(z, 1) variable's variance that learning it is positive removes."""
    ratio = hazard(z)
    return ratio * (ratio + z)


def probit_site(
    mean: Array, variance: Array, sign: Array, noise: Array | float = 1.0
) -> tuple[Array, Array]:
    """The Gaussian observation (value, precision) that stands in for Φ(sign·g/√noise).

    Given g ~ N(mean, variance), both give g the same posterior mean and variance. This is the
    site update of expectation propagation.
    """
    total = variance + noise
    z = sign * mean / np.sqrt(total)
    ratio = hazard(z)
    removed = ratio * (ratio + z)
    return mean + sign * np.sqrt(total) / (ratio + z), removed / (total - removed * variance)


def both_below(h: Array, k: Array, correlation: Array) -> Array:
    """P(X < h, Y < k) for standard normal X and Y, by Owen's (1956) formula."""
    # The formula divides by h and k, and is continuous at 0.
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    rest = np.sqrt(np.maximum(1 - correlation**2, 1e-30))
    return (
        (ndtr(h) + ndtr(k) - (np.sign(h) != np.sign(k))) / 2
        - owens_t(h, (k / h - correlation) / rest)
        - owens_t(k, (h / k - correlation) / rest)
    )
