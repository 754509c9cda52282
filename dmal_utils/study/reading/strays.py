"""Values that are plainly no measurement: a code for "missing", or a slip of the keyboard.

Both are judged by how the column's own tail thins out, so that skewed data passes.
"""

import re

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.labels import text
from dmal_utils.study.reading.table import Column

_NINES = re.compile(r"-?9+(\.9+)?|-1|-?(9{2,}[78]|7{3,}|8{3,})")
_BESIDE_NINES = re.compile(r"-?(9*[5-8]|66|77|88)|-[2-4]")  # as in 7 refused, 9 don't know
_TAIL = 10  # records from which the thinning of a tail is estimated
_CODE_CHANCE = 1e-3
_ONLY_NEGATIVE_CHANCE = 0.03  # being the only negative value is evidence too
_SHORT = 100  # a code below this can as well be where a scale is capped
_SCALE = 6  # up to this many values can be a rating scale, on which −1 is a point
_TWO_DIGIT_HOLE = 7  # 99 after 93 is an age
_FULL_SHARE = 0.1
_FULL = 5  # records at the last point of a scale, or at a short code, to be sure of either
_PILE = 5  # so many records with one long code, where other values hardly repeat

_SLIP_TAIL = 20
_SLIP_CHANCE = 1e-4
_SLIP_RATIO = 5  # a slip is at least this many times as far out as the next value
_RANGES = 20  # or, where values can be 0 or less, this many times their range beyond it
_SKEWED = 3  # the range over the distance from the short end to the median
_MOST_SLIPS = 3
_LIGHTEST_TAIL = 0.15


def refuse_strays(column: Column, beside: Array | None = None) -> None:
    """Targets are judged `beside` the records' values. A far one is only unsupported."""
    values = column.values
    known = values[np.isfinite(values) & (column.bounds == 0)]
    if beside is not None:
        known = np.concatenate([known, beside[np.isfinite(beside)]])
    suspects = {
        "looks like a code for a missing value": [] if column.holds_dates else codes(known),
        "looks like a slip or a code": slips(known) if beside is None else [],
    }
    for verdict, found in suspects.items():
        if (wrong := np.isin(values, found)).any():
            rest = np.flatnonzero(np.isin(values, known) & ~wrong)
            ends = [
                column.texts.iloc[rest[end(values[rest])]]
                for end in (np.argmin, np.argmax)
                if len(rest)
            ]
            others = f": the other values run from {ends[0]} to {ends[1]}" if ends else ""
            stand_ins = [text(each) for each in column.texts[wrong].unique()[:_TAIL]]
            raise InputError(
                f"{column.where(wrong)} {verdict}{others}. Correct it, or list it under `missing`, "
                f"as in missing={{{column.name!r}: {stand_ins}}}. If it is real, say "
                f"genuine=[{column.name!r}]."
            )


def codes(values: Array) -> list[float]:
    """Values such as −9 or 999 that the rest of the column would hardly produce."""
    levels, counts = np.unique(values, return_counts=True)
    lowest = _codes_at_end(levels[::-1], counts[::-1], -1)
    return sorted({*lowest, *_codes_at_end(levels, counts, 1), *_piles(levels, counts)})


def slips(values: Array) -> list[float]:
    """The few values that lie far beyond all the others."""
    if len(values) <= _TAIL:
        return []
    found = _extra_digits(values) or [-each for each in _extra_digits(-values)]
    return found or _beyond_any_tail(values)


def _extra_digits(values: Array) -> list[float]:
    """Many times the next value, where the rest have no longer tail on that side than the other."""
    levels = np.unique(values)
    for first in range(max(len(levels) - _MOST_SLIPS, _TAIL), len(levels)):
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
        if size < _TAIL or gap < np.log(_SLIP_RATIO):
            continue
        # Hill's estimate. Under a power law, each gap in the logs times its rank has this mean.
        heaviness = max(np.mean(tail[:-1] - tail[-1]), _LIGHTEST_TAIL)
        rank = min(end, _MOST_SLIPS)
        if (1 + rank * gap / (size * heaviness)) ** -size < _SLIP_CHANCE:
            return np.unique(values[distances >= far[end - 1]]).tolist()
    return []


def _codes_at_end(levels: Array, counts: np.ndarray, direction: int) -> list[float]:
    """`levels` run towards the end in question: upwards if `direction` is 1."""
    found: list[float] = []
    for first in range(len(levels) - 1, 1, -1):
        names = [text(level) for level in levels[first:]]
        code_like = _NINES.fullmatch(names[0]) or _BESIDE_NINES.fullmatch(names[0])
        if direction * levels[first] <= 0 or not code_like:
            break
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
    if full_to_the_end and (ends_a_scale or under_a_floor):
        return True
    if code < _TAIL and not only_negative and records < _FULL:
        return False  # a count can jump to 9
    least_hole = _TWO_DIGIT_HOLE if code >= _TAIL else step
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
