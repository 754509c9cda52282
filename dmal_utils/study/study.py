"""`Study`: the records, the experts' answers, and the decisions that follow from both.

Each call imports what it needs, so that no command waits for the libraries of another.
"""

import os
import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from dmal_utils.questions import Kind
from dmal_utils.study.answers import sheet
from dmal_utils.study.answers.given import far_outside, read_answer, read_comparison
from dmal_utils.study.errors import InputWarning
from dmal_utils.study.opened import Opened
from dmal_utils.study.policy.candidates import Costs
from dmal_utils.study.reading.files import Source
from dmal_utils.study.views.answers import answers_table
from dmal_utils.study.views.display import noted
from dmal_utils.study.wording import ASSUMPTION

if TYPE_CHECKING:
    from ipywidgets import Widget
    from matplotlib.figure import Figure

    from dmal_utils.criteria import Criterion
    from dmal_utils.study.policy.allocation import Budget
    from dmal_utils.study.policy.rule import Rule


class Study(Opened):
    """Decisions from observational `records`, and the questions that would make them safer.

    `records` is a DataFrame or the path of a table. `better` is "higher", "lower", or the good
    label of a two-valued outcome. `covariates` were measured before the treatment; `categorical`
    names those whose numbers are codes. `control` is needed unless it is 0, False or No. `missing`
    maps a column to its stand-ins for a missing value, and `genuine` names columns whose odd values
    are real. `decimal` and `encoding` say how a text file is written. Records with the same value
    in the column `cluster` belong together, as one patient's visits do.

    `action_cost` maps an action to an amount or a column, and a difference within `margin` does not
    matter. Both are in the outcome's units.

    With `answers`, a CSV file that needs `id`, each answer is on disk before the call returns.
    `trusted` names the sources of answers that are measurements or simulators; "" is the unnamed
    one. `corrected` lists units whose answers hold although their record has changed. `labels`
    gives a column a readable name, or its `name`, `unit` and `values`, and `shown` lists the
    columns that an expert sees. `effort` makes the model sample that many times longer. `cache`
    keeps the fit on disk: True beside the records' file, or else in the folder that it names.

    `targets`, wherever it appears, is a table with the same covariates. The default is the records.
    """

    def decide(
        self, targets: Source | None = None, *, tolerance: float = 0.05, records_only: bool = False
    ) -> pd.DataFrame:
        """Each target's `action`, `effect`, `effect_sd`, `type_s`, `regret` and `status`.

        Where similar units hardly ever got one of the actions, the status is "unsupported", or
        "expert" if the answers have settled it. Elsewhere it is "clear" if `type_s` is within the
        `tolerance`, else "doubtful". Once there are answers, `records_action` and `records_type_s`
        are what the records alone say. `records_only` leaves the answers out altogether.
        """
        from dmal_utils.study.policy.decisions import decisions

        units = self.cohort.targets(targets)
        answers = [] if records_only else self.log.current()
        table = decisions(self.beliefs, answers, units, tolerance=tolerance)
        return self._explained(table, self.wording.effect)

    def effects(self, targets: Source | None = None) -> pd.DataFrame:
        """For each target and action: the `outcome`, its `effect`, and its chance `p_best`."""
        from dmal_utils.study.policy.effects import effects

        table = effects(self.beliefs, self.log.current(), self.cohort.targets(targets))
        return self._explained(table, self.wording.direction)

    def summary(
        self, targets: Source | None = None, by: str | Iterable[str] | None = None
    ) -> pd.DataFrame:
        """The mean `effect` over all targets, the treated, the supported, and the groups of `by`.

        Beside it are a doubly robust estimate, and the hidden confounding that would overturn it.
        """
        from dmal_utils.study.policy.summary import summary

        units = self.cohort.targets(targets)
        table = summary(self.beliefs, self.wording, self.log.current(), units, by=by)
        return self._explained(table, self.wording.direction)

    def drivers(self, targets: Source | None = None) -> pd.DataFrame:
        """The covariates with which the effect varies over the targets, the strongest first."""
        from dmal_utils.study.policy.drivers import drivers

        units = self.cohort.targets(targets)
        table = drivers(self.beliefs, self.wording, self.log.current(), units)
        return self._explained(table, self.wording.direction)

    def rule(self, depth: int = 2) -> "Rule":
        """A rule that asks up to `depth` questions, judged on records that did not choose it."""
        from dmal_utils.study.policy.rule import rule

        return rule(self.beliefs, self.wording, self.log.current(), depth=depth)

    def allocate(self, targets: Source | None = None, *, budget: "Budget") -> pd.DataFrame:
        """The best `action` for each target within a `budget`: {"share": 0.2} or {"cost": 5000}."""
        from dmal_utils.study.policy.allocation import allocate

        units = self.cohort.targets(targets)
        table = allocate(self.beliefs, self.log.current(), units, budget=budget)
        return self._explained(table, self.wording.direction)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        targets: Source | None = None,
        *,
        by: str | Iterable[str] | None = None,
        depth: int = 2,
        tolerance: float = 0.05,
        units: bool = False,
    ) -> Path:
        """Write one self-contained page, for a reader who is no statistician.

        Its subgroups are those of `by`, or else of the strongest drivers. It names no unit and no
        tiny group, unless `units` asks for each target's decision.
        """
        from dmal_utils.study.report.findings import Findings
        from dmal_utils.study.report.publish import checked, publish

        path, about = checked(path), self.cohort.targets(targets)
        cautions = [*self._suspect, *self.log.assumptions]
        findings = Findings(self.beliefs, self.wording, self.log.current(), about, units).gather(
            by=by, depth=depth, tolerance=tolerance, settings=self._reported, warnings=cautions
        )
        publish(findings, path)
        return path

    def suggest(
        self,
        targets: Source | None = None,
        n: int = 1,
        kind: str = "outcome",
        *,
        expert: str | None = None,
        criterion: "str | Criterion" = "decision_error",
        exclude: Any = (),
        costs: Costs = None,
        tolerance: float | None = None,
    ) -> pd.DataFrame:
        """The `n` questions to `expert` that lower the targets' mean Type S error most, per cost.

        Each is about a recorded `unit` and an `action` that it did not get. `expected_type_s` is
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
            expert=self.log.spelling(expert),
            criterion=criterion,
            exclude=exclude,
            costs=costs,
            tolerance=tolerance,
        )
        return noted(table, table.attrs["notes"])

    def answer(
        self, unit: object, action: object, value: object, *, expert: str | None = None
    ) -> None:
        """Record the outcome that `expert` expects for `unit` under `action`.

        It is a number, a range such as "5 to 8", or "don't know". For a two-valued outcome it is a
        label, a probability or a range of those. It replaces the same expert's earlier answer.
        """
        code = self.cohort.actions.index(self.wording.own_action(action))
        row, name = self.cohort.row(unit), self.log.spelling(expert)
        answer = read_answer(self.wording, "outcome", row, code, value, name)
        self.log.add([answer])
        if doubt := far_outside(self.wording, answer):
            warnings.warn(f"Recorded, but check it: {doubt}", InputWarning, stacklevel=2)

    def compare(
        self, unit: object, best: object, *, versus: object = None, expert: str | None = None
    ) -> None:
        """Record the action that `expert` finds the better one for `unit`, or "don't know".

        With more than two actions, `versus` is the one that it beats, or the pair compared.
        """
        row, name = self.cohort.row(unit), self.log.spelling(expert)
        self.log.add([read_comparison(self.wording, row, best, versus, name)])

    def undo(self, *, expert: str | None = None) -> str:
        """Retract the last answer, and say what it was. One that it replaced counts again."""
        return f"Retracted: {self.log.describe(self.log.undo(expert))}."

    def add_sheet(self, filled: Source, *, expert: str | None = None) -> str:
        """Add all the answers on a sheet from `dmal suggest`, or none, and say what happened."""
        return sheet.add_sheet(self.log, filled, expert)

    @property
    def answers(self) -> pd.DataFrame:
        """The answers that count, oldest first. For a comparison, `action` is the better one."""
        return answers_table(self.wording, self.log.current())

    @property
    def experts(self) -> pd.DataFrame:
        """What the answers show of each expert. The notes say where they disagree."""
        from dmal_utils.study.policy.experts import experts

        table = experts(self.beliefs, self.log.current())
        return noted(table, table.attrs["notes"])

    def history(self, targets: Source | None = None) -> pd.DataFrame:
        """The targets' `mean_type_s` and `worst_type_s` after up to 11 numbers of answers."""
        from dmal_utils.study.policy.decisions import history

        return history(self.beliefs, self.log.current(), self.cohort.targets(targets))

    def plot_overlap(self) -> "Figure":
        """How the groups differ in each covariate, and in their chance of being treated."""
        from dmal_utils.study.views import plots

        return plots.balance_and_overlap(self.wording, self.beliefs.overlap)

    def plot_effects(self, targets: Source | None = None, **options: Any) -> "Figure":
        """Each target's effect, with its doubt and status. `options` are those of `decide`."""
        from dmal_utils.study.views import plots

        return plots.effects(self.wording, self.decide(targets, **options))

    def plot_history(self, targets: Source | None = None) -> "Figure":
        """The estimated error against the questions answered."""
        from dmal_utils.study.views import plots

        return plots.history(self.history(targets))

    def form(
        self,
        targets: Source | None = None,
        kind: str = "outcome",
        *,
        expert: str | None = None,
        goal: int | None = None,
        exclude: Any = (),
        **options: Any,
    ) -> "Widget":
        """A form that asks one question at a time, until `expert` has `goal` answers in all.

        `exclude` and the other `options` are those of `suggest`.
        """
        from dmal_utils.study.views.form import Form
        from dmal_utils.study.views.sitting import Sitting

        name = self.log.spelling(expert)
        suggest = partial(self.suggest, targets, 1, kind, expert=name, **options)
        return Form(
            Sitting(
                self.log, suggest, kind=cast(Kind, kind), expert=name, exclude=exclude, goal=goal
            )
        )

    def _explained(self, table: pd.DataFrame, reading: str) -> pd.DataFrame:
        return noted(table, [*table.attrs["notes"], reading, ASSUMPTION, *self.notes])
