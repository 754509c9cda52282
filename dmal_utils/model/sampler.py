"""Running the chains: how many, for how long, and on how many threads."""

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

from dmal_utils.model.chain import Chain, Data, State
from dmal_utils.model.draws import Draws

# Many short chains, because one chain tends to keep to one of several good sets of terms.
CHAINS, STATES_PER_CHAIN = 8, 25
_WARM_UP = 15  # states

# Steps between kept states, by the number of records; in between it is linear in their logarithm.
# More records reveal more terms, which take longer to find, but the largest tables must save time.
# A binary outcome needs more, because its latent values and f hold each other in place.
_CONTINUOUS_THINNING = {200: 3, 500: 5, 1_000: 6, 10_000: 6, 100_000: 4}
_BINARY_THINNING = {200: 4, 500: 6, 1_000: 12, 10_000: 20, 100_000: 5}


@dataclass(frozen=True)
class Schedule:
    """A state is kept every `thinning` steps, once `warm_up` states have been dropped."""

    thinning: int
    warm_up: int

    @classmethod
    def afresh(cls, data: Data, effort: int) -> Self:
        table = _BINARY_THINNING if data.binary else _CONTINUOUS_THINNING
        steps = np.interp(np.log(len(data.action)), np.log(list(table)), list(table.values()))
        return cls(effort * round(steps), _WARM_UP)

    @classmethod
    def resumed(cls, effort: int) -> Self:
        """For chains that start from draws of nearly the right posterior."""
        return cls(effort * 2, warm_up=3)


def sample(
    data: Data,
    starts: Sequence[State | None],
    schedule: Schedule,
    seed: np.random.SeedSequence,
    *,
    progress: bool = False,
) -> Draws:
    """Run one chain from each start."""
    steps = schedule.warm_up + STATES_PER_CHAIN
    bar = tqdm(
        desc="Fitting the model",
        total=steps * len(starts),
        delay=2,
        leave=False,
        disable=not progress,
    )
    stop = Event()
    # As many threads as BLAS is allowed, so that a worker which is held to one stays with one.
    threads = min([os.cpu_count() or 1, *(library["num_threads"] for library in blas().info())])

    def run(start: State | None, seed: np.random.SeedSequence) -> list[State]:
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
    return Draws([state for chain in chains for state in chain.result()], data.knots)


@cache
def blas() -> ThreadpoolController:
    """Its threads spin for a while after each product, which takes cores from the chains."""
    return ThreadpoolController().select(user_api="blas")
