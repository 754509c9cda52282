"""`Study` on 100,000 records of 30 covariates, with as many targets: time and peak memory."""

import resource

import ours
from clinical import clinical
from fit_and_decide import timed
from runner import SEED, Entrant, run

from dmal_utils.notebook.stored import OURS
from dmal_utils.simulation import problems

ROWS, COVARIATES = 100_000, 30


def measure(method, repetition, problem):
    rng = problems.stream(problem, repetition, SEED)
    drawn = problems.simulate(clinical(COVARIATES), ROWS, rng, targets=ROWS)
    p_positive, wall, cpu = timed(method, drawn, repetition)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # KiB on Linux
    return {"seconds": wall, "cpu_seconds": cpu, "gibibytes": peak} | drawn.score(p_positive)


if __name__ == "__main__":
    run(measure, {OURS: Entrant(ours.studied, 1)}, problem=[f"{ROWS:,} × {COVARIATES}"])
