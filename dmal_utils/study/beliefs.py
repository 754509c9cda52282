"""The posterior that goes with a list of answers, computed only when it is needed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from dmal_utils.inference.blocks import blocks
from dmal_utils.model import SampledPosterior, fit
from dmal_utils.model.assessment import settled
from dmal_utils.model.ranking import Mask, Ranking, rank
from dmal_utils.questions import Array, Questions
from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.cache import FitCache, Fitted
from dmal_utils.study.checks.overlap import Overlap, separate_choices
from dmal_utils.study.reading.cohort import Cohort, Targets
from dmal_utils.study.reading.labels import fold
from dmal_utils.study.utility import Utility

_REMEMBERED = 4


def source(expert: str) -> str:
    """What the model calls an expert, however the name was typed."""
    return fold(expert)


def ends_of(answer: Answer) -> tuple[float | None, float | None]:
    """An answer as a range."""
    return answer.value, answer.value if answer.upper is None else answer.upper


def _beaten(comparison: Answer) -> int:
    """Of two actions, the other one goes without saying."""
    return 1 - comparison.action if comparison.versus is None else comparison.versus


class Beliefs:
    """What the records and any answers say. `cached` keeps what is learnt from the records."""

    def __init__(
        self,
        cohort: Cohort,
        utility: Utility,
        *,
        seed: int,
        effort: int,
        progress: bool,
        trusted: Collection[str],
        cached: FitCache | None = None,
    ) -> None:
        self.utility, self._cached = utility, cached
        self.cohort, self.seed, self._effort, self._progress = cohort, seed, effort, progress
        self.trusted = frozenset(map(source, trusted))
        self._recent: list[tuple[list[Answer], list[Answer], SampledPosterior]] = []
        self._rankings: list[tuple[SampledPosterior, Ranking]] = []
        self._supports: list[tuple[Array, Mask]] = []

    def of(self, cohort: Cohort) -> "Beliefs":
        """With the same settings, for a part of the records."""
        return Beliefs(
            cohort,
            self.utility,
            seed=self.seed,
            effort=self._effort,
            progress=self._progress,
            trusted=self.trusted,
            cached=self._cached,
        )

    @cached_property
    def from_records(self) -> SampledPosterior:
        fitting = partial(
            fit,
            self.cohort.records,
            binary=self.cohort.outcome.pair is not None,
            categorical=self.cohort.covariates.categorical,
            cluster=self.cohort.clusters,
            trusted=self.trusted,
            seed=self.seed,
            effort=self._effort,
            progress=self._progress,
        )
        return self._learnt(fitting)

    @cached_property
    def overlap(self) -> Overlap:
        records, clusters = separate_choices(self.cohort)
        categorical = self.cohort.covariates.categorical
        return self._learnt(partial(Overlap, records, categorical, clusters=clusters))

    def given(self, answers: list[Answer]) -> SampledPosterior:
        return self._given(answers)[1]

    def along(self, answers: list[Answer], steps: Iterable[int]) -> Iterator[SampledPosterior]:
        """The posterior after each rising number of answers. The last is the one in use."""
        posterior, done = self.from_records, 0
        for step in steps:
            if step == len(answers):
                yield self.given(answers)
            else:
                yield (posterior := self._updated(posterior, answers[done:step])[1])
            done = step

    def ranking(self, posterior: SampledPosterior, targets: Targets) -> Ranking:
        """Remembered, because deciding, suggesting and plotting all start from it."""
        costs = self.utility.costs(targets).T
        for known, ranking in self._rankings:
            same = map(np.array_equal, (ranking.x, ranking.costs), (targets.x, costs))
            if known is posterior and all(same):
                return ranking
        ranking = rank(posterior, targets.x, costs, self.utility.margin)
        self._rankings = [*self._rankings, (posterior, ranking)][-_REMEMBERED:]
        return ranking

    def net_effects(
        self, posterior: SampledPosterior, targets: Targets
    ) -> Iterator[tuple[slice, NDArray]]:
        """Block by block, draws of each action's gain over the control, net of their costs.

        They are (actions, draws, targets), and higher is better.
        """
        costs = self.utility.costs(targets)
        extra = (costs - costs[0]).astype(np.float32)
        for rows in blocks(len(targets.x)):
            yield rows, posterior.effects(targets.x[rows]) - extra[:, None, rows]

    def slips(self, answers: list[Answer]) -> list[Answer]:
        """Those that are more probably slips than not."""
        told, posterior = self._given(answers)
        chances = dict(zip(told, posterior.experts.slip_chances, strict=True))
        return [answer for answer in answers if chances.get(answer, 0) > 0.5]

    def lacking(self, targets: Targets) -> Mask:
        """Where similar units hardly ever got an action: (targets, actions)."""
        for at, flags in self._supports:
            if np.array_equal(at, targets.x):
                return flags
        flags = self.overlap.lacking(targets.x)
        self._supports = [*self._supports, (targets.x, flags)][-_REMEMBERED:]
        return flags

    def unsupported(self, targets: Targets, posterior: SampledPosterior | None = None) -> Mask:
        """Where that is so of an action in contention, by default on the records alone."""
        ranking = self.ranking(posterior or self.from_records, targets)
        return np.any(self.lacking(targets) & ranking.in_contention, axis=1)

    def settled(self, answers: list[Answer], targets: Targets, tolerance: float) -> Mask:
        """The unsupported targets whose decision rests on the experts, and can."""
        told, posterior = self._given(answers)
        flags = self.unsupported(targets, posterior)
        if not (told and flags.any()):
            return np.zeros_like(flags)
        asked = self.overlap.lacking(self.cohort.everyone.x[[each.row for each in told]])
        in_gap = (asked & (posterior.answers.change != 0)).any(axis=1)
        ranking, lacking = self.ranking(posterior, targets)[flags], self.lacking(targets)[flags]
        flags[flags] = settled(posterior, in_gap, ranking, lacking, tolerance)
        return flags

    def _learnt(self, learning: partial[Fitted]) -> Fitted:
        return self._cached(learning) if self._cached else learning()

    def _given(self, answers: list[Answer]) -> tuple[list[Answer], SampledPosterior]:
        """The answers in the posterior's order, and that, built on the nearest recent one."""
        starts = [each for each in self._recent if each[0] == answers[: len(each[0])]]
        known, told, posterior = max(
            [([], [], self.from_records), *starts], key=lambda each: len(each[0])
        )
        if len(known) < len(answers):
            new, posterior = self._updated(posterior, answers[len(known) :])
            told = [*told, *new]
            self._recent = [*self._recent, (answers, told, posterior)][-_REMEMBERED:]
        return told, posterior

    def _updated(
        self, posterior: SampledPosterior, answers: Sequence[Answer]
    ) -> tuple[list[Answer], SampledPosterior]:
        cohort, groups = self.cohort, defaultdict(list)
        for answer in answers:
            if answer.value is not None:
                groups[source(answer.expert), answer.kind, answer.is_label].append(answer)
        for (expert, kind, is_label), group in groups.items():
            places = cohort.places[[answer.row for answer in group]]
            actions = np.array([answer.action for answer in group])
            ranges = np.array([ends_of(answer) for answer in group])
            if kind == "outcome":
                ranges = cohort.outcome.for_model(ranges)
            versus = np.array([_beaten(each) for each in group]) if kind == "comparison" else None
            x, choices = cohort.records.x[places], len(cohort.actions.labels)
            questions = Questions(places, x, actions, kind, expert, versus, choices)
            yes_or_no = is_label or kind == "comparison"
            posterior = posterior.update(questions, ranges[:, 0] if yes_or_no else ranges)
        return [answer for group in groups.values() for answer in group], posterior
