"""The answers that count, as a table for the analyst."""

from collections.abc import Iterable

import pandas as pd

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.given import as_given
from dmal_utils.study.wording import Wording

_COLUMNS = ["unit", "kind", "action", "versus", "value", "upper", "expert", "answer"]


def answers_table(wording: Wording, answers: Iterable[Answer]) -> pd.DataFrame:
    """A range runs from `value` to `upper`. `answer` is in words, and may be "don't know".

    With more than two actions, a comparison's `action` and `versus` are its pair, the better first.
    """
    rows = [_row(wording, answer) for answer in answers]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    if len(wording.actions) == 2:
        del table["versus"]
    else:  # or the gaps would turn the action 1 into 1.0
        table["versus"] = pd.DataFrame(rows, columns=_COLUMNS, dtype=object)["versus"]
    return table.astype({"value": float, "upper": float})


def _row(wording: Wording, answer: Answer) -> list[object]:
    cohort = wording.cohort
    action, value = cohort.actions.labels[answer.action], answer.value
    versus = None if answer.versus is None else cohort.actions.labels[answer.versus]
    if answer.kind == "comparison":
        action, value = None if value is None and versus is None else action, None
    unit, words = cohort.units[answer.row], as_given(wording, answer)
    return [unit, answer.kind, action, versus, value, answer.upper, answer.expert, words]
