"""The tables that the scripts in `benchmarks/` store: a folder a benchmark, and a file a model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dmal_utils.notebook.locations import BENCHMARK_RESULTS
from dmal_utils.questions import Array

OURS, PAIRWISE, RELEASE = "Ours", "Ours by pairs", "Release 0.1.0"


def path(benchmark: str, model: str) -> Path:
    return BENCHMARK_RESULTS / benchmark / (re.sub(r"\W+", "_", model.lower()) + ".csv")


def read(benchmark: str) -> pd.DataFrame:
    """One row for each model and data set."""
    files = sorted((BENCHMARK_RESULTS / benchmark).glob("*.csv"))
    if not files:
        raise FileNotFoundError(f"No results are stored yet: run benchmarks/{benchmark}.py.")
    return pd.concat(map(pd.read_csv, files), ignore_index=True)


def paired(rows: pd.DataFrame, measure: str, models: list[str] | None = None) -> pd.DataFrame:
    """A column for each of the models (all, by default), and a row for each data set they share."""
    data_set = [key for key in ("seed", "outcome", "problem", "repetition") if key in rows]
    return rows.pivot_table(measure, data_set, "model").reindex(columns=models).dropna()


def packed(chances: Array) -> str:
    """A chance for each target, as one cell of a data set's row."""
    return " ".join(f"{chance:g}" for chance in chances.round(4))


def unpacked(cell: str) -> Array:
    return np.array(cell.split(), dtype=float)
