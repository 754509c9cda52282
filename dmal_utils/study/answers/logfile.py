"""The answers file on disk: rows are only ever added, and a backup holds them all."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from dmal_utils.study.answers import disk
from dmal_utils.study.answers.contents import Contents, Entry, parse
from dmal_utils.study.errors import InputError, count, refuse_past
from dmal_utils.study.reading.labels import fold

_MOST_BYTES = 50_000_000
_FORMAT_1, _TORN, _REPLACED = "format1", "torn", "replaced"  # suffixes of what is kept aside


@dataclass(frozen=True)
class Stored:
    """What is on disk. `data` is None if there is no file."""

    data: bytes | None
    backup: bytes
    contents: Contents
    missing: dict[int, Entry]  # those of the backup that the file has lost
    foreign_backup: bool = False  # it belongs to a file that was deleted or replaced

    @property
    def entries(self) -> dict[int, Entry]:
        return dict(sorted((self.contents.entries | self.missing).items()))


class LogFile:
    """`note` is told whatever the analyst should know about the file."""

    def __init__(self, path: str | os.PathLike[str], note: Callable[[str], None]) -> None:
        # Resolved now, so that neither a link nor a change of folder can split the log in two.
        self.path = Path(path).expanduser().resolve()
        if self.path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
            raise InputError(f"The answers file is plain CSV, so it cannot be {self.path.name}.")
        if not self.path.parent.is_dir():
            raise InputError(f"There is no folder {self.path.parent} for the answers file.")
        self._backup, self._note = disk.beside(self.path, "backup"), note
        self._last = Stored(None, b"", Contents(), {})

    def read(self) -> Stored:
        """The same object for as long as nothing has changed."""
        # The backup is written last and read first, so a writer cannot make the file look stale.
        backup = b""
        with suppress(OSError):
            backup = _read(self._backup)
        with self._errors():
            data = _read(self.path) if self.path.exists() else None
        if (data, backup) != (self._last.data, self._last.backup):
            self._last = self._compared(data, backup)
            self._report(self._last)
        return self._last

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._errors(), disk.locked(self.path):
            yield

    def append(self, rows: Sequence[Mapping[str, str]]) -> None:
        """Call it while `locked`. It also migrates the file, and puts back what it has lost."""
        stored = self.read()
        contents = stored.contents
        if stored.data is not None:
            self.path.open("ab").close()  # fails if the file is read-only, or open in Excel
        if stored.foreign_backup:
            self._backup.rename(self._free_name(_REPLACED))
        if contents.torn:
            self._keep(contents.torn + b"\n", _TORN)
        if contents.outdated:
            self._keep(contents.kept + contents.torn, _FORMAT_1)
            contents = parse(contents.migrated(), self.path.name)
        data = contents.extended([*(entry.cells for entry in stored.missing.values()), *rows])
        disk.write(self.path, data, like=self.path)
        disk.align(self._kept(), like=self.path)
        try:
            disk.write(self._backup, data, like=self.path)
            disk.sync_folder(self.path.parent)
        except OSError as error:
            self._note(
                f"{self.path.name} was saved, but backing it up or syncing its folder failed: "
                f"{error.strerror}. Keep a copy of it."
            )

    def _compared(self, data: bytes | None, backup: bytes) -> Stored:
        contents = parse(data or b"", self.path.name)
        if backup in (b"", data):
            return Stored(data, backup, contents, {})
        try:
            saved = parse(backup, self._backup.name).entries
        except InputError:
            return Stored(data, backup, contents, {}, foreign_backup=True)
        missing = {n: entry for n, entry in saved.items() if n not in contents.entries}
        shared = saved.keys() - missing.keys()
        if data is None or any(not _same(saved[n], contents.entries[n]) for n in shared):
            return Stored(data, backup, contents, {}, foreign_backup=True)
        return Stored(data, backup, contents, missing)

    def _report(self, stored: Stored) -> None:
        name, backup = self.path.name, self._backup.name
        if stored.contents.torn:
            self._note(f"{name} ends in an unfinished line, which is ignored.")
        if stored.missing:
            self._note(
                f"{name} has lost {count(len(stored.missing), 'row')}, perhaps to an older copy "
                f"saved over it. Nothing is lost: they are read from {backup}, and the next answer "
                "puts them back. To take an answer out, undo it or set its event to 'void'."
            )
        if stored.foreign_backup:
            self._note(
                f"{backup} holds other answers than {name}, which was deleted, replaced or edited. "
                f"They do not count. To have them back, copy it over {name}. The next answer "
                f"renames it to {self._free_name(_REPLACED).name}."
            )

    def _keep(self, data: bytes, suffix: str) -> None:
        first = disk.beside(self.path, suffix)
        if not (os.access(first, os.R_OK) and first.read_bytes() == data):
            disk.write(self._free_name(suffix), data, like=self.path)

    def _names(self, suffix: str) -> Iterator[Path]:
        return (disk.beside(self.path, suffix + f".{n}" * (n > 1)) for n in itertools.count(1))

    def _free_name(self, suffix: str) -> Path:
        return next(name for name in self._names(suffix) if not name.exists())

    def _kept(self) -> Iterator[Path]:
        for suffix in (_FORMAT_1, _TORN, _REPLACED):
            yield from itertools.takewhile(Path.exists, self._names(suffix))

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
                f"Cannot use {error.filename or self.path}: {error.strerror}. If a spreadsheet has "
                "it open, close it and try again."
            ) from None


def _read(path: Path) -> bytes:
    refuse_past(_MOST_BYTES, path.stat().st_size, "bytes", path.name)
    return path.read_bytes()


def _same(one: Entry, other: Entry) -> bool:
    """By the cells that no spreadsheet alters."""
    return all(fold(one.cells[c]) == fold(other.cells[c]) for c in ("check", "exact", "by"))
