"""Draws of f from several chains, packed so that they can be evaluated anywhere."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from threading import Event

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from dmal_utils.model.inputs import Columns
from dmal_utils.model.sampler import DRAWS_PER_STATE, Chain, Data, State, linear_design
from dmal_utils.model.terms import LOADINGS, add_terms
from dmal_utils.questions import Array

CHAINS = 2
STATES_PER_CHAIN = 100
_THREADS_FROM = 400  # rows; below it the chains would mostly wait for the interpreter


@dataclass(frozen=True)
class Schedule:
    warm_up: int
    thinning: int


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
        values = self._slopes @ linear_design(columns, contrast)
        loaded = np.ascontiguousarray(LOADINGS @ contrast.T, dtype=np.float32)
        by_state = values.reshape(len(self.states), DRAWS_PER_STATE, len(contrast))
        columns = np.ascontiguousarray(columns)
        add_terms(
            by_state, self._terms, self._state, self._weights, columns, self._quantiles, loaded
        )
        return values


def sample(
    data: Data,
    starts: Sequence[State],
    schedule: Schedule,
    seed: np.random.SeedSequence,
    *,
    progress: bool = False,
) -> Draws:
    """Run one chain from each start."""
    steps = schedule.warm_up + STATES_PER_CHAIN * schedule.thinning
    bar = (
        tqdm(total=steps * len(starts), desc="Fitting", delay=2, leave=False) if progress else None
    )
    stop = Event()

    def run(start: State, seed: np.random.SeedSequence) -> list[State]:
        chain, kept = Chain(data, start, np.random.default_rng(seed)), []
        for left in reversed(range(steps)):
            if stop.is_set():
                break
            state = chain.step()
            if left < steps - schedule.warm_up and left % schedule.thinning == 0:
                kept.append(state)
            if bar is not None:
                bar.update()
        return kept

    threads = len(starts) if len(data.action) >= _THREADS_FROM else 1
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        try:
            chains = list(pool.map(run, starts, seed.spawn(len(starts))))
        finally:
            stop.set()  # so that Ctrl-C need not wait for the chains
            if bar is not None:
                bar.close()
    return Draws([state for chain in chains for state in chain], data.quantiles)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
