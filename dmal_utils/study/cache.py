"""Fits kept on disk, so that the next command need not sample again.

A fit gives away something of its records, such as their quantiles. So it lies beside them, on the
same disk, for its owner's eyes only. Its secret is a digest of all that the fit depends on. The
file is named by a hash of that secret and signed with it, so a stale, damaged or foreign file is
never parsed.
"""

import hashlib
import hmac
import io
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import mkstemp
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from dmal_utils.study.errors import InputError

Cache = bool | str | os.PathLike[str]
Arrays = Mapping[str, NDArray]

FOLDER = ".dmal-cache"
MOST_FILES, MOST_BYTES = 40, 200_000_000  # in a folder
_SUFFIX = ".dmal-fit"
_SIGNATURE_BYTES = hashlib.sha256().digest_size
_PRIVATE = 0o700
_NO_PART_IN_THE_FIT = ("progress", "trusted")
_LIBRARIES = ("numpy", "scipy", "numba")


class Storable(Protocol):
    def stored(self) -> Arrays: ...


Fitted = TypeVar("Fitted", bound=Storable)


def cache_for(option: Cache, records: object) -> "FitCache | None":
    """What the option `cache` asks for: nothing, the folder beside the records, or a named one."""
    if option is False:
        return None
    if option is True:
        if not isinstance(records, str | os.PathLike):
            raise InputError("These records are in no file, so `cache` must name a folder.")
        file = Path(records).expanduser().resolve()
        return FitCache(file.parent / FOLDER) if file.is_file() else None
    if not isinstance(option, str | os.PathLike) or not os.fspath(option):
        raise InputError(f"`cache` must be True, False or a folder, not {option!r}.")
    return FitCache(Path(option).expanduser().absolute())


class FitCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, fit: partial[Fitted]) -> Fitted:
        """What `fit()` returns, by `fit(stored=…)` if it can be.

        A folder that cannot be read or written costs only time.
        """
        options = {k: v for k, v in fit.keywords.items() if k not in _NO_PART_IN_THE_FIT}
        secret = digest(_code(), fit.func.__qualname__, fit.args, options)
        path = self.folder / (hashlib.sha256(secret).hexdigest()[:32] + _SUFFIX)
        sign = partial(hmac.digest, secret, digest="sha256")
        with suppress(OSError):
            if arrays := _load(path, sign):
                return fit(stored=arrays)
        fitted = fit()
        with suppress(OSError):
            self._save(path, fitted.stored(), sign)
            self._drop_least_recent()
        return fitted

    def _save(self, path: Path, arrays: Arrays, sign: Callable[[bytes], bytes]) -> None:
        np.savez(stream := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        with suppress(FileExistsError):
            self.folder.mkdir(_PRIVATE, parents=True)
            (self.folder / ".gitignore").write_text("*\n")
        # Only its owner can read a temporary file. With this suffix, one left by a crash ages out.
        descriptor, draft = mkstemp(_SUFFIX, dir=self.folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(sign(stream.getvalue()) + stream.getvalue())
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _drop_least_recent(self) -> None:
        files = {path: path.lstat() for path in self.folder.glob(f"*{_SUFFIX}")}
        total = 0
        for rank, path in enumerate(sorted(files, key=lambda each: -files[each].st_mtime_ns)):
            total += files[path].st_size
            if rank >= MOST_FILES or total > MOST_BYTES:
                path.unlink()


def digest(*values: object) -> bytes:
    """SHA-256 of arrays and plain values, also within dataclasses, tuples and dicts."""
    hashed = hashlib.sha256()
    for part in _parts(values):
        hashed.update(part)
    return hashed.digest()


def _parts(value: object) -> Iterator[bytes]:
    if is_dataclass(value):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, dict):
        value = tuple(sorted(value.items()))
    if isinstance(value, tuple):
        yield b"(%d)" % len(value)
        for each in value:
            yield from _parts(each)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    else:
        yield f"{value!r},".encode()


@cache
def _code() -> bytes:
    """The package's sources stand for its version, because they change with every edit too."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    versions = [getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES]
    return digest(*versions, *(np.fromfile(source, np.uint8) for source in sources))


def _load(path: Path, sign: Callable[[bytes], bytes]) -> Arrays:
    """Empty unless the file is whole, and was made from the same records by the same call."""
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return {}
    content = path.read_bytes()
    signature, packed = content[:_SIGNATURE_BYTES], content[_SIGNATURE_BYTES:]
    if not hmac.compare_digest(signature, sign(packed)):
        return {}
    with suppress(OSError):
        os.utime(path)  # so that it counts as recent
    return dict(np.load(io.BytesIO(packed), allow_pickle=False))
