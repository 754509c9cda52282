"""Tables for a spreadsheet, in which her text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.labels import text

_PLAIN_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?", re.IGNORECASE)


def inert(cell: str) -> str:
    """
    >>> inert("=1+1"), inert("-2.5")
    ("'=1+1", '-2.5')
    """
    formula = cell.startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell


def csv_text(rows: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    stream = io.StringIO()
    plain = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    # A spreadsheet may also split at semicolons and tabs, and a formula could begin after one.
    quoted = csv.writer(stream, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [inert(text(cell)) for cell in row]
        (quoted if re.search("[;\t\r]", "".join(cells)) else plain).writerow(cells)
    return stream.getvalue()


def to_csv(table: pd.DataFrame) -> str:
    return csv_text([table.columns, *table.astype(object).to_numpy().tolist()])


def decisions_csv(decisions: pd.DataFrame) -> str:
    """Four digits, more than the Monte Carlo error leaves. Units without ids count from 1."""
    numbers = decisions.filter(regex="effect|type_s").map("{:.4g}".format)
    table = decisions.assign(**numbers.to_dict("list"))
    if table.index.name is None:
        table.index = pd.RangeIndex(1, len(table) + 1, name="number")
    return to_csv(table.reset_index(allow_duplicates=True))


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and may hold answers. Choose another name.")
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: a sheet's name must end in .csv or .xlsx.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_new(table: pd.DataFrame, path: Path) -> None:
    check_new(path)
    # Excel needs the byte-order mark to read a CSV file as UTF-8.
    data = _workbook(table) if path.suffix.lower() == ".xlsx" else to_csv(table).encode("utf-8-sig")
    try:
        with path.open("xb") as stream:
            stream.write(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _workbook(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook()
    sheet = book.active
    for row, cells in enumerate([table.columns, *table.astype(object).to_numpy().tolist()], 1):
        for column, value in enumerate(cells, 1):
            if isinstance(value, str) and value:
                sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", value)).data_type = "s"
            elif value != "":
                sheet.cell(row, column, value)
    sheet.freeze_panes = "B2"
    book.save(stream := io.BytesIO())
    return stream.getvalue()
