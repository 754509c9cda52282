"""From your own table to decisions, and to questions for an expert."""

from typing import TYPE_CHECKING, Any

from dmal_utils.study.errors import InputError, InputWarning

if TYPE_CHECKING:
    from dmal_utils.study.study import Study

__all__ = ["InputError", "InputWarning", "Study"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `dmal --help` loads neither pandas nor the model.
    if name != "Study":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dmal_utils.study.study import Study

    return Study
