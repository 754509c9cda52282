"""Slips of the keyboard, told from real extremes by the shape of the rest of the column."""

import numpy as np

from dmal_utils.questions import Array

_FEWEST = 10  # other values, to judge by
_SHARE = 0.05  # a value that more records than this share is a group of its own
_SLIP_TAIL = 20
_SLIP_CHANCE = 1e-4
_SLIP_RATIO = 5  # a slip is at least this many times as far out as the next value
_RANGES = 20  # or, where values can be 0 or less, this many times their range beyond it
_SKEWED = 3  # the range over the distance from the short end to the median
_MOST_SLIPS = 3
_LIGHTEST_TAIL = 0.15


def slips(values: Array, *, dates: bool = False) -> list[float]:
    """The few values that lie far beyond all the others.

    A far date, such as 9999-12-31 for "not yet", is one however many records share it.
    """
    if len(values) <= _FEWEST:
        return []
    found = _extra_digits(values) or [-each for each in _extra_digits(-values)]
    found = found or _beyond_any_tail(values)
    rare = np.isin(values, found).sum() <= max(len(found), _SHARE * len(values))
    return found if rare or dates else []


def _extra_digits(values: Array) -> list[float]:
    """Many times the next value, where the rest have no longer tail on that side than the other."""
    levels = np.unique(values)
    for first in range(max(len(levels) - _MOST_SLIPS, _FEWEST), len(levels)):
        low, high, value = levels[0], levels[first - 1], levels[first]
        far = value >= _SLIP_RATIO * high if low > 0 else value - high >= _RANGES * (high - low)
        if far and high - low <= _SKEWED * (np.median(values[values <= high]) - low):
            return levels[first:].tolist()
    return []


def _beyond_any_tail(values: Array) -> list[float]:
    """Further out than even a power law, fitted to the rest, explains."""
    distances = np.abs(values - np.median(values))
    far = np.sort(distances[distances > 0])[::-1]
    typical = np.median(far) if len(far) else 0  # added, or the logs of small distances look heavy
    ends = np.flatnonzero(far[:-1] > far[1:])[:_MOST_SLIPS] + 1
    for end in ends[::-1]:
        tail = np.log(far[end : end + _SLIP_TAIL + 1] + typical)
        gap, size = np.log(far[end - 1] + typical) - tail[0], len(tail) - 1
        if size < _FEWEST or gap < np.log(_SLIP_RATIO):
            continue
        # Hill's estimate. Under a power law, each gap in the logs times its rank has this mean.
        heaviness = max(np.mean(tail[:-1] - tail[-1]), _LIGHTEST_TAIL)
        rank = min(end, _MOST_SLIPS)
        if (1 + rank * gap / (size * heaviness)) ** -size < _SLIP_CHANCE:
            return np.unique(values[distances >= far[end - 1]]).tolist()
    return []
