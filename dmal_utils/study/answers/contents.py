"""The rows in the bytes of an answers file, however a spreadsheet has saved it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dmal_utils.study.answers.answer import KINDS
from dmal_utils.study.answers.spreadsheets import whole_number
from dmal_utils.study.answers.stamps import CHECK
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.labels import fold
from dmal_utils.study.reading.layout import csv_rows, find_delimiter, find_header
from dmal_utils.study.writing import csv_text

FORMAT = "2"
COLUMNS = (
    *("format", "entry", "time", "event", "expert", "unit", "action", "versus", "value"),
    *("retracts", "about", "covariates", "by", "exact", "trace", "check"),
)
_SINCE_2 = ("expert", "versus", "by", "trace")
_COLUMNS_OF = {"1": tuple(name for name in COLUMNS if name not in _SINCE_2), "2": COLUMNS}
_TOP = 50  # the header is among this many rows


@dataclass(frozen=True)
class Entry:
    """One row's `cells` by column. `row` is its number in a spreadsheet."""

    row: int
    number: int
    event: str
    retracts: int | None
    cells: dict[str, str]
    line: Sequence[str]  # with the cells of the columns that someone has added


@dataclass(frozen=True)
class Contents:
    """`entries` by number, in the order of writing. `kept` + `torn` are the file's bytes."""

    kept: bytes = b""
    torn: bytes = b""
    entries: dict[int, Entry] = field(default_factory=dict)
    header: Sequence[str] = COLUMNS
    delimiter: str = ","

    @property
    def outdated(self) -> bool:
        return not set(COLUMNS) <= set(map(fold, self.header))

    def extended(self, rows: Iterable[Mapping[str, str]]) -> bytes:
        """The file's bytes with more rows, which follow the layout that it has now."""
        lines = [[row.get(fold(name), "") for name in self.header] for row in rows]
        start = self.kept or csv_text([COLUMNS]).encode()
        start += b"" if start.endswith((b"\n", b"\r")) else b"\n"
        return start + csv_text(lines, self.delimiter).encode()

    def migrated(self) -> bytes:
        """With the columns of today's format. Each row keeps its cells, and its own format."""
        # They go before `check`, because a line that has its check counts as whole.
        at = [fold(name) for name in self.header].index("check")
        header = [f"{name} (own)" if fold(name) in _SINCE_2 else name for name in self.header]
        rows = [[*header[:at], *_SINCE_2, *header[at:]]]
        for entry in self.entries.values():
            rows.append([*entry.line[:at], *[""] * len(_SINCE_2), *entry.line[at:]])
        return csv_text(rows, self.delimiter).encode()


def parse(data: bytes, name: str) -> Contents:
    """An interrupted copy can end in part of a line, which then is `torn`."""
    if any(csv_text([each]).encode().startswith(data.strip()) for each in _COLUMNS_OF.values()):
        return Contents()
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    last = data[end:].decode(errors="replace")
    whole = not end or not last.strip(',;\t" ') or CHECK.search(last.lower())
    kept, torn = (data, b"") if whole else (data[:end], data[end:])
    # Only ASCII cells decide anything, so the encoding that a spreadsheet chose cannot matter.
    stream = io.StringIO(kept.decode("utf-8-sig", errors="replace"), newline="")
    delimiter = find_delimiter(stream, COLUMNS)
    rows = [(number, _split(line)) for number, line in csv_rows(stream, delimiter, name)]
    if not rows:
        return Contents(torn=torn)
    top = find_header(rows[:_TOP], COLUMNS)[1]
    header = rows[top][1]
    names = [fold(cell) for cell in header]
    _check_header(names, "1", name)
    entries: dict[int, Entry] = {}
    for row, line in rows[top + 1 :]:
        entry = _entry(row, line, names, name)
        if row == rows[-1][0] and kept[end:].strip() and _lacks_its_last_part(entry):
            return replace(parse(data[:end], name), torn=data[end:])
        first = entries.setdefault(entry.number, entry)
        if first.cells != entry.cells:
            raise InputError(f"{name}, row {row} has the same entry number as row {first.row}.")
    return Contents(kept, torn, dict(sorted(entries.items())), header, delimiter)


def _lacks_its_last_part(entry: Entry) -> bool:
    """A pair's check can be cut to what looks like a whole one."""
    check = CHECK.search(entry.cells["check"].lower())
    return bool(entry.cells["versus"] and check and not check[5])


def _split(line: list[str]) -> list[str]:
    """A spreadsheet that expects semicolons takes each line for one cell."""
    return next(csv.reader([" ".join(line[0].splitlines())])) if len(line) == 1 else line


def _check_header(names: list[str], version: str, name: str) -> None:
    if lacking := [column for column in _COLUMNS_OF[version] if names.count(column) != 1]:
        raise InputError(
            f"{name} is not an answers file (UTF-8 CSV), which has one column each named "
            f"{listing(lacking)}. It was left as it is."
        )


def _entry(row: int, line: list[str], names: list[str], name: str) -> Entry:
    where, found = f"{name}, row {row}", dict(zip(names, map(str.strip, line), strict=False))
    stated = found.get("format", "")
    if (version := str(whole_number(stated))) not in _COLUMNS_OF:
        raise InputError(
            f"{where} is in format {stated!r}, and only {' and '.join(_COLUMNS_OF)} are known."
        )
    _check_header(names, version, name)
    known = {column: found.get(column, "") for column in _COLUMNS_OF[version]}
    cells = dict.fromkeys(COLUMNS, "") | known | {"format": version}
    if (event := fold(cells["event"])) not in (*KINDS, "retract", "void"):
        raise InputError(f"{where} has the unknown event {cells['event']!r}.")

    def number(column: str) -> int:
        if (value := whole_number(cells[column])) is None:
            raise InputError(f"{where}: {column} must be a number, not {cells[column]!r}.")
        return value

    retracts = number("retracts") if event == "retract" else None
    return Entry(row, number("entry"), event, retracts, cells, line)
