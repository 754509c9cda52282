"""The records as format 1 of the answers read them, so that what it stamped is still recognised.

It took a workbook's cells as stored, and knew no date, unit, bound or `decimal`. Do not change it.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property

import pandas as pd

from dmal_utils.study.reading.cells import stored
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.labels import text
from dmal_utils.study.reading.levels import Levels
from dmal_utils.study.reading.numerals import MARKS, TEXT, Numerals
from dmal_utils.study.reading.table import Column, Table
from dmal_utils.study.reading.values import Reading


def as_format_1(cohort: Cohort) -> Cohort:
    """A copy to check stamps against, with the same rows and the same codes for the actions."""
    old, table = copy(cohort), cohort.table
    old.table = _Table(table.name, table.cells, table.rows, table.from_file, table.mark)
    if cohort.id:
        old.unit_texts = old.table.column(cohort.id.name).texts.tolist()
    old.actions = _as_stored(cohort.actions)
    if cohort.outcome.pair:
        old.outcome = replace(cohort.outcome, pair=_as_stored(cohort.outcome.pair))
    return old


def outcome_scale(cohort: Cohort) -> float:
    """What turns an answer from then into today's terms: a workbook's 30% was 0.3, and is 30."""
    column = cohort.column(cohort.outcome.name)
    if cohort.outcome.pair or column.unit != "%":
        return 1.0
    return 100.0 if any(hasattr(cell, "stored") for cell in column.cells) else 1.0


class _Table(Table):
    @cached_property
    def marks(self) -> set[str]:
        sample = self.cells.head(1000).select_dtypes(exclude="number").to_numpy().ravel()
        return Numerals.of(pd.Series([text(stored(cell)) for cell in sample], dtype=TEXT)).marks

    def column_at(self, place: int) -> Column:
        if place not in self._columns:
            cells = self.cells.iloc[:, place]
            if cells.dtype.kind in "OMm" and not isinstance(cells.dtype, pd.StringDtype):
                cells = pd.Series([text(stored(cell)) for cell in cells.to_numpy()], dtype=TEXT)
            self._columns[place] = _Column(self, self.headers[place], cells)
        return self._columns[place]


class _Column(Column):
    @cached_property
    def _reading(self) -> Reading:
        if self._typed or self.yes_or_no:
            return self._read()
        numerals = Numerals.of(self.texts)
        return Reading(numerals.values(self._mark(numerals)))

    def _mark(self, numerals: Numerals) -> str:
        if len(numerals.marks) > 1:
            return max(MARKS, key=lambda mark: numerals.only_with(mark).sum())
        in_doubt = self.texts[numerals.ambiguous]
        written = {mark for mark in MARKS if in_doubt.str.contains(mark, regex=False).any()}
        seen, usual = numerals.marks or self.table.marks, {self.table.mark}
        grouped = self.texts.str.contains("[.,][0-9]{3}[.,]").any()
        thousands = grouped if numerals.marks else seen == usual
        settled = len(written) == 1 and (written == (seen or usual) or thousands)
        return min(seen or written) if settled else "."


def _as_stored(levels: Levels) -> Levels:
    if levels.stored == levels.keys:
        return levels
    return replace(levels, labels=levels.stored, keys=levels.stored)
