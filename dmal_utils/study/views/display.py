"""Tables that carry their notes, in a terminal and in a notebook."""

import sys
from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd

_DIGITS = 6  # of a number that the expert reads


def is_watched() -> bool:
    """Whether a progress bar would reach a notebook or a terminal, and not a file or a pipe."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or bool(sys.stderr and sys.stderr.isatty())


def literal(html: str) -> str:
    """Keep MathJax from typesetting whatever stands between dollar signs in a user's text."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{html}</div>'


def bullets(notes: Iterable[str]) -> str:
    return literal(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>")


def fields(record: Mapping[str, str | float]) -> str:
    """Names above their values, wrapped to the page's width."""
    boxes = "".join(
        f"<div><small>{escape(name)}</small><br>{escape(_cell(value))}</div>"
        for name, value in record.items()
    )
    return literal(f'<div style="display: flex; flex-wrap: wrap; gap: 0.7em 2em">{boxes}</div>')


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value or "(missing)"
    digits = max(_DIGITS, len(f"{abs(value):.0f}"))  # a whole number is never rounded
    return f"{value:.{digits}g}"


class Noted(pd.DataFrame):
    """A DataFrame that is shown with `attrs["notes"]`. Any table derived from it is a plain one."""

    def __repr__(self) -> str:
        return "\n".join([repr(pd.DataFrame(self)), "", *self.attrs.get("notes", ())])

    def _repr_html_(self) -> str:
        return literal(pd.DataFrame(self)._repr_html_() or "") + bullets(
            self.attrs.get("notes", ())
        )


def noted(table: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    result = Noted(table)
    result.attrs["notes"] = list(notes)
    return result
