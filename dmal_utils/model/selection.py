"""Which terms of a pool stay in the model: Gibbs sampling with every weight integrated out.

`table` is the weights' posterior precision, bordered by their products with the outcome. Once the
model's terms are swept (Goodnight, 1979), each term's Bayes factor can be read off its row.
"""

import numpy as np
from numpy.typing import NDArray

from dmal_utils.compiled import compiled
from dmal_utils.questions import Array

MOST_TERMS = 200


@compiled(fastmath=True)
def _sweep(table: Array, k: int) -> None:
    """Move term k into the model, or out of it. Only the lower triangle is kept."""
    pivot = table[k, k]
    line = np.empty(len(table))
    for i in range(len(table)):
        line[i] = table[max(i, k), min(i, k)]
    for i in range(len(table)):
        row, factor = table[i], line[i] / pivot
        for j in range(i + 1):
            row[j] -= factor * line[j]
    for i in range(len(table)):
        table[max(i, k), min(i, k)] = line[i] / abs(pivot)
    table[k, k] = -1 / pivot


@compiled()
def _log_bayes_factor(pivot: float, product: float, prior_precision: float) -> float:
    """For having a term against not having it. A term in the model has a negative pivot."""
    precision = pivot if pivot > 0 else -1 / pivot
    return (np.log(prior_precision / precision) + product**2 / abs(pivot)) / 2


@compiled()
def select(
    table: Array, prior_precision: Array, log_odds: Array, kept: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """The terms to keep, of `kept` current ones, their twins, and newcomers. Overwrites `table`."""
    size, outcome = len(log_odds), table[-1]
    inside = np.arange(size) < kept
    offered = np.ones(size, np.bool_)
    for k in range(kept):
        _sweep(table, k)
    for k in range(kept):
        twin = kept + k
        ratio = table[twin, k] / table[k, k]
        gain = _log_bayes_factor(
            table[twin, twin] - ratio * table[twin, k],
            outcome[twin] - ratio * outcome[k],
            prior_precision[twin],
        ) - _log_bayes_factor(table[k, k], outcome[k], prior_precision[k])
        swap = np.log(rng.random()) < gain
        if swap:
            _sweep(table, k)
            _sweep(table, twin)
        inside[k], inside[twin] = not swap, swap
        offered[k], offered[twin] = not swap, swap
    count = kept
    # The order must not tell current terms from newcomers, or the chain would favour one kind.
    for k in _shuffled(size, rng):
        if offered[k] and (inside[k] or count < MOST_TERMS):
            gain = log_odds[k] + _log_bayes_factor(table[k, k], outcome[k], prior_precision[k])
            if np.log(rng.random()) < (-gain if inside[k] else gain):
                _sweep(table, k)
                count += -1 if inside[k] else 1
                inside[k] = not inside[k]
    return inside


@compiled()
def _shuffled(size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """As `rng.permutation`, which takes several seconds to compile."""
    order = np.arange(size)
    for i in range(size):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]
    return order
