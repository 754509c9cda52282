"""The passes over the rows: the bordered matrix XᵀX of regression.py, and the fitted values.

Rows are sorted by action. A row touches only its own action's intercept and slopes, so the cost
does not grow with the number of actions. They are taken a tile at a time, which fits in the cache.

Rows of a cluster c share an intercept with variance ω². Integrating it out takes
sₖ·sⱼ / (Σ precision + 1/ω²) from entry (k, j), where sₖ = Σ precision·Xₖ over the cluster's rows.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.algebra import SPARE, add_products
from dmal_utils.model.surface.terms import Columns, Terms, multiply_by_basis
from dmal_utils.questions import Array, Indices

_LANES = 8  # a tile is padded with zeros to whole vector registers
_TILE = 63 * _LANES
# A tile is summed in single precision, which is twice as fast. Raising the diagonal by this share
# outweighs the rounding error, so that the matrix stays positive definite.
_RIDGE = 1e-5


class Rows(NamedTuple):
    """response ~ N(f, 1/`root_precision`²). Action a has the rows from `starts[a]` to the next.

    `shrinkage` is 1/(Σ precision + 1/ω²) for each value of `cluster`, or empty without clusters.
    """

    columns: Columns
    knots: Array
    starts: Indices
    cluster: Indices
    response: Columns
    root_precision: Columns
    shrinkage: Array


@compiled()
def extended(known: Array, rows: Rows, loadings: Array, terms: Terms) -> Array:
    """The matrix of [linear part; terms; response], without priors.

    `known` is the same for the first few of the `terms`, or else empty.
    """
    per_action = 1 + len(rows.columns)
    linear = per_action * loadings.shape[1]
    size, first_new = linear + len(terms) + 1, max(len(known) - 1, 0)
    gram, sums = np.zeros((size, size)), np.zeros((len(rows.shrinkage), size))
    for action in range(loadings.shape[1]):
        # A tile's lines are the intercept, the columns, the response, and the terms that count.
        place, share = np.empty(size, np.intp), np.ones(size)
        for j in range(per_action):
            place[j] = action * per_action + j
        place[per_action], count = size - 1, per_action + 1
        first = count if len(known) else 0
        for k, term in enumerate(terms):
            loading = loadings[term.loading, action]
            if loading:
                place[count], share[count], count = linear + k, loading, count + 1
                first += linear + k < first_new

        own = np.zeros((count + SPARE, count + SPARE))
        for start in range(rows.starts[action], rows.starts[action + 1], _TILE):
            stop = min(start + _TILE, rows.starts[action + 1])
            lines = _tile(rows, start, stop, terms, place[per_action + 1 : count] - linear)
            add_products(own, lines, first)
            for i in range(start, stop if len(sums) else start):
                total, root = sums[rows.cluster[i]], rows.root_precision[i]
                for j in range(count):
                    total[place[j]] += share[j] * root * lines[j, i - start]
        for i in range(first, count):
            own[i, i] *= 1 + _RIDGE
            for j in range(i + 1):
                entry = gram[place[i], place[j]] + share[i] * share[j] * own[i, j]
                gram[place[i], place[j]] = gram[place[j], place[i]] = entry
    gram[-1, -1] = 2 * gram[-1, -1] + 1  # c = yᵀy could round to under uᵀu
    if len(sums):
        for cluster in range(len(sums)):
            sums[cluster] *= np.sqrt(rows.shrinkage[cluster])
        gram -= sums.T @ sums
    for i in range(len(known)):
        for j in range(len(known)):
            gram[i if i < first_new else -1, j if j < first_new else -1] = known[i, j]
    return gram


@compiled(fastmath=True)
def _tile(rows: Rows, start: int, stop: int, terms: Terms, chosen: Indices) -> Columns:
    """[1; columns; response; the `chosen` terms' h] at these rows, times each one's root."""
    root, fixed = rows.root_precision[start:stop], len(rows.columns) + 2
    lines = np.empty((fixed + len(chosen), len(root) + -len(root) % _LANES), np.float32)
    t = np.empty(len(root), np.float32)
    for j in range(len(lines)):
        line = lines[j]
        for i in range(len(root), len(line)):
            line[i] = 0
        if 0 < j < fixed:
            values = (rows.columns[j - 1] if j < fixed - 1 else rows.response)[start:]
            for i in range(len(root)):
                line[i] = root[i] * values[i]
        else:
            for i in range(len(root)):
                line[i] = root[i]
            if j:
                multiply_by_basis(
                    line, terms[chosen[j - fixed]], rows.columns, start, rows.knots, t
                )
    return lines


@compiled(fastmath=True)
def fitted(rows: Rows, loadings: Array, terms: Terms, weights: Array) -> Columns:
    """f at each row, for `weights` (linear part then terms, draws): (draws, rows)."""
    per_action = 1 + len(rows.columns)
    linear = per_action * loadings.shape[1]
    f = np.zeros((weights.shape[1], rows.columns.shape[1]), np.float32)
    for action in range(loadings.shape[1]):
        start, stop = rows.starts[action], rows.starts[action + 1]
        line, t = np.empty(stop - start, np.float32), np.empty(stop - start, np.float32)
        for j in range(per_action + len(terms)):
            k, values = j - per_action, line
            if 0 < j < per_action:
                values = rows.columns[j - 1][start:stop]
            else:
                line[:] = loadings[terms[k].loading, action] if j else 1
                if j:
                    multiply_by_basis(line, terms[k], rows.columns, start, rows.knots, t)
            for draw in range(len(f)):
                total = f[draw][start:stop]
                weight = np.float32(
                    weights[linear + k if k >= 0 else action * per_action + j, draw]
                )
                for i in range(len(total)):
                    total[i] += weight * values[i]
    return f
