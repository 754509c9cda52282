"""From records to decisions: the time of `Study` and of BCF, and how far two seeds disagree.

Each uses the cores that it does by default. Run it with nothing else running.
"""

import time
from functools import cache

import numpy as np
import ours
import peers
from clinical import clinical
from runner import SEED, Entrant, run

from dmal_utils.notebook.stored import OURS
from dmal_utils.simulation import problems

NARROW = [problems.interactions, problems.staircase, problems.skewed]
SIZES = {
    "100 rows": (100, NARROW),
    "1,000 rows": (1_000, NARROW),
    "10,000 rows": (10_000, NARROW),
    "60 covariates": (1_000, [clinical(60)]),
}
DATA_SETS = {"100 rows": 6, "1,000 rows": 3, "10,000 rows": 3, "60 covariates": 2}
ENTRANTS = {
    OURS: Entrant(ours.studied, DATA_SETS),
    "BCF": Entrant(peers.bcf, DATA_SETS, "stochtree"),
}


@cache
def warm_up(method):
    """Imports and compilation are not timed."""
    problem = problems.draw("waves", 0, seed=SEED)
    method(problem.records, problem.targets)


def timed(method, problem, seed):
    warm_up(method)
    wall, cpu = time.perf_counter(), time.process_time()
    _, p_positive = method(problem.records, problem.targets, seed=seed)
    return p_positive, time.perf_counter() - wall, time.process_time() - cpu


def measure(method, repetition, problem):
    rows, generators = SIZES[problem]
    rng = problems.stream(problem, repetition, SEED)
    drawn = problems.simulate(generators[repetition % len(generators)], rows, rng)
    (first, second), wall, cpu = zip(*(timed(method, drawn, seed) for seed in (0, 1)), strict=True)
    return {
        "seconds": np.mean(wall),
        "cpu_seconds": np.mean(cpu),
        "monte_carlo_error": np.sqrt(np.mean((first - second) ** 2) / 2),
        "wrong": drawn.score(first)["wrong"],
    }


if __name__ == "__main__":
    run(measure, ENTRANTS, usual=list(ENTRANTS), problem=SIZES)
