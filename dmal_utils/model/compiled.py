"""The decorator for this package's compiled functions."""

from functools import partial
from pathlib import Path

from numba import njit

compiled = partial(njit, cache=True, nogil=True, error_model="numpy")

# numba notices an edit to a function's own file, but not one to a file whose functions it calls.
_HERE = Path(__file__).parent
_EDITED = max(source.stat().st_mtime for source in _HERE.glob("*.py"))
for _index in _HERE.glob("__pycache__/*.nbi"):
    if _index.stat().st_mtime < _EDITED:
        _index.unlink(missing_ok=True)
