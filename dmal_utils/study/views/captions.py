"""The analyst's labels and numbers, as they fit into a figure."""

from collections.abc import Iterable
from os.path import commonprefix

from dmal_utils.study.reading.labels import text


def rounded(value: float) -> str:
    """
    >>> rounded(45678.9), rounded(-0.12345)
    ('45,700', '-0.123')
    """
    return f"{float(f'{value:.3g}'):,.10g}"


def short(values: Iterable[object], most: int = 30) -> list[str]:
    """Labels of at most `most` characters. Each keeps the part where it differs from the others."""
    labels = [text(value) for value in values]
    shared = [
        max((len(commonprefix([label, other])) for other in labels if other != label), default=0)
        for label in labels
    ]
    return [_literal(_cut(*each, most)) for each in zip(labels, shared, strict=True)]


def _cut(label: str, differs_at: int, most: int) -> str:
    third = most // 3
    if len(label) > most and differs_at > 2 * third:
        head = label[:third] + "…"
        label = head + label[min(differs_at - third // 2, len(label) + len(head) - most) :]
    return label if len(label) <= most else label[: most - 1] + "…"


def _literal(words: str) -> str:
    """Not a formula between dollar signs, and not hidden from legends by a first `_`."""
    return " " * words.startswith("_") + words.replace("$", r"\$")
