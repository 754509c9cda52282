"""What is on record, and what can be asked."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Kind = Literal["outcome", "comparison", "record"]

ACTIONS = (0, 1)


@dataclass(frozen=True)
class Records:
    """Observational data: covariates `x` (n, d), the `action` taken (n,) and its `outcome` (n,)."""

    x: Array
    action: Indices
    outcome: Array

    def __len__(self) -> int:
        return len(self.action)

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

    "outcome" asks an expert for f(x, action). "comparison" asks whether `action` beats the other
    action: 1 for yes and 0 for no. "record" asks nobody: its answer joins the posterior's `records`
    as one more row, and counts as if it had been there from the start.
    """

    unit: Indices
    x: Array
    action: Indices
    kind: Kind = "outcome"
    expert: str = ""  # who is asked, for a model that tells experts apart

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        kept = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        return replace(self, unit=self.unit[kept], x=self.x[kept], action=self.action[kept])

    @property
    def contrast(self) -> Array:
        """Weights (C, actions) that make each question's subject a linear function of f(x, ·)."""
        chosen = np.eye(len(ACTIONS))[self.action]
        return 2 * chosen - 1 if self.kind == "comparison" else chosen


def counterfactuals(records: Records) -> Questions:
    """For each unit: what would its outcome have been under the action it did not get?"""
    return Questions(np.arange(len(records)), records.x, 1 - records.action)


def comparisons(x: Array) -> Questions:
    """For each row of `x`: is action 1 the better one? The subject is the effect τ(x)."""
    return Questions(np.arange(len(x)), x, np.ones(len(x), dtype=np.intp), "comparison")


def both_actions(x: Array) -> Questions:
    """The outcome of every row of `x` under action 0, and then under action 1."""
    unit = np.tile(np.arange(len(x)), len(ACTIONS))
    return Questions(unit, x[unit], np.repeat(ACTIONS, len(x)))
