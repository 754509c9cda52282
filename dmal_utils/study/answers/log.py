"""The experts' answers as a log of entries: an answer, or the retraction of one."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime

from dmal_utils.questions import Kind
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.answers.cells import from_cells, to_cells
from dmal_utils.study.answers.contents import FORMAT, Entry
from dmal_utils.study.answers.experts import tidy
from dmal_utils.study.answers.given import as_given
from dmal_utils.study.answers.logfile import LogFile, Stored
from dmal_utils.study.answers.stamps import Stamps
from dmal_utils.study.errors import (
    MOST_ANSWERS,
    InputError,
    InputWarning,
    count,
    listing,
    refuse_all,
    refuse_past,
)
from dmal_utils.study.reading.labels import fold
from dmal_utils.study.wording import Wording


class AnswerLog:
    """With a path, the file is the only truth, and every call reads it again.

    The answers on the units in `corrected` count although their records have changed since.
    """

    def __init__(
        self, wording: Wording, path: str | os.PathLike[str] | None, corrected: object = ()
    ) -> None:
        self.wording, self.stamps = wording, Stamps(wording.cohort, corrected)
        self.file = None if path is None else LogFile(path, self._note)
        self._notes: list[str] = []
        self._stored: Stored | None = None
        self._given: dict[int, Answer] = {}  # by entry number
        self._standing: dict[int, Answer] = {}  # those that were not retracted or made void
        self._resolved: dict[tuple[str, ...], Answer] = {}
        self._last_entry = 0
        self._own: dict[int, Answer] = {}  # those that were given through this object
        self._refresh()

    def current(self) -> list[Answer]:
        """Each expert's latest answer to each question, oldest first."""
        self._refresh()
        return _latest(self._standing.values())

    def history(self) -> dict[int, Answer]:
        """Every answer by its entry number, whether it still counts or not."""
        self._refresh()
        return dict(self._given)

    @property
    def notes(self) -> list[str]:
        """What has happened to the file since it was opened. Each was also a warning."""
        self._refresh()
        return list(self._notes)

    @property
    def assumptions(self) -> list[str]:
        """What the answers' checks cannot settle."""
        self._refresh()
        entries = self._stored.entries if self._stored else {}
        older = sum(
            self.stamps.had_fewer_actions(answer.kind, entries[number].cells)
            for number, answer in self._standing.items()
            if number in entries
        )
        note = (
            f"The study counts {count(older, 'answer')} from a time when it had fewer actions. "
            "That is right only if the earlier actions still mean what they did."
        )
        return [note] * bool(older)

    def spelling(self, expert: object) -> str:
        """The name as it was first written, whatever its letter case and spacing now."""
        name = tidy(expert)
        known = (answer.expert for answer in self.history().values())
        return next((each for each in known if fold(each) == fold(name)), name)

    def add(self, answers: Sequence[Answer]) -> None:
        """Log all of them or none."""
        with self._locked():
            known = self.current()
            named = (replace(answer, expert=tidy(answer.expert)) for answer in answers)
            numbered = dict(enumerate(named, self._last_entry + 1))
            given = _one_spelling(self._given | numbered)
            new = {number: given[number] for number in numbered}
            refuse_past(MOST_ANSWERS, len(_latest([*known, *new.values()])), "answers", "The study")
            if self.file and new:
                self._append([self._cells(*entry) for entry in new.items()])
            self._given = given
            self._standing |= new
            self._own |= new
            self._last_entry += len(new)

    def last(self, expert: str | None = None) -> Answer | None:
        """The answer that `undo` would retract."""
        number = self._last_of(expert)
        return None if number is None else self._standing[number]

    def undo(self, expert: str | None = None, expected: Answer | None = None) -> Answer:
        """Retract the `expert`'s last answer given here, or else the last one in the file.

        With no `expert` it is anyone's last answer given here, or else the last unnamed one.
        """
        with self._locked():
            if (number := self._last_of(expert)) is None:
                whose = f" by {expert!r}" if expert else ""
                others = sorted({answer.expert for answer in self._standing.values()} - {""})
                advice = f" Name the expert whose answer to undo: {listing(others)}." * bool(others)
                raise InputError(f"There is no answer{whose} to undo.{advice}")
            answer = self._standing[number]
            if expected not in (None, answer):
                raise InputError(f"The last answer is now another one: {self.describe(answer)}.")
            if self.file:
                retraction = {"event": "retract", "retracts": str(number), "value": "", "exact": ""}
                self._append([self._cells(self._last_entry + 1, answer) | retraction])
            self._last_entry += 1
            return self._standing.pop(number)

    def describe(self, answer: Answer) -> str:
        wording, given = self.wording, as_given(self.wording, answer)
        unit = f"unit {wording.cohort.unit_texts[answer.row]}"
        by = f" (by {answer.expert})" if answer.expert else ""
        if answer.versus is not None:
            one, other = wording.action(answer.action), f'"{wording.actions[answer.versus]}"'
            if answer.value is None:
                return f"{given} whether {one} or {other} is better for {unit}{by}"
            return f"{one} is better than {other} for {unit}{by}"
        if answer.kind == "comparison" and answer.value is None:
            return f"{given} which {wording.treatment} is better for {unit}{by}"
        if answer.kind == "comparison":
            return f"{wording.action(answer.action)} is better for {unit}{by}"
        case = f"for {unit} with {wording.action(answer.action)}{by}"
        if answer.value is None:
            return f"{given} {wording.outcome} {case}"
        return f"{wording.outcome if answer.is_label else wording.quantity} is {given} {case}"

    def _last_of(self, expert: str | None) -> int | None:
        name = self.spelling(expert)
        theirs = [number for number, answer in self._standing.items() if answer.expert == name]
        own = [
            number for number, answer in self._own.items() if self._standing.get(number) == answer
        ]
        if expert is not None:
            own = [number for number in own if number in theirs]
        return max(own or theirs, default=None)

    def _locked(self) -> AbstractContextManager[None]:
        return self.file.locked() if self.file else nullcontext()

    def _append(self, rows: Sequence[Mapping[str, str]]) -> None:
        assert self.file
        self.file.append(rows)
        self._stored = None  # so that even a return to the old bytes is noticed

    def _cells(self, number: int, answer: Answer) -> dict[str, str]:
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return to_cells(self.stamps, answer) | {
            "format": FORMAT,
            "entry": str(number),
            "time": time,
        }

    def _refresh(self) -> None:
        if not self.file or (stored := self.file.read()) is self._stored:
            return
        name, entries = self.file.path.name, stored.entries
        retracted = {entry.retracts for entry in entries.values() if entry.retracts is not None}
        withdrawn = retracted | {number for number, e in entries.items() if e.event == "void"}
        given = _one_spelling(self._answers_in(stored, withdrawn, name))
        standing = {number: given[number] for number in given if number not in withdrawn}
        refuse_past(MOST_ANSWERS, len(_latest(standing.values())), "answers", name)
        lost = [
            self.describe(answer)
            for number, answer in self._standing.items()
            if number not in withdrawn and standing.get(number) != answer
        ]
        self._stored, self._given, self._standing = stored, given, standing
        self._last_entry = max([0, *entries, *retracted])
        if lost and not stored.foreign_backup:  # this is the last trace of them
            self._note(f"Another program removed answers from {name}: {'; '.join(lost)}.")

    def _answers_in(self, stored: Stored, withdrawn: set[int], name: str) -> dict[int, Answer]:
        """Only the `withdrawn` ones need not fit the records."""
        given, problems = {}, []
        for number, entry in stored.entries.items():
            # A void row no longer says which kind it was, but its check does.
            for kind in (kind for kind in KINDS if entry.event in (kind, "void")):
                try:
                    given[number] = self._answer(kind, entry)
                except InputError as error:
                    if number not in withdrawn:
                        where = f" of {name}.backup" if number in stored.missing else ""
                        problems.append(f"Row {entry.row}{where}: {error}")
        refuse_all(
            f"{name} holds answers that do not fit these records:",
            problems,
            "Restore the records, use another answers file, or set such a row's event to 'void'.",
        )
        return given

    def _answer(self, kind: Kind, entry: Entry) -> Answer:
        known = (kind, *entry.cells.values())
        if known not in self._resolved:
            self._resolved[known] = from_cells(self.stamps, kind, entry.cells)
        return self._resolved[known]

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.append(message)
        warnings.warn(message, InputWarning, stacklevel=2)


def _latest(answers: Iterable[Answer]) -> list[Answer]:
    latest: dict[object, Answer] = {}
    for answer in answers:
        latest.pop(answer.question, None)
        latest[answer.question] = answer
    return list(latest.values())


def _one_spelling(answers: Mapping[int, Answer]) -> dict[int, Answer]:
    first: dict[str, str] = {}
    return {
        number: replace(answer, expert=first.setdefault(fold(answer.expert), answer.expert))
        for number, answer in answers.items()
    }
