"""The few values of a treatment or of a two-valued outcome, and the ways to name one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Indices
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.cells import stored
from dmal_utils.study.reading.labels import TRUTHS, Lookup, fold, key, text
from dmal_utils.study.reading.numerals import Numerals
from dmal_utils.study.reading.table import Column

_LISTED = 6


@dataclass(frozen=True)
class Levels:
    """The values of a column, as the analyst's own `labels` and as `keys`.

    A workbook that shows 100% has `stored` 1, and either names the value.
    """

    name: str
    labels: tuple[Any, ...]
    keys: tuple[str, ...]
    stored: tuple[str, ...]

    @classmethod
    def read(cls, column: Column, most: int, need: str) -> tuple[Self, Indices]:
        """Two to `most` levels in rising order, and each row's, or −1 where it is missing."""
        codes, keys = column.levels(column.absent if column.only_plain_numbers else column.blank)
        if not 2 <= len(keys) <= most:
            raise InputError(_wrong_number(column, codes, need))
        rows = [_commonest_spelling(column, codes == code) for code in range(len(keys))]
        cells = column.cells.iloc[rows]
        own = Column(column.table, column.name, cells).own_values()
        stored_keys = tuple(key(text(stored(cell))) for cell in cells.to_numpy())
        levels = cls(column.name, tuple(own.tolist()), tuple(keys), stored_keys)
        values = numbers(stored_keys)
        rising = sorted(range(len(keys)), key=lambda code: _natural(keys[code]))
        return levels._in_order(rising if np.isnan(values).any() else values.argsort(), codes)

    def __len__(self) -> int:
        return len(self.labels)

    def starting_with(self, first: int, codes: Indices) -> tuple[Self, Indices]:
        return self._in_order([first, *(code for code in range(len(self)) if code != first)], codes)

    def find(self, label: object) -> int | None:
        shown = Lookup(self.keys).find(label)
        found = Lookup(self.stored).find(label) if shown is None else shown
        if found is not None and fold(text(label)) in TRUTHS and set(self.stored) != {"0", "1"}:
            # Among the codes 1 and 2, either can be the one for yes.
            return found if fold(text(self.labels[found])) in TRUTHS else None
        return found

    def index(self, label: object) -> int:
        if (found := self.find(label)) is None:
            values = listing(self.labels, most=len(self))
            raise InputError(f"{label!r} is not a value of {self.name!r}, which has {values}.")
        return found

    def _in_order(self, order: Sequence[int] | Indices, codes: Indices) -> tuple[Self, Indices]:
        parts = (
            tuple(part[code] for code in order) for part in (self.labels, self.keys, self.stored)
        )
        return type(self)(self.name, *parts), np.where(codes < 0, -1, np.argsort(order)[codes])


def numbers(keys: Sequence[str]) -> Array:
    """NaN for a key that is no number."""
    return Numerals.of(pd.Series(keys)).values(".")


def _natural(label: str) -> list[str | float]:
    """Sorts "dose 5" before "dose 10"."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", label)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def _commonest_spelling(column: Column, rows: np.ndarray) -> int:
    counts = column.texts[rows].value_counts()
    return int(np.argmax(column.texts == min(counts.index[counts == counts.max()])))


def _wrong_number(column: Column, codes: Indices, need: str) -> str:
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")
    found = [
        f"{column.texts.iloc[np.argmax(codes == c)]!r} ({counts[c]:,})" for c in order[:_LISTED]
    ]
    message = f"{need}, but {column.name!r} has {len(counts):,}"
    message += f": {', '.join(found)}{', …' * (len(counts) > _LISTED)}." if found else "."
    if len(counts) > 2:
        message += (
            f" The rarest is in {column.where(codes == order[-1])}. If a value stands for a "
            "missing one, list it under `missing`."
        )
    if len(counts) == 1 and column.blank.any() and not column.table.from_file:
        message += " pandas reads labels such as None as missing: give the file's path instead."
    return message
