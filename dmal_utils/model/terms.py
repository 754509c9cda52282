"""The basis functions. A term is a shape of one, two or three columns, and adds to given actions.

With t = rate·(column − centre), a term is shape(t), a product of such factors, one such factor
times a step, or shape(Σ t).
"""

import numpy as np
from numpy.typing import NDArray

from dmal_utils.compiled import compiled
from dmal_utils.model.inputs import Columns
from dmal_utils.questions import Array

LINE, STEP, RAMP, BEND, BUMP, WAVE = range(6)
SINGLE, PAIR, GATED, TRIPLE, SUM_OF_TWO, SUM_OF_THREE = range(6)
SLOTS = np.array([1, 2, 2, 3, 2, 3])  # columns that each form reads
GAINS = np.array([1, 2, 2, 4, 1, 1])  # on a form's size, because each further factor halves it

# What a term adds to each action: to both alike, to their difference, or to one alone.
LOADINGS = np.array([[1, 1], [-0.5, 0.5], [1, 0], [0, 1]], dtype=np.float32)

# `place` and `pace` lie in (0, 1), and map to the centre (a quantile) and the signed rate.
TERM = np.dtype(
    [
        ("loading", "i8"),
        ("form", "i8"),
        ("log_size", "f8"),
        ("column", "i8", 3),
        ("shape", "i8"),
        ("place", "f8", 3),
        ("pace", "f8", 3),
    ]
)
Terms = NDArray[np.void]

_SLOWEST, _FASTEST = 0.4, 3.0
_ONE, _HALF = np.float32(1), np.float32(0.5)


def loaded(contrast: Array) -> Columns:
    """What each loading counts for at rows that observe `contrast`·f: (loadings, rows)."""
    return np.ascontiguousarray(LOADINGS @ contrast.T, dtype=np.float32)


@compiled(fastmath=True)
def _multiply_by_shape(out: Columns, t: Columns, shape: int) -> None:
    """Roots and fractions in place of exp and sin, because these loops then vectorise."""
    if shape == LINE:
        for i in range(len(t)):
            out[i] *= _HALF * t[i]
    elif shape == STEP:
        for i in range(len(t)):
            out[i] *= np.float32(t[i] > 0)
    elif shape == RAMP:
        for i in range(len(t)):
            out[i] *= _HALF + t[i] / np.sqrt(_ONE + t[i] * t[i])
    elif shape == BEND:
        for i in range(len(t)):
            out[i] *= _HALF * _HALF * (t[i] + np.sqrt(_HALF + t[i] * t[i]))
    elif shape == BUMP:
        for i in range(len(t)):
            base = _ONE + _HALF * _HALF * t[i] * t[i]
            out[i] *= np.float32(1.5) / (base * base * base)
    else:
        for i in range(len(t)):
            turns = t[i] * np.float32(0.25)
            phase = turns - np.floor(turns + _HALF)
            out[i] *= np.float32(12) * phase * (_HALF - abs(phase))


@compiled(fastmath=True)
def evaluate(term: np.void, columns: Columns, quantiles: Array, out: Columns, t: Columns) -> None:
    """Multiply `out` by the term's value at each row. `t` is working space of the same length."""
    summed = term["form"] >= SUM_OF_TWO
    slots = SLOTS[term["form"]]
    for slot in range(slots):
        column, shape = term["column"][slot], term["shape"]
        if term["form"] == GATED and slot == 1:
            shape = STEP
        values, ranked = columns[column], quantiles[column]
        centre = np.float32(ranked[int(term["place"][slot] * (len(ranked) - 1) + 0.5)])
        pace = 2 * term["pace"][slot] - 1
        rate = np.float32(np.copysign(_SLOWEST * (_FASTEST / _SLOWEST) ** abs(pace), pace))
        if summed and slot > 0:
            for i in range(len(t)):
                t[i] += rate * (values[i] - centre)
        else:
            for i in range(len(t)):
                t[i] = rate * (values[i] - centre)
        if not summed or slot == slots - 1:
            _multiply_by_shape(out, t, shape)


@compiled()
def fill_design(
    out: Columns, terms: Terms, columns: Columns, quantiles: Array, loaded: Columns
) -> None:
    """Each term at each row, times what its loading counts for there."""
    t = np.empty(columns.shape[1], np.float32)
    for k in range(len(terms)):
        row, start = out[k], loaded[terms[k]["loading"]]
        for i in range(len(t)):
            row[i] = start[i]
        evaluate(terms[k], columns, quantiles, row, t)


@compiled(fastmath=True)
def add_terms(
    out: Columns,
    terms: Terms,
    state: NDArray[np.intp],
    weights: Columns,
    columns: Columns,
    quantiles: Array,
    loaded: Columns,
) -> None:
    """Add each term, times its `weights` (terms, draws), to `out` (states, draws, rows)."""
    t = np.empty(columns.shape[1], np.float32)
    value = np.empty_like(t)
    needed = [row.any() for row in loaded]
    for k in range(len(terms)):
        if needed[terms[k]["loading"]]:
            start = loaded[terms[k]["loading"]]
            for i in range(len(t)):
                value[i] = start[i]
            evaluate(terms[k], columns, quantiles, value, t)
            for draw in range(weights.shape[1]):
                total, weight = out[state[k], draw], weights[k, draw]
                for i in range(len(t)):
                    total[i] += weight * value[i]
