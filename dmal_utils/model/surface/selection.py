"""Which terms of a pool stay in the model: Metropolis moves with every weight integrated out.

The moves work on the bordered matrix of regression.py, with the sweep operator (Goodnight, 1979).
Sweeping a term puts it into the model, and sweeping it again takes it out. Given the other terms in
the model, let weight k have posterior precision p and mean m. With the model's terms swept:

                       diagonal (the pivot)    border
    k is outside       p                       p·m
    k is inside        −1/p                    m

Either way its Bayes factor, √(λ/p)·exp(p·m²/2) for a prior precision λ, takes two entries. So a
rejected move costs next to nothing, and only an accepted one costs a sweep.

Each function overwrites the matrix. Its moves come in random order, which makes it reversible.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.prior import pick
from dmal_utils.questions import Array, Indices

MOST_TERMS = 200
_NEGLIGIBLE = -40.0  # a log ratio of chances


@compiled()
def swap_variants(bordered: Array, prior_precision: Array, rng: np.random.Generator) -> Indices:
    """The terms to keep, of some current ones followed by a variant that may replace each."""
    current = len(prior_precision) // 2
    for k in range(current):
        _sweep(bordered, k)
    kept = np.arange(current)
    for k in _shuffled(current, rng):
        pivot, border = _without(bordered, k, current + k)
        gain = _log_bayes_factor(pivot, border, prior_precision[current + k])
        if np.log(rng.random()) < gain - evidence(bordered, prior_precision, k):
            kept[k] = current + k
            _sweep(bordered, k)
            _sweep(bordered, kept[k])
    return kept


@compiled()
def select(
    bordered: Array, prior_precision: Array, log_odds: Array, current: int, rng: np.random.Generator
) -> Indices:
    """The terms to keep, of some `current` ones followed by new ones, by each one's prior odds."""
    inside = np.arange(len(log_odds)) < current
    for k in range(current):
        _sweep(bordered, k)
    for move in _shuffled(2, rng):
        if move:
            _replace(bordered, prior_precision, log_odds, inside, rng)
        else:
            _add_and_drop(bordered, prior_precision, log_odds, inside, rng)
    return np.flatnonzero(inside)


@compiled()
def evidence(bordered: Array, prior_precision: Array, k: int) -> float:
    """The log Bayes factor for having term k, given the other terms in the model."""
    return _log_bayes_factor(bordered[k, k], bordered[k, -1], prior_precision[k])


@compiled()
def _add_and_drop(
    bordered: Array,
    prior_precision: Array,
    log_odds: Array,
    inside: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Birth and death moves."""
    count = inside.sum()
    for k in _shuffled(len(inside), rng):
        if inside[k] or count < MOST_TERMS:
            gain = log_odds[k] + evidence(bordered, prior_precision, k)
            if np.log(rng.random()) < (-gain if inside[k] else gain):
                _sweep(bordered, k)
                count += -1 if inside[k] else 1
                inside[k] = not inside[k]


@compiled(fastmath=True)
def _replace(
    bordered: Array,
    prior_precision: Array,
    log_odds: Array,
    inside: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Each term's place goes to itself or to one outside, by their posterior chances.

    This moves between two terms that explain the same thing. Births and deaths cannot, because the
    model with both is too dear, and that with neither fits too badly.
    """
    members, chances = np.flatnonzero(inside), np.empty(len(inside))
    for slot in _shuffled(len(members), rng):
        k = members[slot]
        own = log_odds[k] + evidence(bordered, prior_precision, k)
        for j in range(len(inside)):
            chances[j] = 0
            if not inside[j]:
                pivot, border = _without(bordered, k, j)
                gain = log_odds[j] + border**2 / pivot / 2 - own
                if gain > _NEGLIGIBLE:
                    chances[j] = np.sqrt(prior_precision[j] / pivot) * np.exp(min(gain, 500.0))
        chances[k] = 1
        chosen = pick(chances, rng)
        if chosen != k:
            _sweep(bordered, k)
            _sweep(bordered, chosen)
            inside[k], inside[chosen] = False, True


@compiled(fastmath=True)
def _without(bordered: Array, k: int, j: int) -> tuple[float, float]:
    """The pivot and border of term j, which is outside, as they would be with term k taken out."""
    ratio = bordered[k, j] / bordered[k, k]
    return bordered[j, j] - ratio * bordered[k, j], bordered[-1, j] - ratio * bordered[-1, k]


@compiled()
def _log_bayes_factor(pivot: float, border: float, prior_precision: float) -> float:
    precision = pivot if pivot > 0 else -1 / pivot
    return (np.log(prior_precision / precision) + border**2 / abs(pivot)) / 2


@compiled(fastmath=True)
def _sweep(matrix: Array, k: int) -> None:
    """Move term k into the model, or out of it."""
    line, pivot = matrix[k].copy(), matrix[k, k]
    for i in range(len(line)):
        factor = line[i] * (1 / pivot)
        for j in range(len(line)):
            matrix[i, j] -= factor * line[j]
    for i in range(len(line)):
        matrix[i, k] = matrix[k, i] = line[i] * (1 / abs(pivot))
    matrix[k, k] = -1 / pivot


@compiled()
def _shuffled(size: int, rng: np.random.Generator) -> Indices:
    """As `rng.permutation`, which takes several seconds to compile."""
    order = np.arange(size)
    for i in range(size):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]
    return order
