"""The prior over terms, which learns which columns, shapes, forms and sizes this table favours.

The terms are a Poisson process: a Poisson number of them for each loading, with independent traits.

    expected number, by loading  ~ Gamma(TERM_COUNT_SHAPE), with mean EXPECTED_TERMS
    chances of each form         ~ Dirichlet(FORM_COUNTS), and likewise shapes and columns
    a term's log_size            ~ N(typical, SIZE_SPREAD²)
    typical                      ~ N(TYPICAL_LOG_SIZE, TYPICAL_SPREAD²)

All of these are conjugate, so they are redrawn exactly given the terms.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.terms import COLUMNS_READ, Terms
from dmal_utils.questions import Array

# In the order of the loadings, forms and shapes in terms.py.
EXPECTED_TERMS = np.array([8.0, 3.0, 1.0, 1.0])
TERM_COUNT_SHAPE = np.array([2.0, 1.0, 0.5, 0.5])
FORM_COUNTS = np.array([5.0, 2.5, 1.0, 0.4, 0.8, 0.8])
SHAPE_COUNTS = np.array([2.0, 1.5, 1.0, 1.0, 1.0, 0.7])
COLUMN_COUNT = 0.4  # under 1, so that a few columns take most of the chance
TYPICAL_LOG_SIZE, TYPICAL_SPREAD, SIZE_SPREAD = np.log(0.4), 0.6, 0.7


class TermProcess(NamedTuple):
    """The expected number of terms by `loading`, and the distribution of a term's other traits."""

    loading: Array
    form: Array
    shape: Array
    column: Array
    log_size: float


@compiled()
def log_intensity(term: np.void, process: TermProcess) -> float:
    """Without the density of its knots, rates and size, which all processes here share."""
    intensity = process.loading[term["loading"]] * process.form[term["form"]]
    intensity *= process.shape[term["shape"]]
    for slot in range(COLUMNS_READ[term["form"]]):
        intensity *= process.column[term["column"][slot]]
    return np.log(intensity + 1e-300)


@compiled()
def draw_process(terms: Terms, columns: int, rng: np.random.Generator) -> TermProcess:
    """From its posterior given the `terms`."""
    loading, form, shape = TERM_COUNT_SHAPE.copy(), FORM_COUNTS.copy(), SHAPE_COUNTS.copy()
    column = np.full(columns, COLUMN_COUNT)
    precision, total = TYPICAL_SPREAD**-2, TYPICAL_LOG_SIZE * TYPICAL_SPREAD**-2
    for term in terms:
        loading[term["loading"]] += 1
        form[term["form"]] += 1
        for slot in range(COLUMNS_READ[term["form"]]):
            column[term["column"][slot]] += 1
        shape[term["shape"]] += 1
        precision += SIZE_SPREAD**-2
        total += term["log_size"] * SIZE_SPREAD**-2
    for k in range(len(loading)):
        loading[k] = rng.standard_gamma(loading[k]) / (1 + TERM_COUNT_SHAPE[k] / EXPECTED_TERMS[k])
    log_size = total / precision + rng.standard_normal() / np.sqrt(precision)
    return TermProcess(
        loading, _dirichlet(form, rng), _dirichlet(shape, rng), _dirichlet(column, rng), log_size
    )


@compiled()
def _dirichlet(counts: Array, rng: np.random.Generator) -> Array:
    draws = np.empty(len(counts))
    for index in range(len(counts)):
        draws[index] = rng.standard_gamma(counts[index]) + 1e-12
    return draws / draws.sum()
