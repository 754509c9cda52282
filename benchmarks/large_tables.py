"""`Study` on large tables: wall time, memory, and whether its doubt stays honest."""

import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from studies import p_positive, study_of, table

from dmal_utils import model
from dmal_utils.questions import counterfactuals
from dmal_utils.simulation import problems


def clinical(columns):
    """Correlated covariates, a third of them yes or no, of which about ten matter."""

    def generate(rng, rows):
        x = 0.5 * rng.normal(size=(rows, 1)) + 0.85 * rng.normal(size=(rows, columns))
        x[:, 2::3] = x[:, 2::3] > 0.3
        return world(x, rng)

    return generate


def world(x, rng):
    risk = x[:, 0] + 0.4 * x[:, 1] ** 2 + x[:, 2] * x[:, 3] + np.sin(2 * x[:, 4]) + x[:, 6:] @ (
        0.3 / np.arange(1, x.shape[1] - 5)
    )  # fmt: skip
    effect = 0.5 * np.tanh(x[:, 0] + x[:, 7]) + 0.6 * (x[:, 9] > 0.5) - 0.5 * x[:, 5]
    effect += 0.15 * x[:, 1] * x[:, 10]
    mean = risk[:, None] + np.outer(effect, [0, 1])
    return problems.World(x, expit(x[:, 0] - x[:, 2]), mean, rng.normal(size=len(x)))


def quality(score):
    return f"{score['wrong']:.3f} wrong, {score['estimated']:.3f} estimated"


def whole_table(rows, columns, rng, *, binary=False):
    problem = problems.simulate(clinical(columns), rows, rng, binary=binary, targets=rows)
    start = time.perf_counter()
    decisions = study_of(problem.records).decide(table(problem.targets))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # KiB on Linux
    work = f"{rows:,} × {columns}{', binary' if binary else ''}, as many targets"
    score = quality(problem.score(p_positive(decisions)))
    print(f"| {work} | {seconds:.0f} s, {peak:.1f} GiB | {score} |", flush=True)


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


def against_long_chains(rng):
    problem = problems.simulate(clinical(30), 2_000, rng, targets=2_000)
    usual, long = (
        model.fit(problem.records, seed=effort, effort=effort).effect(problem.targets)
        for effort in (1, 10)
    )
    gap = np.sqrt(np.mean((usual.p_positive - long.p_positive) ** 2))
    print(
        f"| 2,000 × 30 beside chains ten times as long | | mean type_s {usual.type_s.mean():.3f} "
        f"beside {long.type_s.mean():.3f}; rms gap {gap:.3f} |"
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
    print("| work | time and peak memory so far | quality |\n|---|---|---|")
    problem = problems.simulate(clinical(30), 5_000, rng, targets=100)
    answer_and_suggest(problem, "a person", trusted=[])
    answer_and_suggest(problem, "a trusted source", trusted=[""])
    against_long_chains(rng)
    whole_table(6_000, 70, rng, binary=True)
    whole_table(10_000, 30, rng)
    calibration(rng)
    whole_table(100_000, 30, rng)


if __name__ == "__main__":
    main()
