"""The answers that count, as a table for the analyst."""

from collections.abc import Iterable

import pandas as pd

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.given import as_given
from dmal_utils.study.wording import Wording

_COLUMNS = ["unit", "kind", "action", "value", "upper", "expert", "answer"]


def answers_table(wording: Wording, answers: Iterable[Answer]) -> pd.DataFrame:
    """A range runs from `value` to `upper`. `answer` is in words, and may be "don't know"."""
    table = pd.DataFrame([_row(wording, answer) for answer in answers], columns=_COLUMNS)
    return table.astype({"value": float, "upper": float})


def _row(wording: Wording, answer: Answer) -> list[object]:
    cohort = wording.cohort
    action, value = cohort.actions.labels[answer.action], answer.value
    if answer.kind == "comparison":
        action, value = None if value is None else action, None
    unit, words = cohort.units[answer.row], as_given(wording, answer)
    return [unit, answer.kind, action, value, answer.upper, answer.expert, words]
