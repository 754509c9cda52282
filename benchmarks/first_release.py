"""What ten answers from a good expert gained under release 0.1.0, for notebook 09 to compare with.

That model expected a near-perfect expert. This script runs on its code, for about ten minutes:

    mkdir output/0.1.0 && git archive 2f3c84c | tar -x -C output/0.1.0
    PYTHONPATH=output/0.1.0 .venv/bin/python benchmarks/first_release.py
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from dmal_utils import model, problems
from dmal_utils.criteria import decision_error
from dmal_utils.loop import ask
from dmal_utils.questions import comparisons, counterfactuals

SEED, REPETITIONS, TARGETS, QUESTIONS, NOISE = 0, 8, 20, 10, 0.05


def rows(repetition, outcome, name):
    binary, rng = outcome == "binary", np.random.default_rng([SEED, repetition])
    problem = problems.draw(name, repetition, seed=SEED, binary=binary)
    records = problem.records
    start = model.fit(records, binary=binary, seed=repetition)
    type_s = start.effect(problem.targets).type_s
    doubtful = np.argsort(-np.minimum(type_s, 0.05), kind="stable")[:TARGETS]
    targets, positive = problem.targets[doubtful], problem.effect[doubtful] > 0
    truth = ndtri(problem.mean.clip(1e-6, 1 - 1e-6)) if binary else problem.mean
    said = rng.normal(truth, NOISE * (1 if binary else records.outcome.std()))

    def expert(questions):
        value = np.vecdot(said[questions.unit], questions.contrast)
        if questions.kind == "comparison":
            return 1.0 * (value > 0)
        return ndtr(value) if binary else value

    def brier(posterior):
        return np.mean((posterior.effect(targets).p_positive - positive) ** 2)

    for candidates in (counterfactuals(records), comparisons(records.x)):
        options = {"criterion": decision_error, "expert": expert, "rng": rng}
        *_, (_, end) = ask(start, candidates, targets, questions=QUESTIONS, **options)
        key = {"seed": SEED, "outcome": outcome, "problem": name, "repetition": repetition}
        yield key | {"kind": candidates.kind, "gain": brier(start) - brier(end)}


if __name__ == "__main__":
    tasks = product(range(REPETITIONS), ["continuous", "binary"], problems.SUITE)
    table = pd.DataFrame([row for task in tasks for row in rows(*task)])
    path = Path(__file__).parent / "results" / "first_release.csv"
    table.to_csv(path, index=False, float_format="%.4f")
    print(table.groupby(["outcome", "kind"]).gain.mean())
