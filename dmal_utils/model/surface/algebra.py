"""The few matrix operations that numba lacks."""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.terms import Columns
from dmal_utils.questions import Array

SPARE = 3  # rows and columns that `add_products` may write past the end


@compiled(fastmath=True)
def add_products(total: Array, lines: Columns, first: int) -> None:
    """Add the lower triangle of lines·linesᵀ, from row `first` on, and some entries above it.

    Twelve sums at a time just fill the registers. At these sizes that is twice as fast as BLAS.
    """
    last = len(lines) - 1
    for i in range(first, len(lines), 4):
        a0, a1 = lines[i], lines[min(i + 1, last)]
        a2, a3 = lines[min(i + 2, last)], lines[min(i + 3, last)]
        for j in range(0, min(i + 4, len(lines)), 3):
            b0, b1, b2 = lines[j], lines[min(j + 1, last)], lines[min(j + 2, last)]
            p0 = p1 = p2 = q0 = q1 = q2 = r0 = r1 = r2 = s0 = s1 = s2 = np.float32(0)
            for k in range(lines.shape[1]):
                p0, p1, p2 = p0 + a0[k] * b0[k], p1 + a0[k] * b1[k], p2 + a0[k] * b2[k]
                q0, q1, q2 = q0 + a1[k] * b0[k], q1 + a1[k] * b1[k], q2 + a1[k] * b2[k]
                r0, r1, r2 = r0 + a2[k] * b0[k], r1 + a2[k] * b1[k], r2 + a2[k] * b2[k]
                s0, s1, s2 = s0 + a3[k] * b0[k], s1 + a3[k] * b1[k], s2 + a3[k] * b2[k]
            for down, sums in enumerate(((p0, p1, p2), (q0, q1, q2), (r0, r1, r2), (s0, s1, s2))):
                for across in range(3):
                    total[i + down, j + across] += sums[across]


@compiled()
def submatrix(matrix: Array, rows: np.ndarray, columns: np.ndarray) -> Array:
    taken = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            taken[i, j] = matrix[rows[i], columns[j]]
    return taken


@compiled(fastmath=True)
def solve_triangular(factor: Array, sides: Array, transposed: bool) -> None:
    """Overwrite `sides` with L⁻¹·sides or L⁻ᵀ·sides, for the leading block L of `factor`."""
    size = len(sides)
    for step in range(size):
        i = size - 1 - step if transposed else step
        row = sides[i]
        for k in range(i + 1, size) if transposed else range(i):
            entry, solved = factor[k, i] if transposed else factor[i, k], sides[k]
            for j in range(len(row)):
                row[j] -= entry * solved[j]
        for j in range(len(row)):
            row[j] /= factor[i, i]
