"""The ids, the two actions and the outcome: what they are called, and which way is better."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Indices
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.cells import stored
from dmal_utils.study.reading.labels import TRUTHS, Lookup, code_for, fold, key, text
from dmal_utils.study.reading.numerals import Numerals
from dmal_utils.study.reading.table import Column


def read_ids(column: Column) -> pd.Index:
    column.refuse_errors()
    if column.blank.any():
        raise InputError(f"{column.where(column.blank)} is empty, but every row needs an id.")
    repeated = column.texts.duplicated().to_numpy()
    if repeated.any():
        first = column.table.rows[np.argmax(column.texts == column.texts[repeated].iloc[0])]
        raise InputError(f"{column.where(repeated)} is a duplicate id, first seen at {first}.")
    return column.own_values()


@dataclass(frozen=True)
class Pair:
    """The two values of a column, as the analyst's own `labels` and as `keys`.

    A workbook that shows 100% has `stored` 1, and either names the value.
    """

    name: str
    labels: tuple[Any, ...]
    keys: tuple[str, ...]
    stored: tuple[str, ...]

    @classmethod
    def read(cls, column: Column, need: str) -> tuple[Self, Indices]:
        """The pair in rising order, and each row's place in it, or −1 where it is missing."""
        codes, keys = column.levels(column.absent if column.only_plain_numbers else column.blank)
        if len(keys) != 2:
            raise InputError(_not_two(column, codes, need))
        rows = [_commonest_spelling(column, codes == code) for code in (0, 1)]
        cells = column.cells.iloc[rows]
        own = Column(column.table, column.name, cells).own_values()
        stored_keys = tuple(key(text(stored(cell))) for cell in cells.to_numpy())
        pair = cls(column.name, tuple(own.tolist()), tuple(keys), stored_keys)
        first, second = _numbers(stored_keys)
        return pair.starting_with(int(first > second), codes)

    def starting_with(self, first: int, codes: Indices) -> tuple[Self, Indices]:
        if not first:
            return self, codes
        swapped = type(self)(self.name, self.labels[::-1], self.keys[::-1], self.stored[::-1])
        return swapped, np.where(codes < 0, -1, 1 - codes)

    def find(self, label: object) -> int | None:
        shown = Lookup(self.keys).find(label)
        found = Lookup(self.stored).find(label) if shown is None else shown
        if found is not None and fold(text(label)) in TRUTHS and set(self.stored) != {"0", "1"}:
            # Among the codes 1 and 2, either can be the one for yes.
            return found if fold(text(self.labels[found])) in TRUTHS else None
        return found

    def index(self, label: object) -> int:
        if (found := self.find(label)) is None:
            raise InputError(
                f"{label!r} is not a value of {self.name!r}, which has {listing(self.labels)}."
            )
        return found


def read_actions(column: Column, control: object) -> tuple[Pair, Indices]:
    """The actions with the control first, and each row's action."""
    actions, codes = Pair.read(column, "The treatment needs exactly two actions")
    if control is not None:
        return actions.starting_with(actions.index(code_for(control, column.value_labels)), codes)
    if actions.stored != ("0", "1"):
        raise InputError(
            f"Say with `control` which value of {column.name!r} is the control: "
            f"{listing(actions.labels)}."
        )
    return actions, codes


@dataclass(frozen=True)
class Outcome:
    """`sign` is 1 if higher is better, else −1. A two-valued outcome is 1 for `pair`'s second."""

    name: str
    sign: int
    pair: Pair | None = None

    @classmethod
    def read(cls, column: Column, better: object) -> tuple[Self, Array]:
        sign = {"higher": 1, "lower": -1}.get(fold(text(better)))
        if column.holds_numbers or _many_with_numbers(column):
            values = column.numbers()
            distinct = np.unique(values[~np.isnan(values)])
            if len(distinct) > 2:
                _refuse_inexact(column)
            if len(distinct) > 2 and sign is None:
                raise InputError(
                    f"`better` must be 'higher' or 'lower', not {better!r}: {column.name!r} has "
                    f"{len(distinct):,} values, from {distinct[0]:g} to {distinct[-1]:g}."
                )
            if len(distinct) > 2 and sign:
                return cls(column.name, sign), values
        pair, codes = Pair.read(column, "The outcome needs numbers that vary, or two labels")
        good = pair.find(better := code_for(better, column.value_labels))
        # Named as it is shown, 0% is a label, as in the workbook's CSV copy.
        named_as_shown = Lookup(pair.keys).find(better) is not None
        ordered = not np.isnan(_numbers(pair.keys if named_as_shown else pair.stored)).any()
        if good is not None and ordered:
            sign = 2 * good - 1
        elif good is not None:
            (pair, codes), sign = pair.starting_with(1 - good, codes), 1
        elif sign is None or not ordered:
            raise InputError(
                f"`better` must be the good value of {column.name!r}, one of "
                f"{listing(pair.labels)}, not {better!r}."
            )
        return cls(column.name, sign, pair), np.where(codes < 0, np.nan, codes)

    @property
    def quantity(self) -> str:
        """What an effect is a difference in."""
        if self.pair is None:
            return self.name
        return f"the chance that {self.name} is {text(self.pair.labels[1])}"

    @property
    def direction(self) -> str:
        return "higher" if self.sign > 0 else "lower"

    def for_model(self, values: Array) -> Array:
        """Higher is better for the model."""
        return values if self.sign > 0 else (1 - values if self.pair else -values)


def _numbers(keys: tuple[str, ...]) -> Array:
    return Numerals.of(pd.Series(keys)).values(".")


def _refuse_inexact(outcome: Column) -> None:
    if outcome.holds_dates:
        raise InputError(
            f"{outcome.where(~outcome.absent)} is a date. An outcome is an amount, such as the "
            "days since the treatment."
        )
    if outcome.bounds.any():
        raise InputError(
            f"{outcome.where(outcome.bounds != 0)} is only a bound. Taking it for the outcome, or "
            "leaving its row out, would bias the effect. Give the values, or make the outcome "
            "two-valued: past the bound or not."
        )


def _many_with_numbers(column: Column) -> bool:
    return column.texts.nunique() > 6 and not (column.words | column.absent).all()


def _commonest_spelling(column: Column, rows: np.ndarray) -> int:
    counts = column.texts[rows].value_counts()
    return int(np.argmax(column.texts == min(counts.index[counts == counts.max()])))


def _not_two(column: Column, codes: Indices, need: str) -> str:
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")
    found = [f"{column.texts.iloc[np.argmax(codes == c)]!r} ({counts[c]:,})" for c in order[:6]]
    message = f"{need}, but {column.name!r} has {len(counts):,}"
    message += f": {', '.join(found)}{', …' * (len(counts) > 6)}." if found else "."
    if len(counts) > 2:
        message += (
            f" The rarest is in {column.where(codes == order[-1])}. If a value stands for a "
            "missing one, list it under `missing`."
        )
    if len(counts) == 1 and column.blank.any() and not column.table.from_file:
        message += " pandas reads labels such as None as missing: give the file's path instead."
    return message
