"""From her covariates to the model's numbers, in an order that no file's layout can change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.errors import MOST_LEVELS, InputError, count, listing
from dmal_utils.study.reading.labels import Lookup, fold
from dmal_utils.study.reading.table import Column, Mask, Table

_CODES = " If the column holds categories, list it under `categorical`."
_FEW = 10  # more distinct values than this are no longer age bands or doses


@dataclass(frozen=True)
class Number:
    """A missing value becomes `fill`, and is flagged in a second column if the records had any."""

    name: str
    fill: float
    flagged: bool
    varies: bool
    two_valued: bool

    @property
    def features(self) -> list[str]:
        return [self.name] * self.varies + [f"{self.name} is missing"] * self.flagged

    def encode(self, column: Column) -> tuple[list[Array], Mask]:
        """The features, and the rows with a value that they cannot express."""
        values = column.numbers()
        if column.yes_or_no and not self.two_valued:
            words = column.texts.str.isalpha().to_numpy(bool) & ~column.absent
            if words.any():
                raise InputError(f"{column.where(words)} is not a number, as in the records.")
        missing = np.isnan(values)
        values = np.where(missing, self.fill, values)
        new = (missing & (not self.flagged)) | ((values != self.fill) & (not self.varies))
        return [values] * self.varies + [1.0 * missing] * self.flagged, new


@dataclass(frozen=True)
class Category:
    """A value becomes its place in `levels`, where "" is the missing one, or −1 if it is new."""

    name: str
    levels: list[str]
    numeric: bool  # whether the levels are numbers, among which "NA" is no level

    @property
    def features(self) -> list[str]:
        return [self.name] * (len(self.levels) > 1)

    def encode(self, column: Column) -> tuple[list[Array], Mask]:
        codes, keys = column.levels(_gaps(column, self.numeric))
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
    if column.holds_numbers and not categorical:
        values = column.numbers(_CODES)[rows]
        known = values[~np.isnan(values)]
        if not len(known):
            return Number(column.name, 0.0, False, False, False)
        if np.abs(known).max() > 1e100:
            raise InputError(f"{column.where(np.abs(column.numbers()) > 1e100)} is too large.")
        flagged, varies = len(known) < len(values), bool(np.ptp(known))
        fill = float(np.median(known))
        return Number(column.name, fill, flagged, varies, bool(np.isin(known, (0, 1)).all()))
    numeric = not column.words.any()
    codes, keys = column.levels(_gaps(column, numeric))
    levels = ["" if code < 0 else keys[code] for code in np.unique(codes[rows])]
    if not categorical:
        measured = column.texts.str.match(r"([<>≤≥~$€£(+-]|[A-Z]{3} )* ?[0-9]").to_numpy(bool)
        if column.texts[measured].nunique() > _FEW:
            raise InputError(
                f"{column.where(measured)} looks like a date, or a number with a unit or sign. "
                f"Turn the column into plain numbers.{_CODES}"
            )
    if len(levels) > MOST_LEVELS or (len(levels) == rows.sum() > _FEW):
        raise InputError(
            f"The covariate {column.name!r} has {len(levels):,} different values "
            f"({listing(column.texts.unique(), 3)}) in {rows.sum():,} rows. An id or free text is "
            f"no covariate, and the limit is {MOST_LEVELS} levels: leave it out, or group them."
        )
    return Category(column.name, levels, numeric)


def _gaps(column: Column, numeric: bool) -> Mask:
    return column.absent if numeric else column.blank
