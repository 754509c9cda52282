"""What a person gave as an answer: a number, a range, a label or "don't know"."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study.answers.answer import LARGEST, Answer, times
from dmal_utils.study.answers.question import Question
from dmal_utils.study.errors import InputError, listing
from dmal_utils.study.reading.cells import is_number
from dmal_utils.study.reading.labels import fold, text
from dmal_utils.study.reading.numerals import Numerals
from dmal_utils.study.wording import Wording

DONT_KNOW = "don't know"
FAR = 0.5  # beyond the recorded outcomes by this share of their range
_PERCENT = 0.01

# Without spaces and punctuation, because an apostrophe has many forms.
_NO_OPINION = re.compile(
    r"i?(dont|donot)know|i?dk|unknown|notknown|unsure|(im)?notsure|noidea|i?(cant|cannot)(say|tell)"
)
_TO = re.compile(r"\.\.+|to|and|[-‐–—−]")
_MOST_DASHES = 3  # up to the one between the ends, as in -1e-3-5
_DATE = re.compile(r"\d+([-/.])\d+\1\d+.*|\d+\W+[^\W\d]{3,}\.?|[^\W\d]{3,}\W+\d+")


def read_answer(
    wording: Wording,
    kind: Kind,
    row: int,
    action: int | None,
    given: object,
    expert: str = "",
    *,
    versus: int | None = None,
    mark: str | None = None,
    scale: float = 1.0,
) -> Answer:
    """For a comparison, `given` is the better action: of `action` and `versus`, if it has those.

    `mark` is a file's usual decimal mark, and `scale` turns its bare numbers into today's terms.
    """
    cohort = wording.cohort
    cohort.place(row)
    if kind == "comparison":
        return _choice(wording, Question(kind, row, action or 0, versus), given, expert)
    assert action is not None
    answer = Answer(kind, row, action, None, expert=expert)
    if (label := _label(wording, given)) is not None:
        return replace(answer, value=float(label), is_label=True)
    if is_dont_know(given):
        return answer
    low, high = _Reader(wording, given, mark, scale).ends()
    return replace(answer, value=low, upper=high if high > low else None)


def read_comparison(
    wording: Wording, row: int, best: object, versus: object, expert: str = ""
) -> Answer:
    """`versus` is the action that `best` beats, or the two that were compared."""
    actions = wording.cohort.actions
    if versus is None and len(actions) == 2:
        return read_answer(wording, "comparison", row, None, best, expert)
    compared = list(versus) if isinstance(versus, tuple | list) else [best, versus]
    if versus is None or len(compared) != 2 or _is_no_choice(wording, compared[0]):
        raise InputError(
            f"Say with `versus` which action the better one beats, or give the two that were "
            f"compared, as in versus={actions.labels[:2]!r}. {DONT_KNOW!r} needs both."
        )
    one, other = (actions.index(wording.own_action(label)) for label in compared)
    if one == other:
        raise InputError(f"{wording.action(one)} cannot be compared with itself.")
    pair = None if len(actions) == 2 else other
    return read_answer(wording, "comparison", row, one, best, expert, versus=pair)


def as_given(wording: Wording, answer: Answer) -> str:
    """The answer in the expert's own terms, for a receipt."""
    if answer.value is None:
        return DONT_KNOW
    if answer.kind == "comparison":
        return f'"{wording.actions[answer.action]}"'
    if answer.is_label:
        return f'"{wording.outcomes[int(answer.value)]}"'
    if wording.outcomes:
        return " to ".join(f"{100 * end:.10g}%" for end in answer.ends)
    return " to ".join([*map(text, answer.ends[:-1]), wording.amount(answer.ends[-1])])


def far_outside(wording: Wording, answer: Answer) -> str:
    """A sentence if the answer lies so far outside the records that it may be a slip, else ""."""
    cohort = wording.cohort
    if answer.kind != "outcome" or answer.value is None or cohort.outcome.pair:
        return ""
    recorded = cohort.outcome.sign * cohort.records.outcome
    lowest, highest = recorded.min(), recorded.max()
    margin = FAR * (highest - lowest)
    if all(lowest - margin <= end <= highest + margin for end in answer.ends):
        return ""
    low, high = (float(f"{end:.4g}") for end in (lowest, highest))
    return (
        f"{as_given(wording, answer)} lies far outside the records, in which {wording.outcome} "
        f"runs from {text(low)} to {wording.amount(high)}."
    )


def is_dont_know(given: object) -> bool:
    written = fold(given) if isinstance(given, str) else ""
    return set(written) == {"?"} or bool(_NO_OPINION.fullmatch(re.sub("[^a-z0-9]", "", written)))


def _is_no_choice(wording: Wording, given: object) -> bool:
    """A label wins, even one such as "DK"."""
    return wording.cohort.actions.find(wording.own_action(given)) is None and is_dont_know(given)


def _choice(wording: Wording, asked: Question, given: object, expert: str) -> Answer:
    if asked.versus is None and len(wording.actions) > 2:
        raise InputError("Among more than two actions, a comparison needs `versus`.")
    if _is_no_choice(wording, given):
        return Answer.dont_know(asked, expert)
    best = wording.cohort.actions.index(wording.own_action(given))
    if best not in asked.pair:
        hint = wording.hint(asked.kind, asked.pair)
        raise InputError(f"{given!r} is not one of the two that are compared. {hint}")
    beaten = None if asked.versus is None else sum(asked.pair) - best
    return Answer(asked.kind, asked.row, best, expert=expert, versus=beaten)


def _label(wording: Wording, given: object) -> int | None:
    """A label wins, except that 0.0 and 1.0, with their decimals, are probabilities."""
    if (pair := wording.cohort.outcome.pair) is None:
        return None
    label = pair.find(wording.own_outcome(given))
    certain = re.fullmatch(r"([01])[.,]0+", str(given).strip())
    if certain and label not in (None, int(certain[1])):
        raise InputError(
            f"{given!r} could be a label of {wording.outcome!r} or a chance. Write "
            f"{certain[1]} for the label, or {int(certain[1]):.0%} for {wording.quantity}."
        )
    return None if certain else label


@dataclass(frozen=True)
class _Reader:
    """Reads `given` as a number or a range."""

    wording: Wording
    given: object
    mark: str | None
    scale: float

    def ends(self) -> tuple[float, float]:
        given = self.given.tolist() if isinstance(self.given, np.ndarray) else self.given
        parts = given if isinstance(given, tuple | list) and len(given) == 2 else self._split()
        numbers = [self._number(part) for part in parts]
        percent = any(text(part).endswith("%") for part in parts)
        if self.wording.outcomes:
            numbers = self._chances(numbers, percent)
        elif percent and self.wording.unit != "%":
            raise InputError(
                f"{self.wording.outcome!r} is not a chance, so {self.given!r} could mean "
                f"{text(numbers[-1])} or {text(times(numbers[-1], _PERCENT))}. Write it without %."
            )
        elif not percent:
            numbers = self._amounts(numbers)
        if numbers[0] > numbers[-1]:
            raise InputError(f"Write the lower end of the range {self.given!r} first.")
        return numbers[0], numbers[-1]

    def _split(self) -> list[object]:
        """At the one dash or word that has a number on each side."""
        written = text(self.given).lower().removeprefix("between ").removeprefix("from ")
        for to in list(_TO.finditer(written))[:_MOST_DASHES]:
            parts: list[object] = [written[: to.start()], written[to.end() :]]
            if not np.isnan(self._numerals(*parts).values(".")).any():
                return parts
        return [self.given]

    def _numerals(self, *parts: object) -> Numerals:
        unit = self.wording.unit.lower()
        bare = [text(part).lower().removeprefix(unit).removesuffix(unit) for part in parts]
        signed = [re.sub("^[–—]", "-", each.removesuffix("%").strip()) for each in bare]
        return Numerals.of(pd.Series(signed))

    def _number(self, part: object) -> float:
        numerals = self._numerals(part)
        mark = self._decimal_mark(part, numerals) if numerals.ambiguous[0] else "."
        number = float(numerals.values(mark)[0])
        if not math.isfinite(number):
            raise self._refusal()
        if abs(number) > LARGEST:
            raise InputError(f"{self.given!r} is too large: the limit is {LARGEST:g}.")
        return number

    def _decimal_mark(self, part: object, numerals: Numerals) -> str:
        """For a number such as 5,000. The study decides, unless the file suggests otherwise."""
        if not isinstance(part, str) or is_number(part):
            return "."
        written = "," if "," in part else "."
        stated = self.wording.cohort.table.decimal
        if stated and (written == stated or written != self.mark):
            return stated
        if not stated and written == "." and self.mark != ",":
            return "."
        small, large = sorted((numerals.values(mark)[0] for mark in ".,"), key=abs)
        # Three decimals would be as ambiguous as before.
        decimal = re.sub(r"(\.\d{3})$", r"\g<1>0", text(small)).replace(".", written)
        raise InputError(
            f"{part.strip()!r} could hold a thousands separator or a decimal mark. Write "
            f"{text(large)} or {decimal}."
        )

    def _amounts(self, numbers: list[float]) -> list[float]:
        if self.scale != 1:
            return [times(number, self.scale) for number in numbers]
        cohort, size = self.wording.cohort, max(numbers, key=abs)
        if 0 < abs(size) <= 1 and cohort.column(cohort.outcome.name).unit == "%":
            raise InputError(
                f"{self.wording.outcome!r} is in percent, so {text(size)} could mean {text(size)}% "
                f"or {text(times(size, 1 / _PERCENT))}%. Write it with %."
            )
        return numbers

    def _chances(self, numbers: list[float], percent: bool) -> list[float]:
        chances = [times(number, _PERCENT) for number in numbers] if percent else numbers
        if not all(0 <= chance <= 1 for chance in chances):
            meant = "-".join(map(text, numbers))
            could_be_percent = all(0 <= number <= 100 for number in numbers)
            raise self._refusal(f" For a percentage, write {meant}%." * could_be_percent)
        # Beside labels such as 2 or "1_yes", a bare 1 may stand for either of them.
        pair = self.wording.cohort.outcome.pair
        if pair and str(self.given).strip() in ("0", "1") and re.search(r"\d", "".join(pair.keys)):
            raise self._refusal(f" For that chance, write {chances[0]:.0%}.")
        return chances

    def _refusal(self, advice: str = "") -> InputError:
        wording = self.wording
        allowed = "a finite number or a range such as 5 to 8"
        if wording.outcomes:
            allowed = f"one of {listing(wording.outcomes)}, or {wording.quantity}, between 0 and 1"
        if self.mark and _DATE.fullmatch(text(self.given)):
            advice = " If a spreadsheet made a date of it, type it again: 5 to 8, not 5-8."
        return InputError(
            f'An answer about {wording.outcome!r} is {allowed}, or "{DONT_KNOW}". '
            f"It cannot be {self.given!r}.{advice}"
        )
