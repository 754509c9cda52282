"""The table of every action's prospects, where `decisions` gives only the best."""

import numpy as np
import pandas as pd

from dmal_utils.inference.blocks import blocks
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.reading.cohort import Targets

INTERVAL = (0.025, 0.975)
_TARGETS_AT_ONCE = 64  # few, because ten actions' draws are copied several times

_MEANING = (
    "outcome is what to expect on average for such a unit. effect is that minus the control's, "
    "with a 95% interval from low to high. p_best is the chance that the action is the best one, "
    "net of any costs. supported is False where similar units hardly ever got the action, so that "
    "its outcome is the model's guess. An effect needs the control's support too."
)


def effects(beliefs: Beliefs, answers: list[Answer], targets: Targets) -> pd.DataFrame:
    """One row for each target and action, under the target's index, with the control first."""
    posterior, outcome = beliefs.given(answers), beliefs.cohort.outcome
    ranking = beliefs.ranking(posterior, targets)
    expected, ends = np.empty(ranking.effect.shape), np.zeros((2, *ranking.effect.shape))
    for rows in blocks(len(ranking), _TARGETS_AT_ONCE):
        draws = posterior.outcomes(targets.x[rows])
        expected[rows] = draws.mean(axis=1, dtype=float).T
        gains = outcome.sign * (draws[1:] - draws[0])
        ends[:, rows, 1:] = np.quantile(gains, INTERVAL, axis=1).transpose(0, 2, 1)
    columns = {
        "outcome": outcome.for_model(expected),  # which undoes itself
        "effect": outcome.sign * ranking.effect + 0.0,  # no −0 for the control
        "low": ends[0],
        "high": ends[1],
        **({"cost": ranking.costs} if beliefs.utility.has_costs else {}),
        "p_best": ranking.p_best,
        "supported": ~beliefs.lacking(targets),
    }
    labels = pd.Index(beliefs.cohort.actions.labels)
    table = pd.DataFrame(
        {"action": labels[np.tile(np.arange(len(labels)), len(ranking))]}
        | {name: values.ravel() for name, values in columns.items()},
        index=targets.index.repeat(len(labels)),
    )
    table.attrs["notes"] = [_MEANING, *posterior.notes, *targets.notes]
    return table
