"""Helpers for the notebooks, and `Study` for your own data."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dmal_utils.study import Study

__all__ = ["Study"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the reproduction and `dmal --help` never load it.
    if name == "Study":
        from dmal_utils.study import Study

        return Study
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
