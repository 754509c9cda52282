"""Reading a table from a file, or taking one from a DataFrame."""

import csv
import io
import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle

from dmal_utils.study.errors import (
    MOST_BYTES,
    MOST_COLUMNS,
    MOST_ROWS,
    InputError,
    count,
    listing,
    refuse_past,
)
from dmal_utils.study.reading.labels import fold, text
from dmal_utils.study.reading.numerals import TEXT, Numerals
from dmal_utils.study.reading.statistical import READERS, read_statistical
from dmal_utils.study.reading.table import NOT_AVAILABLE, Table

Source: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object] | str | os.PathLike[str]
Row = tuple[int, list[str]]  # its number in a spreadsheet, and its cells

DELIMITERS = ",;\t|"
_PACKED = (".gz", ".bz2", ".xz", ".zip")
_TOTAL = re.compile("(grand )?(totals?|sum):?")
# What the libraries raise on meeting a damaged archive, or damaged XML inside one.
_DAMAGED = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, pa.ArrowException),
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError, RuntimeError),
)
_ROW_NAMES = " If the first cells are row names, as R writes them, give their column a header."
_FEWEST_BELOW = 5  # rows, to tell a second header from a record
_TOP = 50  # the header is among this many rows
_BLOCK = 5_000  # rows held as Python strings at once


def read_table(
    source: Source,
    name: str,
    wanted: Collection[object] = (),
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    errors: str = "strict",
) -> Table:
    """The table whose header has most of the `wanted` columns. `name` stands for a DataFrame."""
    if decimal not in (None, ".", ","):
        raise InputError(f'`decimal` is "." or ",", not {decimal!r}.')
    if isinstance(source, pd.Series | Mapping):
        source = pd.DataFrame([dict(source)], index=[getattr(source, "name", None) or 0])
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, name)
    elif isinstance(source, str | os.PathLike):
        names = {fold(text(each)) for each in wanted}
        table = _from_file(Path(source).expanduser(), names, encoding, errors)
    else:
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    return replace(table, decimal=decimal)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> tuple[tuple[int, int], int]:
    """The score and position of the first row with most wanted names, and then most words."""
    widths = sorted(len(cells) for _, cells in rows)
    scores = [
        (
            len({fold(cell) for cell in cells}.intersection(wanted)),
            min(sum(any(map(str.isalpha, cell)) for cell in cells), widths[len(widths) // 2]),
        )
        for _, cells in rows
    ]
    return (max(scores), scores.index(max(scores))) if scores else ((0, 0), 0)


def find_delimiter(stream: TextIO, wanted: Collection[str], among: str = DELIMITERS) -> str:
    lines = list(islice((line[:100_000] for line in stream if line.strip()), _TOP))
    stream.seek(0)

    def score(delimiter: str) -> tuple[int, int]:
        split = (csv.reader([line], delimiter=delimiter, skipinitialspace=True) for line in lines)
        named, words = find_header(list(_filled(map(next, split))), wanted)[0]
        # Spaces split any sentence, so only the wanted names or quotes speak for them.
        return named, words * (delimiter != " " or any('" "' in line for line in lines[:1]))

    return max(among, key=score)


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    _refuse_large(len(frame), len(frame.columns), name)
    cells = frame.copy()  # so that later edits cannot change a study under way
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            cells[level] = frame.index.get_level_values(level)
    return Table(name, cells, frame.index)


def _from_file(path: Path, wanted: set[str], encoding: str | None, errors: str) -> Table:
    suffix = path.suffix.lower()
    try:
        refuse_past(MOST_BYTES, path.stat().st_size, "bytes", path.name)
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(path, wanted)
        if suffix in READERS:
            return _from_statistical(path, encoding)
        if suffix in (".xls", ".xlsb", ".ods", ".json", ".rds", ".rdata"):
            raise InputError(f"{path.name}: save it as CSV, TSV, xlsx or Parquet.")
        return _from_text(path, wanted, encoding, errors)
    except InputError:
        raise
    except UnicodeError:
        raise _not_text(path.name, encoding) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except _DAMAGED as error:
        raise InputError(f"{path.name} is not a valid {path.suffix} file: {error}") from None


def _not_text(name: str, encoding: str | None = None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text. Name its encoding: Excel's plain CSV is "
        'encoding="cp1252" in western Europe and the Americas, and its Unicode text is "utf-16". '
        "Or save it as CSV UTF-8 or xlsx."
    )


def _from_text(path: Path, wanted: set[str], encoding: str | None, errors: str) -> Table:
    try:
        "".encode(encoding := encoding or "utf-8-sig")
    except LookupError:
        raise InputError(f'`encoding` is a name such as "cp1252", not {encoding!r}.') from None
    with io.TextIOWrapper(_unpacked(path), encoding, errors, newline="") as stream:
        delimiter = find_delimiter(stream, wanted, DELIMITERS + " ")
        if delimiter == " ":
            raise InputError(
                f"{path.name} has spaces between its columns, as R's write.table puts them, "
                "perhaps with row names. Save it as CSV: write.csv(table, row.names = FALSE)."
            )
        rows = csv_rows(stream, delimiter, path.name)
        table = _from_rows(rows, path.name, wanted, "," if delimiter == ";" else ".")
    return replace(table, mark_is_known=delimiter in ",;")


def _unpacked(path: Path) -> BinaryIO:
    if path.suffix.lower() not in _PACKED:
        return path.open("rb")
    with get_handle(path, "rb", compression="infer", is_text=False) as packed:
        data = packed.handle.read(MOST_BYTES + 1)
    refuse_past(MOST_BYTES, len(data), "bytes when unpacked", path.name)
    return io.BytesIO(data)


def _from_statistical(path: Path, encoding: str | None) -> Table:
    frame, titles, value_labels = read_statistical(path, encoding)
    _refuse_large(len(frame), len(frame.columns), path.name)
    rows = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Table(path.name, frame, rows, True, titles=titles, value_labels=value_labels)


def _from_parquet(path: Path) -> Table:
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    _refuse_large(size.num_rows, size.num_columns, path.name)
    return _from_frame(pd.read_parquet(path), path.name)


def _from_workbook(path: Path, wanted: set[str]) -> Table:
    import openpyxl

    from dmal_utils.study.reading.workbook import completed_rows, sheet_rows

    with zipfile.ZipFile(path) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    refuse_past(MOST_BYTES, unpacked, "bytes when unpacked", path.name)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            scores = {
                sheet.title: find_header(list(islice(_filled(sheet_rows(sheet)), _TOP)), wanted)[0]
                for sheet in book.worksheets
            }
            best = max(scores.values())
            tied = [
                title for title, each in scores.items() if each == best or each[0] == best[0] > 0
            ]
            if len(tied) > 1 and any(best):
                raise InputError(
                    f"{path.name}: the sheets {listing(tied)} could each be the table. "
                    "Save the one you mean as a file of its own."
                )
            name = f"{path.name} (sheet {tied[0]!r})" if len(scores) > 1 else path.name
            return _from_rows(
                _filled(completed_rows(book[tied[0]])), name, wanted, ".", workbook=True
            )


def csv_rows(stream: TextIO, delimiter: str, name: str) -> Iterator[Row]:
    number = 0
    try:
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, cells in _filled(reader):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{name}, after row {number}: a quote is out of place ({error})."
        ) from None


def _filled(rows: Iterable[list[str]]) -> Iterator[Row]:
    return ((number, cells) for number, cells in enumerate(rows, 1) if any(map(str.strip, cells)))


def _from_rows(
    rows: Iterator[Row], name: str, wanted: set[str], mark: str, *, workbook: bool = False
) -> Table:
    """A `workbook`'s rows may lack their empty last cells, and its cells are not only text."""
    top = list(islice(rows, _TOP))
    if not top:
        raise InputError(f"{name} is empty.")
    skipped = find_header(top, wanted)[1]
    header = top[skipped][1]
    if "\0" in "".join(header):
        raise _not_text(name)
    named = max(place for place, cell in enumerate(header, 1) if cell.strip())
    body = chain(top[skipped + 1 :], rows)
    blocks: list[pd.DataFrame] = []
    numbers: list[int] = []
    while block := list(islice(body, _BLOCK)):
        numbers += [number for number, _ in block]
        _refuse_large(len(numbers), named, name)
        for number, cells in block:
            if not workbook and (len(cells) < named or any(map(str.strip, cells[len(header) :]))):
                raise InputError(
                    f"{name}, row {number} has {count(len(cells), 'cell')} ({listing(cells, 3)}), "
                    f"but the header in row {top[skipped][0]} has {named}."
                    + _ROW_NAMES
                    * (len(cells) == named + 1 and number == numbers[0])
                )
        padded = [cells[:named] + [""] * (named - len(cells)) for _, cells in block]
        blocks.append(pd.DataFrame(padded, dtype=object if workbook else TEXT))
    frame = pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame(columns=range(named))
    notes = [f"{name}: skipped {count(skipped, 'row')} above the header."] if skipped else []
    frame = frame.set_axis(header[:named], axis=1)
    table = Table(name, frame, pd.Index(numbers, name="row"), True, mark, tuple(notes))
    if _is_second_header(frame.head(_TOP).map(text)):
        raise InputError(
            f"{name}, row {numbers[0]} ({listing(filter(None, frame.iloc[0]), 3)}) looks like a "
            "second header row, of units or descriptions. Delete that row."
        )
    if len(table) > 2 and _ends_in_totals(table):
        raise InputError(f"{name}, row {numbers[-1]} holds totals, not a unit. Delete that row.")
    return table


def _is_second_header(top: pd.DataFrame) -> bool:
    """Whether the first row has words above numbers, no number, and nothing that comes again."""
    if len(top) < _FEWEST_BELOW:
        return False
    first, below = top.to_numpy()[0], top.to_numpy()[1:]
    if _are_numbers(first).any() or ((below == first) & (first != "")).any():
        return False
    words = np.array([fold(cell) not in ("", *NOT_AVAILABLE) for cell in first])
    return bool((words & (_are_numbers(below).mean(axis=0) > 0.5)).any())


def _are_numbers(texts: np.ndarray) -> np.ndarray:
    return ~np.isnan(Numerals.of(pd.Series(texts.ravel())).values(".")).reshape(texts.shape)


def _ends_in_totals(table: Table) -> bool:
    if not any(_TOTAL.fullmatch(fold(cell)) for cell in table.cells.iloc[-1]):
        return False
    columns = (table.column_at(place).values for place in range(len(table.headers)))
    return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], 1e-3) for each in columns)


def _refuse_large(rows: int, columns: int, name: str) -> None:
    refuse_past(MOST_ROWS, rows, "rows", name)
    refuse_past(MOST_COLUMNS, columns, "columns", name)
