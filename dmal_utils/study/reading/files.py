"""Reading a table from a file, or taking one from a DataFrame."""

import io
import lzma
import os
import warnings
import zipfile
import zlib
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle

from dmal_utils.study.errors import (
    MOST_BYTES,
    InputError,
    listing,
    refuse_past,
)
from dmal_utils.study.reading.labels import fold, text
from dmal_utils.study.reading.layout import (
    DELIMITERS,
    TOP,
    csv_rows,
    filled,
    find_delimiter,
    find_header,
    from_rows,
    not_text,
    refuse_large,
)
from dmal_utils.study.reading.statistical import READERS, read_statistical
from dmal_utils.study.reading.table import Table

Source: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object] | str | os.PathLike[str]

_PACKED = (".gz", ".bz2", ".xz", ".zip")
# What the libraries raise on meeting a damaged archive, or damaged XML inside one.
_DAMAGED = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, pa.ArrowException),
    *(SyntaxError, LookupError, ValueError, TypeError, AttributeError, RuntimeError),
)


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


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    refuse_large(len(frame), len(frame.columns), name)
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
        raise not_text(path.name, encoding) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except _DAMAGED as error:
        raise InputError(f"{path.name} is not a valid {path.suffix} file: {error}") from None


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
        table = from_rows(rows, path.name, wanted, "," if delimiter == ";" else ".")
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
    refuse_large(len(frame), len(frame.columns), path.name)
    rows = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Table(path.name, frame, rows, True, titles=titles, value_labels=value_labels)


def _from_parquet(path: Path) -> Table:
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    refuse_large(size.num_rows, size.num_columns, path.name)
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
                sheet.title: find_header(list(islice(filled(sheet_rows(sheet)), TOP)), wanted)[0]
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
            return from_rows(
                filled(completed_rows(book[tied[0]])), name, wanted, ".", workbook=True
            )
