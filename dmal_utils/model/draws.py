"""Draws of f from several chains, packed so that they can be evaluated anywhere."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from threading import Event
from typing import Self

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that limits reach it)
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from dmal_utils.model import linear
from dmal_utils.model.chain import Chain, Data, Start, State
from dmal_utils.model.inputs import Columns
from dmal_utils.model.step import DRAWS_PER_STATE
from dmal_utils.model.terms import add_terms, loaded
from dmal_utils.questions import Array

# Many short chains, because one chain tends to keep to one of several good sets of terms.
CHAINS, STATES_PER_CHAIN = 8, 25
# By the number of records, for a continuous outcome and for a binary one, which mixes slower.
_LOG_ROWS, _THINNING = [2.3, 2.7, 3, 4, 5], ([3, 5, 6, 6, 4], [4, 6, 12, 20, 5])


@dataclass(frozen=True)
class Schedule:
    """A state is kept every `thinning` steps, once `warm_up` states have been dropped."""

    thinning: int
    warm_up: int

    @classmethod
    def afresh(cls, data: Data, effort: int) -> Self:
        """More records reveal more terms, which take longer to find; huge tables must save time."""
        steps = np.interp(np.log10(len(data.action)), _LOG_ROWS, _THINNING[data.binary])
        return cls(effort * round(steps), warm_up=15)

    @classmethod
    def resumed(cls, effort: int) -> Self:
        """For chains that start from draws of nearly the right posterior."""
        return cls(effort * 2, warm_up=3)


class Draws:
    """`DRAWS_PER_STATE` draws for each of the `states`, which are listed chain after chain."""

    def __init__(self, states: Sequence[State], quantiles: Array) -> None:
        self.states, self._quantiles = states, quantiles
        slopes = 2 * (len(quantiles) + 1)
        weights = [state.weights.astype(np.float32) for state in states]
        self._slopes = np.vstack([each[:slopes].T for each in weights])
        self._weights = np.ascontiguousarray(np.vstack([each[slopes:] for each in weights]))
        self._terms = np.frombuffer(
            bytearray().join(state.terms.tobytes() for state in states), states[0].terms.dtype
        )
        self._state = np.repeat(np.arange(len(states)), [len(state.terms) for state in states])

    def __len__(self) -> int:
        return len(self._slopes)

    def at(self, columns: Columns, contrast: Array) -> Columns:
        """`contrast`·f at each row: (draws, rows)."""
        values = self._slopes @ linear.design(columns, contrast)
        by_state = values.reshape(len(self.states), DRAWS_PER_STATE, len(contrast))
        columns = np.ascontiguousarray(columns)
        terms = self._terms, self._state, self._weights
        add_terms(by_state, *terms, columns, self._quantiles, loaded(contrast))
        return values


def sample(
    data: Data,
    starts: Sequence[Start],
    schedule: Schedule,
    seed: np.random.SeedSequence,
    *,
    progress: bool = False,
) -> Draws:
    """Run one chain from each start."""
    steps = schedule.warm_up + STATES_PER_CHAIN
    bar = tqdm(total=steps * len(starts), delay=2, leave=False, disable=not progress)
    stop = Event()
    # As many threads as BLAS is allowed, so that a worker which is held to one stays with one.
    threads = min([os.cpu_count() or 1, *(library["num_threads"] for library in blas().info())])

    def run(start: Start, seed: np.random.SeedSequence) -> list[State]:
        chain, kept = Chain(data, start, np.random.default_rng(seed)), []
        for step in range(steps):
            if stop.is_set():
                break
            if start is None and step == schedule.warm_up // 2:
                chain.choose_noise()
            kept.append(chain.advance(schedule.thinning))
            bar.update()
        return kept[schedule.warm_up :]

    with bar, blas().limit(limits=1), ThreadPoolExecutor(min(len(starts), threads)) as pool:
        try:
            seeds = seed.spawn(len(starts))
            chains = [pool.submit(run, *each) for each in zip(starts, seeds, strict=True)]
            while wait(chains, timeout=1).not_done:
                bar.update(0)  # shows the bar during the first call, which compiles
        finally:
            stop.set()  # so that Ctrl-C need not wait for the chains
    return Draws([state for chain in chains for state in chain.result()], data.quantiles)


@cache
def blas() -> ThreadpoolController:
    """Its threads spin for a while after each product, which takes cores from the chains."""
    return ThreadpoolController().select(user_api="blas")
