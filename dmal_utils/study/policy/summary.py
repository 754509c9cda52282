"""The table of average effects, each with a second opinion and its sensitivity."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import count, listing
from dmal_utils.study.policy.additive import Additive
from dmal_utils.study.policy.averages import MOSTLY, Interval, mean_effects, status
from dmal_utils.study.policy.doubly_robust import scores_of
from dmal_utils.study.policy.groups import Group, groups_of, read_by
from dmal_utils.study.policy.sensitivity import Confounding, confounding
from dmal_utils.study.reading.cohort import Targets
from dmal_utils.study.wording import Wording

_MEANING = (
    "low and high bound the mean effect with 95% probability. It is clear if that shows whether "
    "the action beats the control, net of any cost. dr_effect is a doubly robust estimate from the "
    "records alone, by other models. confounder_needed is the share of the unexplained variance of "
    "both treatment and outcome that a hidden confounder must explain to overturn the effect. "
    "confounder_measured is that share for the strongest covariate."
)


@dataclass(frozen=True)
class _Line:
    """One action in one group. The intervals are in the analyst's direction."""

    group: Group
    action: int
    effect: Interval
    cost: float
    status: str
    unsupported: float
    second: Interval
    hidden: Confounding


def summary(
    beliefs: Beliefs,
    wording: Wording,
    answers: list[Answer],
    targets: Targets,
    *,
    by: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """A row for each group and each action but the control. The notes start with the findings."""
    by = read_by(by, targets)
    lines = _lines(beliefs, answers, targets, groups_of(beliefs, wording, targets, by))
    table = pd.DataFrame([_row(wording, line) for line in lines])
    if not beliefs.utility.has_costs:
        del table["cost"]
    table.attrs["notes"] = [
        *(_finding(wording, lines, action) for action in _best_first(lines, beliefs.utility.sign)),
        *_warnings(wording, lines, answers),
        *_not_modelled(wording, by),
        _MEANING,
        *beliefs.from_records.notes,
        *targets.notes,
    ]
    return table


def _lines(
    beliefs: Beliefs, answers: list[Answer], targets: Targets, groups: list[Group]
) -> list[_Line]:
    records, sign = beliefs.cohort.records, beliefs.utility.sign
    costs, lacking = beliefs.utility.costs(targets), beliefs.lacking(targets)
    members = np.array([group.members for group in groups])
    draws = mean_effects(beliefs.given(answers), targets.x, members)
    basis = Additive(beliefs.cohort.covariates, records.x, knots=1)
    lines = []
    for place, group in enumerate(groups):
        share, like = group.weights(beliefs, targets)
        for action in group.actions:
            gain = Interval.of(draws[action, :, place])
            cost = float((costs[action] - costs[0])[group.members].mean())
            unsupported = group.unsupported(lacking, action)
            second = scores_of(beliefs).effect(action, share, like).signed(sign)
            hidden = Confounding()
            if unsupported <= MOSTLY:  # else there is no comparison to confound
                net = gain.middle - cost
                hidden = confounding(
                    records, basis, like[: len(records)], action=action, effect=net
                )
            verdict = status(gain, cost, unsupported)
            lines.append(
                _Line(group, action, gain.signed(sign), cost, verdict, unsupported, second, hidden)
            )
    return lines


def _row(wording: Wording, line: _Line) -> dict[str, Any]:
    strongest = line.hidden.strongest
    return {
        "group": line.group.name,
        "action": wording.cohort.actions.labels[line.action],
        "n": int(line.group.members.sum()),
        **line.effect.columns("effect"),
        "cost": line.cost,
        "status": line.status,
        "unsupported": line.unsupported,
        **line.second.columns("effect", "dr_"),
        "confounder_needed": line.hidden.needed,
        "confounder_measured": line.hidden.measured,
        "strongest": strongest and wording.term(strongest).name,
    }


def _best_first(lines: list[_Line], sign: int) -> list[int]:
    """The actions, by their gain over all targets net of cost."""
    overall = [line for line in lines if line.group is lines[0].group]
    ranked = sorted(overall, key=lambda line: line.cost - sign * line.effect.middle)
    return [line.action for line in ranked]


def _finding(wording: Wording, lines: list[_Line], action: int) -> str:
    """The average over all targets, or the first one after it that the records can support."""
    own = [line for line in lines if line.action == action]
    line = next((each for each in own if each.status != "unsupported"), own[0])
    size = count(int(line.group.members.sum()), "unit")
    whom = "all targets" if line is own[0] else f"the group {line.group.name!r}"
    words = (
        f'Over {whom} ({size}), {wording.action(action)} in place of "{wording.actions[0]}" '
        f"changes {wording.quantity} by {line.effect.words(wording)} on average."
    )
    net = ", net of cost" * bool(line.cost)
    if line.status == "doubtful":
        words += f" That leaves open which of the two is better{net}."
    elif np.isfinite(line.hidden.needed):
        words += f" To overturn that{net}, {_sensitivity(wording, line.hidden)}"
    if own[0].status == "unsupported":
        words += (
            f" The average over all cannot be relied on: for {own[0].unsupported:.0%} of the "
            "targets, similar units hardly ever got one of the two actions."
        )
    return words


def _sensitivity(wording: Wording, hidden: Confounding) -> str:
    needed = (
        f"a hidden confounder must explain {hidden.needed:.1%} of what is unexplained in both "
        "treatment and outcome."
    )
    if not hidden.strongest:
        return f"{needed} No covariate explains more of both than chance would."
    verdict = "would be enough" if hidden.measured >= hidden.needed else "would not be enough"
    name = wording.term(hidden.strongest).name
    return f"{needed} One like the strongest covariate, {name} ({hidden.measured:.1%}), {verdict}."


def _warnings(wording: Wording, lines: list[_Line], answers: list[Answer]) -> list[str]:
    def names(some: list[_Line]) -> str:
        several = len(wording.actions) > 2
        return listing(
            each.group.name + f" ({wording.actions[each.action]})" * several for each in some
        )

    notes = []
    if unsupported := [line for line in lines if line.status == "unsupported"]:
        notes.append(
            "Mostly unsupported, so that both estimates are extrapolations and may be far off: "
            f"{names(unsupported)}."
        )
    apart = [
        line
        for line in lines
        if line.status != "unsupported" and line.second.excludes(line.effect.middle)
    ]
    if apart:
        notes.append(
            f"The effect lies outside the doubly robust interval for {names(apart)}, so it depends "
            f"on the model{' or on the answers' * bool(answers)}."
        )
    if lacking := [line for line in lines if np.isnan(line.second.middle)]:
        notes.append(f"Too few records, clusters or targets for a dr_effect: {names(lacking)}.")
    if answers:
        notes.append(f"effect counts {count(len(answers), 'answer')}, and dr_effect none.")
    return notes


def _not_modelled(wording: Wording, by: list[str]) -> list[str]:
    cohort = wording.cohort
    known = {cohort.actions.name, *(column.name for column in cohort.columns)}
    return [
        f"{name!r} is no covariate, so effect differs between its groups only as their covariates "
        "do. If it was measured after the treatment, dr_effect is biased in them."
        for name in by
        if not any(cohort.table.headers[place] in known for place in cohort.table.matches(name))
    ]
