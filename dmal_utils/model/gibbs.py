"""One step of a chain: redraw the terms, the linear part's scales, the weights, and then the noise.

It is compiled, so that chains can share cores. Its cost is one product of matrices, which is linear
in the number of rows.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.algebra import submatrix
from dmal_utils.model.columns import IMBALANCE_COLUMNS, Columns
from dmal_utils.model.linear import add_prior, resample_scales
from dmal_utils.model.noise import resample_precisions, with_sign
from dmal_utils.model.proposals import propose
from dmal_utils.model.regression import bordered_precision, draw_weights, integrated_out
from dmal_utils.model.selection import select
from dmal_utils.model.terms import Terms, fill_design
from dmal_utils.questions import Array, Indices

DRAWS_PER_STATE = 10
_BIRTHS = 40.0  # new terms offered in a step, on average
# Precisions are jittered by this share, or equal rows would all round the same way in XᵀX.
_JITTER = 2e-3


class Rows(NamedTuple):
    """The records and then any measurements. `action` and `outcome` cover the records alone."""

    columns: Columns
    knots: Array
    linear_design: Columns
    loadings: Columns
    action: Indices
    outcome: Array
    binary: bool
    heavy_tails: bool


class Unknowns(NamedTuple):
    """What a step changes in place. Given these, a row is `response` ~ N(f, 1/`root_precision`²).

    The response is the outcome, or the latent value behind a yes or no. `fitted` is the present f.
    """

    log_scale: Array
    noise_variance: Array
    fitted: Array
    response: Array
    root_precision: Columns


@compiled()
def advance(
    rows: Rows, now: Unknowns, terms: Terms, steps: int, rng: np.random.Generator
) -> tuple[Terms, Array]:
    """The terms after `steps` steps, with draws of the weights (linear part then terms, draws)."""
    linear = np.arange(len(rows.linear_design))
    for step in range(steps):
        pool, log_odds = propose(terms, len(rows.columns) - IMBALANCE_COLUMNS, _BIRTHS, rng)
        design = weighted_design(rows, pool, now.response, now.root_precision)
        bordered, prior_precision = bordered_precision(design, pool)

        linear_precision = submatrix(bordered, linear, linear)
        add_prior(linear_precision, now.log_scale, len(linear))
        of_pool = integrated_out(bordered, linear_precision)
        chosen = np.flatnonzero(select(of_pool, prior_precision, log_odds, len(terms), rng))
        terms = pool[chosen]

        kept = np.concatenate((linear, len(linear) + chosen, np.full(1, len(bordered) - 1)))
        factor = resample_scales(submatrix(bordered, kept, kept), now.log_scale, len(linear), rng)
        weights = draw_weights(factor, DRAWS_PER_STATE if step == steps - 1 else 2, rng)

        _refit(now, design, kept, weights[:, 0])
        resample_noise(rows, now, rng)
    return terms, weights


@compiled()
def weighted_design(rows: Rows, terms: Terms, response: Array, root_precision: Columns) -> Columns:
    """[linear part; terms; response] at each row, times the root of that row's precision."""
    linear, count = len(rows.linear_design), len(response)
    design = np.empty((linear + len(terms) + 1, count), np.float32)
    loadings = np.empty_like(rows.loadings)
    for source, scaled in ((rows.linear_design, design), (rows.loadings, loadings)):
        for k in range(len(source)):
            for i in range(count):
                scaled[k, i] = source[k, i] * root_precision[i]
    fill_design(design[linear:], terms, rows.columns, rows.knots, loadings)
    for i in range(count):
        design[-1, i] = response[i] * root_precision[i]
    return design


@compiled()
def _refit(now: Unknowns, design: Columns, kept: Indices, weights: Array) -> None:
    """Set `fitted` from the `kept` lines of the weighted design."""
    now.fitted[:] = 0
    for j in range(len(weights)):
        line, weight = design[kept[j]], weights[j]
        for i in range(len(line)):
            now.fitted[i] += weight * line[i]
    for i in range(len(now.fitted)):
        now.fitted[i] /= now.root_precision[i]


@compiled()
def resample_noise(rows: Rows, now: Unknowns, rng: np.random.Generator) -> None:
    if rows.binary:
        precisions = np.ones(len(rows.outcome))
        for i, latent in enumerate(with_sign(now.fitted, rows.outcome, rng)):
            now.response[i] = latent
    else:
        residual = rows.outcome - now.fitted[: len(rows.outcome)]
        precisions = resample_precisions(
            now.noise_variance, residual, rows.action, rows.heavy_tails, rng
        )
    for i, precision in enumerate(precisions):
        now.root_precision[i] = np.sqrt(precision) * (1 + _JITTER * (rng.random() - 0.5))
