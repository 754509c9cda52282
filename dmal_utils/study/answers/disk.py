"""Writing the answers file, and the files beside it, without changing who may read them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock

_PATIENCE = 30  # seconds to wait for another writer
_PRIVATE, _ANYONE = 0o600, 0o666
_GROUP, _OTHERS = 0o070, 0o007


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The lock is empty and short-lived, so that the file's own mode decides who may write."""
    lock = beside(path, "lock")
    with FileLock(lock, timeout=_PATIENCE, mode=_ANYONE):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def write(path: Path, data: bytes, *, like: Path) -> None:
    """Put all of `data` in `path` or none, for the same users as the file `like`, if it exists."""
    if path.exists() and not _can_give(path.stat()) and os.access(path, os.W_OK):
        _overwrite(path, data)  # a new file in its place could lock its owner or its group out
        return
    draft, inherits = beside(like, "new"), like.exists()
    draft.unlink(missing_ok=True)
    try:
        opener = partial(os.open, mode=_PRIVATE if inherits else _ANYONE)
        with open(draft, "xb", opener=opener) as stream:
            if inherits:
                _copy_access(like, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def align(paths: Iterable[Path], *, like: Path) -> None:
    """Give the `paths` the access that `like` has now, as far as this user may."""
    for path in paths:
        with suppress(OSError):
            _copy_access(like, path)


def sync_folder(folder: Path) -> None:
    """So that a new name reaches the disk too."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _can_give(status: os.stat_result) -> bool:
    """Whether this user can give a new file that owner and group."""
    if os.name != "posix" or os.geteuid() == 0:
        return True
    return status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups())


def _copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    if os.name == "posix":
        with suppress(OSError):
            os.chown(target, status.st_uid if _can_give(status) else -1, status.st_gid)
    if target.stat().st_gid == status.st_gid:
        with suppress(OSError):  # not every file system has modes
            shutil.copystat(source, target)  # with its access control list
    else:  # another group gets what anyone gets
        anyone = status.st_mode & _OTHERS
        target.chmod(status.st_mode & ~_GROUP | anyone << 3)


def _overwrite(path: Path, data: bytes) -> None:
    def put(content: bytes) -> None:
        with path.open("r+b") as stream:
            stream.write(content)
            stream.truncate()
            os.fsync(stream.fileno())

    old = path.read_bytes()
    try:
        put(data)
    except OSError:
        put(old)
        raise
