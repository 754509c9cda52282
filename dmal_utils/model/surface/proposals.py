"""The pool of terms that one move chooses among: the current ones, and variants or new ones.

selection.py decides which of them stay.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.library import Library, draw_like, intensity_like
from dmal_utils.model.surface.prior import (
    SIZE_SPREAD,
    TermProcess,
    intensity,
    pick,
    typical_log_size,
)
from dmal_utils.model.surface.terms import COLUMNS_READ, MOST_COLUMNS_READ, TERM, Terms
from dmal_utils.questions import Array

# How a variant differs from its term. The chances affect only how fast a chain mixes.
NUDGE_KNOT, NUDGE_RATE, NEW_SHAPE, NEW_COLUMN, NEW_LOADING, NEW_SIZE, NEW_FORM = range(7)
_MOVE_CHANCES = np.array([0.3, 0.15, 0.1, 0.08, 0.15, 0.07, 0.15])
_FINEST_NUDGE = 0.02  # a nudge's width is log-uniform between this and the whole range

# New terms follow the prior, but for these shares, which are spread evenly. So a loading or a
# column that is out of favour is still tried.
_EVEN_LOADINGS, _EVEN_COLUMNS = 0.3, 0.2


@compiled()
def with_variants(terms: Terms, process: TermProcess, rng: np.random.Generator) -> Terms:
    pool = np.empty(2 * len(terms), TERM)
    for k in range(len(terms)):
        pool[k] = pool[len(terms) + k] = terms[k]
        _vary(pool[len(terms) + k], process, rng)
    return pool


@compiled()
def with_births(
    terms: Terms, process: TermProcess, library: Library, births: float, rng: np.random.Generator
) -> tuple[Terms, Array]:
    """The pool [terms, about `births` fresh ones, the library's], and each one's prior log odds.

    The new terms are a second Poisson process. Given the union of the two, each term belongs to
    the model independently, with odds equal to the ratio of the two intensities.
    """
    by_loading = (1 - _EVEN_LOADINGS) * process.loading / process.loading.sum()
    fresh = TermProcess(
        births * (by_loading + _EVEN_LOADINGS / len(by_loading)),
        process.form,
        process.shape,
        (1 - _EVEN_COLUMNS) * process.column + _EVEN_COLUMNS / len(process.column),
        process.log_size,
    )
    before_library = len(terms) + rng.poisson(births)
    pool = np.empty(before_library + rng.poisson(library.cumulative[-1]), TERM)
    log_odds = np.empty(len(pool))
    for k in range(len(pool)):
        if k < len(terms):
            pool[k] = terms[k]
        else:
            if k < before_library:
                _draw_term(pool[k], fresh, rng)
            else:
                draw_like(pool, k, library, rng)
            _draw_size(pool[k], process, rng)
        proposed = intensity(pool[k], fresh) + intensity_like(pool[k], library)
        log_odds[k] = np.log(intensity(pool[k], process) / proposed)
    return pool, log_odds


def from_process(process: TermProcess, rng: np.random.Generator) -> Terms:
    """One draw of the process, for simulating from the prior."""
    terms = np.zeros(rng.poisson(process.loading.sum()), TERM)
    for term in terms:
        _draw_term(term, process, rng)
        _draw_size(term, process, rng)
    return terms


@compiled()
def _vary(term: np.void, prior: TermProcess, rng: np.random.Generator) -> None:
    """Change one trait by a move that leaves the prior as it is, so that only the data judge it."""
    slot, move = int(rng.random() * COLUMNS_READ[term["form"]]), pick(_MOVE_CHANCES, rng)
    nudge = (rng.random() - 0.5) * _FINEST_NUDGE ** rng.random()
    if move == NUDGE_KNOT:
        term["knot_rank"][slot] = (term["knot_rank"][slot] + nudge) % 1
    elif move == NUDGE_RATE:
        term["rate_rank"][slot] = (term["rate_rank"][slot] + nudge) % 1
    elif move == NEW_SHAPE:
        term["shape"] = pick(prior.shape, rng)
    elif move == NEW_COLUMN:
        _draw_slot(term, slot, prior, rng)
    elif move == NEW_LOADING:
        term["log_size"] -= typical_log_size(term, prior)
        term["loading"] = pick(prior.loading, rng)
        term["log_size"] += typical_log_size(term, prior)
    elif move == NEW_SIZE:
        _draw_size(term, prior, rng)
    else:
        for unread in range(COLUMNS_READ[term["form"]], MOST_COLUMNS_READ):
            _draw_slot(term, unread, prior, rng)
        term["form"] = pick(prior.form, rng)


@compiled()
def _draw_term(term: np.void, process: TermProcess, rng: np.random.Generator) -> None:
    term["loading"], term["form"] = pick(process.loading, rng), pick(process.form, rng)
    term["shape"] = pick(process.shape, rng)
    for slot in range(MOST_COLUMNS_READ):
        _draw_slot(term, slot, process, rng)


@compiled()
def _draw_slot(term: np.void, slot: int, process: TermProcess, rng: np.random.Generator) -> None:
    term["column"][slot] = pick(process.column, rng)
    term["knot_rank"][slot], term["rate_rank"][slot] = rng.random(), rng.random()


@compiled()
def _draw_size(term: np.void, process: TermProcess, rng: np.random.Generator) -> None:
    term["log_size"] = typical_log_size(term, process) + SIZE_SPREAD * rng.standard_normal()
