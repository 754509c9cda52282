"""The refusal of a value that is plainly no measurement, but a code or a slip."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.codes import codes
from dmal_utils.study.reading.labels import text
from dmal_utils.study.reading.slips import slips
from dmal_utils.study.reading.table import Column, Mask

_LISTED = 10
_SHORTFALL = 2.5  # standard deviations of a count


def refuse_strays(column: Column, beside: Array | None = None) -> None:
    """Targets are judged `beside` the records' values. A far one is only unsupported."""
    values, dates = column.values, column.holds_dates
    known = values[np.isfinite(values) & (column.bounds == 0)]
    if beside is not None:
        known = np.concatenate([known, beside[np.isfinite(beside)]])
    suspects = {
        "looks like a code for a missing value": [] if dates else codes(known),
        "looks like a slip or a code": slips(known, dates=dates) if beside is None else [],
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
            # As plain numbers, because `--missing` would take -999,0 for two of them.
            cells = pd.unique(column.texts[wrong] if dates else values[wrong])
            raise stray_error(column, wrong, verdict + others, cells[:_LISTED])


def refuse_a_third_value(column: Column) -> None:
    """A few other values must not turn a two-valued column into amounts."""
    values = column.values
    levels, counts = np.unique_counts(values[~np.isnan(values)])
    pair = np.sort(np.argsort(counts, kind="stable")[-2:])
    wrong = np.isin(values, np.delete(levels, pair))
    if are_few(wrong.sum(), beside=counts[pair].min()) and not _thins_out(levels, counts):
        low, high = map(text, levels[pair])
        verdict = f"looks like a slip or a code: all the other values are {low} or {high}"
        raise stray_error(column, wrong, verdict, pd.unique(values[wrong])[:_LISTED])


def are_few(records: int, *, beside: int) -> bool:
    """Whether they are a mere handful: up to 5 beside 30 others, and up to 31 beside 1,000."""
    return bool(records**2 < beside)


def stray_error(column: Column, wrong: Mask, verdict: str, cells: Iterable[object]) -> InputError:
    return InputError(
        f"{column.where(wrong)} {verdict}. Correct it, or list it under `missing`, as in "
        f"missing={{{column.name!r}: {[text(each) for each in cells]}}}. If it is real, say "
        f"genuine=[{column.name!r}]."
    )


def _thins_out(levels: Array, counts: np.ndarray) -> bool:
    """Whether it can be a count of rare events, where Poisson's law gives n₂ = n₁² / 2n₀.

    One record is too little to tell a count from a slip.
    """
    whole = levels[1] - levels[0] == 1 and not (levels % 1).any()
    if not whole or levels[2] - levels[1] > 2 or counts[2:].sum() == 1:
        return False
    expected = counts[1] ** 2 / (2 * counts[0])
    shortfall = 2 * (np.sqrt(expected) - np.sqrt(counts[2:].sum() + 1))  # a count's root has sd ½
    return bool(counts[0] > counts[1] >= counts[2] and shortfall < _SHORTFALL)
