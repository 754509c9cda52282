"""One question to an expert, as the form and the sheet put it."""

from dataclasses import dataclass

import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study.reading.cohort import Cohort


@dataclass(frozen=True)
class Question:
    """About the table's `row`. Among more than two actions, a comparison has `versus`."""

    kind: Kind
    row: int
    action: int
    versus: int | None = None

    @property
    def pair(self) -> tuple[int, int]:
        """The actions to compare, in an order that says nothing of the model's own guess."""
        if self.versus is None:
            return 0, 1
        return min(self.action, self.versus), max(self.action, self.versus)


def questions_in(suggested: pd.DataFrame, kind: Kind, cohort: Cohort) -> list[Question]:
    """The rows of a table from `suggest`."""
    named = [suggested[name] for name in ("action", "versus") if name in suggested]
    return [
        Question(kind, cohort.row(unit), *map(cohort.actions.index, labels))
        for unit, *labels in zip(suggested["unit"], *named, strict=True)
    ]
