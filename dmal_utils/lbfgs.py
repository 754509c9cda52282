"""L-BFGS in numba, which takes the steps that SciPy's L-BFGS-B takes without bounds.

The GP's objective has several optima, so it takes the same steps to end where GPy ends. It costs
microseconds, which is less than SciPy spends on calling it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from dmal_utils.compiled import compiled
from dmal_utils.questions import Array

# SciPy's defaults, and GPy's limit on evaluations.
_MEMORY, _TRIALS, _EVALUATIONS = 10, 20, 1000
_FLAT, _STALLED = 1e-5, 1e7 * np.finfo(float).eps
_DECREASE, _CURVATURE, _NARROW = 1e-3, 0.9, 0.1

Point = tuple[float, float, float]  # a step along a line, with the value and the slope there


# Inlined, because numba cannot cache a function that is given another as an argument.
@njit(inline="always")
def minimise(
    objective: Callable[[Array, Any], tuple[float, Array]], x: Array, data: Any
) -> tuple[Array, float]:
    """A local minimum of `objective(x, data)`, which gives a value and its gradient."""
    moves, changes = np.empty((_MEMORY, len(x))), np.empty((_MEMORY, len(x)))
    value, gradient = objective(x, data)
    pairs, evaluations = 0, 1
    while np.abs(gradient).max() > _FLAT and evaluations <= _EVALUATIONS:
        direction = _direction(gradient, moves, changes, pairs)
        step = 1 / np.sqrt(_dot(direction, direction)) if evaluations == 1 else 1.0
        start = (0.0, value, _dot(gradient, direction))
        search = (start, start, False, True, np.inf, np.inf)
        for _ in range(_TRIALS):
            new_x = x + step * direction
            new_value, new_gradient = objective(new_x, data)
            evaluations += 1
            trial = (step, new_value, _dot(new_gradient, direction))
            done, step, search = _line_search(start, trial, search)
            if done:
                break
        if not done:
            if pairs == 0:
                break
            pairs = 0
            continue
        move, change, fall = new_x - x, new_gradient - gradient, value - new_value
        x, value, gradient = new_x, new_value, new_gradient
        if fall <= _STALLED * max(abs(value), abs(value + fall), 1.0):
            break
        if _dot(move, change) > 0:
            for i in range(len(x)):
                moves[pairs % _MEMORY, i], changes[pairs % _MEMORY, i] = move[i], change[i]
            pairs += 1
    return x, value


@compiled(fastmath=True)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled()
def _direction(gradient: Array, moves: Array, changes: Array, pairs: int) -> Array:
    """−H·gradient by the two-loop recursion, from ring buffers that have taken `pairs` rows."""
    direction, weights = -gradient, np.empty(_MEMORY)
    oldest = max(0, pairs - _MEMORY)
    for pair in range(pairs - 1, oldest - 1, -1):
        row = pair % _MEMORY
        weights[row] = _dot(moves[row], direction) / _dot(moves[row], changes[row])
        for i in range(len(direction)):
            direction[i] -= weights[row] * changes[row, i]
    if pairs:
        row = (pairs - 1) % _MEMORY
        direction *= _dot(moves[row], changes[row]) / _dot(changes[row], changes[row])
    for pair in range(oldest, pairs):
        row = pair % _MEMORY
        weight = weights[row] - _dot(changes[row], direction) / _dot(moves[row], changes[row])
        for i in range(len(direction)):
            direction[i] += weight * moves[row, i]
    return direction


@compiled()
def _line_search(start: Point, trial: Point, search: Any) -> tuple[bool, float, Any]:
    """One round of Moré and Thuente's search: is `trial` accepted, or which step is next?"""
    best, other, bracketed, early, width, older_width = search
    step, value, slope = trial
    if not np.isfinite(value):
        return False, (best[0] + step) / 2, search
    enough = value <= start[1] + step * _DECREASE * start[2]
    if (enough and abs(slope) <= -_CURVATURE * start[2]) or step == best[0]:
        return True, step, search
    early = early and not (enough and slope >= 0)
    # Until a step is low enough, interpolate the height above the line of sufficient decrease.
    tilt = _DECREASE * start[2] if early and value <= best[1] and not enough else 0.0
    low, new, far = _tilted(best, tilt), _tilted(trial, tilt), _tilted(other, tilt)
    step = _interpolate(low, new, far, bracketed)
    if new[1] > low[1]:
        other, bracketed = trial, True
    elif new[2] * low[2] < 0:
        best, other, bracketed = trial, best, True
    else:
        best = trial
    if bracketed:
        older_width, width, slow = width, abs(other[0] - best[0]), 0.66 * older_width
        if width >= slow:
            step = (best[0] + other[0]) / 2
        left, right = min(best[0], other[0]), max(best[0], other[0])
        if not left < step < right or width <= _NARROW * right:
            step = best[0]
    return False, step, (best, other, bracketed, early, width, older_width)


@compiled()
def _tilted(point: Point, tilt: float) -> Point:
    return point[0], point[1] - tilt * point[0], point[2] - tilt


@compiled()
def _interpolate(best: Point, trial: Point, other: Point, bracketed: bool) -> float:
    """The next step to try, by Moré and Thuente's four cases."""
    step, span = trial[0], trial[0] - best[0]
    cubic = _cubic_minimum(best, trial)
    secant = step - span * trial[2] / (trial[2] - best[2])
    if trial[1] > best[1]:
        quadratic = best[0] + span / 2 * best[2] / ((best[1] - trial[1]) / span + best[2])
        return cubic if abs(cubic - best[0]) < abs(quadratic - best[0]) else (cubic + quadratic) / 2
    if trial[2] * best[2] < 0:
        return cubic if abs(cubic - step) > abs(secant - step) else secant
    farthest = other[0] if bracketed else step + 4 * span
    if abs(trial[2]) >= abs(best[2]):
        return _cubic_minimum(trial, other) if bracketed else farthest
    if not (cubic - step) * span > 0:
        cubic = farthest
    if bracketed:
        reach = min(abs(cubic - step), abs(secant - step), 0.66 * abs(farthest - step))
        return step + np.sign(span) * reach
    return min(max(cubic, secant, step + 1.1 * span if best[0] else 0.0), farthest)


@compiled()
def _cubic_minimum(a: Point, b: Point) -> float:
    """Where the cubic through two points is least, or NaN if it has no minimum."""
    bend = a[2] + b[2] - 3 * (b[1] - a[1]) / (b[0] - a[0])
    root = np.sign(b[0] - a[0]) * np.sqrt(bend**2 - a[2] * b[2])
    return b[0] - (b[0] - a[0]) * (b[2] + root - bend) / (b[2] - a[2] + 2 * root)
