"""The model's terms. Each is a basis function h(x) of one to three columns, with a loading ℓ(a).

Each column that h reads is shifted and scaled: t = rate·(column − knot). Then h has one of six
forms, built from one of six shapes s:

    SINGLE  s(t₁)             PAIR        s(t₁)·s(t₂)    TRIPLE        s(t₁)·s(t₂)·s(t₃)
    GATED   s(t₁)·[t₂ > 0]    SUM_OF_TWO  s(t₁ + t₂)     SUM_OF_THREE  s(t₁ + t₂ + t₃)
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dmal_utils.compiled import compiled
from dmal_utils.questions import Array, Indices

Columns = NDArray[np.float32]  # (columns, rows), so that a column is contiguous

SHAPES = ("line", "step", "ramp", "bend", "bump", "wave")
LINE, STEP, RAMP, BEND, BUMP, WAVE = range(len(SHAPES))
SINGLE, PAIR, GATED, TRIPLE, SUM_OF_TWO, SUM_OF_THREE = range(6)
COLUMNS_READ = np.array([1, 2, 2, 3, 2, 3])  # by form
MOST_COLUMNS_READ = 3
SIZE_FACTORS = np.array([1, 2, 2, 4, 1, 1])  # by form: each further factor of h about halves it

# The prior sd of a term's weight is exp(log_size). The ranks are uniform on (0, 1) under the prior,
# and `_knot` and `_rate` turn them into values. `evidence` is no trait: it is the log Bayes factor
# that the term last had, by which the library knows the terms that matter.
TERM = np.dtype(
    [
        ("loading", "i8"),
        ("form", "i8"),
        ("log_size", "f8"),
        ("column", "i8", MOST_COLUMNS_READ),
        ("shape", "i8"),
        ("knot_rank", "f8", MOST_COLUMNS_READ),
        ("rate_rank", "f8", MOST_COLUMNS_READ),
        ("evidence", "f8"),
    ]
)
Terms = NDArray[np.void]

_SLOWEST, _FASTEST = 0.4, 3.0  # rates, per standard deviation of the column
_ONE, _HALF, _QUARTER = np.float32(1), np.float32(0.5), np.float32(0.25)
_PEAK = np.float32(1.5)  # a bump's height, and a wave's from trough to crest


def loadings(actions: int) -> Array:
    """What a term may add to each action: (loadings, actions).

    It adds to all alike, to the others against the control, or to one alone. With more than two
    actions it may also rise along their order, as with doses, or set any one against the rest.
    """
    alone = np.eye(actions)
    further = [np.linspace(-0.5, 0.5, actions), *(alone[1:] - 0.5)] if actions > 2 else []
    return np.array([np.ones(actions), 0.5 - alone[0], *further, *alone])


def joined(lists: Iterable[Terms]) -> Terms:
    """As `np.concatenate`, which is slow for many small arrays of records."""
    return np.frombuffer(bytearray().join(terms.tobytes() for terms in lists), TERM)


def shapes(t: Array) -> dict[str, Array]:
    """Each shape's values at `t`, by name."""
    values = np.ones((len(SHAPES), len(t)), np.float32)
    for shape, out in enumerate(values):
        _multiply_by_shape(out, np.array(t, np.float32), shape)
    return dict(zip(SHAPES, values.astype(float), strict=True))


@compiled()
def _knot(rank: float, knots: Array) -> np.float32:
    """That quantile of the column."""
    return np.float32(knots[int(rank * (len(knots) - 1) + 0.5)])


@compiled(fastmath=True)
def _rate(rank: float) -> np.float32:
    """Of either sign, and log-uniform in size."""
    signed = 2 * rank - 1
    return np.float32(np.copysign(_SLOWEST * (_FASTEST / _SLOWEST) ** abs(signed), signed))


@compiled(fastmath=True)
def _multiply_by_shape(out: Columns, t: Columns, shape: int) -> None:
    """Roots and fractions stand in for exp and sin, because these loops then vectorise."""
    if shape == LINE:
        for i in range(len(t)):
            out[i] *= _HALF * t[i]
    elif shape == STEP:
        for i in range(len(t)):
            out[i] *= np.float32(t[i] > 0)
    elif shape == RAMP:  # like a sigmoid
        for i in range(len(t)):
            out[i] *= _HALF + t[i] / np.sqrt(_ONE + t[i] * t[i])
    elif shape == BEND:  # like softplus
        for i in range(len(t)):
            out[i] *= _QUARTER * (t[i] + np.sqrt(_HALF + t[i] * t[i]))
    elif shape == BUMP:  # like a Gaussian
        for i in range(len(t)):
            base = _ONE + _QUARTER * t[i] * t[i]
            out[i] *= _PEAK / (base * base * base)
    else:  # like a sine of period 4, made of parabolas
        for i in range(len(t)):
            turns = t[i] * _QUARTER
            phase = turns - np.floor(turns + _HALF)
            out[i] *= np.float32(8) * _PEAK * phase * (_HALF - abs(phase))


@compiled(fastmath=True)
def multiply_by_basis(
    out: Columns, term: np.void, columns: Columns, start: int, knots: Array, t: Columns
) -> None:
    """Multiply `out` by h(x) at the rows from `start`. `t` is working space, one for each row."""
    summed = term["form"] >= SUM_OF_TWO
    slots = COLUMNS_READ[term["form"]]
    for slot in range(slots):
        column, shape = term["column"][slot], term["shape"]
        if term["form"] == GATED and slot == 1:
            shape = STEP
        values = columns[column][start:]
        knot, rate = _knot(term["knot_rank"][slot], knots[column]), _rate(term["rate_rank"][slot])
        if summed and slot > 0:
            for i in range(len(t)):
                t[i] += rate * (values[i] - knot)
        else:
            for i in range(len(t)):
                t[i] = rate * (values[i] - knot)
        if not summed or slot == slots - 1:
            _multiply_by_shape(out, t, shape)


@compiled(fastmath=True)
def add_terms(
    out: Columns,
    terms: Terms,
    state: Indices,
    weights: Columns,
    columns: Columns,
    knots: Array,
    at_rows: Columns,
) -> None:
    """Add each term, times its `weights` (terms, draws), to `out` (states, draws, rows).

    `at_rows` (loadings, rows) is what each loading counts for at each row.
    """
    t = np.empty(columns.shape[1], np.float32)
    value = np.empty_like(t)
    needed = [row.any() for row in at_rows]  # a term for all actions alike cancels in an effect
    for k in range(len(terms)):
        if needed[terms[k]["loading"]]:
            loading = at_rows[terms[k]["loading"]]
            for i in range(len(t)):
                value[i] = loading[i]
            multiply_by_basis(value, terms[k], columns, 0, knots, t)
            for draw in range(weights.shape[1]):
                total, weight = out[state[k], draw], weights[k, draw]
                for i in range(len(t)):
                    total[i] += weight * value[i]
