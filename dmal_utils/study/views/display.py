"""Tables that carry their notes, in a terminal and in a notebook."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd


def literal(html: str) -> str:
    """Keep MathJax from typesetting whatever stands between dollar signs in her text."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{html}</div>'


def bullets(notes: Iterable[str]) -> str:
    return literal(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>")


def fields(record: Mapping[str, str]) -> str:
    """Names above their values, wrapped to the page's width."""
    boxes = "".join(
        f'<div style="line-height: 1.4"><small>{escape(name)}</small><br>{escape(value)}</div>'
        for name, value in record.items()
    )
    return literal(f'<div style="display: flex; flex-wrap: wrap; gap: 0.7em 2em">{boxes}</div>')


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
