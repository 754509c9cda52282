"""What holding the hyperparameters fixed while scoring costs in correct decisions, on IHDP.

Every child is the target of three runs with the same records and answers. One scores with the fixed
look-ahead, and two with the authors' refits: by decision error, and by their exploring decision KL.
To make those affordable, all three score only the nearest candidates, the refits skip the 20 outer
nodes of 32 (0.05% of the weight), and they use our fit. Those scores are first checked against
GPy's with all nodes. A fourth run asks at random, for scale. Takes about 25 minutes on one core,
and rewrites the table that notebook 05 publishes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from dmal_utils import gp, ihdp
from dmal_utils.criteria import random
from dmal_utils.gp.refits import decision_aware
from dmal_utils.loop import ask
from dmal_utils.notebook.claims import estimate
from dmal_utils.notebook.repetitions import repeat
from dmal_utils.questions import counterfactuals

QUESTIONS = 5
SHORTCUTS = {"engine": "numpy", "least_weight": 1e-3}
REFITS = {
    "refit": {"lookahead": "refit", "explore": False},
    "refit_kl": {"lookahead": "refit", "explore": True},
}
TABLE = Path(__file__).parent / "results" / "refit_decisions.csv"


def check_against_gpy(tasks):
    rng = np.random.default_rng(0)
    for child, _, means in tasks:
        trial = ihdp.trial(means, child, rng)
        scene = gp.fit(trial.records), counterfactuals(trial.records), trial.target
        for settings in REFITS.values():
            ours = decision_aware(k=2, **settings, **SHORTCUTS)(*scene)
            theirs = decision_aware(k=2, **settings)(*scene)
            # The skipped weight times γ̂′ ≤ ½. The KL has no such cap, and loses a share instead.
            share = 0.02 if settings["explore"] else 0
            np.testing.assert_allclose(ours, theirs, atol=3e-4, rtol=share)


def run(tasks, name, criterion, workers):
    def one_target(task, rng):
        child, draw, means = task
        trial = ihdp.trial(means, child, rng)
        scene = gp.fit(trial.records), counterfactuals(trial.records), trial.target
        steps = ask(*scene, criterion=criterion, expert=trial.expert, questions=QUESTIONS, rng=rng)
        questions, posteriors = zip(*steps, strict=True)
        yield {
            "criterion": name,
            "child": child,
            "draw": draw,
            "first_decision": posteriors[0].effect(trial.target).action[0],
            "first_unit": questions[1].unit[0],
            "first_action": questions[1].action[0],
            "correct": int(posteriors[-1].effect(trial.target).action[0] == (trial.effect > 0)),
        }

    return repeat(one_target, tasks, seed=0, workers=workers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=747)
    parser.add_argument("--k", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path, default=TABLE)
    options = parser.parse_args()

    tasks = ihdp.plan(targets=options.targets, surfaces=10, surface="C", seed=0)
    check_against_gpy(tasks[:3])
    criteria = {
        "fixed": decision_aware(k=options.k),
        **{name: decision_aware(k=options.k, **each, **SHORTCUTS) for name, each in REFITS.items()},
        "random": random,
    }
    results = pd.concat(run(tasks, *named, options.workers) for named in criteria.items())
    results = results.assign(k=options.k, questions=QUESTIONS)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    results.to_csv(options.out, index=False)

    correct = results.pivot_table(index="draw", columns="criterion", values="correct")
    print("| work | fixed look-ahead | refit | difference (95% interval) |\n|---|---|---|---|")
    for name in REFITS:
        gap = estimate(correct["fixed"] - correct[name])
        print(
            f"| correct decisions, {len(tasks)} targets, k = {options.k}, {name} "
            f"| {correct['fixed'].mean():.3f} | {correct[name].mean():.3f} "
            f"| {gap.measured:+.3f} ({gap.low:+.3f} to {gap.high:+.3f}) |"
        )


if __name__ == "__main__":
    main()
