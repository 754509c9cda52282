"""Which terms of a pool stay in the model: Metropolis moves with every weight integrated out.

The moves work on the bordered matrix of regression.py, with the sweep operator (Goodnight, 1979).
Sweeping a term puts it into the model, and sweeping it again takes it out. Given the other terms in
the model, let weight k have posterior precision p and mean m. With the model's terms swept:

                       diagonal (the pivot)    border
    k is outside       p                       p·m
    k is inside        −1/p                    m

Either way its Bayes factor, √(λ/p)·exp(p·m²/2) for a prior precision λ, takes two entries. So a
rejected move costs next to nothing, and only an accepted one costs a sweep.
"""

import numpy as np
from numpy.typing import NDArray

from dmal_utils.compiled import compiled
from dmal_utils.questions import Array

MOST_TERMS = 200


@compiled()
def select(
    bordered: Array, prior_precision: Array, log_odds: Array, current: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """The terms to keep, of `current` ones, their variants, and new ones. Overwrites `bordered`."""
    size, border = len(log_odds), bordered[-1]
    inside = np.arange(size) < current
    in_pool = np.ones(size, np.bool_)
    for k in range(current):
        _sweep(bordered, k)

    # Each variant may replace its term. The loser of the two leaves the pool.
    for k in range(current):
        variant = current + k
        ratio = bordered[variant, k] / bordered[k, k]  # gives its entries as if k were swept out
        gain = _log_bayes_factor(
            bordered[variant, variant] - ratio * bordered[variant, k],
            border[variant] - ratio * border[k],
            prior_precision[variant],
        ) - _log_bayes_factor(bordered[k, k], border[k], prior_precision[k])
        swap = np.log(rng.random()) < gain
        if swap:
            _sweep(bordered, k)
            _sweep(bordered, variant)
        inside[k], inside[variant] = not swap, swap
        in_pool[k], in_pool[variant] = not swap, swap

    # Births and deaths. An order that told current terms from new ones would favour one kind.
    count = current
    for k in _shuffled(size, rng):
        if in_pool[k] and (inside[k] or count < MOST_TERMS):
            gain = log_odds[k] + _log_bayes_factor(bordered[k, k], border[k], prior_precision[k])
            if np.log(rng.random()) < (-gain if inside[k] else gain):
                _sweep(bordered, k)
                count += -1 if inside[k] else 1
                inside[k] = not inside[k]
    return inside


@compiled()
def _log_bayes_factor(pivot: float, border: float, prior_precision: float) -> float:
    """For having a term against not having it."""
    precision = pivot if pivot > 0 else -1 / pivot
    return (np.log(prior_precision / precision) + border**2 / abs(pivot)) / 2


@compiled(fastmath=True)
def _sweep(matrix: Array, k: int) -> None:
    """Move term k into the model, or out of it. Only the lower triangle is kept."""
    pivot = matrix[k, k]
    line = np.empty(len(matrix))
    for i in range(len(matrix)):
        line[i] = matrix[max(i, k), min(i, k)]
    for i in range(len(matrix)):
        row, factor = matrix[i], line[i] / pivot
        for j in range(i + 1):
            row[j] -= factor * line[j]
    for i in range(len(matrix)):
        matrix[max(i, k), min(i, k)] = line[i] / abs(pivot)
    matrix[k, k] = -1 / pivot


@compiled()
def _shuffled(size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """As `rng.permutation`, which takes several seconds to compile."""
    order = np.arange(size)
    for i in range(size):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]
    return order
