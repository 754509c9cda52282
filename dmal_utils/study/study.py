"""`Study`: her records, the expert's answers, and the decisions that follow from both."""

import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study.answers import sheet
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.checks.leaks import leaks
from dmal_utils.study.errors import InputError, InputWarning, count
from dmal_utils.study.glossary import Labels
from dmal_utils.study.policy.candidates import Costs
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.files import Source
from dmal_utils.study.views.display import bullets, noted
from dmal_utils.study.wording import ASSUMPTION, Wording

if TYPE_CHECKING:
    from ipywidgets import Widget
    from matplotlib.figure import Figure

    from dmal_utils.criteria import Criterion
    from dmal_utils.study.beliefs import Beliefs


class Study:
    """Decisions from observational `records`, and the questions that would make them safer.

    `records` is a DataFrame or the path of a CSV, TSV, xlsx or Parquet file. `better` is "higher",
    "lower", or the good label of a two-valued outcome. `covariates` were measured before the
    treatment; `categorical` names those whose numbers are codes. `missing` maps a column to its
    stand-ins for a missing value. `control` is needed unless it is 0, False or No. With `answers`,
    a CSV file that needs `id`, each answer is on disk before the call returns. `effort` makes the
    model sample that many times longer.

    `targets`, wherever it appears, is a table with the same covariates. The default is the records.
    """

    def __init__(
        self,
        records: Source,
        *,
        treatment: str,
        outcome: str,
        better: object,
        covariates: Iterable[str],
        id: str | None = None,
        control: object = None,
        categorical: Iterable[str] = (),
        missing: Mapping[str, object] | None = None,
        answers: str | os.PathLike[str] | None = None,
        labels: Labels | None = None,
        shown: Iterable[str] | None = None,
        seed: int = 0,
        effort: int = 1,
        progress: bool = True,
    ) -> None:
        if answers is not None and id is None:
            raise InputError("`answers` needs `id`, the column that ties an answer to its record.")
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"`seed` must be a whole number from 0 up, not {seed!r}.")
        if not isinstance(effort, Integral) or not 1 <= effort <= 100:
            raise InputError(f"`effort` must be a whole number from 1 to 100, not {effort!r}.")
        self.cohort: Cohort = Cohort(
            records,
            treatment=treatment,
            outcome=outcome,
            better=better,
            covariates=covariates,
            id=id,
            control=control,
            categorical=categorical,
            missing=missing,
        )
        self.wording: Wording = Wording(self.cohort, labels, shown)
        self.log: AnswerLog = AnswerLog(self.cohort, answers)
        self._seed: int = int(seed)
        self._effort: int = int(effort)
        self._progress: bool = progress
        self._leaks: list[str] = leaks(self.cohort)
        for leak in self._leaks:
            warnings.warn(leak, InputWarning, stacklevel=2)

    def decide(self, targets: Source | None = None, *, tolerance: float = 0.05) -> pd.DataFrame:
        """Each target's `action`, `effect`, `effect_sd`, `type_s` and `status`.

        The status is "unsupported" where similar units hardly ever got one of the actions, else
        "clear" if `type_s` is within the `tolerance`, else "doubtful". Once there are answers,
        `records_action` and `records_type_s` are what the records alone say.
        """
        from dmal_utils.study.policy.decisions import decisions

        units = self.cohort.targets(targets)
        table = decisions(self.beliefs, self.log.current(), units, tolerance=tolerance)
        return noted(table, [*table.attrs["notes"], *self.notes])

    def suggest(
        self,
        targets: Source | None = None,
        n: int = 1,
        kind: str = "outcome",
        *,
        criterion: "str | Criterion" = "decision_error",
        exclude: Any = (),
        costs: Costs = None,
        tolerance: float | None = None,
    ) -> pd.DataFrame:
        """The `n` questions that lower the targets' mean Type S error most, per unit of cost.

        Each is about a recorded `unit` and the `action` that it did not get. `expected_type_s` is
        the mean error to expect once it and the questions above it are answered. `exclude` lists
        units or (unit, action) pairs. `costs` is a column's name or maps those to a cost; the rest
        cost 1. With a `tolerance` the list stops once every target is expected to be within it,
        and is empty if no question would help. `attrs["notes"]` says why it ended. `criterion` is
        another way to score questions: a name or a function, as in `dmal_utils.criteria`.
        """
        from dmal_utils.study.policy.suggestions import suggestions

        table = suggestions(
            self.beliefs,
            self.log.current(),
            self.cohort.targets(targets),
            n=n,
            kind=kind,
            expert="",
            criterion=criterion,
            exclude=exclude,
            costs=costs,
            tolerance=tolerance,
        )
        return noted(table, table.attrs["notes"])

    def answer(self, unit: object, action: object, value: object) -> None:
        """Record the outcome that the expert expects for `unit` under `action`.

        For a two-valued outcome it is a label or a probability. It replaces an earlier answer.
        """
        self._add("outcome", unit, action, self.cohort.outcome.answer(value))

    def compare(self, unit: object, best: object) -> None:
        """Record that the expert finds the action `best` the better one for `unit`."""
        self._add("comparison", unit, best, 1.0)

    def undo(self) -> str:
        """Retract the last answer, and say what it was. One that it replaced counts again."""
        return f"Retracted: {self.log.describe(self.log.undo())}."

    def add_sheet(self, filled: Source) -> str:
        """Add all the answers on a sheet from `dmal suggest`, or none, and say what happened."""
        answers, blanks = sheet.read_sheet(self.cohort, filled)
        before = len(self.log.current())
        added = self.log.add(answers, repeats=False)
        after = len(self.log.current())
        return (
            f"Added {count(added, 'answer')} ({max(0, before + added - after)} in place of earlier "
            f"ones); {len(answers) - added} already there; {blanks} blank. The study has {after}."
        )

    @property
    def answers(self) -> pd.DataFrame:
        """The answers that count, oldest first. For a comparison, `action` is the better one."""
        units, labels = self.cohort.units, self.cohort.actions.labels
        rows = [
            (units[a.row], a.kind, labels[a.action], a.value if a.kind == "outcome" else np.nan)
            for a in self.log.current()
        ]
        return pd.DataFrame(rows, columns=["unit", "kind", "action", "value"])

    def history(self, targets: Source | None = None) -> pd.DataFrame:
        """The targets' `mean_type_s` and `worst_type_s` after up to 11 numbers of answers."""
        from dmal_utils.study.policy.decisions import history

        return history(self.beliefs, self.log.current(), self.cohort.targets(targets))

    def plot_overlap(self) -> "Figure":
        """How the groups differ in each covariate, and in their chance of being treated."""
        from dmal_utils.study.views import plots

        return plots.balance_and_overlap(self.cohort, self.beliefs.overlap)

    def plot_effects(self, targets: Source | None = None, *, tolerance: float = 0.05) -> "Figure":
        """Each target's effect, with its doubt and status."""
        from dmal_utils.study.views import plots

        return plots.effects(self.cohort, self.decide(targets, tolerance=tolerance))

    def plot_history(self, targets: Source | None = None) -> "Figure":
        """The estimated error against the questions answered."""
        from dmal_utils.study.views import plots

        return plots.history(self.history(targets))

    def form(
        self, targets: Source | None = None, kind: str = "outcome", **options: Any
    ) -> "Widget":
        """A form in which the expert answers one question at a time. `options` are `suggest`'s."""
        from dmal_utils.study.views.form import Form

        return Form(self, targets, kind, **options)

    @property
    def notes(self) -> list[str]:
        """How the records were read, what was left out, and which covariates look suspect."""
        return [*self.cohort.notes, *(f"Warning: {leak}" for leak in self._leaks)]

    @cached_property
    def beliefs(self) -> "Beliefs":
        from dmal_utils.study.beliefs import Beliefs  # loads the compiler, which few steps need

        return Beliefs(
            self.cohort, seed=self._seed, effort=self._effort, progress=self._progress, trusted=()
        )

    def __repr__(self) -> str:
        return "\n".join(self._summary())

    def _repr_html_(self) -> str:
        return bullets(self._summary())

    def _summary(self) -> list[str]:
        answers = count(len(self.log.current()), "answer")
        kept = f"kept in {self.log.file.path.name}" if self.log.file else "kept in memory only"
        return [self.wording.effect, *self.notes, f"{answers}, {kept}.", ASSUMPTION]

    def _add(self, kind: Kind, unit: object, action: object, value: float) -> None:
        row = self.cohort.row(unit)
        self.cohort.place(row)
        self.log.add([Answer(kind, row, self.cohort.actions.index(action), value)])
