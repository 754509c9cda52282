"""An answer as the cells of a row in the answers file, and back."""

import re
from collections.abc import Mapping
from dataclasses import replace

from dmal_utils.questions import Kind
from dmal_utils.study.answers.answer import LARGEST, Answer
from dmal_utils.study.answers.experts import name_cells, read_name
from dmal_utils.study.answers.given import DONT_KNOW, is_dont_know
from dmal_utils.study.answers.question import Question
from dmal_utils.study.answers.spreadsheets import could_become, could_show
from dmal_utils.study.answers.stamps import Stamps
from dmal_utils.study.errors import InputError
from dmal_utils.study.reading.labels import fold, text
from dmal_utils.study.reading.levels import Levels

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,3})?"
_NUMBERS = re.compile(rf"v({_NUMBER})(?: to ({_NUMBER}))?")
_LABELS = ("label 0", "label 1")
_UNKNOWN = "unknown"


def to_cells(stamps: Stamps, answer: Answer) -> dict[str, str]:
    stamp = stamps.stamp(Question(answer.kind, answer.row, answer.action, answer.versus))
    value, exact = _value_cells(answer, stamps.cohort.outcome.pair)
    cells = {"event": answer.kind, "value": value, "exact": exact}
    return stamp | name_cells(answer.expert) | cells


def from_cells(stamps: Stamps, kind: Kind, cells: Mapping[str, str]) -> Answer:
    format_1 = cells["format"] == "1"
    asked, scale = stamps.resolve(kind, cells, format_1=format_1)
    expert = read_name(cells["expert"], cells["by"], "Make `expert` and `by` agree.")
    pair = stamps.cohort.outcome.pair
    unfilled = Answer(kind, asked.row, asked.action, expert=expert, versus=asked.versus)
    answer = _with_value(unfilled, cells["exact"].lower(), pair)
    if answer is None or not _shows(cells["value"], answer, pair):
        raise InputError(
            f"the value for unit {cells['unit']!r} is {cells['value']!r}, but its exact copy is "
            f"{cells['exact']!r}. Make the two agree."
        )
    if kind == "comparison":
        return Answer.dont_know(asked, expert) if answer.value is None else answer
    lowest, highest = (0, 1) if pair else (-LARGEST, LARGEST)
    if sorted(bounded := [lowest, *answer.ends, highest]) != bounded:
        raise InputError(f"the value for unit {cells['unit']!r} cannot be {cells['value']}.")
    if format_1 and pair and answer.value in (0, 1):
        return replace(answer, is_label=True)
    return answer.scaled(scale)


def _value_cells(answer: Answer, pair: Levels | None) -> tuple[str, str]:
    """`value` for people, and `exact` for the program. A range of 5-8 would turn into a date."""
    if answer.value is None:
        return DONT_KNOW, _UNKNOWN
    if answer.kind == "comparison":
        return "", ""
    if pair and answer.is_label:
        return text(pair.labels[int(answer.value)]), _LABELS[int(answer.value)]
    value = " to ".join(map(text, answer.ends))
    return value, f"v{value}"


def _with_value(answer: Answer, exact: str, pair: Levels | None) -> Answer | None:
    if exact == _UNKNOWN:
        return replace(answer, value=None)
    if answer.kind == "comparison":
        return answer
    if pair and exact in _LABELS:
        return replace(answer, value=float(_LABELS.index(exact)), is_label=True)
    if numbers := _NUMBERS.fullmatch(exact):
        upper = float(numbers[2]) if numbers[2] else None
        return replace(answer, value=float(numbers[1]), upper=upper)
    return None


def _shows(cell: str, answer: Answer, pair: Levels | None) -> bool:
    """Whether the `value` cell is what was written, as a spreadsheet might have saved it."""
    value, _ = _value_cells(answer, pair)
    if not value:
        return True
    if answer.value is None:
        return is_dont_know(cell)
    if answer.is_label:
        return could_become(value, cell)
    if answer.upper is None:
        return could_show(value, cell)
    return fold(cell).removeprefix("'").replace(",", ".") == value
