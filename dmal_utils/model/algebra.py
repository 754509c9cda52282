"""The few matrix operations that numba lacks."""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.columns import Columns
from dmal_utils.questions import Array

_BLOCK = 48


@compiled()
def products(design: Columns) -> Array:
    """design·designᵀ, computing little more than one triangle."""
    matrix = np.empty((len(design), len(design)))
    for start in range(0, len(design), _BLOCK):
        block = design[start : start + _BLOCK] @ design[: start + _BLOCK].T
        for i in range(len(block)):
            for j in range(start + i + 1):
                matrix[start + i, j] = matrix[j, start + i] = block[i, j]
    return matrix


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
