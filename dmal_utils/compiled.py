"""The decorator for functions that numba compiles on first use and then keeps on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        _forget_stale_code(Path(function.__code__.co_filename).parent)
        return njit(cache=True, nogil=True, error_model="numpy", **options)(function)

    return decorate


@cache
def _forget_stale_code(folder: Path) -> None:
    """numba notices an edit to a function's own file, but not one to a file that it draws on."""
    edited = max(source.stat().st_mtime for source in folder.glob("*.py"))
    for index in folder.glob("__pycache__/*.nbi"):
        with suppress(FileNotFoundError):  # another worker got there first
            if index.stat().st_mtime < edited:
                index.unlink()
