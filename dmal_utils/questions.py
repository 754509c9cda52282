"""What is on record, and what can be asked."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Kind = Literal["outcome", "comparison", "record"]

ACTIONS = (0, 1)  # the paper's
MOST_ACTIONS = 10  # that the default model takes


@dataclass(frozen=True)
class Records:
    """Observational data: covariates `x` (n, d), the `action` taken (n,) and its `outcome` (n,)."""

    x: Array
    action: Indices
    outcome: Array

    def __len__(self) -> int:
        return len(self.action)

    @property
    def actions(self) -> int:
        """How many there are. They are numbered from 0, the control."""
        return max(len(ACTIONS), int(self.action.max(initial=0)) + 1)

    def subset(self, rows: NDArray | slice) -> "Records":
        return Records(self.x[rows], self.action[rows], self.outcome[rows])

    def extended(self, questions: "Questions", outcomes: Array) -> "Records":
        """With one more row for each question."""
        return Records(
            np.concatenate([self.x, questions.x]),
            np.concatenate([self.action, questions.action]),
            np.concatenate([self.outcome, outcomes]),
        )


@dataclass(frozen=True)
class Questions:
    """Questions of one kind about the covariates `x` (C, d), which belong to the rows `unit` (C,).

    "outcome" asks an expert for f(x, action). "comparison" asks whether `action` beats `versus`,
    by default the other of two: 1 for yes and 0 for no. "record" asks nobody: its answer joins
    the posterior's `records` as one more row, and counts as if it had been there from the start.
    """

    unit: Indices
    x: Array
    action: Indices
    kind: Kind = "outcome"
    expert: str = ""  # who is asked, for a model that tells experts apart
    versus: Indices | None = None
    actions: int = len(ACTIONS)

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        kept = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        versus = None if self.versus is None else self.versus[kept]
        return replace(
            self, unit=self.unit[kept], x=self.x[kept], action=self.action[kept], versus=versus
        )

    @property
    def contrast(self) -> Array:
        """Weights (C, actions) that make each question's subject a linear function of f(x, ·)."""
        each = np.eye(self.actions)
        if self.kind != "comparison":
            return each[self.action]
        if self.versus is None and self.actions > len(ACTIONS):
            raise ValueError("Among more than two actions, a comparison needs `versus`.")
        return each[self.action] - each[1 - self.action if self.versus is None else self.versus]


def counterfactuals(records: Records) -> Questions:
    """For each unit: what would its outcome have been under each action that it did not get?"""
    unit, action = np.nonzero(records.action[:, None] != np.arange(records.actions))
    return Questions(unit, records.x[unit], action, actions=records.actions)


def comparisons(x: Array) -> Questions:
    """For each row of `x`: is action 1 the better of two? The subject is the effect τ(x)."""
    return Questions(np.arange(len(x)), x, np.ones(len(x), dtype=np.intp), "comparison")


def both_actions(x: Array, actions: int = len(ACTIONS)) -> Questions:
    """The outcome of every row of `x` under action 0, then under action 1, and so on."""
    unit = np.tile(np.arange(len(x)), actions)
    return Questions(unit, x[unit], np.repeat(np.arange(actions), len(x)), actions=actions)
