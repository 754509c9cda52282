"""From records to decisions: `Study` beside BCF and a causal forest. Wall time, on all cores."""

import time

import numpy as np
import pandas as pd
from peers import PEERS
from studies import p_positive, study_of, table

from dmal_utils.simulation import problems

DATA_SETS = {100: 6, 1_000: 3, 10_000: 1}  # of each problem, by rows
GENERATORS = [problems.interactions, problems.staircase, problems.skewed]
TARGET_RATIOS = {"BCF": 5, "Causal forest": 2}


def ours(records, targets):
    return p_positive(study_of(records).decide(table(targets)))


def measure(decide, problem):
    start = time.perf_counter()
    decided = decide(problem.records, problem.targets)
    return {"seconds": time.perf_counter() - start, **problem.score(decided)}


def main():
    methods = {"ours": ours} | {name: decide for name, (decide, _) in PEERS.items()}
    rng = np.random.default_rng(7)
    for decide in methods.values():  # imports and compilation are not timed
        measure(decide, problems.simulate(problems.waves, 100, rng))
    print("| rows | peer | ours | theirs | ratio | target | wrong decisions, ours / theirs |")
    print("|---|---|---|---|---|---|---|")
    for rows, count in DATA_SETS.items():
        drawn = [problems.simulate(each, rows, rng) for each in GENERATORS * count]
        means = {
            name: pd.DataFrame([measure(decide, problem) for problem in drawn]).mean()
            for name, decide in methods.items()
        }
        for peer, target in TARGET_RATIOS.items():
            we, they = means["ours"], means[peer]
            print(
                f"| {rows:,} | {peer} | {we.seconds:.2f} s | {they.seconds:.2f} s "
                f"| {they.seconds / we.seconds:.1f} | {target} "
                f"| {we.wrong:.3f} / {they.wrong:.3f} |"
            )


if __name__ == "__main__":
    main()
