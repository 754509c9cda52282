"""A table's columns, read as numbers or as labels, with errors that point at a row."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Indices
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.cells import ERRORS, UNSAVED, is_number
from dmal_utils.study.reading.labels import TRUTHS, fold, key, loose_key, text
from dmal_utils.study.reading.numerals import TEXT, Numerals
from dmal_utils.study.reading.quantities import is_money
from dmal_utils.study.reading.values import FEW, Marks, Mask, Reading, read_values

__all__ = ["NOT_AVAILABLE", "Column", "Mask", "Table"]

# These mean "missing" among numbers only. Among labels they are labels.
NOT_AVAILABLE = ("na", "n/a", "#n/a", "nan", "<na>", "null", ".")


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` under their headers. `rows` are what a message calls each row.

    `mark` is the decimal mark that usually goes with the file's format, and `decimal` the one that
    the analyst declared. `titles` and `value_labels` are the file's own, by column.
    """

    name: str
    cells: pd.DataFrame
    rows: pd.Index
    from_file: bool = False
    mark: str = "."
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    mark_is_known: bool = True  # tabs go with either mark
    titles: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    _columns: dict[int, "Column"] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def headers(self) -> list[str]:
        return [text(header) for header in self.cells.columns]

    def matches(self, name: object) -> list[int]:
        exact = [place for place, header in enumerate(self.headers) if header == text(name)]
        folded = fold(text(name))
        return exact or [place for place, each in enumerate(self.headers) if fold(each) == folded]

    def column(self, name: object) -> "Column":
        places = self.matches(name)
        if len(places) > 1:
            raise InputError(f"{self.name} has {len(places)} columns named {name!r}. Rename one.")
        if not places:
            folded = {fold(header): header for header in self.headers}
            close = difflib.get_close_matches(fold(text(name)), folded, n=1)
            hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
            found = listing(self.headers, most=20)
            raise InputError(f"{self.name} has no column {name!r}.{hint} It has {found}.")
        return self.column_at(places[0])

    def column_at(self, place: int) -> "Column":
        if place not in self._columns:
            self._columns[place] = Column(self, self.headers[place], self.cells.iloc[:, place])
        return self._columns[place]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the table is seen to use."""
        sample = self.cells.head(1000).select_dtypes(exclude="number").to_numpy().ravel()
        stored = {"."} if any(map(is_number, sample)) else set()
        texts = pd.Series(list({text(cell) for cell in sample}), dtype=TEXT)
        return Numerals.of(texts).marks or stored


@dataclass(frozen=True, eq=False)
class Column:
    table: Table
    name: str
    cells: pd.Series

    def without(self, stand_ins: Sequence[object]) -> Self:
        """With the values that stand in for "missing" made empty."""
        if not stand_ins:
            return self
        wanted = pd.Series([text(value) for value in stand_ins], dtype=TEXT)
        numbers = Numerals.of(wanted).values(".")
        gone = np.isin(self.values, numbers)
        if not self._typed:
            codes, distinct = pd.factorize(self.texts)
            keys = {key(each) for each in wanted}
            gone |= np.array([key(each) in keys for each in distinct])[codes]
        return replace(self, cells=self.cells.mask(gone))

    @property
    def value_labels(self) -> Mapping[str, str]:
        return self.table.value_labels.get(self.name, {})

    def labelled(self, labels: Mapping[str, str]) -> Self:
        """With each code that has a label replaced by it."""
        return replace(self, cells=self.texts.replace(dict(labels))) if labels else self

    @property
    def _typed(self) -> bool:
        return self.cells.dtype.kind in "iuf"

    @cached_property
    def texts(self) -> pd.Series:
        if isinstance(self.cells.dtype, pd.StringDtype):
            return self.cells.astype(TEXT).fillna("").str.strip().reset_index(drop=True)
        return pd.Series([text(cell) for cell in self.cells.to_numpy()], dtype=TEXT)

    @cached_property
    def blank(self) -> Mask:
        typed = self._typed or self.cells.dtype.kind in "Mm"
        return (self.cells.isna() if typed else self.texts == "").to_numpy(bool)

    @cached_property
    def absent(self) -> Mask:
        """Empty, or a usual way to write a missing number."""
        return self.blank if self._typed else self.blank | self._among(NOT_AVAILABLE)

    @cached_property
    def yes_or_no(self) -> bool:
        if self._typed or self.absent.all():
            return False
        digits = self._among(("0", "1"))
        return bool((self.absent | digits | self._among(tuple(TRUTHS))).all())

    @property
    def values(self) -> Array:
        """Unchecked: NaN wherever a cell is not a number."""
        return self._reading.values

    @property
    def unit(self) -> str:
        """What its numbers were written with, such as "$", "%" or "kg"."""
        return self._reading.unit

    @property
    def holds_dates(self) -> bool:
        """Its values then count days since 1970."""
        return self._reading.dates

    @cached_property
    def bounds(self) -> np.ndarray:
        """1 where a cell such as >85 gives only a lower bound, −1 for an upper one, else 0."""
        found = self._reading.bounds
        return np.zeros(len(self.cells), int) if found is None else found

    @property
    def words(self) -> Mask:
        return np.isnan(self.values) & ~self.absent

    @property
    def only_plain_numbers(self) -> bool:
        """Among these alone, taken as labels, "NA" still means missing."""
        return not (self.words.any() or self.unit or self.bounds.any())

    @property
    def holds_numbers(self) -> bool:
        """Whether numbers make up half of its cells, or half of its distinct values."""
        if self.unit:  # but 3 West and 4 West are wards
            return self.unit == "%" or is_money(self.unit) or self.texts.nunique() > FEW
        others = self.words | (self.bounds != 0)
        if not others.any() or self.holds_dates:
            return True
        numbers = ~others & ~self.absent
        most_values = self.texts[numbers].nunique() >= max(2, self.texts[others].nunique())
        return bool(numbers.sum() >= others.sum() or most_values)

    def refuse_errors(self) -> None:
        """A spreadsheet's failure to calculate a cell is neither a label nor a missing value."""
        if self._typed or not self.texts.isin((UNSAVED, *ERRORS)).any():
            return
        if (unsaved := (self.texts == UNSAVED).to_numpy(bool)).any():
            raise InputError(
                f"{self.where(unsaved)} is a formula with no saved value. Open the workbook in a "
                "spreadsheet, which calculates its formulas, and save it again."
            )
        if (failed := self.texts.isin(ERRORS).to_numpy(bool)).any():
            raise InputError(
                f"{self.where(failed)} is a spreadsheet's error. Mend the formula, or list the "
                "error under `missing`."
            )

    def numbers(self, advice: str = "") -> Array:
        """Finite numbers, and NaN where one is missing."""
        values, doubt = self.values, self._reading.doubt
        self.refuse_errors()
        if doubt:
            raise InputError(f"{self.where(doubt[0])} {doubt[1]}{advice * self.holds_dates}")
        if self.words.any():
            raise InputError(
                f"{self.where(self.words)} is not a {'date' if self.holds_dates else 'number'}. "
                "Correct it, or list it under `missing` if it stands for a missing "
                f"value.{advice}"
            )
        if np.isinf(values).any():
            raise InputError(f"{self.where(np.isinf(values))} is infinite.")
        return values

    def levels(self, empty: Mask | None = None) -> tuple[Indices, list[str]]:
        """Each row's code, or −1 where it is `empty`, and the sorted keys that the codes index."""
        self.refuse_errors()
        empty = self.blank if empty is None else empty
        spellings, distinct = pd.factorize(self.texts[~empty])
        merged, keys = pd.factorize(np.array([key(each) for each in distinct], object), sort=True)
        codes = np.full(len(empty), -1, np.intp)
        codes[~empty] = merged[spellings]
        return codes, list(keys)

    def own_values(self) -> pd.Index:
        """The cells as the analyst has them. Whole numbers are ints, if that loses nothing."""
        if not self.table.from_file:
            spaced = isinstance(self.cells.dtype, pd.StringDtype)
            return pd.Index(self.cells.str.strip() if spaced else self.cells, name=self.name)
        whole = self.texts.str.fullmatch("(0|-?[1-9][0-9]{0,17})").all()
        return pd.Index([int(each) if whole else each for each in self.texts], name=self.name)

    def shown(self, row: int) -> str | float:
        """A cell to show to the expert: a number as a number, and 007, $5 or >85 as written."""
        cell, number = text(self.cells.iloc[row]), float(self.values[row])
        if self.holds_dates:
            return cell.removesuffix(" 00:00:00")
        return number if cell and cell.replace(",", ".") == text(number) else cell

    def essence(self, row: int) -> str:
        """A cell without what depends on the file's format. Part of the answers format."""
        number = self.values[row]
        if np.isnan(number):
            return "" if self.absent[row] else str(loose_key(self.texts.iloc[row]))
        # Rounded twice, so that an error in the last bit cannot tip a final 5.
        return ("", ">", "<")[self.bounds[row]] + f"{float(f'{number + 0:.12g}'):.7g}"

    def where(self, wrong: Mask) -> str:
        """The first `wrong` cell, to begin a message."""
        first, others = int(np.argmax(wrong)), int(wrong.sum()) - 1
        row = "row" if self.table.from_file else "index"
        more = f" (and {others:,} more)" if others else ""
        return (
            f"{self.table.name}, column {self.name!r}, {row} {self.table.rows[first]}: "
            f"{listing([text(self.cells.iloc[first])])}{more}"
        )

    def _among(self, words: tuple[str, ...]) -> Mask:
        return self.texts.str.lower().isin(words).to_numpy(bool)

    @cached_property
    def _reading(self) -> Reading:
        return self._read()

    def _read(self) -> Reading:
        if self._typed:
            return Reading(self.cells.to_numpy(float, na_value=np.nan))
        if self.cells.dtype.kind == "M":
            since = pd.to_datetime(self.cells, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
            return Reading((since / pd.Timedelta(days=1).as_unit("s")).to_numpy(float), dates=True)
        if self.yes_or_no:
            return Reading(np.where(self.absent, np.nan, self._among(("1", "yes", "true"))))
        table, stored = self.table, np.zeros(len(self.cells), bool)
        if self.cells.dtype == object:
            stored[:] = [isinstance(c, float) or is_number(c) for c in self.cells]
        usual = table.mark if table.mark_is_known else None
        marks = Marks(table.decimal, usual, lambda: table.marks, stored)
        return read_values(self.texts, self.absent, marks)
