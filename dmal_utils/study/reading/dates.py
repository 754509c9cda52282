"""Dates as people write them, as days since 1970: 2021-06-15, 15/06/2021 or Jun 15, 2021."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dmal_utils.questions import Array

_PART = r"(\d{1,2}(st|nd|rd|th)?|[a-z]{3,9})"
_GAP = r"[-/., ]{1,2}"
_DAY = (
    rf"(\d{{4}}{_GAP}{_PART}{_GAP}{_PART}|{_PART}{_GAP}{_PART}{_GAP}\d{{4}}|\d\d?[a-z]{{3}}\d{{4}})"
)
_TIME = r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|([+-])(\d\d):?(\d\d))?"
_BEFORE_TIME = r"(t|,? +|:)"
_CERTAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y")
_EPOCH = np.datetime64("1970-01-01")


@dataclass(frozen=True)
class Dates:
    """Each text's `days`, or NaN if it is no date or is `in_doubt`, as 01/02/2024 can be."""

    days: Array
    in_doubt: np.ndarray

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        texts = texts.str.lower()
        dated = texts.str.fullmatch(f"{_DAY}({_BEFORE_TIME}{_TIME})?").to_numpy(bool)
        days, in_doubt = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
        if not dated.any():
            return cls(days, in_doubt)
        day = texts[dated].str.replace(f"^({_DAY}).*", r"\1", regex=True)
        day = day.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
        codes, distinct = pd.factorize(day.str.replace(_GAP, " ", regex=True))
        certain = _days(distinct, _CERTAIN)
        day_first, month_first = _days(distinct, ["%d %m %Y"]), _days(distinct, ["%m %d %Y"])
        only_day_first = (~np.isnan(day_first) & np.isnan(month_first)).any()
        only_month_first = (~np.isnan(month_first) & np.isnan(day_first)).any()
        if only_day_first != only_month_first:
            ordered = day_first if only_day_first else month_first
        else:
            ordered = np.where(day_first == month_first, day_first, np.nan)
        time = texts[dated].str.replace(f"^{_DAY}{_BEFORE_TIME}?", "", regex=True)
        days[dated] = np.fmax(certain, ordered)[codes] + _share_of_day(time)
        in_doubt[dated] = (np.isnan(ordered) & ~np.isnan(np.fmax(day_first, month_first)))[codes]
        return cls(days, in_doubt)


def _days(texts: pd.Index, layouts: Sequence[str]) -> Array:
    dates = [pd.to_datetime(texts, format=layout, errors="coerce") for layout in layouts]
    return np.fmax.reduce([(each.to_numpy() - _EPOCH) / np.timedelta64(1, "D") for each in dates])


def _share_of_day(times: pd.Series) -> Array:
    codes, distinct = pd.factorize(times)
    parts = pd.Series(distinct, dtype=object).str.extract(_TIME)
    hour, minute, second, ahead_hours, ahead_minutes = (
        parts[[0, 1, 2, 5, 6]].astype(float).fillna(0).to_numpy().T
    )
    hour = np.where(parts[3].isna(), hour, hour % 12 + 12 * (parts[3] == "pm"))
    ahead = np.where(parts[4] == "-", -1, 1) * (ahead_hours + ahead_minutes / 60)
    return ((hour - ahead + minute / 60 + second / 3600) / 24)[codes]
