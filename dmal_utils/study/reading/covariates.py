"""From the covariates to the model's numbers, in an order that no file's layout can change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from dmal_utils.questions import Array, Indices
from dmal_utils.study.errors import MOST_LEVELS, InputError, count, listing
from dmal_utils.study.reading.labels import Lookup, fold
from dmal_utils.study.reading.table import Column, Mask, Table
from dmal_utils.study.reading.values import FEW

_CODES = " If the column holds categories, list it under `categorical`."
_SIDES = {-1: "is below its bound", 1: "is above its bound"}
_MEASURED = (
    r"([<>≤≥~(+-]|\p{Sc}|[A-Z]{3} |(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\w*\W)* ?[0-9]"
)


@dataclass(frozen=True)
class Number:
    """A missing value becomes `fill`, and is flagged in a second column if the records had any.

    So is a bound such as >85, for each of the `sides` on which the records have one.
    """

    name: str
    fill: float
    flagged: bool
    varies: bool
    two_valued: bool
    sides: tuple[int, ...] = ()
    unit: str = ""
    dates: bool = False

    @property
    def features(self) -> list[str]:
        flags = ["is missing"] * self.flagged + [_SIDES[side] for side in self.sides]
        return [self.name] * self.varies + [f"{self.name} {flag}" for flag in flags]

    def encode(self, column: Column) -> tuple[list[Array], Mask]:
        """The features, and the rows with a value that they cannot express."""
        values = column.numbers()
        if not self.two_valued:
            _refuse_yes_and_no(column)
        missing = np.isnan(values)
        self._refuse_other_terms(column, ~missing)
        values = np.where(missing, self.fill, values)
        new = (missing & (not self.flagged)) | ((values != self.fill) & (not self.varies))
        new |= ~np.isin(column.bounds, (0, *self.sides))
        flags = [missing] * self.flagged + [column.bounds == side for side in self.sides]
        return [values] * self.varies + [1.0 * flag for flag in flags], new

    def _refuse_other_terms(self, column: Column, given: Mask) -> None:
        """A bare number is taken to be in the records' unit, but 0.3 could be 30% or 0.3%."""
        units = {self.unit, column.unit}
        clash = len(units) > 1 and ("" not in units or "%" in units)
        if (
            given.any()
            and (self.varies or self.flagged)
            and (clash or self.dates != column.holds_dates)
        ):
            terms = "dates" if self.dates else f"in {self.unit!r}" if self.unit else "plain numbers"
            raise InputError(f"{column.where(given)} is not written as the records are: {terms}.")


@dataclass(frozen=True)
class Category:
    """A value becomes its place in `levels`, where "" is the missing one, or −1 if it is new."""

    name: str
    levels: list[str]
    numeric: bool  # whether the levels are numbers, among which "NA" is no level
    labels: Mapping[str, str] = field(default_factory=dict)  # the records' value labels

    @property
    def features(self) -> list[str]:
        return [self.name] * (len(self.levels) > 1)

    def encode(self, column: Column) -> tuple[list[Array], Mask]:
        if self.labels:
            column = column.labelled(column.value_labels or self.labels)
        if self.numeric and not set(self.levels) <= {"0", "1", ""}:
            _refuse_yes_and_no(column)
        codes, keys = _levels(column, self.numeric)
        lookup = Lookup(self.levels)
        places = [lookup.find(level) for level in [*keys, ""]]
        values = np.array([-1.0 if place is None else place for place in places])[codes]
        return [values] * len(self.features), values < 0


@dataclass(frozen=True)
class Covariates:
    """The last feature is 0 on record, and 1 for a value that no other feature can express."""

    parts: list[Number | Category]
    stand_ins: Mapping[str, Sequence[object]]

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        rows: Mask,
        categorical: Collection[str],
        stand_ins: Mapping[str, Sequence[object]],
    ) -> Self:
        parts = [
            learn_one(column, rows, column.name in categorical)
            for column in sorted(columns, key=lambda column: fold(column.name))
        ]
        return cls(parts, stand_ins)

    @property
    def features(self) -> list[tuple[str, Number | Category]]:
        """Each feature's name and covariate, but for the last."""
        return [(name, part) for part in self.parts for name in part.features]

    @property
    def categorical(self) -> Mask:
        return np.array([isinstance(part, Category) for _, part in self.features] + [False])

    def cleared(self, column: Column, name: str | None = None) -> Column:
        return column.without(self.stand_ins.get(name or column.name, ()))

    def encode(self, table: Table) -> tuple[Array, list[str]]:
        """The features of every row, and notes on values that are missing or new."""
        features, notes = [], []
        inexpressible = np.zeros(len(table), bool)
        gaps = []
        for part in self.parts:
            column = self.cleared(table.column(part.name), part.name)
            values, new = part.encode(column)
            features += values
            missing = _gaps(column, isinstance(part, Number) or part.numeric)
            if missing.any():
                gaps.append(f"{part.name} ({missing.sum():,})")
            if isinstance(part, Number) or not part.features:
                inexpressible |= new
            if new.any():
                found = listing(each or "(missing)" for each in column.texts[new].unique())
                notes.append(
                    f"No usable record has {part.name} = {found}, which widens the doubt for "
                    f"{count(new.sum(), 'row')} of {table.name}."
                )
        if gaps:
            notes.insert(0, f"Missing in {table.name}, with the rows kept: {', '.join(gaps)}.")
        return np.column_stack([*features, 1.0 * inexpressible]), notes


def learn_one(column: Column, rows: Mask, categorical: bool) -> Number | Category:
    categorical = categorical or column.cells.dtype == "category"
    labels = column.value_labels if _all_labelled(column) else {}
    if labels:
        column, categorical = column.labelled(labels), True
    if column.holds_numbers and not categorical:
        values = column.numbers(_CODES)[rows]
        known = values[~np.isnan(values)]
        if not len(known):
            return Number(column.name, 0.0, False, False, False)
        if np.abs(known).max() > 1e100:
            raise InputError(f"{column.where(np.abs(column.numbers()) > 1e100)} is too large.")
        flagged, varies = len(known) < len(values), bool(np.ptp(known))
        fill = float(np.median(known))
        two_valued = bool(np.isin(known, (0, 1)).all())
        sides = tuple(side for side in _SIDES if side in column.bounds[rows])
        return Number(
            column.name, fill, flagged, varies, two_valued, sides, column.unit, column.holds_dates
        )
    numeric = column.only_plain_numbers
    codes, keys = _levels(column, numeric)
    levels = ["" if code < 0 else keys[code] for code in np.unique(codes[rows])]
    if not categorical:
        measured = column.texts.str.match(_MEASURED).to_numpy(bool)
        if column.texts[measured].nunique() > FEW:
            raise InputError(
                f"{column.where(measured)} looks like a date or a number, in a form that is "
                f"not clear. Write plain numbers, or dates as 2021-06-15.{_CODES}"
            )
    if len(levels) > MOST_LEVELS or (len(levels) == rows.sum() > FEW):
        raise InputError(
            f"The covariate {column.name!r} has {len(levels):,} different values "
            f"({listing(column.texts.unique(), 3)}) in {rows.sum():,} rows. An id or free text is "
            f"no covariate, and the limit is {MOST_LEVELS} levels: leave it out, or group them."
        )
    return Category(column.name, levels, numeric, labels)


def _refuse_yes_and_no(column: Column) -> None:
    """Where the records have other numbers than 0 and 1, Yes need not be 1."""
    if column.yes_or_no and (words := column.texts.str.isalpha() & ~column.absent).any():
        raise InputError(
            f"{column.where(words.to_numpy(bool))} is not a number, as in the records."
        )


def _all_labelled(column: Column) -> bool:
    """Whether the file declares its values to be codes. 0 and 1 serve as they are."""
    if not column.value_labels:
        return False
    codes = set(column.texts[~column.blank].unique())
    return codes <= column.value_labels.keys() and not codes <= {"0", "1"}


def _levels(column: Column, numeric: bool) -> tuple[Indices, list[str]]:
    """A full stop or a comma after a label makes no new level."""
    codes, keys = column.levels(_gaps(column, numeric))
    trimmed = [each.rstrip(".,; \0") or each for each in keys]
    levels, merged = np.unique(np.array(trimmed, object), return_inverse=True)
    return np.append(merged, -1)[codes], levels.tolist()


def _gaps(column: Column, numeric: bool) -> Mask:
    return column.absent if numeric else column.blank
