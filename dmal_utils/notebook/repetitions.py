"""Independent repetitions of an experiment, on any number of workers."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

Repetition = Callable[[Any, np.random.Generator], Iterable[dict[str, Any]]]

# Names the address of a Dask scheduler, whose workers then run the repetitions.
SCHEDULER_VARIABLE = "DMAL_SCHEDULER"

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
    with _parallel(workers) as parallel:
        # joblib would scatter plain arguments over a cluster, to be lost with a worker that dies.
        finished = parallel(delayed(partial(_run, repetition, batch))() for batch in batches)
        return pd.DataFrame(
            [row for rows in tqdm(finished, total=len(batches), leave=False) for row in rows]
        )


@contextmanager
def _parallel(workers: int) -> Iterator[Parallel]:
    if address := os.environ.get(SCHEDULER_VARIABLE):
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(1)
            with parallel_config(backend="dask"):
                yield Parallel(n_jobs=-1, return_as="generator", pre_dispatch="all", batch_size=1)
    else:
        yield Parallel(n_jobs=workers, return_as="generator")


def _run(
    repetition: Repetition, batch: list[tuple[Any, np.random.SeedSequence]]
) -> list[dict[str, Any]]:
    # Small matrices are faster on one thread, and its sums round the same way everywhere.
    with threadpool_limits(1):
        return [
            row for task, seed in batch for row in repetition(task, np.random.default_rng(seed))
        ]
