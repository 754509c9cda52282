"""What ties a question to its record, in a form that no spreadsheet alters.

A spreadsheet turns the id 007 into 7 and 1-2 into a date, so the `check` cell identifies the unit
and the action, and the readable cells only have to be consistent with it. Its recipe is part of the
answers format: do not change it.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations
from urllib.parse import quote, unquote

from dmal_utils.questions import Kind
from dmal_utils.study.answers.question import Question
from dmal_utils.study.answers.spreadsheets import could_become
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.cohort import Cohort, as_list
from dmal_utils.study.reading.format_1 import as_format_1, outcome_scale
from dmal_utils.study.reading.labels import fold, text

CHECK = re.compile(r"k([0-9a-f]{12})-([0-9a-f]{6})-([0-9a-f]{6})-([0-9a-f]{12})(?:-([0-9a-f]{6}))?")


class Stamps:
    """The records of the units in `corrected` may have changed since their stamps were made."""

    def __init__(self, cohort: Cohort, corrected: object = ()) -> None:
        self.cohort = cohort
        self._corrected = {cohort.row(unit) for unit in as_list(corrected)}
        self._names = [column.name for column in cohort.columns]
        self._actions = [digest(6, key) for key in cohort.actions.keys]
        self._all = tuple(range(len(self._actions)))
        self._choices: dict[tuple[str, str], tuple[int, ...]] = {}

    def stamp(self, question: Question) -> dict[str, str]:
        """The cells that tie a question to its record."""
        cohort, kind, row = self.cohort, question.kind, question.row
        record, versus = self._record(row, self._names), as_list(question.versus)
        parts = (
            digest(12, cohort.unit_texts[row]),
            self._actions[question.action],
            self._meaning(kind, self._all),
            digest(12, *record.values()),
            *(self._actions[each] for each in versus),
        )
        return {
            "unit": cohort.unit_texts[row],
            "action": text(cohort.actions.labels[question.action]),
            "versus": "".join(text(cohort.actions.labels[each]) for each in versus),
            "about": self._about(kind),
            "covariates": f"[{'|'.join(quote(name, safe=' ') for name in self._names)}]",
            "trace": "t" + "-".join(_trace(record)),
            "check": "k" + "-".join(parts),
        }

    def resolve(
        self, kind: Kind, cells: Mapping[str, str], *, format_1: bool
    ) -> tuple[Question, float]:
        """The question that a stamp was made for, if it still means the same.

        With it comes the factor that turns an outcome of that time into one of today.
        """
        if format_1:
            with suppress(InputError):  # the records may have been saved in another form since
                return self._format_1._resolve(kind, cells), self._format_1_scale
        return self._resolve(kind, cells), 1.0

    def had_fewer_actions(self, kind: Kind, cells: Mapping[str, str]) -> bool:
        """Whether the treatment has gained an action since a stamp that resolves was made."""
        meaning = cells["check"].lower().split("-")[2]
        among = self._actions_then(kind, meaning) or self._format_1._actions_then(kind, meaning)
        return among != self._all

    @cached_property
    def _format_1(self) -> "Stamps":
        stamps = Stamps(as_format_1(self.cohort))
        stamps._corrected = self._corrected
        return stamps

    @cached_property
    def _format_1_scale(self) -> float:
        return outcome_scale(self.cohort)

    def _resolve(self, kind: Kind, cells: Mapping[str, str]) -> Question:
        cohort, name = self.cohort, f"unit {cells['unit']!r}"
        if not (check := CHECK.fullmatch(cells["check"].lower())):
            raise InputError(f"the check of {name} is missing or damaged: {cells['check']!r}.")
        unit_digest, action_digest, meaning, record, versus_digest = check.groups()
        if not (then := self._actions_then(kind, meaning)):
            raise InputError(
                f"the {kind} question on {name} was about {cells['about']!r}, but this study is "
                f"about {self._about(kind)!r}."
            )
        if (row := self._rows.get(unit_digest)) is None:
            raise InputError(f"{name} is no longer in {cohort.table.name}.")
        digests = [action_digest, *as_list(versus_digest)]
        paired = kind == "comparison" and len(then) > 2
        if cells["versus"] and not paired:
            raise InputError("`versus` is for a comparison among more than two actions. Empty it.")
        known = {self._actions[each] for each in then}
        if not len(digests) == len(set(digests) & known) == 1 + paired:
            raise InputError(f"the check of {name} is damaged: {cells['check']!r}.")
        actions = [self._actions.index(each) for each in digests]
        labels = [text(label) for label in cohort.actions.labels]
        readable = [("unit", cohort.unit_texts, row)]
        readable += zip(("action", "versus"), (labels, labels), actions, strict=False)
        for field, among, position in readable:
            if not could_become(among[position], cells[field], among):
                raise InputError(
                    f"it names the {field} {cells[field]!r}, but the question was for "
                    f"{among[position]!r}."
                )
        if row not in self._corrected:
            self._check_record(row, record, cells)
        cohort.place(row)
        if kind == "comparison" and not paired and len(self._all) > 2:
            actions.append(sum(then) - actions[0])  # of two, the other went without saying
        return Question(kind, row, *actions)

    def _actions_then(self, kind: str, meaning: str) -> tuple[int, ...]:
        """The actions that a stamp was made among, or none if it meant another thing.

        A new action changes neither what another would bring, nor which of two others is better.
        """
        if (kind, meaning) not in self._choices:
            sets = (
                c for size in range(len(self._all), 1, -1) for c in combinations(self._all, size)
            )
            fitting = (among for among in sets if self._meaning(kind, among) == meaning)
            self._choices[kind, meaning] = next(fitting, ())
        return self._choices[kind, meaning]

    def _check_record(self, row: int, stamped: str, cells: Mapping[str, str]) -> None:
        table, unit = self.cohort.table, self.cohort.unit_texts[row]
        advice = "If this is still the same unit, list it under `corrected` to keep its answers."
        names = [unquote(each) for each in cells["covariates"].strip("[]").split("|")]
        if gone := [each for each in names if len(table.matches(each)) != 1]:
            raise InputError(
                f"the record of unit {unit!r} no longer has the column {gone[0]!r}. {advice}"
            )
        record = self._record(row, names)
        if stamped == digest(12, *record.values()):
            return
        traces = zip(record, _trace(record), cells["trace"].lower()[1:].split("-"), strict=False)
        changed = [repr(name) for name, now, then in traces if now == then]
        where = f"column {' or '.join(changed)}" if changed else "more than one column"
        if not cells["trace"]:
            where = f"one or more of {listing(record)}"
        raise InputError(
            f"the record of unit {unit!r} has changed since the question was put, in {where}. "
            f"{advice}"
        )

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {digest(12, unit): row for row, unit in enumerate(self.cohort.unit_texts)}

    def _about(self, kind: str) -> str:
        actions, outcome = self.cohort.actions, self.cohort.outcome
        labels = " or ".join(map(text, actions.labels))
        better = f", {outcome.direction} is better" if kind == "comparison" else ""
        return f"{outcome.quantity} by {actions.name} ({labels}){better}"

    def _meaning(self, kind: str, among: Sequence[int]) -> str:
        actions, outcome = self.cohort.actions, self.cohort.outcome
        event = outcome.pair.keys[1] if outcome.pair else ""
        better = outcome.direction if kind == "comparison" else ""
        columns = fold(actions.name), fold(outcome.name)
        return digest(
            6, kind, *columns, *sorted(actions.keys[each] for each in among), event, better
        )

    def _record(self, row: int, covariates: Sequence[str]) -> dict[str, str]:
        cohort = self.cohort
        names = [cohort.actions.name, cohort.outcome.name, *sorted(covariates, key=fold)]
        return {name: cohort.table.column(name).essence(row) for name in names}


def _trace(record: Mapping[str, str]) -> list[str]:
    """A digest of the record without each cell. If one cell changes, only its digest stays.

    A digest of each cell by itself would give the cell away.
    """
    cells = list(record.values())
    return [digest(4, *cells[:place], *cells[place + 1 :]) for place in range(len(cells))]


def digest(length: int, *parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode()).hexdigest()[:length]
