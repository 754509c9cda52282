"""The records, checked and encoded, with the way back to their own ids and labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dmal_utils.copies import are_copies, repeats
from dmal_utils.questions import Array, Indices, Records
from dmal_utils.study.errors import MOST_COVARIATES, InputError, count, joined, listing, refuse_past
from dmal_utils.study.reading.actions import read_actions
from dmal_utils.study.reading.attrition import attrition_notes
from dmal_utils.study.reading.clusters import cluster_note, read_clusters
from dmal_utils.study.reading.covariates import Category, Covariates, Number
from dmal_utils.study.reading.files import Source, read_table
from dmal_utils.study.reading.labels import Lookup, code_for, split_names, text
from dmal_utils.study.reading.roles import Outcome, read_ids
from dmal_utils.study.reading.strays import refuse_strays
from dmal_utils.study.reading.table import Column, Table

ROWS = "rows"  # in `genuine`, it says that repeated rows are separate units


@dataclass(frozen=True)
class Targets:
    """The units to decide for, and the `table` that they are the rows of."""

    x: Array
    index: pd.Index
    notes: list[str]
    table: Table


def as_list(values: Any) -> list[Any]:
    """One value, several or none."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [] if values is None else [values]
    return list(values)


def read_stand_ins(table: Table, missing: Mapping[str, object] | None) -> dict[str, list[Any]]:
    """The option `missing`, under the table's own names for its columns."""
    if not isinstance(missing, Mapping | None):
        raise InputError("`missing` maps a column to its stand-ins, as in {'age': [0, 99]}.")
    given = {table.column(name): as_list(each) for name, each in (missing or {}).items()}
    return {
        column.name: [code_for(each, column.value_labels) for each in stand_ins]
        for column, stand_ins in given.items()
    }


def read_genuine(table: Table, genuine: Iterable[str]) -> set[str]:
    """The same for `genuine`."""
    return {name if name == ROWS else table.column(name).name for name in _names(genuine)}


class Cohort:
    """`records` has the usable `rows` of `table`, sorted by their values.

    A "place" is a position in `records`, and a "row" is a position in `table`. `clusters` has a
    code from 0 up for each place, or is None if no two records belong together.
    """

    def __init__(
        self,
        source: Source,
        *,
        treatment: str,
        outcome: str,
        better: object,
        covariates: Iterable[str],
        id: str | None,
        control: object,
        categorical: Iterable[str],
        missing: Mapping[str, object] | None,
        cluster: str | None = None,
        genuine: Iterable[str] = (),
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> None:
        for option, value in {"treatment": treatment, "outcome": outcome, "better": better}.items():
            if not text(value):
                raise InputError(f"`{option}` is required.")
        names = _names(covariates)
        if not names:
            raise InputError("`covariates` must name the columns measured before the treatment.")
        refuse_past(MOST_COVARIATES, len(names), "covariates", "`covariates`")
        self._read = partial(read_table, decimal=decimal, encoding=encoding)
        self.table = table = self._read(
            source, "the table of records", [treatment, outcome, *names]
        )
        self.genuine, stand_ins = read_genuine(table, genuine), read_stand_ins(table, missing)
        self.columns = [table.column(name) for name in names]
        self.id = None if id is None else table.column(id)
        taken, result = table.column(treatment), table.column(outcome)
        coded = [table.column(name).name for name in _names(categorical)]
        _check_roles({"treatment": taken, "outcome": result, "id": self.id}, self.columns, coded)
        self.cluster = None if cluster is None else table.column(cluster)
        _check_roles({"treatment": taken, "outcome": result, "cluster": self.cluster}, [], [])

        self.units = read_ids(self.id) if self.id else _unique(table.cells.index)
        self._on_record = [
            column.without(stand_ins.get(column.name, ()))
            for column in (*self.columns, taken, result)
        ]
        *given, taken, result = self._on_record
        self.actions, action = read_actions(taken, control, genuine=taken.name in self.genuine)
        self.outcome, y = Outcome.read(result, better, genuine=result.name in self.genuine)
        usable = (action >= 0) & ~np.isnan(y)
        for code, label in enumerate(self.actions.labels):
            if not usable[action == code].any():
                raise InputError(f"No row with {taken.name} = {label!r} has an outcome.")
        if np.abs(y[usable]).max() > 1e100:
            raise InputError(f"{result.where(np.abs(y) > 1e100)} is too large.")
        self.covariates = Covariates.learn(given, usable, coded, stand_ins)
        x, gaps = self.covariates.encode(table)
        for column in self._checked() + [result] * (not self.outcome.pair):
            if column.name not in self.genuine:
                refuse_strays(column)
        self.everyone = Targets(x, self.units, [], table)

        self.unit_texts = self.id.texts.tolist() if self.id else [text(u) for u in self.units]
        by_name = np.argsort(np.array(self.unit_texts, object), kind="stable")
        by_name = by_name[usable[by_name]]
        groups = (
            read_clusters(self.column(cluster), usable) if self.cluster else np.zeros_like(action)
        )
        keys = (groups[by_name], *x[by_name].T, action[by_name], y[by_name])
        self.rows = rows = by_name[np.lexsort(keys)]
        self.records = Records(x[rows], action[rows], self.outcome.for_model(y[rows]))
        shared = self.cluster and groups.max() + 1 < len(rows)
        self.clusters: Indices | None = groups[rows] if shared else None
        if ROWS not in self.genuine and not shared:
            self._refuse_copies()
        self.notes = [*table.notes, *self._counts(action, y), *gaps, *self._readings()]

    def targets(self, source: Source | None) -> Targets:
        """A DataFrame keeps its index. A file is indexed by its ids, or else as pandas would."""
        if source is None:
            return self.everyone
        table = self._read(source, "the table of targets", [column.name for column in self.columns])
        x, notes = self.covariates.encode(table)
        for column in self._checked():
            if column.name not in self.genuine:
                theirs = self.covariates.cleared(table.column(column.name), column.name)
                refuse_strays(theirs, beside=column.values)
        index = table.cells.index
        if self.id and table.matches(self.id.name) and not isinstance(source, pd.DataFrame):
            index = read_ids(table.column(self.id.name))
        return Targets(x, index, [*table.notes, *notes], table)

    def find(self, unit: object) -> int | None:
        return self._lookup.find(unit)

    def row(self, unit: object) -> int:
        if (row := self.find(unit)) is None:
            among = f"column {self.id.name!r}" if self.id else "index"
            raise InputError(
                f"Unknown unit {unit!r}: the {among} of {self.table.name} has "
                f"{listing(self.units.tolist(), 3)}."
            )
        return row

    def place(self, row: int) -> int:
        if self.places[row] < 0:
            raise InputError(
                f"Unit {self.unit_texts[row]!r} has no treatment or no outcome on record, so it "
                "cannot be asked about."
            )
        return int(self.places[row])

    @cached_property
    def places(self) -> np.ndarray:
        places = np.full(len(self.table), -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def column(self, name: object) -> Column:
        """Any column of the records, with its stand-ins for a missing value made empty."""
        return self.covariates.cleared(self.table.column(name))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.unit_texts)

    def _checked(self) -> list[Column]:
        """The covariates that are read as numbers."""
        numeric = {part.name for part in self.covariates.parts if isinstance(part, Number)}
        return [column for column in self._on_record if column.name in numeric]

    def _refuse_copies(self) -> None:
        if are_copies(self.records):
            repeated, table = repeats(self.records), self.table
            place = int(np.argmax(repeated))
            first, second = sorted(self.rows[place - 1 : place + 1])
            raise InputError(
                f"{table.name}: {repeated.sum():,} of {len(repeated):,} records are copies of "
                f"another in every column used, such as {'rows' if table.from_file else 'index'} "
                f"{table.rows[first]} and {table.rows[second]}. That is too many for chance, and "
                "they are no fresh evidence. Keep one of each. If they are visits of one patient, "
                f"name the `cluster`. With genuine=[{ROWS!r}] all are kept as units, but the model "
                "counts copies once."
            )

    def _counts(self, action: np.ndarray, y: Array) -> list[str]:
        def per_action(rows: np.ndarray) -> str:
            return joined(
                f"{(rows & (action == code)).sum():,} with {self.actions.name} = {text(label)}"
                for code, label in enumerate(self.actions.labels)
            )

        notes = [f"Fitted to {count(len(self.records), 'record')}: {per_action(~np.isnan(y))}."]
        if (np.isnan(y) & (action >= 0)).any():
            notes.append(f"Left out for lack of an outcome: {per_action(np.isnan(y))}.")
            notes += attrition_notes(self.actions, action, np.isnan(y))
        if (action < 0).any():
            notes.append(f"Left out for lack of a treatment: {count((action < 0).sum(), 'row')}.")
        return notes

    def _readings(self) -> list[str]:
        parts, records = self.covariates.parts, self.records
        categories = [f"{p.name} ({len(p.levels)})" for p in parts if isinstance(p, Category)]
        constant = [part.name for part in parts if not part.features]
        notes = [f"Read as categories (levels): {', '.join(categories)}."] if categories else []
        if constant:
            notes.append(f"The same in every record, so of no use: {', '.join(constant)}.")
        for column in self._checked():
            if column.holds_dates:
                notes.append(f"Read as dates, counted in days: {column.name}.")
            if (bounded := column.bounds != 0).any():
                notes.append(
                    f"Read as the bound, with a flag for the model: {column.name} = "
                    f"{listing(column.texts[bounded].unique())} ({count(bounded.sum(), 'row')})."
                )
        if self.cluster:
            notes.append(cluster_note(self.cluster.name, self.clusters))
        elif (repeated := repeats(records).sum()) and not self.id:
            notes.append(
                f"Kept as separate units, though equal to another in every column used: "
                f"{count(repeated, 'record')}."
            )
        return notes


def _names(names: Iterable[str] | None) -> list[Any]:
    return split_names(names) if isinstance(names, str) else as_list(names)


def _check_roles(
    roles: Mapping[str, Column | None], covariates: list[Column], categorical: list[str]
) -> None:
    seen: dict[Column, str] = {}
    named = [(f"the {role}", column) for role, column in roles.items() if column]
    for role, column in [*named, *(("a covariate", column) for column in covariates)]:
        if seen.get(column) == role:
            raise InputError(f"{column.name!r} is listed twice among the covariates.")
        if column in seen:
            raise InputError(f"{column.name!r} is {seen[column]}, so it cannot also be {role}.")
        seen[column] = role
    if strays := set(categorical) - {column.name for column in covariates}:
        raise InputError(
            f"`categorical` names {listing(sorted(strays))}, which `covariates` lacks."
        )


def _unique(index: pd.Index) -> pd.Index:
    if index.has_duplicates:
        raise InputError(
            f"The records' index has duplicate ids: {listing(index[index.duplicated()].unique())}. "
            "Name an `id` column, or call reset_index()."
        )
    return index
