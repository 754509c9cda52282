"""`Study` on large tables: the wait after an answer, and whether its doubt stays honest."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from clinical import clinical, world
from ours import study_of, table

from dmal_utils import model
from dmal_utils.questions import counterfactuals
from dmal_utils.simulation import problems


def quality(score):
    return f"{score['wrong']:.3f} wrong, {score['estimated']:.3f} estimated"


def answer_and_suggest(problem, source, trusted):
    study = study_of(problem.records, trusted=trusted)
    targets, seconds = table(problem.targets), []
    said = np.random.default_rng(0).normal(problem.mean, 0.1)
    question = study.suggest(targets)
    for _ in range(20):
        unit, action = question.unit.iloc[0], question.action.iloc[0]
        start = time.perf_counter()
        study.answer(unit, action, said[unit, action])
        question = study.suggest(targets)
        seconds.append(time.perf_counter() - start)
    print(
        f"| an answer from {source} and the next suggestion, 5,000 × 30 "
        f"| median {np.median(seconds):.2f} s, worst {max(seconds):.2f} s | |"
    )


def calibration(rng, data_sets=3):
    scores = []
    for _ in range(data_sets):
        near = problems.simulate(clinical(30), 20_000, rng, targets=5_000)
        posterior = model.fit(near.records)
        for stretch in (1, 2, 4):
            x = near.targets * np.where(np.arange(30) % 3 == 2, 1, stretch)
            problem = replace(near, targets=x, effect=np.diff(world(x, rng).mean)[:, 0])
            scores.append({"stretch": stretch, **problem.score(posterior.effect(x).p_positive)})
    for stretch, score in pd.DataFrame(scores).groupby("stretch").mean().iterrows():
        print(f"| 20,000 × 30, targets spread {stretch} times as wide | | {quality(score)} |")


def main():
    rng = np.random.default_rng(11)
    records = problems.simulate(problems.waves, 100, rng).records
    answered = model.fit(records).update(counterfactuals(records)[:1], np.zeros(1))
    answered.effect(records.x)  # compilation is not timed
    print("| work | time | quality |\n|---|---|---|")
    problem = problems.simulate(clinical(30), 5_000, rng, targets=100)
    answer_and_suggest(problem, "a person", trusted=[])
    answer_and_suggest(problem, "a trusted source", trusted=[""])
    calibration(rng)


if __name__ == "__main__":
    main()
