"""Who gets which action when there is not enough for all."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Indices
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import InputError, count
from dmal_utils.study.policy.effects import INTERVAL
from dmal_utils.study.policy.knapsack import best_within
from dmal_utils.study.reading.cohort import Targets
from dmal_utils.study.reading.labels import text

Budget = float | Mapping[str, float]

_FORMS = "{'share': 0.2} for a share of the units, or {'cost': 5000} for a total of `action_cost`"


def allocate(
    beliefs: Beliefs, answers: list[Answer], targets: Targets, *, budget: Budget
) -> pd.DataFrame:
    """The actions with the most expected gain over the control for all, net of their costs."""
    kind, amount = _read_budget(budget, beliefs.utility.has_costs)
    posterior = beliefs.given(answers)
    ranking = beliefs.ranking(posterior, targets)
    costs, units = ranking.costs, np.arange(len(ranking))
    gains = ranking.effect - (costs - costs[:, :1])
    treats = np.broadcast_to(1.0 * (np.arange(costs.shape[1]) > 0), costs.shape)
    spending, limit = (treats, amount * len(units)) if kind == "share" else (costs, amount)
    if (action := best_within(gains, spending, limit)) is None:
        raise InputError(
            f"The budget is {amount:,.6g}, but even the cheapest actions cost "
            f"{costs.min(axis=1).sum():,.6g} in all."
        )
    lacking = beliefs.lacking(targets)
    compared = np.where(action > 0, action, ranking.best_treatment)
    table = pd.DataFrame(
        {
            "action": pd.Index(beliefs.cohort.actions.labels)[action],
            "effect": beliefs.utility.sign * ranking.effect[units, action] + 0.0,  # never −0
            "cost": costs[units, action],
            "gain": gains[units, action],
            "supported": ~(lacking[:, 0] | lacking[units, compared]),
        },
        index=targets.index,
    )
    total = sum(
        draws[action[rows], :, np.arange(draws.shape[2])].sum(axis=0, dtype=float)
        for rows, draws in beliefs.net_effects(posterior, targets)
    )
    allowed = f"{amount * 100:g}% of the units" if kind == "share" else f"a cost of {text(amount)}"
    table.attrs["notes"] = [
        _tally(beliefs, action, allowed, table["cost"].sum()),
        *_gain_notes(table, action, np.quantile(total, INTERVAL), gains.max(axis=1).sum()),
        *posterior.notes,
        *targets.notes,
    ]
    return table


def _read_budget(budget: object, has_costs: bool) -> tuple[str, float]:
    """Its kind and amount. A bare number is taken only where it can mean one thing."""
    named = isinstance(budget, Mapping) and len(budget) == 1
    kind, amount = "cost" if has_costs else "share", budget
    if isinstance(budget, Mapping) and named:
        ((kind, amount),) = budget.items()
    if kind not in ("share", "cost") or isinstance(amount, bool) or not isinstance(amount, Real):
        raise InputError(f"`budget` must be a number, {_FORMS}, not {budget!r}.")
    number = float(amount)
    if not number >= 0:
        raise InputError(f"`budget` must be 0 or more, not {budget!r}.")
    if kind == "cost" and not has_costs:
        raise InputError("A budget of cost needs `action_cost`, which says what each action costs.")
    if kind == "share" and number > 1:
        raise InputError(
            f"A share is at most 1, not {text(number)}: write 0.2 for 20% of the units. "
            "A total cost needs `action_cost`."
        )
    if kind == "cost" and not named and 0 < number <= 1:
        raise InputError(f"budget={budget!r} could be a share or a cost. Write {_FORMS}.")
    return kind, number


def _tally(beliefs: Beliefs, action: Indices, allowed: str, cost: float) -> str:
    actions = beliefs.cohort.actions
    given = ", ".join(
        f"{(action == code).sum():,} with {actions.name} = {text(label)}"
        for code, label in enumerate(actions.labels)
    )
    spent = f" That costs {cost:,.6g}." if beliefs.utility.has_costs else ""
    return f"Within {allowed}: {given}.{spent}"


def _gain_notes(table: pd.DataFrame, action: Indices, ends: Array, unlimited: float) -> list[str]:
    notes = [
        f"The expected gain over the control for all, net of any costs, is "
        f"{table['gain'].sum():,.4g} in total (95% interval {ends[0]:,.4g} to {ends[1]:,.4g}). "
        f"With no budget it would be {unlimited:,.4g}."
    ]
    if (guessed := (action > 0) & ~table["supported"].to_numpy()).any():
        notes.append(
            f"Not safe: {table['gain'][guessed].sum():,.4g} of that gain is from "
            f"{count(guessed.sum(), 'unsupported unit')}, whose effects the records cannot show. "
            "To spend nothing on those, leave them out of the targets."
        )
    return notes
