"""The expert's form: a question, an answer, skip and undo, and the doubt that is left."""

from collections.abc import Callable
from functools import partial
from html import escape
from math import inf
from time import monotonic
from typing import Any, Protocol

import ipywidgets as widgets
import pandas as pd

from dmal_utils.study import wording
from dmal_utils.study.answers.log import AnswerLog
from dmal_utils.study.errors import InputError, count
from dmal_utils.study.policy.candidates import exclusions
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.files import Source
from dmal_utils.study.reading.labels import text
from dmal_utils.study.views import plots
from dmal_utils.study.views.display import bullets, fields, literal

# A click that was queued while the next question was being chosen was not meant for that question.
SETTLE = 0.3  # seconds


class Interview(Protocol):
    """What the form needs from a study."""

    cohort: Cohort
    log: AnswerLog

    @property
    def suggest(self) -> Callable[..., pd.DataFrame]: ...

    @property
    def decide(self) -> Callable[..., pd.DataFrame]: ...

    def answer(self, unit: object, action: object, value: object) -> None: ...

    def compare(self, unit: object, best: object) -> None: ...

    def undo(self) -> str: ...


class Form(widgets.VBox):
    def __init__(
        self, study: Interview, targets: Source | None, kind: str, exclude: Any = (), **options: Any
    ) -> None:
        self._study, self._targets, self._kind, self._options = study, targets, kind, options
        self._skipped = exclusions(exclude)
        self._asked: tuple[Any, Any] | None = None
        self._errors: dict[int, tuple[float, float]] = {}
        self._ready_at = self._entered_at = -inf
        self.question, self.message, self.doubt = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.chart = widgets.Image(format="png", layout={"width": "480px", "max_width": "100%"})
        # Sent whole: if it were sent key by key, a click could overtake the last digits.
        self.value = widgets.Text(placeholder="Your answer", continuous_update=False)
        self.skip, self.undo = (
            self._button("Skip", self._on_skip),
            self._button("Undo", self._on_undo),
        )
        if kind == "comparison":
            labels = study.cohort.actions.labels
            self.choices = [self._button(text(a), partial(self._on_compare, a)) for a in labels]
            self._inputs = list(self.choices)
        else:
            self.choices = [self._button("Answer", self._on_answer)]
            self._inputs = [self.value, *self.choices]
            self.value.on_msg(self._on_key)
            self.value.observe(self._on_value, "value")
        for button in self.choices:
            button.button_style = "primary"
        controls = widgets.HBox([*self._inputs, self.skip, self.undo])
        super().__init__([self.question, controls, self.message, self.doubt, self.chart])
        self._next()

    def _button(self, label: str, act: Callable[[], str]) -> widgets.Button:
        button = widgets.Button(description=label, tooltip=label)
        button.on_click(lambda _: self._run(act))
        return button

    def _run(self, act: Callable[[], str]) -> None:
        if monotonic() < self._ready_at:
            return
        for control in (*self._inputs, self.skip, self.undo):
            control.disabled = True
        done = ""
        try:
            self.message.value = literal(escape(done := act()))
            self.value.value = ""
            self._next()
        except Exception as error:  # a widget would hide it in the log console
            reason = str(error) if isinstance(error, InputError) else repr(error)
            said = f"{done} But then: {reason}" if done else f"Nothing was recorded. {reason}"
            self.message.value = literal(f'<b role="alert">{escape(said)}</b>')
        self._enable()
        self._ready_at = monotonic() + SETTLE * bool(done)
        self.value.focus()

    def _on_key(self, _: object, content: dict[str, str], __: object) -> None:
        if content.get("event") == "submit":
            self._entered_at = monotonic()

    def _on_value(self, _: object) -> None:
        """The text arrives just after Enter, but also on merely leaving the box."""
        entered_at, self._entered_at = self._entered_at, -inf
        if monotonic() < entered_at + SETTLE:
            self._run(self._on_answer)

    def _on_answer(self) -> str:
        assert self._asked
        self._study.answer(*self._asked, self.value.value)
        return self._receipt()

    def _on_compare(self, best: object) -> str:
        assert self._asked
        self._study.compare(self._asked[0], best)
        return self._receipt()

    def _receipt(self) -> str:
        log = self._study.log
        saved = f"Saved in {log.file.path.name}" if log.file else "Kept in memory only"
        return f"{saved}: {log.describe(log.last_own)}."

    def _on_skip(self) -> str:
        assert self._asked
        self._skipped.append(self._asked[0])
        return f"Skipped unit {text(self._asked[0])}."

    def _on_undo(self) -> str:
        return self._study.undo()

    def _next(self) -> None:
        study, cohort = self._study, self._study.cohort
        self._asked = None
        best = study.suggest(self._targets, 1, self._kind, exclude=self._skipped, **self._options)
        self.question.value = "<h4>No further question</h4>"
        if len(best):
            self._asked = unit, action = best["unit"].tolist()[0], best["action"].tolist()[0]
            record = cohort.record(cohort.row(unit))
            ask = wording.question(cohort, self._kind, cohort.actions.index(action))
            self.question.value = (
                literal(f"<h4>Unit {escape(text(unit))}, as on record</h4>")
                + fields({name: text(cell) or "(missing)" for name, cell in record.items()})
                + literal(f"<p><b>{escape(ask)}</b></p>")
            )
        self._show_doubt(best.attrs["notes"])

    def _show_doubt(self, notes: list[str]) -> None:
        answered = len(self._study.log.current())
        decisions = self._study.decide(
            self._targets, tolerance=self._options.get("tolerance") or 0.05
        )
        if "records_type_s" in decisions:
            self._errors[0] = decisions["records_type_s"].mean(), decisions["records_type_s"].max()
        self._errors = {n: errors for n, errors in sorted(self._errors.items()) if n < answered}
        self._errors[answered] = decisions["type_s"].mean(), decisions["type_s"].max()
        errors = pd.DataFrame(self._errors, index=["mean_type_s", "worst_type_s"]).T
        self.chart.value = plots.history(errors, (5.5, 2.8))._repr_png_()
        tally = decisions.attrs["notes"][0]
        self.doubt.value = bullets([f"{count(answered, 'answer')} so far. {tally}", *notes])
        self._enable()

    def _enable(self) -> None:
        for control in (*self._inputs, self.skip):
            control.disabled = self._asked is None
        self.undo.disabled = max(self._errors, default=0) == 0
