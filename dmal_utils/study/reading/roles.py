"""The ids and the outcome: what they are called, and which way is better."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.labels import Lookup, code_for, fold, text
from dmal_utils.study.reading.levels import Levels, numbers
from dmal_utils.study.reading.strays import refuse_a_third_value
from dmal_utils.study.reading.table import Column


def read_ids(column: Column) -> pd.Index:
    column.refuse_errors()
    if column.blank.any():
        raise InputError(f"{column.where(column.blank)} is empty, but every row needs an id.")
    repeated = column.texts.duplicated().to_numpy()
    if repeated.any():
        first = column.table.rows[np.argmax(column.texts == column.texts[repeated].iloc[0])]
        raise InputError(
            f"{column.where(repeated)} is a duplicate id, first seen at {first}. An id names one "
            "row. If these are visits of one patient, make this column the `cluster`, and give as "
            "`id` a column that names each visit, or none."
        )
    return column.own_values()


@dataclass(frozen=True)
class Outcome:
    """`sign` is 1 if higher is better, else −1. A two-valued outcome is 1 for `pair`'s second."""

    name: str
    sign: int
    pair: Levels | None = None

    @classmethod
    def read(cls, column: Column, better: object, *, genuine: bool) -> tuple[Self, Array]:
        sign = {"higher": 1, "lower": -1}.get(fold(text(better)))
        if column.holds_numbers or _many_with_numbers(column):
            values = column.numbers()
            distinct = np.unique(values[~np.isnan(values)])
            if len(distinct) > 2:
                _refuse_inexact(column)
            if len(distinct) > 2 and not genuine:
                refuse_a_third_value(column)
            if len(distinct) > 2 and sign is None:
                raise InputError(
                    f"`better` must be 'higher' or 'lower', not {better!r}: {column.name!r} has "
                    f"{len(distinct):,} values, from {distinct[0]:g} to {distinct[-1]:g}."
                )
            if len(distinct) > 2 and sign:
                return cls(column.name, sign), values
        pair, codes = Levels.read(column, 2, "The outcome needs numbers that vary, or two labels")
        good = pair.find(better := code_for(better, column.value_labels))
        # Named as it is shown, 0% is a label, as in the workbook's CSV copy.
        named_as_shown = Lookup(pair.keys).find(better) is not None
        ordered = not np.isnan(numbers(pair.keys if named_as_shown else pair.stored)).any()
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
