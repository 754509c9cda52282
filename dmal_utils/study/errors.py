"""Refusals, the limits behind some of them, and the wording that they share."""

from collections.abc import Iterable
from numbers import Integral

MOST_BYTES = 500_000_000
MOST_ROWS = 200_000
MOST_COLUMNS = 2_000
MOST_COVARIATES = 200
MOST_LEVELS = 200
MOST_ANSWERS = 1_000
MOST_QUESTIONS = 200

WARNING = "Warning: "  # begins a note that is one


class InputError(ValueError):
    """Input that cannot be used as it stands. The message names the cause."""


class InputWarning(UserWarning):
    """Input that can be used, but that deserves a second look."""


def warnings_among(notes: Iterable[str]) -> list[str]:
    return [note.removeprefix(WARNING) for note in notes if note.startswith(WARNING)]


def refuse_past(limit: int, size: int, what: str, where: str) -> None:
    if size > limit:
        raise InputError(f"{where}: more than the limit of {limit:,} {what}.")


def whole(option: str, value: object, least: int, most: int | None = None) -> int:
    """The `value` of an `option` that is a whole number within those bounds."""
    number = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if number is not None and least <= number and (most is None or number <= most):
        return number
    bounds = f"from {least} " + ("up" if most is None else f"to {most}")
    raise InputError(f"`{option}` must be a whole number {bounds}, not {value!r}.")


def refuse_all(heading: str, problems: list[str], advice: str = "") -> None:
    """Name every problem at once, so that one round of corrections is enough."""
    if problems:
        raise InputError("\n".join([heading, *(f"- {each}" for each in problems), advice]).strip())


def listing(values: Iterable[object], most: int = 8) -> str:
    """
    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    items = [repr(value[:60]) if isinstance(value, str) else str(value) for value in values]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def joined(parts: Iterable[str], word: str = "and") -> str:
    """
    >>> joined("abc", "or")
    'a, b or c'
    """
    *rest, last = parts
    return f"{', '.join(rest)} {word} {last}" if rest else last


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
