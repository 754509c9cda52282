"""The answers file on disk: rows are only ever added, and a write is all or nothing."""

import csv
import io
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from dmal_utils.study.answers.stamps import CHECK
from dmal_utils.study.errors import InputError, listing, refuse_past
from dmal_utils.study.reading.files import csv_rows, find_delimiter, find_header
from dmal_utils.study.reading.labels import fold
from dmal_utils.study.writing import csv_text

COLUMNS = (
    *("format", "entry", "time", "event", "unit", "action", "value", "retracts"),
    *("about", "covariates", "exact", "check"),
)
_MOST_BYTES = 50_000_000
_PATIENCE = 30  # seconds to wait for another writer


@dataclass(frozen=True)
class Contents:
    """`rows` by their number in a spreadsheet. `kept` + `torn` are the file's bytes."""

    kept: bytes = b""
    torn: bytes = b""
    rows: dict[int, dict[str, str]] = field(default_factory=dict)
    header: Sequence[str] = COLUMNS
    delimiter: str = ","


class LogFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Resolved now, so that neither a link nor a change of folder can split the log in two.
        self.path = Path(path).expanduser().resolve()
        if self.path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
            raise InputError(f"The answers file is plain CSV, so it cannot be {self.path.name}.")
        if not self.path.parent.is_dir():
            raise InputError(f"There is no folder {self.path.parent} for the answers file.")
        self._last = Contents()

    def read(self) -> Contents:
        with self._errors():
            if not self.path.exists():
                return Contents()
            refuse_past(_MOST_BYTES, self.path.stat().st_size, "bytes", self.path.name)
            data = self.path.read_bytes()
        if data != self._last.kept + self._last.torn:
            self._last = self._without_torn_line(data)
        return self._last

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._errors(), FileLock(self._beside("lock"), timeout=_PATIENCE):
            yield

    def append(self, rows: Sequence[Mapping[str, str]]) -> None:
        """Call it while `locked`. The rows follow the layout that the file has now."""
        old = self.read()
        lines = [[row.get(name, "") for name in old.header] for row in rows]
        start = old.kept or csv_text([COLUMNS]).encode()
        start += b"" if start.endswith((b"\n", b"\r")) else b"\n"
        draft = self._beside("new")
        if old.torn:
            with self._beside("torn").open("ab") as stream:
                stream.write(old.torn + b"\n")
        with draft.open("wb") as stream:
            stream.write(start + csv_text(lines, old.delimiter).encode())
            stream.flush()
            os.fsync(stream.fileno())
        if self.path.exists():
            self.path.open("ab").close()  # fails if the file is read-only, or open in Excel
            shutil.copymode(self.path, draft)
        draft.replace(self.path)
        if os.name == "posix":  # the new name has to reach the disk too
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _without_torn_line(self, data: bytes) -> Contents:
        """An interrupted copy can end in part of a line, which then lacks its `check`."""
        if csv_text([COLUMNS]).encode().startswith(data.strip()):
            return Contents()
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        last = data[end:].decode(errors="replace")
        torn = end and last.strip(',;\t" ') and not CHECK.search(last.lower())
        return self._parse(data[:end], data[end:]) if torn else self._parse(data, b"")

    def _parse(self, kept: bytes, torn: bytes) -> Contents:
        # Only ASCII cells decide anything, so the encoding that a spreadsheet chose cannot matter.
        stream = io.StringIO(kept.decode("utf-8-sig", errors="replace"), newline="")
        delimiter = find_delimiter(stream, COLUMNS)
        rows = [
            # A spreadsheet that expects semicolons takes each line for one cell.
            (
                number,
                next(csv.reader([" ".join(cells[0].splitlines())])) if len(cells) == 1 else cells,
            )
            for number, cells in csv_rows(stream, delimiter, self.path.name)
        ]
        if not rows:
            return Contents(torn=torn)
        top = find_header(rows[:50], COLUMNS)[1]
        header = [fold(cell) for cell in rows[top][1]]
        if lacking := [name for name in COLUMNS if header.count(name) != 1]:
            raise InputError(
                f"{self.path.name} is not an answers file in format 1 (UTF-8 CSV), which has one "
                f"column each named {listing(lacking)}. It was left as it is."
            )
        named = {
            number: dict.fromkeys(COLUMNS, "")
            | dict(zip(header, map(str.strip, cells), strict=False))
            for number, cells in rows[top + 1 :]
        }
        return Contents(kept, torn, named, header, delimiter)

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise InputError(
                f"Another program is writing {self.path}. Nothing was saved."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {self.path}: {error.strerror}. If a spreadsheet has it open, close "
                "it and try again."
            ) from None
