"""What holding the hyperparameters fixed while scoring costs in correct decisions, on IHDP.

The trials are those of `dmal_utils.refit_trials`, whose shortcuts are first checked against GPy
with all nodes. `decisions` rewrites the table that notebook 05 publishes: every child, on raw
outcomes. `grid` rewrites notebook 11's: fewer children, with every criterion, scaling and surface.
They take about 20 and 4 minutes on one core.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from dmal_utils import gp, ihdp, refit_trials
from dmal_utils.gp.refits import among_nearest, decision_aware
from dmal_utils.notebook.claims import estimate
from dmal_utils.questions import counterfactuals

RESULTS = Path(__file__).parent / "results"
REFITS = {"refit": False, "refit_kl": True}  # whether each explores
# The surfaces, scalings and settings of each table.
DESIGNS = {
    "decisions": (
        ["C"],
        ["raw"],
        {"targets": 747, "k": 5, "questions": 5, "arms": ["fixed", *REFITS, "random"]},
    ),
    "grid": (["C", "even"], ihdp.SCALINGS, {"targets": 60, "k": 3, "questions": 3}),
}


def check_against_gpy():
    ((child, _, means),) = ihdp.plan(targets=1, surfaces=1, surface="C", seed=0)
    trial = ihdp.trial(means, child, np.random.default_rng(0))
    scene = gp.fit(trial.records, remember=True), counterfactuals(trial.records), trial.target
    for arm, explore in REFITS.items():
        ours = among_nearest(refit_trials.AIMED[arm], 2)(*scene)
        theirs = decision_aware(k=2, lookahead="refit", explore=explore)(*scene)
        # The skipped weight times γ̂′ ≤ ½. The KL has no such cap, and loses a share instead.
        np.testing.assert_allclose(ours, theirs, atol=3e-4, rtol=0.02 if explore else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=DESIGNS, default="decisions")
    parser.add_argument("--targets", type=int)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    surfaces, scalings, settings = DESIGNS[options.table]
    settings = settings | {"targets": options.targets or settings["targets"]}

    check_against_gpy()
    results = pd.concat(
        refit_trials.run(surface=surface, scaling=scaling, workers=options.workers, **settings)
        for surface, scaling in product(surfaces, scalings)
    )
    out = options.out or RESULTS / f"refit_{options.table}.csv"
    out.parent.mkdir(parents=True, exist_ok=True)
    results.to_csv(out, index=False)

    correct = results.pivot_table(index="draw", columns="criterion", values="correct")
    print("| work | fixed look-ahead | refit | difference (95% interval) |\n|---|---|---|---|")
    for name in REFITS:
        gap = estimate(correct["fixed"] - correct[name])
        print(
            f"| correct decisions, {settings['targets']} targets, {name} "
            f"| {correct['fixed'].mean():.3f} | {correct[name].mean():.3f} "
            f"| {gap.measured:+.3f} ({gap.low:+.3f} to {gap.high:+.3f}) |"
        )


if __name__ == "__main__":
    main()
