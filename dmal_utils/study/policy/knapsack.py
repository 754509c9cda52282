"""One option for each unit, with the most gain within a limit: the multiple-choice knapsack.

Put a price on spending, and let each unit take the option with the most gain − price × spending.
At the least price that keeps to the limit, this falls short of the best by at most the price of
what is left unspent, which is less than one unit's gain. An option that loses more than that at
this price is in no better solution, so few units are in doubt. Their combinations are searched.
"""

import numpy as np

from dmal_utils.questions import Array, Indices

_HALVINGS = 64
_MOST_SEARCHED = 200  # units
_MOST_COMBINATIONS = 5_000
_ROUNDING = 1e-12  # so that three times 0.1 is within 0.3


def best_within(gains: Array, spending: Array, limit: float) -> Indices | None:
    """Each unit's option, from arrays (units, options). None if even the cheapest are too dear."""
    cheapest = spending.min(axis=1)
    left = limit + _ROUNDING * abs(limit) - cheapest.sum()
    if left < 0:
        return None
    spending = spending - cheapest[:, None]
    if _of(spending, free := gains.argmax(axis=1)).sum() <= left:
        return free
    price, chosen = _at_a_price(gains, spending, left)
    return _improved(gains, spending, left, price, chosen)


def _of(values: Array, chosen: Indices) -> Array:
    return values[np.arange(len(chosen)), chosen]


def _at_a_price(gains: Array, spending: Array, limit: float) -> tuple[float, Indices]:
    """By bisection. Of the units that are indifferent at that price, as many as fit spend more."""
    low, high = 0.0, 2 * np.ptp(gains) / spending[spending > 0].min() + 1
    for _ in range(_HALVINGS):
        price = (low + high) / 2
        if _of(spending, (gains - price * spending).argmax(axis=1)).sum() <= limit:
            high = price
        else:
            low = price
    lavish, thrifty = ((gains - price * spending).argmax(axis=1) for price in (low, high))
    more = _of(spending, lavish) - _of(spending, thrifty)
    return high, np.where(more.cumsum() <= limit - _of(spending, thrifty).sum(), lavish, thrifty)


def _improved(
    gains: Array, spending: Array, limit: float, price: float, chosen: Indices
) -> Indices:
    """By dynamic programming over the units in doubt, each state being a change to `chosen`."""
    left = limit - _of(spending, chosen).sum()
    gains, spending = (each - _of(each, chosen)[:, None] for each in (gains, spending))
    least_loss = np.where(
        np.arange(gains.shape[1]) == chosen[:, None], np.inf, price * spending - gains
    ).min(axis=1)
    units = np.argsort(least_loss, kind="stable")[:_MOST_SEARCHED]
    gain, spent, trail = np.zeros(1), np.zeros(1), []
    for unit in units:
        gain, spent = np.add.outer(gain, gains[unit]), np.add.outer(spent, spending[unit])
        kept = _worth_keeping(gain.ravel(), spent.ravel(), price, left)
        gain, spent = gain.ravel()[kept], spent.ravel()[kept]
        trail.append(kept)
    gain[spent > left] = 0
    if gain.max(initial=0) <= 0:
        return chosen
    state, improved = gain.argmax(), chosen.copy()
    for unit, kept in zip(units[::-1], trail[::-1], strict=True):
        state, improved[unit] = divmod(kept[state], gains.shape[1])
    return improved


def _worth_keeping(gain: Array, spent: Array, price: float, left: float) -> Indices:
    """The states that no cheaper one matches, and that could still end in a gain."""
    order = np.lexsort((-gain, spent))
    order = order[np.diff(np.maximum.accumulate(gain[order]), prepend=-np.inf) > 0]
    at_best = gain[order] + price * (left - spent[order])
    promising = np.argsort(-at_best, kind="stable")[:_MOST_COMBINATIONS]
    return order[promising[at_best[promising] >= 0]]
