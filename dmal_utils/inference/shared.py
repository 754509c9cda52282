"""Doing once the work that several runs of questions have in common."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from dmal_utils.inference.lookahead import Lookahead
from dmal_utils.inference.posterior import Effect, Posterior
from dmal_utils.questions import Array, Questions, Records


@dataclass(frozen=True, eq=False)
class Shared:
    """A `posterior` for several criteria to start from, which often ask the same questions.

    Runs that have `heard` the same answers, in any order, have `reached` one posterior, and share
    all that is `found` from it. Nothing is forgotten, so make a new one for each repetition.
    """

    posterior: Posterior
    heard: tuple[str, ...] = ()
    reached: dict[tuple[str, ...], Any] = field(default_factory=dict, repr=False)
    found: dict[tuple[Any, ...], Any] = field(default_factory=dict, repr=False)

    @property
    def records(self) -> Records:
        return self.posterior.records

    def effect(self, targets: Array) -> Effect:
        return self._once("effect", targets)

    def lookahead(self, candidates: Questions, targets: Array) -> Lookahead:
        return self._once("lookahead", candidates, targets)

    def information(self, candidates: Questions, about: Questions) -> Array:
        return self._once("information", candidates, about)

    def answer_entropy(self, candidates: Questions) -> Array:
        return self._once("answer_entropy", candidates)

    def update(self, questions: Questions, answers: Array) -> Self:
        answered = repr((_key(questions), _key(np.asarray(answers))))  # text, so that it sorts
        heard = tuple(sorted([*self.heard, answered]))
        if heard not in self.reached:
            updated = self.posterior.update(questions, answers)
            self.reached[heard] = type(self)(updated, heard, self.reached)
        return self.reached[heard]

    def __getattr__(self, name: str) -> Any:
        """Whatever else the model offers."""
        if name.startswith("_"):  # pickle asks for such names before `posterior` is set
            raise AttributeError(name)
        return getattr(self.posterior, name)

    def _once(self, method: str, *arguments: Any) -> Any:
        key = method, *map(_key, arguments)
        if key not in self.found:
            self.found[key] = getattr(self.posterior, method)(*arguments)
        return self.found[key]


def _key(value: Any) -> Hashable:
    """The contents of questions, of an array or of a plain value, in a form that a dict takes."""
    if isinstance(value, np.ndarray):
        return value.dtype.char, value.shape, value.tobytes()
    if isinstance(value, Questions):
        return tuple(map(_key, vars(value).values()))
    return value
