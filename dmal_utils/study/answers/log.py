"""The expert's answers as a log of entries: an answer, or the retraction of one."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import cast

from dmal_utils.questions import Kind
from dmal_utils.study import wording
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.answers.logfile import Contents, LogFile
from dmal_utils.study.answers.stamps import Stamps
from dmal_utils.study.errors import MOST_ANSWERS, InputError, InputWarning, refuse_all, refuse_past
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.labels import fold, key, text


class AnswerLog:
    """With a path, the file is the only truth, and every call reads it again."""

    def __init__(self, cohort: Cohort, path: str | os.PathLike[str] | None) -> None:
        self.file = None if path is None else LogFile(path)
        self._cohort, self._stamps = cohort, Stamps(cohort)
        self._contents = Contents()
        self._standing: dict[int, Answer] = {}  # by entry number: all that were not retracted
        self._resolved: dict[tuple[str, ...], Answer] = {}
        self._last_entry = 0
        self._own: set[int] = set()
        self._refresh()

    def current(self) -> list[Answer]:
        """The latest answer to each question, oldest first."""
        self._refresh()
        return _latest(self._standing.values())

    def add(self, answers: Sequence[Answer], *, repeats: bool = True) -> int:
        """Log all of them or none, and return how many. A repeat is equal to a current answer."""
        with self._locked():
            known = self.current()
            new = [answer for answer in answers if repeats or answer not in known]
            refuse_past(MOST_ANSWERS, len(_latest([*known, *new])), "answers", "The study")
            numbered = dict(enumerate(new, self._last_entry + 1))
            if self.file and new:
                self._append([self._cells(*entry) for entry in numbered.items()])
            self._standing |= numbered
            self._own |= numbered.keys()
            self._last_entry += len(new)
        return len(new)

    def undo(self) -> Answer:
        """Retract the last answer given here, or else the last one in the file."""
        with self._locked():
            if not self.current():
                raise InputError("There is no answer to undo.")
            number = self._last_own_entry()
            if self.file:
                cells = self._cells(self._last_entry + 1, self._standing[number])
                blank = {"value": "", "exact": ""}
                self._append([cells | blank | {"event": "retract", "retracts": str(number)}])
            self._last_entry += 1
            return self._standing.pop(number)

    @property
    def last_own(self) -> Answer:
        """The last answer given here that stands, or else the last one in the file."""
        return self._standing[self._last_own_entry()]

    def _last_own_entry(self) -> int:
        return max(self._own & self._standing.keys() or self._standing)

    def describe(self, answer: Answer) -> str:
        cohort = self._cohort
        action = wording.action(cohort, answer.action)
        unit = f"unit {cohort.unit_texts[answer.row]}"
        if answer.kind == "comparison":
            return f"{action} is better for {unit}"
        return f"{cohort.outcome.quantity} is {text(answer.value)} for {unit} under {action}"

    def _locked(self) -> AbstractContextManager[None]:
        return self.file.locked() if self.file else nullcontext()

    def _append(self, rows: Sequence[Mapping[str, str]]) -> None:
        assert self.file
        self.file.append(rows)
        self._contents = Contents()  # so that even a return to the old bytes is noticed

    def _cells(self, number: int, answer: Answer) -> dict[str, str]:
        value = text(answer.value) if answer.kind == "outcome" else ""
        return self._stamps.stamp(answer.kind, answer.row, answer.action) | {
            "format": "1",
            "entry": str(number),
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "event": answer.kind,
            "value": value,
            "exact": value and f"v{value}",
        }

    def _refresh(self) -> None:
        if not self.file or (contents := self.file.read()) is self._contents:
            return
        name = self.file.path.name
        entries = _by_entry(contents.rows, name)
        retracted = {
            int(key(cells["retracts"])) for _, cells in entries.values() if _is(cells, "retract")
        }
        standing, problems = {}, []
        for number, (row, cells) in entries.items():
            if number not in retracted and _is(cells, *KINDS):
                try:
                    standing[number] = self._answer(cells)
                except InputError as error:
                    problems.append(f"Row {row}: {error}")
        refuse_all(
            f"{name} holds answers that do not fit these records:",
            problems,
            "Restore the records, use another answers file, or set such a row's event to 'void'.",
        )
        refuse_past(MOST_ANSWERS, len(_latest(standing.values())), "answers", name)
        voided = {number for number, (_, cells) in entries.items() if _is(cells, "void")}
        lost = [
            self.describe(answer)
            for number, answer in self._standing.items()
            if number not in retracted | voided and standing.get(number) != answer
        ]
        self._contents, self._standing = contents, standing
        self._last_entry = max([0, *entries, *retracted])
        if contents.torn:
            _warn(f"{name} ends in an unfinished line, which is ignored: {contents.torn[:80]!r}.")
        if lost:
            _warn(f"Another program removed answers from {name}. They were: {'; '.join(lost)}.")

    def _answer(self, cells: Mapping[str, str]) -> Answer:
        known = tuple(cells.values())
        if known not in self._resolved:
            kind = cast(Kind, fold(cells["event"]))
            row, action = self._stamps.resolve(kind, cells)
            value = _exact_value(cells) if kind == "outcome" else 1.0
            if self._cohort.outcome.pair and not 0 <= value <= 1:
                raise InputError(f"the chance for unit {cells['unit']!r} is {value}.")
            self._resolved[known] = Answer(kind, row, action, value)
        return self._resolved[known]


def _latest(answers: Iterable[Answer]) -> list[Answer]:
    latest: dict[object, Answer] = {}
    for answer in answers:
        latest.pop(answer.question, None)
        latest[answer.question] = answer
    return list(latest.values())


def _is(cells: Mapping[str, str], *events: str) -> bool:
    return fold(cells["event"]) in events


def _by_entry(
    rows: Mapping[int, dict[str, str]], name: str
) -> dict[int, tuple[int, dict[str, str]]]:
    """In the order of writing, however a spreadsheet has sorted them."""
    entries: dict[int, tuple[int, dict[str, str]]] = {}
    for row, cells in rows.items():
        where = f"{name}, row {row}"
        if key(cells["format"]) != "1":
            raise InputError(f"{where} is in format {cells['format']!r}, and only 1 is known.")
        if not _is(cells, *KINDS, "retract", "void"):
            raise InputError(f"{where} has the unknown event {cells['event']!r}.")
        for column in ("entry", "retracts") if _is(cells, "retract") else ("entry",):
            if not re.fullmatch("[0-9]{1,9}", key(cells[column])):
                raise InputError(f"{where}: {column} must be a number, not {cells[column]!r}.")
        first, same = entries.setdefault(int(key(cells["entry"])), (row, cells))
        if same != cells:
            raise InputError(f"{where} has the same entry number as row {first}.")
    return dict(sorted(entries.items()))


def _exact_value(cells: Mapping[str, str]) -> float:
    """`exact`, as long as `value` is that number as a spreadsheet might have saved it."""
    shown = cells["value"].replace("−", "-").replace(",", ".")
    exact = re.fullmatch(r"v(-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]{1,2})?)", cells["exact"].lower())
    try:
        number = Decimal(shown)
        last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent))
        agrees = exact and abs(number - Decimal(exact[1])) <= last_digit * Decimal("0.51")
        if exact and re.fullmatch(r"-?[0-9]+\.[0-9]{3}", exact[1]):
            # Where the point separates thousands, a spreadsheet takes 1.234 for 1234.
            agrees = agrees or number == 1000 * Decimal(exact[1])
    except (InvalidOperation, ValueError):
        agrees = any(map(str.isdigit, shown))  # 3.5 can turn into the third of May
    if not (exact and agrees):
        raise InputError(
            f"the value for unit {cells['unit']!r} is {cells['value']!r}, but its exact copy is "
            f"{cells['exact']!r}. Make the two agree."
        )
    return float(exact[1])


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=5)
