"""The expert's form: a sitting as widgets."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from html import escape
from math import inf
from time import monotonic

import ipywidgets as widgets

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.answers.given import DONT_KNOW, as_given, far_outside
from dmal_utils.study.answers.question import Question
from dmal_utils.study.errors import InputError, InputWarning, count
from dmal_utils.study.views.answer_box import AnswerBox
from dmal_utils.study.views.display import fields, literal
from dmal_utils.study.views.sitting import Sitting

# What was sent while the next question was being chosen may not be meant for it.
SETTLE = 0.3  # seconds

_STYLE = """<style>
.dmal-form { max-width: 60em; gap: 0.4em }
.dmal-form .widget-hbox { flex-wrap: wrap }
.dmal-form .widget-html-content { line-height: 1.5; font-size: 15px; min-width: 0 }
.dmal-form button { width: auto; min-width: 7em; height: auto; white-space: normal }
</style>"""


class Form(widgets.VBox):
    """`on_change` is called after each answer, skip and undo."""

    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self.on_change: Callable[[], object] = lambda: None
        self._ready_at = -inf
        self._queried: Answer | None = None  # given, but not yet confirmed
        self.progress, self.question = widgets.HTML(), widgets.HTML()
        self.message, self.notes, self.undoes = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.box = AnswerBox(self._on_enter)
        self.send = self._button("Answer", lambda: self._answer(self.box.take()), "primary")
        self.confirm = self._button("", self._on_confirm, "warning")
        self.dont_know = self._button("Don't know", partial(self._on_given, DONT_KNOW))
        self.skip = self._button("Skip", self._on_skip)
        self.undo = self._button("Undo", self._on_undo)
        wording, cohort = sitting.wording, sitting.wording.cohort
        outcomes = cohort.outcome.pair.keys if cohort.outcome.pair else ()
        self.choices = {
            "outcome": self._choices(wording.outcomes, outcomes),
            "comparison": self._choices(wording.actions, cohort.actions.keys),
        }
        self.controls, self._confirmation = widgets.HBox(), widgets.HBox()
        super().__init__(
            [
                *(widgets.HTML(_STYLE), self.progress, self.question, self.controls),
                *(self.message, self._confirmation, widgets.HBox([self.undo, self.undoes])),
                self.notes,
            ]
        )
        self.add_class("dmal-form")
        self._show()

    def __repr__(self) -> str:
        """A notebook saves this in its file, so it must hold nothing from the records."""
        return "The expert's form. Run this cell to see it."

    def _choices(self, words: tuple[str, ...], keys: tuple[str, ...]) -> list[widgets.Button]:
        return [
            self._button(each, partial(self._on_given, key), "primary")
            for each, key in zip(words, keys, strict=True)
        ]

    def _button(self, label: str, act: Callable[[], str], style: str = "") -> widgets.Button:
        button = widgets.Button(description=label, button_style=style)
        button.on_click(lambda _: None if self._too_soon() else self._run(act))
        return button

    def _too_soon(self) -> bool:
        return monotonic() < self._ready_at

    def _on_enter(self, typed: str) -> None:
        if self._sitting.question:
            self._run(partial(self._answer, typed, early=self._too_soon()))

    def _run(self, act: Callable[[], str]) -> None:
        """`act` returns a receipt, or nothing if the same question is still at hand."""
        receipt = ""
        with self._failure_shown("Nothing was recorded."):
            receipt = act()
        if receipt:
            self._queried = None
            self.message.value = literal(escape(receipt))
        with self._failure_shown(f"{receipt} But then:" if receipt else "Nothing was recorded."):
            try:
                self._sitting.advance()
            finally:
                self._show()
            if receipt:
                self.on_change()
        if receipt:
            self._ready_at = monotonic() + SETTLE

    @contextmanager
    def _failure_shown(self, opening: str) -> Iterator[None]:
        """A widget would hide an error in the log console."""
        try:
            # The warnings that matter here are the log's notes, which the form shows itself.
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                yield
        except Exception as error:
            reason = str(error) if isinstance(error, InputError) else repr(error)
            self.message.value = _alert(f"{opening} {reason}")
            self._queried = None

    def _on_given(self, given: object) -> str:
        self.box.take()
        return self._answer(given)

    def _on_confirm(self) -> str:
        self.box.take()
        return self._sitting.save(self._queried) if self._queried else ""

    def _on_skip(self) -> str:
        self.box.take()
        return self._sitting.skip()

    def _on_undo(self) -> str:
        self.box.take()
        assert self._undoable
        return self._sitting.undo(self._undoable)

    def _answer(self, given: object, *, early: bool = False) -> str:
        wording = self._sitting.wording
        answer = self._sitting.read(given)
        words, doubt = as_given(wording, answer), far_outside(wording, answer)
        if early:
            doubt = f"You typed {words} before this question appeared. {doubt}"
        elif answer == self._queried or not doubt:
            return self._sitting.save(answer)
        self._queried, self.confirm.description = answer, f"Yes, save {words}"
        self.message.value = _alert(f"Not saved yet. {doubt} Confirm it, or type another answer.")
        return ""

    def _show(self) -> None:
        self._show_question()
        sitting = self._sitting
        self._undoable = step = sitting.last_step()
        self.undo.disabled = step is None
        self.undoes.value = _small(f"Takes back: {sitting.describe(step)}.") if step else ""
        self.progress.value = _progress(sitting)
        self.notes.value = "".join(map(_alert, sitting.log.notes))

    def _show_question(self) -> None:
        asked = self._sitting.question
        self._confirmation.children = [self.confirm] if self._queried else []
        if asked is None:
            self.question.value = "<h3>No further question. Thank you.</h3>"
            self.controls.children = []
            return
        self.question.value = _page(self._sitting, asked)
        choices = self.choices[asked.kind]
        if asked.kind == "comparison":
            offered = [choices[action] for action in asked.pair]
        else:
            offered = [*choices, self.box, self.send]
        self.controls.children = [*offered, self.dont_know, self.skip]


def _page(sitting: Sitting, asked: Question) -> str:
    wording = sitting.wording
    return (
        literal(f"<h3>Unit {escape(wording.cohort.unit_texts[asked.row])}, as on record</h3>")
        + fields(wording.record(asked.row))
        + literal(f"<p><b>{escape(wording.question(asked.kind, asked.action, asked.pair))}</b></p>")
        + (_small(wording.hint(asked.kind)) if asked.kind == "outcome" else "")
    )


def _progress(sitting: Sitting) -> str:
    answered, goal = sitting.answered, sitting.goal
    name = f"{escape(sitting.expert)}: " if sitting.expert else ""
    if goal is None:
        return literal(f"{name}{count(answered, 'answer')} so far.")
    bar = f'<progress value="{answered}" max="{goal}"></progress>'
    return literal(f"{name}{answered:,} of {goal:,} answered. {bar}")


def _small(words: str) -> str:
    return literal(f"<small>{escape(words)}</small>")


def _alert(words: str) -> str:
    return literal(f'<b role="alert">{escape(words)}</b>')
