"""The pool of terms that one step chooses among: the current ones, a variant of each, and new ones.

A variant may replace its term, by a Metropolis move. A new term may join the model and a current
one may leave it, by birth and death moves. selection.py accepts or rejects all of these.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.prior import SIZE_SPREAD, TermProcess, draw_process, log_intensity
from dmal_utils.model.terms import COLUMNS_READ, MOST_COLUMNS_READ, TERM, Terms
from dmal_utils.questions import Array

# How a variant differs from its term. The chances affect only how fast a chain mixes.
NUDGE_KNOT, NUDGE_RATE, NEW_SHAPE, NEW_COLUMN, NEW_LOADING, NEW_SIZE, NEW_FORM = range(7)
_MOVE_CHANCES = np.array([0.3, 0.15, 0.1, 0.08, 0.15, 0.07, 0.15])
_FINEST_NUDGE = 0.02  # a nudge's width is log-uniform between this and the whole range

# New terms follow the prior, but for these shares, which are spread evenly. So a loading or a
# column that is out of favour is still tried.
_EVEN_LOADINGS, _EVEN_COLUMNS = 0.3, 0.2


@compiled()
def propose(
    terms: Terms, columns: int, births: float, rng: np.random.Generator
) -> tuple[Terms, Array]:
    """The pool [terms, their variants, about `births` new terms], and each one's prior log odds.

    The new terms are a second Poisson process. Given the union of the two, each term belongs to
    the model independently, with odds equal to the ratio of the two intensities.
    """
    prior = draw_process(terms, columns, rng)
    by_loading = (1 - _EVEN_LOADINGS) * prior.loading / prior.loading.sum()
    proposal = TermProcess(
        births * (by_loading + _EVEN_LOADINGS / len(prior.loading)),
        prior.form,
        prior.shape,
        (1 - _EVEN_COLUMNS) * prior.column + _EVEN_COLUMNS / columns,
        prior.log_size,
    )
    current = len(terms)
    pool = np.empty(2 * current + rng.poisson(births), TERM)
    log_odds = np.empty(len(pool))
    for k in range(len(pool)):
        if k < 2 * current:
            pool[k] = terms[k % current]
            if k >= current:
                _vary(pool[k], prior, rng)
        else:
            _draw_term(pool[k], proposal, rng)
        log_odds[k] = log_intensity(pool[k], prior) - log_intensity(pool[k], proposal)
    return pool, log_odds


@compiled()
def _vary(term: np.void, prior: TermProcess, rng: np.random.Generator) -> None:
    """Change one trait by a move that leaves the prior as it is, so that only the data judge it."""
    slot, move = int(rng.random() * COLUMNS_READ[term["form"]]), _pick(_MOVE_CHANCES, rng)
    nudge = (rng.random() - 0.5) * _FINEST_NUDGE ** rng.random()
    if move == NUDGE_KNOT:
        term["knot_rank"][slot] = (term["knot_rank"][slot] + nudge) % 1
    elif move == NUDGE_RATE:
        term["rate_rank"][slot] = (term["rate_rank"][slot] + nudge) % 1
    elif move == NEW_SHAPE:
        term["shape"] = _pick(prior.shape, rng)
    elif move == NEW_COLUMN:
        _draw_slot(term, slot, prior, rng)
    elif move == NEW_LOADING:
        term["loading"] = _pick(prior.loading, rng)
    elif move == NEW_SIZE:
        term["log_size"] = prior.log_size + SIZE_SPREAD * rng.standard_normal()
    else:
        for unread in range(COLUMNS_READ[term["form"]], MOST_COLUMNS_READ):
            _draw_slot(term, unread, prior, rng)
        term["form"] = _pick(prior.form, rng)


@compiled()
def _draw_term(term: np.void, process: TermProcess, rng: np.random.Generator) -> None:
    term["loading"], term["form"] = _pick(process.loading, rng), _pick(process.form, rng)
    term["shape"] = _pick(process.shape, rng)
    term["log_size"] = process.log_size + SIZE_SPREAD * rng.standard_normal()
    for slot in range(MOST_COLUMNS_READ):
        _draw_slot(term, slot, process, rng)


@compiled()
def _draw_slot(term: np.void, slot: int, process: TermProcess, rng: np.random.Generator) -> None:
    term["column"][slot] = _pick(process.column, rng)
    term["knot_rank"][slot], term["rate_rank"][slot] = rng.random(), rng.random()


@compiled()
def _pick(chances: Array, rng: np.random.Generator) -> int:
    """An index, with probability in proportion to `chances`."""
    left = rng.random() * chances.sum()
    for index in range(len(chances)):
        left -= chances[index]
        if left < 0:
            return index
    return len(chances) - 1
