"""Score the peers on the suite of notebook 07, which reads the table that this writes.

Needs the `peers` extra, and about 15 minutes of one core.
"""

from importlib.metadata import version
from pathlib import Path

import pandas as pd
from peers import PEERS
from tqdm import tqdm

from dmal_utils.simulation import problems

SEED = 0
REPETITIONS = {"continuous": 20, "binary": 10}


def rows(outcome, name, repetition):
    binary = outcome == "binary"
    problem = problems.draw(name, repetition, seed=SEED, binary=binary)
    for model, (decide, package) in PEERS.items():
        p_positive = decide(problem.records, problem.targets, binary=binary, seed=repetition)
        yield {
            "model": model,
            "version": f"{package} {version(package)}",
            "seed": SEED,
            "outcome": outcome,
            "problem": name,
            "repetition": repetition,
            **problem.score(p_positive),
        }


if __name__ == "__main__":
    tasks = [
        (outcome, name, repetition)
        for outcome, count in REPETITIONS.items()
        for name in problems.SUITE
        for repetition in range(count)
    ]
    table = pd.DataFrame([row for task in tqdm(tasks) for row in rows(*task)])
    table.to_csv(Path(__file__).parent / "results" / "peers.csv", index=False, float_format="%.4g")
    print(table.groupby(["outcome", "model"])[["wrong", "estimated", "brier"]].mean().round(3))
