"""The posterior that goes with a list of answers, computed only when it is needed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from dmal_utils.inference.posterior import Effect
from dmal_utils.model import SampledPosterior, fit
from dmal_utils.questions import Array, Questions
from dmal_utils.study.answers.answer import KINDS, Answer
from dmal_utils.study.checks.overlap import Overlap
from dmal_utils.study.reading.cohort import Cohort, Targets

_REMEMBERED = 4


class Beliefs:
    def __init__(
        self, cohort: Cohort, *, seed: int, effort: int, progress: bool, trusted: Collection[str]
    ) -> None:
        self.trusted = frozenset(trusted)
        self.cohort, self.seed, self._effort, self._progress = cohort, seed, effort, progress
        self._recent: list[tuple[list[Answer], SampledPosterior]] = []
        self._effects: list[tuple[SampledPosterior, Array, Effect]] = []

    @cached_property
    def from_records(self) -> SampledPosterior:
        return fit(
            self.cohort.records,
            binary=self.cohort.outcome.pair is not None,
            categorical=self.cohort.covariates.categorical,
            seed=self.seed,
            effort=self._effort,
            progress=self._progress,
        )

    def given(self, answers: list[Answer]) -> SampledPosterior:
        """Built on the recent posterior that lacks the fewest of `answers`."""
        starts = [each for each in self._recent if each[0] == answers[: len(each[0])]]
        known, posterior = max([([], self.from_records), *starts], key=lambda each: len(each[0]))
        if len(known) < len(answers):
            posterior = self._updated(posterior, answers[len(known) :])
            self._recent = [*self._recent, (answers, posterior)][-_REMEMBERED:]
        return posterior

    def along(self, answers: list[Answer], steps: Iterable[int]) -> Iterator[SampledPosterior]:
        """The posterior after each rising number of answers. The last is the one in use."""
        posterior, done = self.from_records, 0
        for step in steps:
            if step == len(answers):
                yield self.given(answers)
            else:
                yield (posterior := self._updated(posterior, answers[done:step]))
            done = step

    def _updated(self, posterior: SampledPosterior, answers: Sequence[Answer]) -> SampledPosterior:
        cohort = self.cohort
        for kind in KINDS:
            if given := [
                answer for answer in answers if answer.kind == kind and answer.value is not None
            ]:
                places = cohort.places[[answer.row for answer in given]]
                actions = np.array([answer.action for answer in given])
                values = np.array([answer.value for answer in given])
                if kind == "outcome":
                    values = cohort.outcome.for_model(values)
                questions = Questions(places, cohort.records.x[places], actions, kind)
                posterior = posterior.update(questions, values)
        return posterior

    @cached_property
    def overlap(self) -> Overlap:
        return Overlap(self.cohort.records, self.cohort.covariates.categorical)

    def unsupported(self, targets: Targets) -> np.ndarray:
        everyone = targets is self.cohort.everyone
        return self._unsupported_records if everyone else self.overlap.unsupported(targets.x)

    @cached_property
    def _unsupported_records(self) -> np.ndarray:
        return self.overlap.unsupported(self.cohort.everyone.x)

    def effect(self, posterior: SampledPosterior, x: Array) -> Effect:
        """Remembered, because deciding, suggesting and plotting all start from it."""
        for known, at, effect in self._effects:
            if known is posterior and np.array_equal(at, x):
                return effect
        effect = posterior.effect(x)
        self._effects = [*self._effects, (posterior, x, effect)][-_REMEMBERED:]
        return effect
