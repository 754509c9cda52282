"""Which questions are still open, and what each one costs."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dmal_utils.questions import Array, Kind, Questions
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.cohort import Cohort, as_list
from dmal_utils.study.reading.labels import text

Costs: TypeAlias = Mapping[Any, float] | pd.Series | str | None

MOST_CANDIDATES = 10_000  # or one a record, if that is more
_LEAST_RELEVANCE = 0.02  # of the greatest, so that no topic is ruled out


class Candidates:
    """A grid of questions: one row a record, and one column a topic.

    A topic is an action whose outcome is asked, or a pair of actions to compare.
    """

    def __init__(
        self, cohort: Cohort, kind: Kind, answers: Iterable[Answer], exclude: Any, costs: Costs
    ) -> None:
        self._cohort, self._kind = cohort, kind
        self._actions = actions = len(cohort.actions.labels)
        pairs = np.transpose(np.triu_indices(actions, 1))
        self._topics = pairs if kind == "comparison" else np.arange(actions)[:, None]
        self._open = np.ones((len(cohort.records), len(self._topics)), bool)
        if kind == "outcome":
            self._open[np.arange(len(cohort.records)), cohort.records.action] = False
        for answer in answers:
            if answer.kind == kind:
                named = [each for each in (answer.action, answer.versus) if each is not None]
                self._open[cohort.place(answer.row), self._about(named)] = False
        for question in exclusions(exclude):
            self._open[self._cells(question)] = False
        self._prices = self._read_prices(costs)

    def questions(self, doubt: Array, rng: np.random.Generator) -> tuple[Questions, Array]:
        """The open ones and their costs.

        Of too many, a sample favours the cheap, and those on actions between which there is much
        `doubt` (actions, actions).
        """
        records, cells = self._cohort.records, np.flatnonzero(self._open)
        if len(cells) > (most := max(MOST_CANDIDATES, len(records))):
            relevance = doubt[*self._topics.T].reshape(len(self._topics), -1).sum(axis=1)
            relevance += _LEAST_RELEVANCE * relevance.max()
            # The first to arrive in a race of exponential waits are a weighted sample.
            waits = rng.exponential(size=len(cells)) * (self._prices / relevance)[self._open]
            cells = cells[np.sort(np.argpartition(waits, most)[:most])]
        places, topics = np.divmod(cells, len(self._topics))
        first, last = self._topics[topics, 0], self._topics[topics, -1]
        action = np.where(last == records.action[places], first, last)
        versus = first + last - action if self._kind == "comparison" else None
        questions = Questions(
            places, records.x[places], action, self._kind, versus=versus, actions=self._actions
        )
        return questions, self._prices[places, topics]

    def _about(self, actions: Iterable[int]) -> NDArray[np.bool_]:
        """The topics that involve all of these actions."""
        return (self._topics[:, :, None] == list(actions)).any(axis=1).all(axis=1)

    def _cells(self, question: Any) -> tuple[Any, ...]:
        """Those that a unit, a (unit, action) or a (unit, action, versus) names."""
        cohort = self._cohort
        several = isinstance(question, tuple | list) and len(question) in (2, 3)
        unit, *labels = question if several and cohort.find(question) is None else [question]
        place = cohort.places[cohort.row(unit)]
        return place, self._about(map(cohort.actions.index, labels)) & (place >= 0)

    def _read_prices(self, costs: Costs) -> Array:
        cohort, prices = self._cohort, np.ones(self._open.shape)
        if isinstance(costs, str):
            prices *= cohort.column(costs).numbers()[cohort.rows, None]
        elif isinstance(costs, Mapping | pd.Series):
            for question, cost in costs.items():
                if not isinstance(cost, int | float | np.number):
                    raise InputError(f"The cost of {question!r} must be a number, not {cost!r}.")
                prices[self._cells(question)] = cost
        elif costs is not None:
            raise InputError("`costs` is a column's name, or a dict or Series from unit to cost.")
        if (wrong := self._open & ~(np.isfinite(prices) & (prices > 0))).any():
            unit = cohort.unit_texts[cohort.rows[wrong.any(axis=1).argmax()]]
            has = text(prices[wrong][0]) or "none"
            raise InputError(f"A cost must be above 0, but unit {unit!r} has {has}.")
        return prices


def exclusions(exclude: Any) -> list[Any]:
    return as_list(exclude["unit"] if isinstance(exclude, pd.DataFrame) else exclude)
