"""Tables that carry their notes, in a terminal and in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd


def literal(html: str) -> str:
    """Keep MathJax from typesetting whatever stands between dollar signs in her text."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">{html}</div>'


def bullets(notes: Iterable[str]) -> str:
    return literal(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>")


def html_table(table: pd.DataFrame, *, index: bool = True) -> str:
    rows = pd.get_option("display.max_rows")
    return literal(
        table.to_html(index=index, max_rows=rows if len(table) <= (rows or 0) else 10, border=0)
    )


class Noted(pd.DataFrame):
    """A DataFrame that is shown with `attrs["notes"]`. Any table derived from it is a plain one."""

    def __repr__(self) -> str:
        return "\n".join([repr(pd.DataFrame(self)), "", *self.attrs.get("notes", ())])

    def _repr_html_(self) -> str:
        return html_table(self) + bullets(self.attrs.get("notes", ()))


def noted(table: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    result = Noted(table)
    result.attrs["notes"] = list(notes)
    return result
