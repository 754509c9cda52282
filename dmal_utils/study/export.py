"""A table of results as CSV or xlsx."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.labels import text
from dmal_utils.study.writing import csv_text, write_new

_DIGITS = 4  # of an estimate, which is more than its Monte Carlo error leaves
_MORE_DIGITS = {"outcome": 6, "cost": 8}
_MOST_SHEET_ROWS = 2**20 - 1  # that Excel opens, below the header
_WIDTH, _NOTES_WIDTH = 14, 120  # of a column, in characters


def as_csv(table: pd.DataFrame) -> str:
    return csv_text(_rows(table))


def save(table: pd.DataFrame, path: Path, notes: Iterable[str] = ()) -> None:
    """To a new file. A CSV has the mark by which Excel knows UTF-8. An xlsx has the `notes` too."""
    is_workbook = path.suffix.lower() == ".xlsx"
    if is_workbook and len(table) > _MOST_SHEET_ROWS:
        raise InputError(f"{path}: Excel cannot hold {len(table):,} rows. Name a .csv file.")
    write_new(_workbook(table, notes) if is_workbook else as_csv(table).encode("utf-8-sig"), path)


def by_unit(table: pd.DataFrame) -> pd.DataFrame:
    """With an index that gets written. Without ids, a unit is called as in the form."""
    return table.rename_axis("unit") if table.index.names == [None] else table


def _rows(table: pd.DataFrame) -> list[list[object]]:
    """The header and the rows. The index comes first if it has a name."""
    table = pd.DataFrame({name: _cells(table[name]) for name in table}, table.index, dtype=object)
    if any(table.index.names):
        table = table.reset_index(allow_duplicates=True)
    return [list(table.columns), *table.to_numpy().tolist()]


def _cells(column: pd.Series) -> list[object]:
    """Estimates are rounded. An action is a label, even if it is a number."""
    name, values = str(column.name), column.tolist()
    if column.dtype.kind == "f" and not name.endswith("action"):
        digits = _MORE_DIGITS.get(name, _DIGITS)
        return [float(f"{value:.{digits}g}") for value in values]
    return [", ".join(map(text, each)) if isinstance(each, list) else each for each in values]


def _workbook(table: pd.DataFrame, notes: Iterable[str]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    results, remarks = book.create_sheet("Results"), book.create_sheet("Notes")

    def cell(value: object) -> object:
        if isinstance(value, int | float) and _excel_keeps(value):
            return value
        words = WriteOnlyCell(results, ILLEGAL_CHARACTERS_RE.sub(" ", text(value)))
        words.data_type = "s"  # even if it looks like a formula
        return words if words.value else None

    rows = _rows(table)
    results.freeze_panes = "A2"
    for column, name in enumerate(rows[0], 1):
        results.column_dimensions[get_column_letter(column)].width = max(_WIDTH, len(str(name)) + 2)
    for row in rows:
        results.append([cell(value) for value in row])
    remarks.column_dimensions["A"].width = _NOTES_WIDTH
    for note in notes:
        (wrapped := cell(note)).alignment = Alignment(wrap_text=True)  # type: ignore[attr-defined]
        remarks.append([wrapped])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def _excel_keeps(number: float) -> bool:
    """It has 15 digits, so it would change a long id."""
    return abs(number) < 1e15 if isinstance(number, int) else bool(np.isfinite(number))
