"""The parts of the page. Whatever is not `Markup` is escaped.

Charts are boxes placed in per cent, so that their text wraps and stays readable on a phone.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from IPython.display import display_html
from markupsafe import Markup

_PADDING = 0.04  # of a chart's width, at each end


class Estimate(NamedTuple):
    """A line of a chart. `interval` has a `middle`, `low`, `high` and `words`, or is None."""

    label: str
    detail: str
    interval: dict[str, Any] | None
    verdict: str
    tone: str  # good, bad, open or unknown
    break_even: float = 0
    block: str = ""  # neighbouring lines with the same one are set together


def show(*parts: str) -> None:
    display_html(str(Markup().join(parts)), raw=True)


def tag(name: str, *content: str, kind: str = "", style: str = "") -> Markup:
    given = {"class": kind, "style": style}.items()
    attributes = Markup().join(Markup(' {}="{}"').format(*each) for each in given if each[1])
    return Markup("<{0}{1}>{2}</{0}>").format(name, attributes, Markup().join(content))


def paragraph(*sentences: str, kind: str = "") -> Markup:
    """Empty sentences are left out."""
    said = Markup(" ").join(filter(None, sentences))
    return tag("p", said, kind=kind) if said else Markup()


def bullets(items: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items if item))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], kind: str = "") -> Markup:
    head = tag("thead", tag("tr", *(tag("th", name) for name in header))) if header else ""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", head, tag("tbody", *body), kind=kind)


def percent(share: float) -> str:
    """Neither none nor all, unless it is.

    >>> percent(0.001), percent(0.999), percent(1)
    ('under 1%', 'over 99%', '100%')
    """
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def shares(counts: Iterable[tuple[str, int, str]]) -> Markup:
    """A bar for each label, count and tone."""
    counts = list(counts)
    total = sum(count for _, count, _ in counts)
    rows = (
        tag(
            "div",
            tag("div", label, tag("small", f"{count:,} ({percent(count / total)})")),
            tag("div", _box("fill", 0, count / total), kind="track"),
            kind=f"line {tone}",
        )
        for label, count, tone in counts
        if count
    )
    return tag("figure", *rows, kind="shares")


def intervals(lines: Sequence[Estimate], left: str, right: str) -> Markup:
    """On one scale, with a mark at zero. `left` and `right` say what each side of it means."""
    ends = [0.0] + [
        end
        for line in lines
        if line.interval
        for end in (line.interval["low"], line.interval["high"], line.break_even)
    ]
    least, span = min(ends), (max(ends) - min(ends)) or 1

    def at(value: float) -> float:
        return _PADDING + (1 - 2 * _PADDING) * (value - least) / span

    def drawn(line: Estimate) -> Markup:
        marks, words = [], ""
        if interval := line.interval:
            marks = [_box("zero", at(0)), _box("range", at(interval["low"]), at(interval["high"]))]
            marks += [_box("cost", at(line.break_even))] * bool(line.break_even)
            marks += [_box("dot", at(interval["middle"]))]
            words = f" {interval['words']}"
        track = tag("div", *marks, kind="track") if marks else ""
        return tag(
            "div",
            tag("div", line.label, tag("small", line.detail)),
            tag("div", track, tag("small", tag("b", line.verdict), words)),
            kind=f"line {line.tone}",
        )

    sides = tag("div", tag("span", f"← {left}"), tag("span", f"{right} →"), kind="ends")
    blocks = groupby(lines, key=lambda line: line.block)
    return tag(
        "figure",
        tag("div", tag("div"), sides, kind="line") if len(ends) > 1 else "",
        *(tag("div", *map(drawn, block), kind="block") for _, block in blocks),
    )


def mirrored(
    above: tuple[str, Sequence[float]], below: tuple[str, Sequence[float]], axis: str
) -> Markup:
    """Two labelled histograms of a chance, one hanging under the other."""
    tallest = max(*above[1], *below[1])

    def bars(heights: Sequence[float], side: str) -> Markup:
        each = (tag("i", style=f"height:{h / tallest:.1%}", kind="some" * (h > 0)) for h in heights)
        return tag("div", *each, kind=f"bars {side}")

    return tag(
        "figure",
        tag("small", above[0], kind="above"),
        bars(above[1], "above"),
        bars(below[1], "below"),
        tag("small", below[0], kind="below"),
        tag("div", *(tag("span", each) for each in ("0%", axis, "100%")), kind="ends axis"),
    )


def _box(kind: str, start: float, end: float | None = None) -> Markup:
    width = "" if end is None else f";width:{end - start:.2%}"
    return tag("i", kind=kind, style=f"left:{start:.2%}{width}")
