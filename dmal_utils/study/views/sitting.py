"""One expert's sitting: the question at hand, and what answering, skipping and undoing do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.given import read_answer
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.answers.question import Question, questions_in
from dmal_utils.study.errors import whole
from dmal_utils.study.policy.candidates import exclusions


@dataclass(frozen=True)
class Skip:
    """A question that was set aside, and the expert's last answer at that time."""

    question: Question
    after: Answer | None


class Sitting:
    """`suggest(exclude=...)` gives the next question, until the expert has `goal` answers."""

    def __init__(
        self,
        log: AnswerLog,
        suggest: Callable[..., pd.DataFrame],
        *,
        kind: Kind,
        expert: str,
        exclude: Any,
        goal: int | None,
    ) -> None:
        if goal is not None:
            whole("goal", goal, 1)
        self.wording, self.log, self.expert, self.goal = log.wording, log, expert, goal
        self._suggest, self._kind, self._excluded = suggest, kind, exclusions(exclude)
        self._skips: list[Skip] = []
        self.question: Question | None = None
        self.advance()

    @property
    def answered(self) -> int:
        expert = self.log.spelling(self.expert)
        return sum(answer.expert == expert for answer in self.log.current())

    def advance(self) -> None:
        """Choose a question, unless one is at hand."""
        if self.question or (self.goal and self.answered >= self.goal):
            return
        cohort = self.wording.cohort
        skipped = [cohort.units[skip.question.row] for skip in self._skips]
        best = self._suggest(exclude=[*self._excluded, *skipped])
        self.question = next(iter(questions_in(best, self._kind, cohort)), None)

    def read(self, given: object) -> Answer:
        """`given` as an answer to the question at hand. Nothing is saved yet."""
        asked = self.question
        assert asked
        return read_answer(
            self.wording,
            asked.kind,
            asked.row,
            asked.action,
            given,
            self.expert,
            versus=asked.versus,
        )

    def save(self, answer: Answer) -> str:
        self.log.add([answer])
        self.question = None
        saved = "Saved" if self.log.file else "Kept in memory only"
        return f"{saved}: {self.log.describe(answer)}."

    def skip(self) -> str:
        assert self.question
        self._skips.append(skip := Skip(self.question, self.log.last(self.expert)))
        self.question = None
        return f"You {self.describe(skip)}."

    def last_step(self) -> Skip | Answer | None:
        """The last skip or answer. An answer may be from an earlier sitting."""
        last = self.log.last(self.expert)
        return self._skips[-1] if self._skips and self._skips[-1].after == last else last

    def undo(self, step: Skip | Answer) -> str:
        """Take `step` back, and put its question again, so that a correction goes to its unit."""
        if isinstance(step, Skip):
            self.question = self._skips.pop().question
        else:
            self.log.undo(self.expert, expected=step)
            self.question = step.asked
        return f"Taken back: {self.describe(step)}. Here is that question again."

    def describe(self, step: Skip | Answer) -> str:
        if isinstance(step, Answer):
            return self.log.describe(step)
        return f"skipped unit {self.wording.cohort.unit_texts[step.question.row]}"
