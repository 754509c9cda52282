"""What ties a question to its record, in a form that no spreadsheet alters.

A spreadsheet turns the id 007 into 7 and 1-2 into a date, so the `check` cell identifies the unit
and the action, and the readable cells only have to be consistent with it. Its recipe is part of the
answers format: do not change it.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from urllib.parse import quote, unquote

from dmal_utils.study.answers.spreadsheets import could_become
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.labels import fold, text

CHECK = re.compile(r"k([0-9a-f]{12})-([0-9a-f]{6})-([0-9a-f]{6})-([0-9a-f]{12})")
FIELDS = ("unit", "action", "about", "covariates", "check")


class Stamps:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self._names = [column.name for column in cohort.columns]

    def stamp(self, kind: str, row: int, action: int) -> dict[str, str]:
        """The `FIELDS` of a question."""
        cohort = self._cohort
        parts = (
            _digest(12, cohort.unit_texts[row]),
            _digest(6, cohort.actions.keys[action]),
            self._meaning(kind),
            self._record(row, self._names),
        )
        return {
            "unit": cohort.unit_texts[row],
            "action": text(cohort.actions.labels[action]),
            "about": self._about(kind),
            "covariates": f"[{'|'.join(quote(name, safe=' ') for name in self._names)}]",
            "check": "k" + "-".join(parts),
        }

    def resolve(self, kind: str, cells: Mapping[str, str]) -> tuple[int, int]:
        """The row and action that a stamp was made for, if they still mean the same."""
        cohort, name = self._cohort, f"unit {cells['unit']!r}"
        if not (check := CHECK.fullmatch(cells["check"].lower())):
            raise InputError(f"the check of {name} is missing or damaged: {cells['check']!r}.")
        unit_digest, action_digest, meaning, record = check.groups()
        if meaning != self._meaning(kind):
            raise InputError(
                f"the {kind} question on {name} was about {cells['about']!r}, but this study is "
                f"about {self._about(kind)!r}."
            )
        if (row := self._rows.get(unit_digest)) is None:
            raise InputError(f"{name} is no longer in {cohort.table.name}.")
        action = int(action_digest == _digest(6, cohort.actions.keys[1]))
        if action_digest != _digest(6, cohort.actions.keys[action]):
            raise InputError(f"the check of {name} is damaged: {cells['check']!r}.")
        originals = {"unit": cohort.unit_texts[row], "action": text(cohort.actions.labels[action])}
        for field, original in originals.items():
            if not could_become(original, cells[field]):
                raise InputError(
                    f"it names the {field} {cells[field]!r}, but the question was for {original!r}."
                )
        names = [unquote(each) for each in cells["covariates"].strip("[]").split("|")]
        if gone := [each for each in names if len(cohort.table.matches(each)) != 1]:
            raise InputError(f"the record of {name} no longer has the column {gone[0]!r}.")
        if record != self._record(row, names):
            raise InputError(
                f"the record of unit {originals['unit']!r} has changed since the question was put."
            )
        cohort.place(row)
        return row, action

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {_digest(12, unit): row for row, unit in enumerate(self._cohort.unit_texts)}

    def _about(self, kind: str) -> str:
        actions, outcome = self._cohort.actions, self._cohort.outcome
        labels = " or ".join(map(text, actions.labels))
        better = f", {outcome.direction} is better" if kind == "comparison" else ""
        return f"{outcome.quantity} by {actions.name} ({labels}){better}"

    def _meaning(self, kind: str) -> str:
        actions, outcome = self._cohort.actions, self._cohort.outcome
        event = outcome.pair.keys[1] if outcome.pair else ""
        better = outcome.direction if kind == "comparison" else ""
        columns = fold(actions.name), fold(outcome.name)
        return _digest(6, kind, *columns, *sorted(actions.keys), event, better)

    def _record(self, row: int, covariates: Sequence[str]) -> str:
        cohort = self._cohort
        names = [cohort.actions.name, cohort.outcome.name, *sorted(covariates, key=fold)]
        return _digest(12, *(cohort.table.column(name).essence(row) for name in names))


def _digest(length: int, *parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode()).hexdigest()[:length]
