"""The decorator for functions that numba compiles on first use and then keeps on disk.

numba notices an edit to a function's own file, but not one to a file that it draws on. So each
function's name, which names its files in the cache, ends in a digest of its folder's sources.
Compiled code must therefore take its functions and constants from its own folder alone.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted

_DIGEST_LENGTH = 12


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        digest = _digest(Path(function.__code__.co_filename).parent)
        function.__qualname__ += f"_{digest}"
        dispatcher = njit(nogil=True, error_model="numpy", **options)(function)
        if is_jitted(dispatcher):  # NUMBA_DISABLE_JIT leaves it plain, for a debugger.
            _keep_on_disk(dispatcher, digest)
        return dispatcher

    return decorate


@cache
def _digest(folder: Path) -> str:
    sources = [Path(__file__), *sorted(folder.glob("*.py"))]
    return sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:_DIGEST_LENGTH]


def _keep_on_disk(dispatcher: Any, digest: str) -> None:
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # There is nowhere to write, so each process compiles for itself.
        return
    _delete_other_versions(Path(dispatcher.stats.cache_path), digest)


@cache
def _delete_other_versions(cache_folder: Path, digest: str) -> None:
    """Only to save space: they would never be loaded."""
    for file in cache_folder.glob("*.nb[ic]"):
        if digest not in file.name:
            with suppress(OSError):  # Another worker got there first, or another user owns it.
                file.unlink()
