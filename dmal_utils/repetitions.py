"""Independent repetitions of an experiment, on any number of workers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

Repetition = Callable[[Any, np.random.Generator], Iterable[dict[str, Any]]]

_BATCHES = 100


def repeat(
    repetition: Repetition, tasks: Iterable[Any], *, seed: int, workers: int
) -> pd.DataFrame:
    """The rows that `repetition(task, rng)` gives for each task, as one table.

    Each task has its own child of one seed, so the table does not depend on `workers`.
    """
    tasks = list(tasks)
    seeded = list(zip(tasks, np.random.SeedSequence(seed).spawn(len(tasks)), strict=True))
    size = -(-len(seeded) // _BATCHES)
    batches = [seeded[start : start + size] for start in range(0, len(seeded), size)]
    finished = Parallel(n_jobs=workers, return_as="generator")(
        delayed(_run)(repetition, batch) for batch in batches
    )
    return pd.DataFrame(
        [row for rows in tqdm(finished, total=len(batches), leave=False) for row in rows]
    )


def _run(
    repetition: Repetition, batch: list[tuple[Any, np.random.SeedSequence]]
) -> list[dict[str, Any]]:
    # Small matrices are faster on one thread, and its sums round the same way everywhere.
    with threadpool_limits(1):
        return [
            row for task, seed in batch for row in repetition(task, np.random.default_rng(seed))
        ]
