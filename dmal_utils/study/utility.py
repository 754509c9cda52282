"""What makes one action better than another: the outcome's direction, the costs and the margin."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.cohort import Targets
from dmal_utils.study.reading.labels import code_for, text
from dmal_utils.study.reading.strays import refuse_strays
from dmal_utils.study.reading.table import Table
from dmal_utils.study.wording import Wording

ActionCost = Mapping[Any, float | str]

_LARGEST = 1e30  # of an amount, because the draws are in single precision
_AS_A_CHANCE = (
    "For a two-valued outcome it is a difference in chance, below 1: 0.02 means two percentage "
    "points."
)


class Utility:
    """An action is worth `sign` × its expected outcome, minus its cost.

    So a cost counts against its action whichever way is better. An action that is worth up to
    `margin` less than the best is no wrong decision. Both are in the outcome's units.
    """

    def __init__(
        self, wording: Wording, action_cost: ActionCost | None = None, margin: float = 0
    ) -> None:
        self._wording, self._cohort = wording, wording.cohort
        self.sign = self._cohort.outcome.sign
        self.margin = self._amount(margin, "`margin`")
        if self.margin < 0:
            raise InputError(f"`margin` must be 0 or more, not {margin!r}.")
        if not isinstance(action_cost, Mapping | None):
            raise InputError(
                "`action_cost` maps an action to an amount or to a column's name, as in "
                f"{{{self._cohort.actions.labels[-1]!r}: 0.5}}."
            )
        self._costs: dict[int, float | str] = {}
        for label, cost in (action_cost or {}).items():
            if (action := self._action(label)) in self._costs:
                raise InputError(f"`action_cost` names {wording.action(action)} twice.")
            self._costs[action] = (
                self._cost_column(cost)
                if isinstance(cost, str)
                else self._amount(cost, f"The cost of {label!r}")
            )

    @property
    def has_costs(self) -> bool:
        return any(self._costs.values())

    def costs(self, targets: Targets) -> Array:
        """What each action costs for each target: (actions, targets)."""
        costs = np.zeros((len(self._cohort.actions.labels), len(targets.x)))
        for action, cost in self._costs.items():
            costs[action] = self._read(targets.table, cost) if isinstance(cost, str) else cost
        return costs

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.has_costs:
            each = ", ".join(
                f"{self._wording.action(action)} costs "
                + (f"what column {cost!r} says" if isinstance(cost, str) else text(cost))
                for action, cost in sorted(self._costs.items())
            )
            notes.append(
                f"Decisions are net of cost, in units of {self._wording.measure}: {each}. "
                "Effects are before cost."
            )
        if self.margin:
            notes.append(
                f"A decision counts as wrong only if another action is better by more than "
                f"{self._wording.amount(self.margin)}."
            )
        return notes

    def _action(self, label: object) -> int:
        actions = self._cohort.actions
        codes = self._cohort.table.column(actions.name).value_labels
        try:
            return actions.index(code_for(self._wording.own_action(label), codes))
        except InputError as error:
            raise InputError(f"`action_cost`: {error}") from None

    def _amount(self, amount: object, what: str) -> float:
        number = float(amount) if isinstance(amount, Real) else np.nan
        if isinstance(amount, bool) or not abs(number) < _LARGEST:
            raise InputError(f"{what} must be a number in the outcome's units, not {amount!r}.")
        if self._cohort.outcome.pair and abs(number) >= 1:
            raise InputError(f"{what} is {amount!r}. {_AS_A_CHANCE}")
        return number

    def _cost_column(self, name: str) -> str:
        """The records' own name for it. A gap matters only once that record is a target."""
        cohort = self._cohort
        try:
            column = cohort.column(name)
        except InputError as error:
            raise InputError(f"`action_cost` takes {name!r} for a column, but {error}") from None
        if column.name in (cohort.actions.name, cohort.outcome.name):
            raise InputError(
                f"`action_cost` cannot use {column.name!r}: a cost must be known before deciding."
            )
        column.numbers()
        if column.name not in cohort.genuine:
            refuse_strays(column)
        return column.name

    def _read(self, table: Table, name: str) -> Array:
        if not table.matches(name):
            raise InputError(f"{table.name} must have the column {name!r}, for `action_cost`.")
        column = self._cohort.covariates.cleared(table.column(name), name)
        costs = column.numbers()
        if table is not self._cohort.table and name not in self._cohort.genuine:
            refuse_strays(column, beside=self._cohort.column(name).values)
        if (unusable := ~(np.abs(costs) < _LARGEST) | column.holds_dates).any():
            raise InputError(f"{column.where(unusable)} is no cost, but every target needs one.")
        if self._cohort.outcome.pair:
            costs = costs / 100 if column.unit == "%" else costs
            if (large := np.abs(costs) >= 1).any():
                raise InputError(f"{column.where(large)} is a cost. {_AS_A_CHANCE}")
        return costs
