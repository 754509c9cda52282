"""IHDP trials that set the fixed look-ahead beside the authors' refits.

`benchmarks/refit_decisions.py` stores them, and notebook 11 reruns a sample. To make the refits
affordable, every criterion scores only the `k` nearest candidates, and the refits use our fit and
skip the 20 outer nodes of 32 (0.05% of the weight).
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dmal_utils import gp, ihdp
from dmal_utils.criteria import decision_error, decision_kl, random, targeted_ig
from dmal_utils.gp import refits
from dmal_utils.loop import ask
from dmal_utils.notebook.repetitions import repeat
from dmal_utils.questions import Array, counterfactuals

_DRAWS, _SEED = 10, 0

_quick_refit = partial(refits.refitted, engine="numpy", least_weight=1e-3)
AIMED: dict[str, refits.GPCriterion] = {
    "fixed": decision_error,
    "fixed_kl": decision_kl,
    "fixed_ig": targeted_ig,
    "refit": partial(_quick_refit, gain=refits.fall_in_error),
    "refit_kl": partial(_quick_refit, gain=refits.divergence),
    "refit_ig": partial(_quick_refit, gain=refits.fall_in_entropy),
}
ARMS = (*AIMED, "random")


def run(
    *,
    targets: int,
    surface: str,
    scaling: str,
    k: int,
    questions: int,
    arms: Iterable[str] = ARMS,
    workers: int = 1,
) -> pd.DataFrame:
    """A row for each target and arm. Fewer `targets` give the first rows of more."""
    tasks = ihdp.plan(targets=targets, surfaces=_DRAWS, surface=surface, seed=_SEED)
    one = partial(_one_target, scaling=scaling, k=k, questions=questions, arms=tuple(arms))
    rows = repeat(one, tasks, seed=_SEED, workers=workers)
    return rows.assign(k=k, questions=questions, surface=surface, scaling=scaling)


def _one_target(
    task: tuple[int, int, Array],
    rng: np.random.Generator,
    *,
    scaling: str,
    k: int,
    questions: int,
    arms: Iterable[str],
) -> Iterator[dict[str, Any]]:
    child, draw, means = task
    trial = ihdp.trial(means, child, rng).scaled(scaling)
    start = gp.fit(trial.records, remember=True)
    for arm in arms:
        criterion: Any = random if arm == "random" else refits.among_nearest(AIMED[arm], k)
        steps = ask(
            start,
            counterfactuals(trial.records),
            trial.target,
            criterion=criterion,
            expert=trial.expert,
            questions=questions,
            rng=deepcopy(rng),  # so that an arm does not depend on which others are run
        )
        asked, posteriors = zip(*steps, strict=True)
        yield {
            "criterion": arm,
            "child": child,
            "draw": draw,
            "first_decision": start.effect(trial.target).action[0],
            "first_unit": asked[1].unit[0],
            "first_action": asked[1].action[0],
            "correct": int(posteriors[-1].effect(trial.target).action[0] == (trial.effect > 0)),
        }
