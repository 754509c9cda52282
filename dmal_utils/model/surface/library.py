"""The terms that have mattered to some chains so far, so that those try ones like them again.

From the prior, a given term of two columns is proposed once in hundreds of steps, so a chain would
keep or lack it for about that long. From the library it is on offer in most steps. The odds of a
proposal are divided by its intensity, so this changes how fast a chain mixes, and not its target.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.surface.terms import COLUMNS_READ, Terms
from dmal_utils.questions import Array, Indices

LEAST_EVIDENCE = 1.0
PROPOSALS = 14.0  # in one step, at most
# A proposal's knots lie within one of these shares of their range around an entry's. Its rates
# matter less, and lie within the root of that share.
_WIDTHS = np.array([1, 1 / 4, 1 / 16, 1 / 64])
_RADIX = 1 << 14  # more than there are columns


class Library(NamedTuple):
    """`terms` sorted by their `keys`. `cumulative` sums how often a step proposes each, from 0."""

    terms: Terms
    keys: Indices
    cumulative: Array


def library_of(terms: Terms) -> Library:
    """A kind of term is proposed by the root of its count, so that a new find spreads quickly."""
    terms = terms[terms["evidence"] > LEAST_EVIDENCE]
    keys = _keys(terms)
    order = np.argsort(keys, kind="stable")
    counts = np.unique_counts(keys).counts
    cumulative = np.append(0, np.cumsum(np.repeat(counts**-0.5, counts)))
    return Library(
        terms[order], keys[order], cumulative * PROPOSALS / max(cumulative[-1], PROPOSALS)
    )


@compiled()
def draw_like(pool: Terms, k: int, library: Library, rng: np.random.Generator) -> None:
    """Set `pool[k]` to a term near one of the library's."""
    spot = rng.random() * library.cumulative[-1]
    pool[k] = library.terms[max(np.searchsorted(library.cumulative, spot) - 1, 0)]
    term, width = pool[k], _WIDTHS[int(rng.random() * len(_WIDTHS))]
    for slot in range(COLUMNS_READ[term["form"]]):
        knot = term["knot_rank"][slot] + (rng.random() - 0.5) * width
        rate = term["rate_rank"][slot] + (rng.random() - 0.5) * np.sqrt(width)
        term["knot_rank"][slot], term["rate_rank"][slot] = knot % 1, rate % 1


@compiled()
def intensity_like(term: np.void, library: Library) -> float:
    """That of `draw_like`'s proposals in one step."""
    key, slots, total = _key(term), COLUMNS_READ[term["form"]], 0.0
    entry = np.searchsorted(library.keys, key)
    while entry < len(library.keys) and library.keys[entry] == key:
        other, needed = library.terms[entry], 0.0
        for slot in range(slots):
            knot = _span(term["knot_rank"][slot], other["knot_rank"][slot])
            rate = _span(term["rate_rank"][slot], other["rate_rank"][slot])
            needed = max(needed, knot, rate**2)
        often = library.cumulative[entry + 1] - library.cumulative[entry]
        for width in _WIDTHS:
            if width >= needed:
                total += often / len(_WIDTHS) / (width * np.sqrt(width)) ** slots
        entry += 1
    return total


@compiled()
def _span(rank: float, centre: float) -> float:
    """The width of the window about `centre` that just holds `rank`, on a circle of length 1."""
    distance = abs(rank - centre)
    return 2 * min(distance, 1 - distance)


@compiled()
def _key(term: np.void) -> int:
    """Equal for terms that differ only in their knots, rates and size."""
    key = (term["loading"] * 8 + term["form"]) * 8 + term["shape"]
    for slot in range(len(term["column"])):
        key = key * _RADIX + term["column"][slot] * (slot < COLUMNS_READ[term["form"]])
    return key


@compiled()
def _keys(terms: Terms) -> Indices:
    keys = np.empty(len(terms), np.int64)
    for k in range(len(terms)):
        keys[k] = _key(terms[k])
    return keys
