"""What `dmal columns` prints."""

import shlex

import numpy as np
import pandas as pd

from dmal_utils.study.errors import InputError, count, listing
from dmal_utils.study.reading.covariates import learn_one
from dmal_utils.study.reading.files import Source, read_table
from dmal_utils.study.reading.table import Column


def overview(source: Source) -> str:
    table = read_table(source, "the records")
    columns = [table.column_at(place) for place, header in enumerate(table.headers) if header]
    rows = [(column.name, *_describe(column)) for column in columns]
    lines = [("column", "type", "missing", "values"), *(row[:4] for row in rows)]
    width = max(len(line[0]) for line in lines)
    usable = [f'"{row[0]}"' if "," in row[0] else row[0] for row in rows if row[1] in _USABLE]
    return "\n".join(
        [
            *table.notes,
            f"{table.name}: {count(len(table), 'row')}, {count(len(columns), 'column')}\n",
            *(
                f"{name:{width}}  {kind:7} {gaps:>7}  {values}"
                for name, kind, gaps, values in lines
            ),
            "\nTo paste. Take out the treatment, the outcome and whatever was measured later:",
            f"--covariates {shlex.quote(','.join(usable))}",
        ]
    )


_USABLE = ("number", "yes/no", "text")


def _describe(column: Column) -> tuple[str, int, str]:
    """Its type as a covariate, how many cells are missing, and its values or what is wrong."""
    numeric = column.holds_numbers
    missing = column.absent if numeric else column.blank
    gaps, texts = int(missing.sum()), column.texts[~missing]
    if missing.all():
        return "empty", gaps, ""
    if not gaps and len(texts) > 10 and texts.is_unique and _could_be_id(column):
        return "id?", gaps, f"all different: {listing(texts, 3)}"
    try:
        learn_one(column, np.ones(len(missing), bool), categorical=False)
    except InputError as error:
        return (
            "unclear",
            gaps,
            str(error).removeprefix(f"{column.table.name}, column {column.name!r}, "),
        )
    if not numeric:
        levels = pd.Series(column.levels()[0][~missing]).drop_duplicates().index
        return (
            "text",
            gaps,
            f"{count(len(levels), 'level')}: {listing(sorted(texts.iloc[levels]), 5)}",
        )
    values = np.unique(column.numbers()[~missing])
    if np.isin(values, (0, 1)).all() and texts.str.isalpha().any():
        return "yes/no", gaps, listing(sorted(texts.unique()))
    if len(values) <= 6:
        return "number", gaps, ", ".join(f"{value:g}" for value in values)
    return "number", gaps, f"{len(values):,} values from {values[0]:g} to {values[-1]:g}"


def _could_be_id(column: Column) -> bool:
    """Text, or whole numbers that come first or leave no gap."""
    if not column.holds_numbers:
        return True
    if not column.texts.str.fullmatch("[0-9]{1,15}").all():
        return False
    first = column.name == next(filter(None, column.table.headers))
    return first or bool(np.ptp(column.numbers()) < len(column.texts))
