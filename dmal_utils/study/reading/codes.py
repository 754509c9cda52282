"""Codes for a missing value, told from real values by how the column's own tail thins out."""

import re

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.reading.labels import text

_NINES = re.compile(r"-?9+(\.9+)?|-1|-?(9{2,}[78]|7{3,}|8{3,})")
_BESIDE_NINES = re.compile(r"-?(9*[5-8]|66|77|88)|-[2-4]")  # as in 7 refused, 9 don't know
_TAIL = 10  # records from which the thinning of a tail is estimated
_CODE_CHANCE = 1e-3
_ONLY_NEGATIVE_CHANCE = 0.03  # being the only negative value is evidence too
_SHORT = 100  # a code below this can as well be where a scale is capped
_SCALE = 6  # up to this many values can be a rating scale, on which −1 is a point
_RARER = 4  # times than both 0 and 1, and −1 is no third point of a scale
_TWO_DIGITS = 10
_TWO_DIGIT_HOLE = 7  # 99 after 93 is an age
_FULL_SHARE = 0.1
_FULL = 5  # records at the last point of a scale, or at a short code, to be sure of either
_PILE = 5  # so many records with one long code, where other values hardly repeat


def codes(values: Array) -> list[float]:
    """Values such as −9 or 999 that the rest of the column would hardly produce."""
    levels, counts = np.unique(values, return_counts=True)
    lowest = _codes_at_end(levels[::-1], counts[::-1], -1)
    return sorted({*lowest, *_codes_at_end(levels, counts, 1), *_piles(levels, counts)})


def codes_among_labels(levels: Array, counts: np.ndarray) -> list[float]:
    """The same where numbers only name a few groups, so that there is no tail: 9 among 0 and 1."""
    nines = np.array([bool(_NINES.fullmatch(text(level))) for level in levels])
    code_like = nines | [bool(_BESIDE_NINES.fullmatch(text(level))) for level in levels]
    rest = np.sort(levels[~code_like & ~np.isnan(levels)])
    if len(rest) < 2:  # among words
        return levels[nines & (len(rest) == 0)].tolist()
    far = np.maximum(levels - rest[-1], rest[0] - levels) > np.ptp(rest)
    in_a_run = (np.diff(np.sort(levels)) == 1).all()
    a_dose = (levels > 0) & (levels < _TWO_DIGITS) & (np.diff(rest) != 1).any()  # as in 0, 3, 9
    rare = _RARER * counts <= counts[~code_like].min()
    apart = code_like & ((far & ~a_dose & ~in_a_run) | (rare & (levels < 0)))
    return levels[apart].tolist() if (apart & nines).any() else []


def _codes_at_end(levels: Array, counts: np.ndarray, direction: int) -> list[float]:
    """`levels` run towards the end in question: upwards if `direction` is 1."""
    found: list[float] = []
    for first in range(len(levels) - 1, 1, -1):
        names = [text(level) for level in levels[first:]]
        code_like = _NINES.fullmatch(names[0]) or _BESIDE_NINES.fullmatch(names[0])
        if direction * levels[first] <= 0 or not code_like:
            break
        before = [text(level).endswith("9") for level in levels[:first][-_TAIL:]]
        if np.mean(before) > 0.5:
            continue  # 99 after 19, 29 and 49 is a price
        only_negative = direction < 0 and levels[first - 1] >= 0
        if any(map(_NINES.fullmatch, names)) and _stand_apart(
            direction * levels, counts, first, only_negative
        ):
            found = levels[first:].tolist()
    return found


def _stand_apart(levels: Array, counts: np.ndarray, first: int, only_negative: bool) -> bool:
    """Whether the rising `levels` from `first` on are no continuation of those before."""
    rest, code, records = levels[:first], levels[first], counts[first:].sum()
    step = min(np.diff(rest).min(), 1 if first > _SCALE else np.inf)
    start, scale, size = _tail(rest, counts[:first], step)
    hole, single = code - rest[-1] - step, first == len(levels) - 1
    full_to_the_end = counts[first - 1] >= max(_FULL, _FULL_SHARE * counts.sum())
    if hole < levels[-1] - code:
        return False  # 96, 97 and 99 after 94 are ages
    ends_a_scale = first <= _TAIL and hole >= 2 * step
    under_a_floor = only_negative and first > _SCALE  # as −1 under the zeros of a count
    under_yes_and_no = only_negative and first == 2 and _RARER * records <= counts[:first].min()
    if under_yes_and_no or (full_to_the_end and (ends_a_scale or under_a_floor)):
        return True
    if code < _TWO_DIGITS and not only_negative and records < _FULL:
        return False  # a count can jump to 9
    least_hole = _TWO_DIGIT_HOLE if code >= _TWO_DIGITS else step
    if hole < max(scale, least_hole) and not (only_negative and step < 1):
        return False
    # An exponential tail, with the doubt about its scale integrated out.
    reach = 1 + (code - start) / (size * scale)
    expected = size * reach**-size  # records this far out
    if single and (code >= _SHORT or only_negative):
        expected *= min(step / (scale * reach), 1)  # and with just this value
    fewer = np.exp(-expected) * np.cumprod(np.r_[1, expected / np.arange(1, records)]).sum()
    chance = 1 - fewer  # of so many records, by Poisson's law
    return bool(chance < (_ONLY_NEGATIVE_CHANCE if only_negative and single else _CODE_CHANCE))


def _tail(levels: Array, counts: np.ndarray, step: float) -> tuple[float, float, int]:
    """Where the highest records start, their mean excess over that, and their number.

    Equal values are spread over their `step`, as they were before rounding.
    """
    spread = np.concatenate(
        [
            level + step * (0.5 - (np.arange(min(count, _TAIL + 1)) + 0.5) / count)
            for level, count in zip(levels[: -_TAIL - 2 : -1], counts[::-1], strict=False)
        ]
    )[: _TAIL + 1]
    return spread[-1], float(np.mean(spread[:-1] - spread[-1])), len(spread) - 1


def _piles(levels: Array, counts: np.ndarray) -> list[float]:
    """Long codes inside the range of the rest, as −99 among gains and losses."""
    long = ((levels <= -99) | (levels >= 9999)) & (counts >= _PILE)
    return [
        levels[place]
        for place in np.flatnonzero(long)
        if re.fullmatch("-?9+", text(levels[place]))
        and len(levels) > 2 * _TAIL
        and counts[place] >= _PILE * np.sort(counts[max(place - _TAIL, 0) : place + _TAIL])[-2]
    ]
