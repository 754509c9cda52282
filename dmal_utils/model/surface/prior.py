"""The prior over f, which learns which columns, shapes, forms and sizes this table favours.

The terms are a Poisson process: a Poisson number of them for each loading, with independent traits.

    expected number, by loading  ~ Gamma(count_shape), with mean expected_terms
    chances of each form         ~ Dirichlet(FORM_COUNTS), and likewise shapes and columns
    a term's log_size            ~ N(typical, SIZE_SPREAD²)
    typical                      ~ N, once for the baseline's terms and once for the effects'

All of these are conjugate, so they are redrawn exactly given the terms. The linear part's log
scales (see linear.py) are jointly normal.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.terms import COLUMNS_READ, Terms, loadings
from dmal_utils.questions import Array

# By kind of loading: all actions alike, against the control, a further contrast, and one alone.
EXPECTED_TERMS = np.array([8.0, 3.0, 1.0, 1.0])
TERM_COUNT_SHAPE = np.array([2.0, 1.0, 0.5, 0.5])
TYPICAL_SLOPES = np.array([0.3, 0.12, 0.085, 0.06])

# In the order of the forms and shapes in terms.py.
FORM_COUNTS = np.array([5.0, 2.5, 1.0, 0.4, 0.8, 0.8])
SHAPE_COUNTS = np.array([2.0, 1.5, 1.0, 1.0, 1.0, 0.7])
COLUMN_COUNT = 0.4  # under 1, so that a few columns take most of the chance

TYPICAL_SIZE, TYPICAL_MEAN_EFFECT = 0.4, 0.7  # in standard deviations of the outcome
# Spreads are standard deviations of logarithms.
SIZE_SPREAD = 0.7  # of one term's size about the typical one
TYPICAL_SPREAD, EFFECT_SIZE_SPREAD = 0.6, 0.3  # of the baseline's, and of the effects' about that
SLOPE_SPREAD, MEAN_EFFECT_SPREAD = 1.5, 0.5
SHARED_SPREAD = 0.9  # the part of SLOPE_SPREAD by which all the effects' slopes shrink together


class Prior(NamedTuple):
    """The first three go by loading. Terms and slopes read the first `columns`."""

    loadings: Array
    expected_terms: Array
    count_shape: Array
    columns: int
    form_counts: Array
    shape_counts: Array
    column_count: float
    log_size: Array  # the baseline's and the effects'
    log_size_precision: Array
    log_scale: Array  # each loading's slopes, and then the mean effect
    log_scale_precision: Array


def prior_for(actions: int, columns: int) -> Prior:
    table = loadings(actions)
    kind = np.repeat(range(4), [1, 1, len(table) - 2 - actions, actions])
    in_effect = np.append(kind > 0, False)
    spreads = np.append(np.full(len(kind), SLOPE_SPREAD), MEAN_EFFECT_SPREAD)
    scale_covariance = SHARED_SPREAD**2 * np.outer(in_effect, in_effect)
    np.fill_diagonal(scale_covariance, spreads**2)
    return Prior(
        table,
        EXPECTED_TERMS[kind],
        TERM_COUNT_SHAPE[kind],
        columns,
        FORM_COUNTS,
        SHAPE_COUNTS,
        COLUMN_COUNT,
        np.log([TYPICAL_SIZE, TYPICAL_SIZE]),
        np.ascontiguousarray(
            np.linalg.inv(TYPICAL_SPREAD**2 + np.diag([0, EFFECT_SIZE_SPREAD**2]))
        ),
        np.log(np.append(TYPICAL_SLOPES[kind], TYPICAL_MEAN_EFFECT)),
        np.ascontiguousarray(np.linalg.inv(scale_covariance)),
    )


class TermProcess(NamedTuple):
    """The expected number of terms by `loading`, and the distribution of a term's other traits."""

    loading: Array
    form: Array
    shape: Array
    column: Array
    log_size: Array


@compiled()
def intensity(term: np.void, process: TermProcess) -> float:
    """Without the density of its size, which all processes here share."""
    product = process.loading[term["loading"]] * process.form[term["form"]]
    product *= process.shape[term["shape"]]
    for slot in range(COLUMNS_READ[term["form"]]):
        product *= process.column[term["column"][slot]]
    return product + 1e-300


@compiled()
def typical_log_size(term: np.void, process: TermProcess) -> float:
    return process.log_size[min(term["loading"], 1)]


@compiled()
def draw_process(terms: Terms, prior: Prior, rng: np.random.Generator) -> TermProcess:
    """From its posterior given the `terms`."""
    loading, form = prior.count_shape.copy(), prior.form_counts.copy()
    shape, column = prior.shape_counts.copy(), np.full(prior.columns, prior.column_count)
    precision = prior.log_size_precision.copy()
    pull = np.zeros(2)
    for term in terms:
        loading[term["loading"]] += 1
        form[term["form"]] += 1
        for slot in range(COLUMNS_READ[term["form"]]):
            column[term["column"][slot]] += 1
        shape[term["shape"]] += 1
        group = min(term["loading"], 1)
        precision[group, group] += SIZE_SPREAD**-2
        pull[group] += (term["log_size"] - prior.log_size[group]) * SIZE_SPREAD**-2
    for k in range(len(loading)):
        rate = 1 + prior.count_shape[k] / prior.expected_terms[k]
        loading[k] = rng.standard_gamma(loading[k]) / rate
    return TermProcess(
        loading,
        _dirichlet(form, rng),
        _dirichlet(shape, rng),
        _dirichlet(column, rng),
        prior.log_size + _normal_pair(precision, pull, rng),
    )


@compiled()
def pick(chances: Array, rng: np.random.Generator) -> int:
    """An index, with probability in proportion to `chances`."""
    left = rng.random() * chances.sum()
    for index in range(len(chances)):
        left -= chances[index]
        if left < 0:
            return index
    return int(np.argmax(chances))


@compiled()
def _normal_pair(precision: Array, pull: Array, rng: np.random.Generator) -> Array:
    """A draw of N(precision⁻¹·pull, precision⁻¹): the first, and then the second given it."""
    ratio, pair = precision[0, 1] / precision[1, 1], np.empty(2)
    alone = precision[0, 0] - ratio * precision[0, 1]
    pair[0] = (pull[0] - ratio * pull[1]) / alone + rng.standard_normal() / np.sqrt(alone)
    noise = rng.standard_normal() / np.sqrt(precision[1, 1])
    pair[1] = pull[1] / precision[1, 1] - ratio * pair[0] + noise
    return pair


@compiled()
def _dirichlet(counts: Array, rng: np.random.Generator) -> Array:
    draws = np.empty(len(counts))
    for index in range(len(counts)):
        draws[index] = rng.standard_gamma(counts[index]) + 1e-12
    return draws / draws.sum()
