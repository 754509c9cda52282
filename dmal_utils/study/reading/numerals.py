"""Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmal_utils.questions import Array

TEXT = pd.StringDtype("pyarrow")
MARKS = ".,"


@dataclass(frozen=True)
class Numerals:
    """Each text's value if the decimal mark is a point, and if it is a comma. Else NaN."""

    readings: dict[str, Array]

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        codes, distinct = pd.factorize(texts.astype(TEXT))
        plain = pd.Series(distinct).str.replace("−", "-")
        return cls({mark: _read(plain, mark)[codes] for mark in MARKS})

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """Such as 1,234."""
        point, comma = self.readings.values()
        return (point < comma) | (point > comma)

    def only_with(self, mark: str) -> NDArray[np.bool_]:
        return ~np.isnan(self.readings[mark]) & np.isnan(self.readings[other_mark(mark)])

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text leaves no doubt about."""
        return {mark for mark in MARKS if self.only_with(mark).any()}

    def settled(self, pointed: NDArray[np.bool_]) -> Self:
        """With the point known to be the decimal mark in the texts that are `pointed`."""
        return type(self)(self.readings | {",": np.where(pointed, np.nan, self.readings[","])})

    def values(self, mark: str) -> Array:
        """With `mark` as the decimal mark wherever both are possible."""
        preferred = self.readings[mark]
        return np.where(np.isnan(preferred), self.readings[other_mark(mark)], preferred)


def other_mark(mark: str) -> str:
    return MARKS.replace(mark, "")


def _read(texts: pd.Series, mark: str) -> Array:
    group = f"[{other_mark(mark)}'’ \u00a0\u202f]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    number = f"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    matches = texts.str.fullmatch(f"([+-]?({number}|inf|infinity))", case=False).to_numpy(bool)
    digits = texts[matches].str.replace(group, "", regex=True).str.replace(",", ".")
    values = np.full(len(texts), np.nan)
    values[matches] = digits.astype("float64[pyarrow]").to_numpy(float)
    return values
