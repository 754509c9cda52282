"""Checks of a notebook's parameters, light enough to run before anything else does."""

from collections.abc import Collection
from typing import Any


def require(
    name: str,
    value: Any,
    *,
    between: tuple[float, float] | None = None,
    among: Collection[Any] | None = None,
) -> None:
    """Refuse a value, or an item of a list, that is out of range. Whole bounds need a whole one."""
    items = value if isinstance(value, list | tuple) else [value]
    if not items:
        raise ValueError(f"{name} must not be empty.")
    for item in items:
        if among is not None and item not in among:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, among))}, not {item!r}.")
        if between is not None:
            low, high = between
            whole = isinstance(low, int) and isinstance(high, int)
            if type(item) not in ((int,) if whole else (int, float)) or not low <= item <= high:
                noun = "a whole number" if whole else "a number"
                raise ValueError(f"{name} must be {noun} from {low} to {high}, not {item!r}.")
