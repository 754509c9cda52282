"""Draws of f from several chains, packed so that they can be evaluated anywhere."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from threading import Event

import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from dmal_utils.model import linear
from dmal_utils.model.chain import Chain, Data, Start, State
from dmal_utils.model.inputs import Columns
from dmal_utils.model.step import DRAWS_PER_STATE
from dmal_utils.model.terms import add_terms, loaded
from dmal_utils.questions import Array

CHAINS = 2
STATES_PER_CHAIN = 100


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
        values = self._slopes @ linear.design(columns, contrast)
        by_state = values.reshape(len(self.states), DRAWS_PER_STATE, len(contrast))
        columns = np.ascontiguousarray(columns)
        add_terms(
            by_state,
            self._terms,
            self._state,
            self._weights,
            columns,
            self._quantiles,
            loaded(contrast),
        )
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
    bar = (
        tqdm(total=steps * len(starts), desc="Fitting", delay=2, leave=False) if progress else None
    )
    stop = Event()

    def run(start: Start, seed: np.random.SeedSequence) -> list[State]:
        chain, kept = Chain(data, start, np.random.default_rng(seed)), []
        for _ in range(steps):
            if stop.is_set():
                break
            kept.append(chain.advance(schedule.thinning))
            if bar is not None:
                bar.update()
        return kept[schedule.warm_up :]

    with _blas().limit(limits=1), ThreadPoolExecutor(len(starts)) as pool:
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
