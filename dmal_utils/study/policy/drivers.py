"""Which covariates the effect varies with.

Each draw of the effect is projected on a sum of functions of one covariate each. So a covariate
gets no credit for another that it only goes along with.
"""

from typing import Any

import numpy as np
import pandas as pd

from dmal_utils.inference.blocks import blocks
from dmal_utils.questions import Array
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.policy.additive import Additive, inverse
from dmal_utils.study.policy.averages import MOSTLY, Interval
from dmal_utils.study.policy.variables import Variable
from dmal_utils.study.reading.cohort import Targets
from dmal_utils.study.wording import Wording

_COLUMNS = [
    "covariate",
    "action",
    "share",
    "lowest",
    "highest",
    "difference",
    "low",
    "high",
    "clear",
]
_SAMPLE = 5_000  # targets
_KNOTS = 3
_ROWS_PER_COLUMN = 2  # of the basis, below which covariates cannot be told apart
_LEAST_SHARE = 0.02  # a smaller one may be the projection's own error
_NOTABLE_REST = 0.25
_MEANING = (
    "share is the part of the variance of the estimated effects that a covariate accounts for. "
    "difference is the effect in its highest group minus that in its lowest, with the other "
    "covariates held fixed. It is clear if its 95% interval lies above 0."
)


def drivers(
    beliefs: Beliefs, wording: Wording, answers: list[Answer], targets: Targets
) -> pd.DataFrame:
    """A row for each covariate and each action but the control: the clear ones, then by share."""
    cohort, actions = beliefs.cohort, range(1, len(wording.actions))
    order = np.lexsort(targets.x.T)
    sample = np.random.default_rng(beliefs.seed).permutation(order)[:_SAMPLE]
    basis = Additive(cohort.covariates, targets.x[sample], knots=_KNOTS)
    design = basis.design(targets.x[sample])
    slopes, effects, doubt = _projected(beliefs, answers, targets.x[sample], design)
    variance = np.maximum(effects.var(axis=1), np.finfo(float).tiny)

    rows = []
    for name, columns in basis.columns.items():
        variable = Variable(wording, targets.table, name)
        members = {each: each.holds(variable.values[sample]) for each in variable.groups()}
        members = {each: mask for each, mask in members.items() if mask.any()}
        if len(members) < 2:
            continue
        own = design[:, columns]
        centres = np.array([own[mask].mean(axis=0) for mask in members.values()])
        for action in actions:
            part = slopes[action][:, columns]
            share = (
                np.cov(own @ part.mean(axis=0), effects[action], ddof=0)[0, 1] / variance[action]
            )
            contrast = _contrast(part @ centres.T, list(members))
            clear = contrast["low"] > 0 and abs(share) >= _LEAST_SHARE
            rows.append(
                {"covariate": name, "action": action, "share": share, "clear": clear} | contrast
            )
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"clear": bool})
    table = table.sort_values(["clear", "share"], ascending=False, ignore_index=True)

    notes = [_finding(wording, table[table["action"] == each], each) for each in actions]
    rest = (effects - slopes.mean(axis=1) @ design.T).var(axis=1)
    notes += [
        f"{rest[each] / variance[each]:.0%} of the variance of the effect of "
        f"{wording.action(each)} comes from combinations of covariates, which this table does not "
        "show. A rule can."
        for each in actions
        if rest[each] > max(_NOTABLE_REST * variance[each], doubt[each])
    ]
    if len(design) < _ROWS_PER_COLUMN * design.shape[1]:
        notes.append("There are too few targets to tell the covariates well apart.")
    if (unsupported := beliefs.lacking(targets).any(axis=1).mean()) > MOSTLY:
        notes.append(
            f"For {unsupported:.0%} of the targets, similar units hardly ever got one of the "
            "actions. So this is largely extrapolation."
        )
    table["action"] = [cohort.actions.labels[each] for each in table["action"]]
    table.attrs["notes"] = [*notes, _MEANING, *targets.notes]
    return table


def _projected(
    beliefs: Beliefs, answers: list[Answer], x: Array, design: Array
) -> tuple[Array, Array, Array]:
    """Least-squares slopes (actions, draws, columns), and the mean effects (actions, targets).

    The last is each action's posterior variance of an effect, on average over the targets.
    """
    posterior, sums, means, doubt = beliefs.given(answers), np.zeros(()), [], np.zeros(())
    for rows in blocks(len(x)):
        effects = beliefs.utility.sign * posterior.effects(x[rows]).astype(float)
        sums = sums + effects @ design[rows]
        means.append(effects.mean(axis=1))
        doubt = doubt + effects.var(axis=1).sum(axis=1) / len(x)
    return sums @ inverse(design.T @ design), np.hstack(means), doubt


def _contrast(draws: Array, groups: list[Any]) -> dict[str, Any]:
    """Between the groups with the lowest and the highest mean of `draws` (draws, groups)."""
    lowest, *_, highest = np.argsort(draws.mean(axis=0), kind="stable")
    difference = Interval.of(draws[:, highest] - draws[:, lowest])
    ends = {"lowest": str(groups[lowest]), "highest": str(groups[highest])}
    return ends | difference.columns("difference")


def _finding(wording: Wording, rows: pd.DataFrame, action: int) -> str:
    subject = f"the effect of {wording.action(action)}"
    if not rows["clear"].any():
        return f"No single covariate clearly drives {subject}."
    each = [
        f"where {row.highest} than where {row.lowest}, by "
        + Interval(row.difference, row.low, row.high).words(wording)
        for row in rows[rows["clear"]].itertuples()
    ]
    return f"With the other covariates held fixed, {subject} is higher {'; and '.join(each)}."
