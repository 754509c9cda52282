"""Which questions are still open, and what each one costs."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dmal_utils.questions import Array, Kind, Questions
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.cohort import Cohort, as_list

Costs: TypeAlias = Mapping[Any, float] | pd.Series | str | None


def open_questions(
    cohort: Cohort, kind: Kind, answers: Iterable[Answer], exclude: Any, costs: Costs
) -> tuple[Questions, Array]:
    """One question a record, about the action that it did not get."""
    records = cohort.records
    other = 1 - records.action
    free = np.ones(len(records), bool)
    for answer in answers:
        place = cohort.place(answer.row)
        if answer.kind == kind and (kind == "comparison" or answer.action == other[place]):
            free[place] = False
    for question in exclusions(exclude):
        free[_places(cohort, kind, question)] = False
    places = np.flatnonzero(free)
    prices = _prices(cohort, kind, costs)[places]
    if (wrong := ~(np.isfinite(prices) & (prices > 0))).any():
        unit = cohort.unit_texts[cohort.rows[places[wrong][0]]]
        raise InputError(f"A cost must be above 0, but unit {unit!r} has {prices[wrong][0]:g}.")
    return Questions(places, records.x[places], other[places], kind), prices


def exclusions(exclude: Any) -> list[Any]:
    return as_list(exclude["unit"] if isinstance(exclude, pd.DataFrame) else exclude)


def _places(cohort: Cohort, kind: Kind, question: Any) -> list[int]:
    """The candidate, if there is one, that a unit or a (unit, action) pair names."""
    pair = isinstance(question, tuple | list) and len(question) == 2
    pair = pair and cohort.find(question) is None
    place = cohort.places[cohort.row(question[0] if pair else question)]
    taken = pair and cohort.actions.index(question[1]) == cohort.records.action[place]
    return [] if place < 0 or (taken and kind == "outcome") else [place]


def _prices(cohort: Cohort, kind: Kind, costs: Costs) -> Array:
    if isinstance(costs, str):
        return cohort.table.column(costs).numbers()[cohort.rows]
    if not isinstance(costs, Mapping | pd.Series | None):
        raise InputError("`costs` is a column's name, or a dict or Series from unit to cost.")
    prices = np.ones(len(cohort.records))
    for question, cost in () if costs is None else costs.items():
        if not isinstance(cost, int | float | np.number):
            raise InputError(f"The cost of {question!r} must be a number, not {cost!r}.")
        prices[_places(cohort, kind, question)] = cost
    return prices
