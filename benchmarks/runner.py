"""The command line of a stored benchmark. Each model has its own table, and is rerun alone."""

import argparse
import sys
from collections.abc import Callable
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tqdm import tqdm

from dmal_utils.notebook import stored

SEED = 0


class Entrant(NamedTuple):
    """A model's function, how many data sets of each case it gets, and the package behind it.

    `repetitions` is one number, or one for each value of the cases' first column.
    """

    method: Callable
    repetitions: int | dict
    package: str | None = None


def run(measure, entrants, *, usual=(stored.OURS,), **cases):
    """Store `measure(method, repetition, **case)` for each combination of the `cases`' values."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("models", nargs="*", default=usual, help=f"of {list(entrants)}")
    parser.add_argument("--resume", action="store_true", help="keep the rows that are stored")
    parser.add_argument("--repetitions", type=int, help="data sets of each case")
    options = parser.parse_args()
    if unknown := set(options.models) - set(entrants):
        parser.error(f"{sorted(unknown)} is not among {list(entrants)}")

    for model in options.models:
        method, repetitions, package = entrants[model]
        path = stored.path(Path(sys.argv[0]).stem, model)
        path.parent.mkdir(exist_ok=True)
        rows = pd.read_csv(path).to_dict("records") if options.resume and path.exists() else []
        keys = ["repetition", *cases]
        done = {tuple(row[key] for key in keys) for row in rows}
        tasks = _tasks(options.repetitions or repetitions, list(product(*cases.values())))
        made_by = {"model": model, "version": package and f"{package} {version(package)}"}
        for task in tqdm([task for task in tasks if task not in done], desc=model, disable=None):
            case = dict(zip(keys, task, strict=True))
            rows.append(made_by | {"seed": SEED} | case | measure(method, **case))
            pd.DataFrame(rows).to_csv(path, index=False, float_format="%.4g")
        table = pd.DataFrame(rows).drop(columns=[*made_by, "seed", "repetition"])
        means = table.groupby(list(cases), sort=False).mean(numeric_only=True)
        print(model, means.round(4), sep="\n")


def _tasks(repetitions, cases):
    """Every case's first data set comes first, so that an unfinished run is balanced."""
    if isinstance(repetitions, int):
        repetitions = {case[0]: repetitions for case in cases}
    rounds = product(range(max(repetitions.values())), cases)
    return [(number, *case) for number, case in rounds if number < repetitions[case[0]]]
