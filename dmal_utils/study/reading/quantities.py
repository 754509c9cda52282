"""What people write around a number: a currency, a unit, or the sign of a bound."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dmal_utils.study.reading.numerals import TEXT

_SPACE = "[ \u00a0\u202f]*"
# Not any three capitals: ICD 250 and ICU 2 are labels.
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KES|NGN"
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|Rs\.?"
_QUANTITY = _SPACE.join(
    [
        r"^(?P<bound>[<>]=?|[≤≥])?",
        r"(?P<open>\()?(?P<sign>[-−+])?",
        rf"(?P<before>{CURRENCY})?",
        r"(?P<numeral>[-−+(]?[.,]?\d(?:[\d.,'’ " "\u00a0\u202f" r"]*\d)?(?:[eE][+-]?\d+)?)",
        r"(?P<plus>\+)?",
        rf"(?P<after>{CURRENCY}|%|[\pL°][\pL/²³]{{0,11}}\.?)?",
        r"(?P<close>\))?$",
    ]
)


def is_money(unit: str) -> bool:
    return bool(pd.Series([unit], dtype=TEXT).str.fullmatch(f"({CURRENCY})")[0])


@dataclass(frozen=True)
class Quantities:
    """Each text's `numerals` and `units`. Its `side` is 1 for >85 or 85+, −1 for <5, else 0.

    A text that is no quantity stays in `numerals` as it is.
    """

    numerals: pd.Series
    units: pd.Series
    side: np.ndarray

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        codes, distinct = pd.factorize(texts)
        found = pc.extract_regex(pa.array(distinct), _QUANTITY)
        part = {
            field.name: pd.Series(pc.struct_field(found, field.name), dtype=TEXT).fillna("")
            for field in found.type
        }
        units = (part["before"] + part["after"]).str.strip()
        # Accountants write a debt as (5), ($5) or $(5). But (1), (2), (3) alone are labels.
        debt = (part["open"] != "") | part["numeral"].str.startswith("(")
        valid = (part["numeral"] != "") & ((part["before"] == "") | (part["after"] == ""))
        among_amounts = (units != "") | (valid & ~debt).any()
        valid &= (debt == (part["close"] != "")) & (~debt | among_amounts)
        numerals = part["sign"].mask(debt, "-") + part["numeral"].str.removeprefix("(")
        above = part["bound"].str.match("[>≥]") | (part["plus"] != "")
        below = part["bound"].str.match("[<≤]")
        side = (above & valid).to_numpy(int) - (below & valid).to_numpy(int)
        numerals, units = numerals.where(valid, pd.Series(distinct)), units.where(valid, "")
        return cls(pd.Series(numerals.array[codes]), pd.Series(units.array[codes]), side[codes])
