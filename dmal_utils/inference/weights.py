"""Summaries of weighted draws. `weights` (S,) sum to 1, and `values` are (S, quantities)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmal_utils.questions import Array

Floats = NDArray[np.floating]


class Moments(NamedTuple):
    mean: Array
    variance: Array
    deviations: Floats  # each draw minus the mean, in the precision of the draws


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective_draws(weights: Array) -> float:
    """How many equally weighted draws these are worth: 1 / Σ weight²."""
    return float(1 / (weights @ weights))


def least_probability(weights: Array) -> float:
    """Draws cannot tell a probability under half an effective draw from none."""
    return 0.5 / effective_draws(weights)


def moments(values: Floats, weights: Array) -> Moments:
    weights = weights.astype(values.dtype)
    mean = weights @ values
    deviations = values - mean
    # Never 0, so that a quantity on which all draws agree can still be standardised.
    return Moments(mean.astype(float), (weights @ deviations**2).astype(float) + 1e-20, deviations)


def p_positive(values: Floats, weights: Array) -> Array:
    share = weights.astype(values.dtype) @ (values > 0).astype(values.dtype)
    floor = least_probability(weights)
    return share.astype(float).clip(floor, 1 - floor)
