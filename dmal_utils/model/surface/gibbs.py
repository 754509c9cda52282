"""One step of a chain: move the terms and the linear part's scales, and then redraw the weights.

It is compiled, so that chains can share cores. It is reversible, so that a likelihood which is not
Gaussian can take it as a Metropolis proposal.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.algebra import submatrix
from dmal_utils.model.surface.gram import Rows, extended, fitted
from dmal_utils.model.surface.library import Library
from dmal_utils.model.surface.linear import resample_scales
from dmal_utils.model.surface.prior import Prior, draw_process
from dmal_utils.model.surface.proposals import with_births, with_variants
from dmal_utils.model.surface.regression import add_term_priors, draw_weights, integrated_out
from dmal_utils.model.surface.selection import evidence, select, swap_variants
from dmal_utils.model.surface.terms import Columns, Terms
from dmal_utils.questions import Array

DRAWS_PER_STATE = 4
_BIRTHS = 28.0  # fresh terms offered in one move, on average
_SCALE_MOVES = 3
# A step varies the terms and offers new ones once, or twice from this many rows on. More rows
# reveal more terms, which take longer to find.
_MANY_ROWS = 300


@compiled()
def step(
    rows: Rows,
    prior: Prior,
    library: Library,
    terms: Terms,
    log_scale: Array,
    rng: np.random.Generator,
) -> tuple[Terms, Array, Array, Columns]:
    """The new terms and log scales, draws of the weights (weights, draws), and f under each."""
    log_scale, per_action = log_scale.copy(), 1 + len(rows.columns)
    linear = per_action * prior.loadings.shape[1]
    backwards = int(rng.random() < 0.5)
    gram = extended(np.empty((0, 0)), rows, prior.loadings, terms)
    factor = _factor(gram, terms, log_scale, prior, per_action, _SCALE_MOVES * backwards, rng)

    for move in range(2 if len(rows.response) < _MANY_ROWS else 4):
        process, births = draw_process(terms, prior, rng), (move + backwards) % 2
        if births:
            pool, log_odds = with_births(terms, process, library, _BIRTHS, rng)
        else:
            pool = with_variants(terms, process, rng)
        gram = extended(gram, rows, prior.loadings, pool)
        of_pool = integrated_out(gram, factor, linear)
        precision = add_term_priors(of_pool, pool)
        if births:
            chosen = select(of_pool, precision, log_odds, len(terms), rng)
        else:
            chosen = swap_variants(of_pool, precision, rng)
        for k in chosen:
            pool[k]["evidence"] = evidence(of_pool, precision, k)
        kept = np.concatenate((np.arange(linear), linear + chosen, np.full(1, len(gram) - 1)))
        terms, gram = pool[chosen], submatrix(gram, kept, kept)

    factor = _factor(gram, terms, log_scale, prior, per_action, _SCALE_MOVES * (1 - backwards), rng)
    weights = draw_weights(factor, DRAWS_PER_STATE, rng)
    return terms, log_scale, weights, fitted(rows, prior.loadings, terms, weights)


@compiled()
def _factor(
    gram: Array,
    terms: Terms,
    log_scale: Array,
    prior: Prior,
    per_action: int,
    moves: int,
    rng: np.random.Generator,
) -> Array:
    """The bordered matrix's Cholesky factor, after that many `moves` of the scales."""
    bordered = gram.copy()
    add_term_priors(bordered, terms)
    return resample_scales(bordered, log_scale, prior, per_action, moves, rng)
