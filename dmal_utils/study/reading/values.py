"""From a column's texts to its numbers: plain ones, bounds, amounts with a unit, or dates."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmal_utils.questions import Array
from dmal_utils.study.reading.dates import Dates
from dmal_utils.study.reading.marks import decimal_mark
from dmal_utils.study.reading.numerals import Numerals, other_mark
from dmal_utils.study.reading.quantities import Quantities, is_money

Mask = NDArray[np.bool_]

FEW = 10  # more distinct values than this are no longer age bands or doses


@dataclass(frozen=True)
class Reading:
    """Each cell's number or NaN. A `doubt` holds the cells at fault, and what to say of them."""

    values: Array
    doubt: tuple[Mask, str] | None = None
    unit: str = ""
    bounds: np.ndarray | None = None
    dates: bool = False


@dataclass(frozen=True)
class Marks:
    """What a file says of its decimal mark. `stored` cells are numbers in it, and not text."""

    declared: str | None
    usual: str | None
    elsewhere: Callable[[], Set[str]]
    stored: Mask


def read_values(texts: pd.Series, absent: Mask, marks: Marks) -> Reading:
    plain = _numbers(texts, marks)
    words = np.isnan(plain.values) & ~absent
    if not texts[words].str.contains("[0-9]").any():
        return plain
    dates = Dates.of(texts)
    if dates.in_doubt.any() or not np.isnan(dates.days).all():
        advice = "could have the day or the month first. Write the dates as 2021-06-15."
        doubt = (dates.in_doubt, advice) if dates.in_doubt.any() else None
        dated = Reading(dates.days, doubt, dates=True)
        found = dates.in_doubt | ~np.isnan(dates.days)
        clean = (found | absent).all()
        return dated if clean or texts[found].nunique() > FEW else plain
    parts = Quantities.of(texts)
    amounts = _numbers(parts.numerals.where(words, texts), marks)
    amounts = replace(amounts, bounds=parts.side * ~np.isnan(amounts.values))
    with_unit = words & (parts.units != "").to_numpy(bool) & ~np.isnan(amounts.values)
    if not with_unit.any():
        return amounts
    unit = parts.units[with_unit].mode()[0]
    odd = _other_units(parts.units, unit, amounts.values)
    clean = not odd.any() and (absent | ~np.isnan(amounts.values)).all()
    # A few values such as 3a, or 5 mg beside "none", are labels.
    if not clean and texts[with_unit & ~odd].nunique() <= FEW:
        return plain
    doubt = odd, f"is not in {unit!r}, as other cells are. Use one unit throughout."
    return replace(amounts, unit=unit, doubt=doubt if odd.any() else amounts.doubt)


def _other_units(units: pd.Series, unit: str, values: Array) -> Mask:
    """A bare number may stand among amounts of money. Beside 30% or 5k it could mean two things."""
    bare = (units == "").to_numpy(bool)
    harmless = bare & (is_money(unit) | (values == 0))
    return (units != unit).to_numpy(bool) & ~np.isnan(values) & ~harmless


def _numbers(texts: pd.Series, marks: Marks) -> Reading:
    numerals = Numerals.of(texts)
    if marks.stored.any():
        numerals = numerals.settled(marks.stored)
    if len(numerals.marks) > 1 and not marks.declared:
        rarer = min(",.", key=lambda mark: numerals.only_with(mark).sum())
        advice = "has another decimal mark than the rest. Use one mark."
        return Reading(numerals.values(other_mark(rarer)), (numerals.only_with(rarer), advice))
    if mark := marks.declared:
        # Where no cell depends on it, a column may go its own way, as may a file of targets.
        contrary = numerals.only_with(other_mark(mark)) & ~marks.stored & numerals.ambiguous.any()
        doubt = contrary, f"does not fit decimal={mark!r}."
        return Reading(numerals.values(mark), doubt if contrary.any() else None)
    if mark := decimal_mark(texts, numerals, marks.elsewhere, marks.usual):
        return Reading(numerals.values(mark))
    advice = (
        "could hold a decimal mark or a thousands separator. Say which mark is the decimal one, "
        'with decimal="." or decimal=",".'
    )
    return Reading(numerals.values("."), (numerals.ambiguous, advice))
