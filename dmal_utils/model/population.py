"""Several chains that run in rounds, and pool what they have learnt between two rounds.

All share the fitted parts of the likelihood. Each team of chains shares a library of the terms that
it has found. One library for all would make the chains agree on whatever one of them chanced upon,
and so hide how far another seed's result would lie.

Each round is a share of the run so far, so the sampler changes ever less often. Nothing is shared
within a round, so the result does not depend on the number of threads.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from threading import Event

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that limits reach it)
from threadpoolctl import ThreadpoolController

from dmal_utils.inference.blocks import blocks
from dmal_utils.model.chain import Chain, Layout, State
from dmal_utils.model.draws import CHAINS_PER_TEAM
from dmal_utils.model.likelihoods.likelihood import Likelihood, Marginals
from dmal_utils.model.screening import hints
from dmal_utils.model.surface.library import Library, library_of
from dmal_utils.model.surface.terms import joined
from dmal_utils.questions import Array

_SHORTEST_ROUND, _GROWTH = 2, 0.25  # in steps, and as a share of the steps so far
_FIRST_HINTS = 6  # steps before the residuals say anything about interactions
_FIRST_FIT = 12  # and before they do about the noise
_FIRST_EXACT = 20  # and before an approximate likelihood is near enough to be corrected
_KEPT_PER_ROUND = 48
_LIBRARY_STATES = 24  # of each chain
_WARM_UP = 0.25  # the share of a run that is dropped


class Population:
    def __init__(
        self,
        layout: Layout,
        likelihood: Likelihood,
        starts: Sequence[State],
        seed: np.random.SeedSequence,
        tick: Callable[[int], object],
    ) -> None:
        """`tick` is told of each step that a chain takes, and told 0 now and then."""
        rngs = map(np.random.default_rng, seed.spawn(len(starts)))
        self.chains = [Chain(layout, *each) for each in zip(starts, rngs, strict=True)]
        self.likelihood, self.steps, self._tick = likelihood, 0, tick
        self._prior, self._moments = layout.prior, np.empty(0)  # each chain's mean f and f²
        self.marginals: Marginals | None = None
        if all(start.weights.any() for start in starts):
            f = np.array([chain.f for chain in self.chains])
            self.marginals = Marginals(f.mean(axis=0), f.var(axis=0))
        self._times, self._states = [0], [[start] for start in starts]

    def run_to(self, steps: int) -> None:
        while self.steps < steps:
            self.run_round()

    def run_round(self) -> None:
        if self.marginals:
            self.likelihood = self.likelihood.centred_on(self.marginals)
            if self.steps >= _FIRST_FIT:
                self.likelihood = self.likelihood.fitted_to(self.marginals)
        likelihood, exact = self.likelihood, self.steps >= _FIRST_EXACT
        teams = [self._library(team) for team in blocks(len(self.chains), CHAINS_PER_TEAM)]
        libraries = [teams[index // CHAINS_PER_TEAM] for index in range(len(self.chains))]
        steps = max(_SHORTEST_ROUND, round(_GROWTH * self.steps))
        kept = set(np.linspace(steps, 1, min(steps, _KEPT_PER_ROUND)).round().astype(int).tolist())
        stop = Event()

        def run(chain: Chain, library: Library, states: list[State]) -> Array:
            sums = np.zeros((2, len(chain.f)))
            for step in range(1, steps + 1):
                if stop.is_set():
                    break
                state = chain.step(likelihood, library, exact=exact)
                if step in kept:
                    states.append(state)
                sums[0] += chain.f
                sums[1] += chain.f**2
                self._tick(1)
            return sums

        with blas().limit(limits=1) as limits, ThreadPoolExecutor(_threads(limits)) as pool:
            try:
                runs = [
                    pool.submit(run, *each)
                    for each in zip(self.chains, libraries, self._states, strict=True)
                ]
                while wait(runs, timeout=1).not_done:
                    self._tick(0)  # shows a progress bar during the first call, which compiles
            finally:
                stop.set()  # so that Ctrl-C need not wait for the chains
        self._moments = np.array([each.result() for each in runs]) / steps
        mean, square = self._moments.mean(axis=0)
        self.marginals = Marginals(mean, (square - mean**2).clip(0))
        self._times += [self.steps + step for step in sorted(kept)]
        self.steps += steps

    def states(self, each: int, chains: slice = slice(None)) -> list[State]:
        """At most `each` of every chain, evenly spaced after the warm-up, chain after chain."""
        times = np.linspace(_WARM_UP * self.steps, self.steps, each)
        taken = np.unique(np.interp(times, self._times, range(len(self._times))).round())
        return [states[int(index)] for states in self._states[chains] for index in taken]

    def _library(self, team: slice) -> Library:
        found = [state.terms for state in self.states(_LIBRARY_STATES, team)]
        if self.steps >= _FIRST_HINTS:
            response, precision, _ = self.chains[team][0].noise
            residual = response - self._moments[team, 0].mean(axis=0)
            found.append(hints(self.likelihood.data, self._prior, residual, precision))
        return library_of(joined(found))


@cache
def blas() -> ThreadpoolController:
    """Its threads spin for a while after each product, which takes cores from the chains."""
    return ThreadpoolController().select(user_api="blas")


def _threads(limits: object) -> int:
    """As many as BLAS was allowed, so that a worker which is held to one stays with one."""
    allowed = limits.get_original_num_threads()["blas"]  # type: ignore[attr-defined]
    return min(os.cpu_count() or 1, allowed or os.cpu_count() or 1)
