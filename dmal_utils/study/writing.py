"""Tables for a spreadsheet, in which text stays text."""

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


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and may hold answers. Choose another name.")
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path}: the name must end in .csv or .xlsx.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_new(data: bytes, path: Path) -> None:
    check_new(path)
    try:
        with path.open("xb") as stream:
            stream.write(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
