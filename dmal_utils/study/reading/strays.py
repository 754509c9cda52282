"""The refusal of a value that is plainly no measurement, but a code or a slip."""

import numpy as np
import pandas as pd

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.codes import codes
from dmal_utils.study.reading.labels import text
from dmal_utils.study.reading.slips import slips
from dmal_utils.study.reading.table import Column

_LISTED = 10


def refuse_strays(column: Column, beside: Array | None = None) -> None:
    """Targets are judged `beside` the records' values. A far one is only unsupported."""
    values, dates = column.values, column.holds_dates
    known = values[np.isfinite(values) & (column.bounds == 0)]
    if beside is not None:
        known = np.concatenate([known, beside[np.isfinite(beside)]])
    suspects = {
        "looks like a code for a missing value": [] if dates else codes(known),
        "looks like a slip or a code": slips(known, dates=dates) if beside is None else [],
    }
    for verdict, found in suspects.items():
        if (wrong := np.isin(values, found)).any():
            rest = np.flatnonzero(np.isin(values, known) & ~wrong)
            ends = [
                column.texts.iloc[rest[end(values[rest])]]
                for end in (np.argmin, np.argmax)
                if len(rest)
            ]
            others = f": the other values run from {ends[0]} to {ends[1]}" if ends else ""
            # As plain numbers, because `--missing` would take -999,0 for two of them.
            cells = pd.unique(column.texts[wrong] if dates else values[wrong])
            stand_ins = [text(each) for each in cells[:_LISTED]]
            raise InputError(
                f"{column.where(wrong)} {verdict}{others}. Correct it, or list it under `missing`, "
                f"as in missing={{{column.name!r}: {stand_ins}}}. If it is real, say "
                f"genuine=[{column.name!r}]."
            )
