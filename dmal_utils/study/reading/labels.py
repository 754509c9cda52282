"""When two spellings are the same header, label or id."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

TRUTHS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.0+)?)?", re.IGNORECASE)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def text(value: object) -> str:
    """A cell as it would be typed.

    >>> text(7.0), text(" 007 "), text(None)
    ('7', '007', '')
    """
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value + 0).removesuffix(".0")
    return str(value).strip()


def split_names(names: str) -> list[str]:
    """
    >>> split_names('age, "weight, kg"')
    ['age', 'weight, kg']
    """
    line = " ".join(names.splitlines())
    return [
        name.strip() for name in next(csv.reader([line], skipinitialspace=True)) if name.strip()
    ]


def fold(name: str) -> str:
    """Without differences of letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_INVISIBLE).casefold().split())


def key(label: str) -> str:
    """What identifies a label.

    >>> key(" Ward  A"), key("TRUE"), key("1,0"), key("007")
    ('ward a', '1', '1', '007')
    """
    folded = fold(label)
    if decimal := _DECIMAL.fullmatch(folded):
        return f"{decimal[1]}.{decimal[2]}" if decimal[2].strip("0") else decimal[1]
    return TRUTHS.get(folded, folded)


def loose_key(label: str) -> str | Decimal:
    """What is left of a label after a spreadsheet has read it: 007 becomes 7."""
    strict = key(label)
    return Decimal(strict) if _NUMBER.fullmatch(strict) else strict


def moment(label: str) -> str:
    """A date or a time in one form, whether NumPy, pandas or a person wrote it.

    >>> moment("2021-06-15T00:00:00.000"), moment("2021-06-15")
    ('2021-06-15 00:00:00', '2021-06-15 00:00:00')
    """
    found = _MOMENT.fullmatch(label)
    return f"{found[1]} {found[2] or '00:00:00'}" if found else label


def code_for(words: object, value_labels: Mapping[str, str]) -> object:
    """The code that has these words, or else `words` as they are. Here Yes need not be 1.

    >>> code_for("yes", {"1": "No", "2": "Yes"}), code_for(1, {"1": "No", "2": "Yes"})
    ('2', 1)
    """
    codes = [code for code, each in value_labels.items() if fold(each) == fold(text(words))]
    return codes[0] if len(codes) == 1 else words


class Lookup:
    """Finds a label by its exact text, or else by a looser match that no other label shares."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._positions: dict[Callable[[str], object], dict[object, list[int]]] = {}

    def find(self, value: object) -> int | None:
        for form in (str, key, loose_key, moment):
            if form not in self._positions:
                self._positions[form] = defaultdict(list)
                for position, label in enumerate(self._labels):
                    self._positions[form][form(label)].append(position)
            if found := self._positions[form].get(form(text(value))):
                return found[0] if len(found) == 1 else None
        return None
