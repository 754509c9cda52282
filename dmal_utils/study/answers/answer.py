"""One answer of an expert."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Self

from dmal_utils.questions import Kind
from dmal_utils.study.answers.question import Question

KINDS: tuple[Kind, Kind] = ("outcome", "comparison")  # those that an expert can be asked
LARGEST = 1e100  # of a value, so that its square is still finite


@dataclass(frozen=True)
class Answer:
    """The outcome `value` of the table's `row` under `action`, or that `action` is the better.

    A range runs from `value` to `upper`. For a two-valued outcome these are probabilities, unless
    the answer `is_label`: then `value` is 0 or 1. A `value` of None is "don't know". Among
    more than two actions, a comparison says that `action` beats `versus`.
    """

    kind: Kind
    row: int
    action: int
    value: float | None = 1.0
    upper: float | None = None
    is_label: bool = False
    expert: str = ""
    versus: int | None = None

    @property
    def question(self) -> tuple[str, Question]:
        """A later answer replaces one that has the same `question`."""
        return self.expert, self.asked

    @property
    def asked(self) -> Question:
        """The same whichever action won a comparison."""
        asked = Question(self.kind, self.row, self.action, self.versus)
        if self.kind == "outcome":
            return asked
        first, second = asked.pair
        return Question(self.kind, self.row, first, None if self.versus is None else second)

    @classmethod
    def dont_know(cls, question: Question, expert: str) -> Self:
        unknown = cls(question.kind, question.row, question.action, None, versus=question.versus)
        asked = unknown.asked
        return replace(unknown, action=asked.action, versus=asked.versus, expert=expert)

    @property
    def ends(self) -> list[float]:
        """Two for a range, one for a single value, and none for "don't know"."""
        return [end for end in (self.value, self.upper) if end is not None]

    def scaled(self, factor: float) -> Self:
        if self.kind != "outcome" or self.value is None:
            return self
        upper = self.upper and times(self.upper, factor)
        return replace(self, value=times(self.value, factor), upper=upper)


def times(number: float, factor: float) -> float:
    """In decimal, because 33.3 * 0.01 is not quite 0.333."""
    return float(Decimal(str(number)) * Decimal(str(factor)))
