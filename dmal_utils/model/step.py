"""The Gibbs step over terms, scales, weights and noise, compiled so that chains can share cores.

Given the rest, every record and answer is a Gaussian observation of a linear function of the
weights. A step costs one product of matrices, which is linear in the number of rows.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.algebra import part, products, solve_triangular
from dmal_utils.model.inputs import IMBALANCE_COLUMNS, Columns
from dmal_utils.model.linear import add_prior, resample_scales
from dmal_utils.model.noise import resample_precisions, with_sign
from dmal_utils.model.prior import propose
from dmal_utils.model.selection import select
from dmal_utils.model.terms import GAINS, Terms, fill_design
from dmal_utils.questions import Array, Indices

DRAWS_PER_STATE = 10
# Single precision makes the product twice as fast. The ridge outweighs its rounding error,
# provided that the dither keeps equal rows from all rounding the same way.
_RIDGE, _DITHER = 3e-5, 2e-3


class Rows(NamedTuple):
    """The records and then the answers. `action` and `outcome` cover the records alone."""

    columns: Columns
    quantiles: Array
    linear: Columns
    loaded: Columns
    action: Indices
    outcome: Array
    binary: bool
    heavy_tails: bool


class Current(NamedTuple):
    """What a step changes in place. A row counts as `value`, with precision `root`²."""

    log_scale: Array
    noise_variance: Array
    fitted: Array
    value: Array
    root: Columns


@compiled()
def weighted_design(rows: Rows, terms: Terms, value: Array, root: Columns) -> Columns:
    """The linear part, the terms and the value at each row, times the root of its precision."""
    slopes = len(rows.linear)
    design = np.empty((slopes + len(terms) + 1, len(root)), np.float32)
    loaded = np.empty_like(rows.loaded)
    for source, scaled in ((rows.linear, design), (rows.loaded, loaded)):
        for k in range(len(source)):
            for i in range(len(root)):
                scaled[k, i] = source[k, i] * root[i]
    fill_design(design[slopes:], terms, rows.columns, rows.quantiles, loaded)
    for i in range(len(root)):
        design[-1, i] = value[i] * root[i]
    return design


@compiled()
def bordered_precision(design: Columns, terms: Terms) -> tuple[Array, Array]:
    """The weights' precision without the linear part's prior, and the terms' prior precisions."""
    table, prior_precision = products(design), np.empty(len(terms))
    slopes = len(table) - len(terms) - 1
    for j in range(slopes):
        table[j, j] *= 1 + _RIDGE
    for k in range(len(terms)):
        j = slopes + k
        size = np.exp(terms[k]["log_size"]) * GAINS[terms[k]["form"]]
        prior_precision[k] = size**-2 + _RIDGE * table[j, j]
        table[j, j] += prior_precision[k]
    table[-1, -1] = 2 * table[-1, -1] + 1  # any constant that keeps the table positive definite
    return table, prior_precision


@compiled()
def _without_linear_part(table: Array, log_scale: Array, slopes: int) -> Array:
    """The table of the terms, with the first `slopes` weights integrated out."""
    first, rest = np.arange(slopes), np.arange(slopes, len(table))
    block, across = part(table, first, first), part(table, first, rest)
    add_prior(block, log_scale, slopes // 2)
    solve_triangular(np.linalg.cholesky(block), across, False)
    return part(table, rest, rest) - across.T @ across


@compiled()
def _draw_weights(factor: Array, draws: int, rng: np.random.Generator) -> Array:
    """In opposite pairs, which cancels much of their error."""
    weights = np.empty((len(factor) - 1, draws))
    for j in range(len(weights)):
        for draw in range(0, draws, 2):
            noise = rng.standard_normal()
            weights[j, draw], weights[j, draw + 1] = factor[-1, j] + noise, factor[-1, j] - noise
    solve_triangular(factor, weights, True)
    return weights


@compiled()
def resample_records(rows: Rows, now: Current, rng: np.random.Generator) -> None:
    if rows.binary:
        precisions = np.ones(len(rows.outcome))
        for i, latent in enumerate(with_sign(now.fitted, rows.outcome, rng)):
            now.value[i] = latent
    else:
        residual = rows.outcome - now.fitted[: len(rows.outcome)]
        precisions = resample_precisions(
            now.noise_variance, residual, rows.action, rows.heavy_tails, rng
        )
    for i, precision in enumerate(precisions):
        now.root[i] = np.sqrt(precision) * (1 + _DITHER * (rng.random() - 0.5))


@compiled()
def advance(
    rows: Rows, now: Current, terms: Terms, steps: int, newcomers: float, rng: np.random.Generator
) -> tuple[Terms, Array]:
    """The terms after `steps` steps, with draws of the weights (linear part then terms, draws)."""
    slopes = len(rows.linear)
    for step in range(steps):
        pool, log_odds = propose(terms, len(rows.columns) - IMBALANCE_COLUMNS, newcomers, rng)
        design = weighted_design(rows, pool, now.value, now.root)
        table, prior_precision = bordered_precision(design, pool)
        rest = _without_linear_part(table, now.log_scale, slopes)
        inside = np.flatnonzero(select(rest, prior_precision, log_odds, len(terms), rng))
        terms = pool[inside]
        kept = np.concatenate((np.arange(slopes), slopes + inside, np.full(1, len(table) - 1)))
        factor = resample_scales(part(table, kept, kept), now.log_scale, slopes // 2, rng)
        weights = _draw_weights(factor, DRAWS_PER_STATE if step == steps - 1 else 2, rng)
        now.fitted[:] = 0
        for j in range(len(weights)):
            line, weight = design[kept[j]], weights[j, 0]
            for i in range(len(line)):
                now.fitted[i] += weight * line[i]
        for i in range(len(now.root)):
            now.fitted[i] /= now.root[i]
        resample_records(rows, now, rng)
    return terms, weights
