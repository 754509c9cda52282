"""A column as the analyst knows it, and conditions on it that can be put in words."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.covariates import Category, Number, learn_one
from dmal_utils.study.reading.table import Column, Mask, Table
from dmal_utils.study.wording import Wording

_BANDS = 4
_FEW_VALUES = 6  # up to this many numbers are groups as they are
_UNSEEN = -1  # the code of a level that no record has


class Variable:
    """A covariate, or any other column of `table`. Its values are numbers, or codes of levels."""

    def __init__(self, wording: Wording, table: Table, name: object) -> None:
        self._cohort = cohort = wording.cohort
        self._table = table
        on_record = cohort.table.matches(name)
        self.name = (cohort.table if on_record else table).column(name).name
        self._term = wording.term(self.name) if on_record else None
        self.title = self._term.name if self._term else self.name
        self._part = self._covariate() or self._learnt()
        self.values = self.read(table)

    @property
    def is_ordered(self) -> bool:
        return isinstance(self._part, Number) and len(self.distinct) > 2

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values[~np.isnan(self.values)])

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def read(self, table: Table) -> Array:
        """The value of each row of any table with this column, and NaN where it is missing."""
        column, part = self._column(table), self._part
        if isinstance(part, Number):
            return column.numbers()
        encoded = part.encode(column)[0]
        codes = encoded[0] if encoded else np.zeros(len(table))
        gap = part.levels.index("") if "" in part.levels else np.nan
        return np.where(column.blank | (codes == gap), np.nan, codes)

    def groups(self) -> list["Condition"]:
        """Its levels or its quartile bands, and then the rows where it is missing."""
        if self.is_ordered and len(self.distinct) > _FEW_VALUES:
            ends = [-np.inf, *self.cuts(_BANDS), np.inf]
            groups = [Condition(self, low, high) for low, high in pairwise(ends)]
        else:
            groups = [Condition(self, levels=(value,)) for value in self.distinct]
        return groups + [Condition(self, levels=(), missing=True)] * self.has_gaps

    def cuts(self, bands: int) -> Array:
        """Round numbers near the quantiles, with some value in each band that they make."""
        if len(self.distinct) <= bands:
            return self.distinct[1:]
        known = self.values[~np.isnan(self.values)]
        spread = np.ptp(np.quantile(self.distinct, [0.25, 0.75]))
        decimals = 1 - int(np.floor(np.log10(spread)))  # two digits of the spread
        if (self.distinct % 1 == 0).all():
            decimals = min(decimals, 0)
        quantiles = np.quantile(known, np.arange(1, bands) / bands, method="higher")
        above_least = self.distinct[0] + 10.0**-decimals  # sets apart a heap of zeros
        cuts = np.maximum(quantiles, above_least).round(decimals)
        below, first = np.unique(np.searchsorted(self.distinct, cuts), return_index=True)
        return cuts[first[(below > 0) & (below < len(self.distinct))]]

    def level(self, value: float) -> str:
        """A value in the analyst's own spelling, or in the words given for it."""
        if value == _UNSEEN and isinstance(self._part, Category):
            return "a level that no record has"
        spellings = self._column(self._table).texts[self.values == value]
        cell = str(spellings.mode().iloc[0])
        return (self._term and self._term.words(cell)) or cell

    def amount(self, value: float) -> str:
        column = self._column(self._table)
        if column.holds_dates:
            return str(np.datetime64(int(np.ceil(value)), "D"))
        unit = (self._term and self._term.unit) or column.unit
        return f"{value + 0:{',' * int(abs(value) >= 10_000)}.12g} {unit}".strip()  # not 1,990

    def _column(self, table: Table) -> Column:
        return self._cohort.covariates.cleared(table.column(self.name), self.name)

    def _covariate(self) -> Number | Category | None:
        return next(
            (each for each in self._cohort.covariates.parts if each.name == self.name), None
        )

    def _learnt(self) -> Number | Category:
        column, cluster = self._column(self._table), self._cohort.cluster
        are_codes = cluster is not None and cluster.name == self.name
        try:
            return learn_one(column, np.ones(len(self._table), bool), categorical=are_codes)
        except InputError as error:
            raise InputError(f"No groups can be made of {self.name!r}. {error}") from None


@dataclass(frozen=True)
class Condition:
    """The value is one of `levels` if they are given, or else `low` ≤ value < `high`.

    With `missing`, a row without a value meets it too.
    """

    variable: Variable
    low: float = -np.inf
    high: float = np.inf
    levels: tuple[float, ...] | None = None
    missing: bool = False

    def holds(self, values: Array) -> Mask:
        within = (self.low <= values) & (values < self.high)
        if self.levels is not None:
            within &= np.isin(values, self.levels)
        return within | (self.missing & np.isnan(values))

    def __invert__(self) -> "Condition":
        """The opposite of a set of levels, or of a range with one end."""
        variable, missing = self.variable, not self.missing
        if self.levels == ():
            return Condition(variable)
        if self.levels is not None:
            others = tuple(np.setdiff1d(variable.distinct, self.levels))
            return Condition(variable, levels=others, missing=missing)
        if np.isfinite(self.low):
            return Condition(variable, high=self.low, missing=missing)
        return Condition(variable, low=self.high, missing=missing)

    def __and__(self, other: Self) -> Self:
        """Both at once, for conditions on the same variable."""
        sets = [set(each.levels) for each in (self, other) if each.levels is not None]
        return replace(
            self,
            low=max(self.low, other.low),
            high=min(self.high, other.high),
            levels=tuple(sorted(set.intersection(*sets))) if sets else None,
            missing=self.missing and other.missing,
        )

    def __str__(self) -> str:
        variable = self.variable
        if self.levels == () or self.low >= self.high:
            return f"{variable.title} is missing"
        return self._known() + " (or missing)" * (self.missing and variable.has_gaps)

    def _known(self) -> str:
        title, amount = self.variable.title, self.variable.amount
        if self.levels is not None:
            return f"{title} = {' or '.join(map(self.variable.level, self.levels))}"
        if np.isfinite(self.low) and np.isfinite(self.high):
            return f"{amount(self.low)} ≤ {title} < {amount(self.high)}"
        if np.isfinite(self.low):
            return f"{title} ≥ {amount(self.low)}"
        return f"{title} < {amount(self.high)}" if np.isfinite(self.high) else f"{title} is known"
