"""What `dmal columns` prints."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from dmal_utils.questions import MOST_ACTIONS
from dmal_utils.study.errors import InputError, count, listing
from dmal_utils.study.reading.cohort import read_genuine, read_stand_ins
from dmal_utils.study.reading.covariates import Number, learn_one
from dmal_utils.study.reading.strays import refuse_strays
from dmal_utils.study.reading.table import Column, Table


def overview(
    table: Table,
    missing: Mapping[str, object] | None = None,
    categorical: Iterable[str] = (),
    genuine: Iterable[str] = (),
) -> str:
    """It suggests no covariates: only the analyst knows what was measured before the treatment."""
    stand_ins, real = read_stand_ins(table, missing), read_genuine(table, genuine)
    coded = {table.column(name).name for name in categorical}
    columns = [
        table.column_at(place).without(stand_ins.get(header, ()))
        for place, header in enumerate(table.headers)
        if header
    ]
    described = ((c.name, *_describe(c, c.name in coded, c.name in real)) for c in columns)
    lines = [("column", "type", "missing", "values"), *described]
    width = max(len(line[0]) for line in lines)
    return "\n".join(
        [
            *table.notes,
            f"{table.name}: {count(len(table), 'row')}, {count(len(columns), 'column')}\n",
            *(
                f"{name:{width}}  {kind:7} {gaps:>7}  {values}"
                for name, kind, gaps, values in lines
            ),
        ]
    )


def _describe(column: Column, categorical: bool, genuine: bool) -> tuple[str, int, str]:
    """Its type as a covariate, how many cells are missing, and its values or what is wrong."""
    numeric = column.holds_numbers
    missing = column.absent if numeric else column.blank
    gaps, texts = int(missing.sum()), column.texts[~missing]
    if missing.all():
        return "empty", gaps, ""
    if not gaps and len(texts) > 10 and texts.is_unique and _could_be_id(column):
        return "id?", gaps, f"all different: {listing(texts, 3)}"
    try:
        part = learn_one(column, np.ones(len(missing), bool), categorical)
        if isinstance(part, Number) and not genuine:
            refuse_strays(column)
    except InputError as error:
        return (
            "unclear",
            gaps,
            str(error).removeprefix(f"{column.table.name}, column {column.name!r}, "),
        )
    if not isinstance(part, Number):
        column = column.labelled(part.labels)
        texts = column.texts[~missing]
        levels = pd.Series(column.levels()[0][~missing]).drop_duplicates().index
        return (
            "text",
            gaps,
            f"{count(len(levels), 'level')}: {listing(sorted(texts.iloc[levels]), MOST_ACTIONS)}",
        )
    values = np.unique(column.numbers()[~missing])
    if column.holds_dates:
        first, last = np.nanargmin(column.values), np.nanargmax(column.values)
        return "date", gaps, f"from {column.shown(int(first))} to {column.shown(int(last))}"
    unit = f" ({column.unit})" if column.unit else ""
    if np.isin(values, (0, 1)).all() and texts.str.isalpha().any():
        return "yes/no", gaps, listing(sorted(texts.unique()))
    if len(values) <= MOST_ACTIONS:
        return "number", gaps, ", ".join(f"{value:g}" for value in values) + unit
    return "number", gaps, f"{len(values):,} values from {values[0]:g} to {values[-1]:g}{unit}"


def _could_be_id(column: Column) -> bool:
    """Text, or whole numbers that come first or leave no gap."""
    if not column.holds_numbers:
        return True
    if not column.texts.str.fullmatch("[0-9]{1,15}").all():
        return False
    first = column.name == next(filter(None, column.table.headers))
    return first or bool(np.ptp(column.numbers()) < len(column.texts))
