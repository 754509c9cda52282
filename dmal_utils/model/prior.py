"""The prior over terms, which learns which columns, shapes, forms and sizes this table favours.

Terms are a Poisson process. Its rates have conjugate priors, so they are redrawn given the terms.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.terms import SLOTS, TERM, Terms
from dmal_utils.questions import Array

EXPECTED_TERMS = np.array([8.0, 3.0, 1.0, 1.0])  # by loading
TERM_COUNT_SHAPE = np.array([2.0, 1.0, 0.5, 0.5])
FORM_COUNTS = np.array([5.0, 2.5, 1.0, 0.4, 0.8, 0.8])
SHAPE_COUNTS = np.array([2.0, 1.5, 1.0, 1.0, 1.0, 0.7])
COLUMN_COUNT = 0.4
TYPICAL_LOG_SIZE, TYPICAL_SPREAD, SIZE_SPREAD = np.log(0.4), 0.6, 0.7


class Rates(NamedTuple):
    """The expected number of terms by loading, and the chances of a term's other traits."""

    loading: Array
    form: Array
    shape: Array
    column: Array
    log_size: float


@compiled()
def _pick(chances: Array, rng: np.random.Generator) -> int:
    left = rng.random() * chances.sum()
    for index in range(len(chances)):
        left -= chances[index]
        if left < 0:
            return index
    return len(chances) - 1


@compiled()
def _redraw_slot(term: np.void, slot: int, rates: Rates, rng: np.random.Generator) -> None:
    term["column"][slot] = _pick(rates.column, rng)
    term["place"][slot], term["pace"][slot] = rng.random(), rng.random()


@compiled()
def _log_rate(term: np.void, rates: Rates) -> float:
    rate = rates.loading[term["loading"]] * rates.form[term["form"]] * rates.shape[term["shape"]]
    for slot in range(SLOTS[term["form"]]):
        rate *= rates.column[term["column"][slot]]
    return np.log(rate + 1e-300)


@compiled()
def _alter(term: np.void, rates: Rates, rng: np.random.Generator) -> None:
    """Change one trait by a move that leaves the prior as it is."""
    slot, move = int(rng.random() * SLOTS[term["form"]]), rng.random()
    nudge = (rng.random() - 0.5) * 0.02 ** rng.random()
    if move < 0.3:
        term["place"][slot] = (term["place"][slot] + nudge) % 1
    elif move < 0.45:
        term["pace"][slot] = (term["pace"][slot] + nudge) % 1
    elif move < 0.55:
        term["shape"] = _pick(rates.shape, rng)
    elif move < 0.63:
        _redraw_slot(term, slot, rates, rng)
    elif move < 0.78:
        term["loading"] = _pick(rates.loading, rng)
    elif move < 0.85:
        term["log_size"] = rates.log_size + SIZE_SPREAD * rng.standard_normal()
    else:
        for unread in range(SLOTS[term["form"]], 3):
            _redraw_slot(term, unread, rates, rng)
        term["form"] = _pick(rates.form, rng)


@compiled()
def _dirichlet(counts: Array, rng: np.random.Generator) -> Array:
    draws = np.empty(len(counts))
    for index in range(len(counts)):
        draws[index] = rng.standard_gamma(counts[index]) + 1e-12
    return draws / draws.sum()


@compiled()
def _draw_rates(terms: Terms, columns: int, rng: np.random.Generator) -> Rates:
    loading, form, shape = TERM_COUNT_SHAPE.copy(), FORM_COUNTS.copy(), SHAPE_COUNTS.copy()
    column = np.full(columns, COLUMN_COUNT)
    precision, total = TYPICAL_SPREAD**-2, TYPICAL_LOG_SIZE * TYPICAL_SPREAD**-2
    for term in terms:
        loading[term["loading"]] += 1
        form[term["form"]] += 1
        for slot in range(SLOTS[term["form"]]):
            column[term["column"][slot]] += 1
        shape[term["shape"]] += 1
        precision += SIZE_SPREAD**-2
        total += term["log_size"] * SIZE_SPREAD**-2
    for k in range(len(loading)):
        loading[k] = rng.standard_gamma(loading[k]) / (1 + TERM_COUNT_SHAPE[k] / EXPECTED_TERMS[k])
    log_size = total / precision + rng.standard_normal() / np.sqrt(precision)
    return Rates(
        loading, _dirichlet(form, rng), _dirichlet(shape, rng), _dirichlet(column, rng), log_size
    )


@compiled()
def propose(
    terms: Terms, columns: int, newcomers: float, rng: np.random.Generator
) -> tuple[Terms, Array]:
    """A pool of the current terms, an altered twin of each, and about `newcomers` fresh terms.

    The fresh terms are a second Poisson process. So a term of the pool is in the model with prior
    odds equal to the ratio of the two processes' rates, whose logarithm is returned too.
    """
    rates = _draw_rates(terms, columns, rng)
    fresh = Rates(
        newcomers * (0.7 * rates.loading / rates.loading.sum() + 0.3 / len(rates.loading)),
        rates.form,
        rates.shape,
        0.8 * rates.column + 0.2 / columns,
        rates.log_size,
    )
    kept = len(terms)
    pool = np.empty(2 * kept + rng.poisson(newcomers), TERM)
    log_odds = np.empty(len(pool))
    for k in range(len(pool)):
        if k < 2 * kept:
            pool[k] = terms[k % kept]
            if k >= kept:
                _alter(pool[k], rates, rng)
        else:
            term = pool[k]
            term["loading"], term["form"] = _pick(fresh.loading, rng), _pick(fresh.form, rng)
            term["shape"] = _pick(fresh.shape, rng)
            term["log_size"] = rates.log_size + SIZE_SPREAD * rng.standard_normal()
            for slot in range(3):
                _redraw_slot(term, slot, fresh, rng)
        log_odds[k] = _log_rate(pool[k], rates) - _log_rate(pool[k], fresh)
    return pool, log_odds
