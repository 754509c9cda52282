"""The default model's posterior: draws of f given the records, which the answers then move."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from dmal_utils.inference.blocks import blocks
from dmal_utils.inference.gaussian import GaussianPosterior, Joint
from dmal_utils.inference.posterior import Effect
from dmal_utils.inference.weights import Moments, moments, p_positive
from dmal_utils.model import measurements
from dmal_utils.model.chain import Layout
from dmal_utils.model.choice import chosen
from dmal_utils.model.draws import CHAINS, Draws, monte_carlo_error
from dmal_utils.model.experts.answers import Answers
from dmal_utils.model.experts.update import Update, Values, antithetic_normals
from dmal_utils.model.likelihoods.likelihood import Likelihood
from dmal_utils.model.population import blas
from dmal_utils.model.sampler import TARGET_ERROR, Sample, progress_bar, sample
from dmal_utils.model.scale import Scale
from dmal_utils.questions import Array, Questions, Records, both_actions

_ANSWERS_AT_ONCE = 1_024
_NOVELTY_SD = 0.7  # of the unknown part of an effect, per standard deviation outside the records


def fit(
    records: Records,
    *,
    binary: bool = False,
    categorical: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    trusted: Collection[str] = (),
    seed: int = 0,
    effort: int = 1,
    progress: bool = False,
    stored: Mapping[str, NDArray] | None = None,
) -> "SampledPosterior":
    """The posterior given the records alone.

    A `binary` outcome is 0 or 1. `categorical` marks the covariates that hold codes of levels.
    Records with the same `cluster` share more than their covariates. `trusted` names the experts
    that are measurements or simulators. `effort` multiplies the least and the most length of the
    chains. `stored` is what the same call's posterior gave, and takes the place of the sampling.
    """
    mask = np.zeros(records.x.shape[1]) if categorical is None else np.asarray(categorical)
    groups = None if cluster is None else np.asarray(cluster)
    scale = Scale.of(records, binary=bool(binary), categorical=mask.astype(bool), cluster=groups)
    likelihood = None
    if stored is None:
        layout, seeds = Layout.of(scale.data), np.random.SeedSequence(seed)
        with progress_bar(progress) as bar:
            likelihood, starts = chosen(scale, layout, bar), [layout.flat()] * CHAINS
            found = sample(layout, likelihood, starts, seeds, effort=effort, bar=bar)
    else:
        found = Sample.from_arrays(stored)
    none = scale.answers(both_actions(records.x[:0], records.actions), np.empty(0))
    return SampledPosterior(
        scale, frozenset(trusted), seed, effort, found, found.draws, none, likelihood
    )


@dataclass(frozen=True, eq=False)
class SampledPosterior(GaussianPosterior):
    """Decisions count the draws. Questions are scored on a Gaussian with the draws' moments.

    `answers` holds all that was `told`, in that order. The chains behind `draws` saw the records,
    and the answers at the positions `measured`. The other answers move those draws, in `_update`,
    so each counts once. `experts` sets every answer against `from_records`, and moves no decision.
    """

    scale: Scale
    trusted: frozenset[str]
    seed: int
    effort: int
    sample: Sample
    draws: Draws
    answers: Answers
    likelihood: Likelihood | None  # kept once it is chosen, which can take pilot fits
    told: tuple[tuple[Questions, Array], ...] = ()
    measured: tuple[int, ...] = ()

    @property
    def records(self) -> Records:
        return self.scale.records

    @property
    def from_records(self) -> Draws:
        return self.sample.draws

    @cached_property
    def experts(self) -> Update:
        """What all the answers say about those who gave them."""
        return self._weighed(self.answers, self.from_records) if self.measured else self._update

    @property
    def expert_noise(self) -> float:
        """The unnamed expert's noise: in the outcome's units, or probits if that is binary."""
        return self.experts.noise("") * self.scale.effect_unit

    @cached_property
    def rough(self) -> Self:
        """The same with a fraction of the draws, for a first look at many candidates."""
        return replace(self, draws=self.draws.thinned)

    @property
    def notes(self) -> list[str]:
        """In plain words: how the outcome is modelled, and whether the sampler reached its cap."""
        found = self.sample
        notes = [f"The outcome is modelled as {found.description}."]
        if copies := len(self.records) - found.counted:
            notes.append(f"{copies:,} records are copies of others, and add no evidence.")
        if found.error > TARGET_ERROR:
            notes.append(
                f"Warning: the sampler stopped at its cap of {found.steps:,} steps a chain, with a "
                f"Monte Carlo error of {found.error:.3f} where it aims at {TARGET_ERROR}. Another "
                "seed may change some decisions. `effort` raises the cap."
            )
        return notes

    def stored(self) -> dict[str, NDArray]:
        """The fit to the records as plain arrays, which spare `fit(stored=…)` its sampling."""
        return self.sample.arrays()

    def effect(self, targets: Array) -> Effect:
        """Of action 1 against action 0."""
        parts = [self._summary(targets[block]) for block in blocks(len(targets))]
        return Effect(*np.hstack([np.empty((3, 0)), *parts]))

    def outcomes(self, targets: Array) -> NDArray:
        """Draws of each action's expected outcome, in its own units: (actions, draws, targets)."""
        control = np.eye(self.records.actions)[0]
        return self.scale.outcome(self._values(targets, control) + self._differences(targets))

    def effects(self, targets: Array) -> NDArray:
        """The same less the control's, so the first is all zeros. It is often much quicker."""
        if not self.scale.binary:
            differences = self._differences(targets)
            differences *= self.scale.unit
            return differences
        outcomes = self.outcomes(targets)
        return outcomes - outcomes[0]

    def monte_carlo_error(self, values: NDArray) -> Array:
        """The standard error of the mean of any draws (draws, quantities), as between seeds."""
        return monte_carlo_error(values)

    def joint(self, candidates: Questions, about: Questions) -> Joint:
        """On the model's scale, with the errors that the expert's answers share."""
        values = self._values(about.x, about.contrast)
        joint = self.joint_with(candidates, values)
        if about.kind == "comparison":
            # So that the look-ahead starts from the Type S error that `effect` reports.
            z = ndtri(p_positive(values, self.draws.weights))
            return replace(joint, mean=np.sqrt(joint.variance) * z)
        return joint

    def joint_with(self, candidates: Questions, values: NDArray) -> Joint:
        """The candidates' answers together with any function of the draws (draws, quantities)."""
        mean, variance, deviations = moments(values, self.draws.weights)
        parts = []
        for block in blocks(len(candidates), _ANSWERS_AT_ONCE):
            answer, noise, heeded = self._answer(candidates[block])
            covariance = np.sqrt(heeded) / len(values) * (answer.deviations.T @ deviations)
            parts.append(np.column_stack([answer.mean, answer.variance + noise**2, covariance]))
        stacked = np.vstack([np.empty((0, 2 + values.shape[1])), *parts])
        yes_no = candidates.kind == "comparison" or (
            candidates.kind == "record" and self.scale.binary
        )
        return Joint(stacked[:, 0], stacked[:, 1], mean, variance, stacked[:, 2:], yes_no)

    def answer_covariance(self, first: Questions, second: Questions) -> Array:
        one, _, heeded = self._answer(first)
        other = one if second is first else self._answer(second)[0]
        return heeded / len(self.draws) * (one.deviations.T @ other.deviations).astype(float)

    def update(self, questions: Questions, answers: Array) -> "SampledPosterior":
        """`answers` is (C,), or (C, 2) for ranges.

        For a binary outcome, a plain 0 or 1 is an outcome. Anything else is a probability, so
        certainty is the range (1, 1).
        """
        given = np.asarray(answers, dtype=float)
        new = self.scale.answers(questions, given)
        if questions.kind == "record":
            return self._refitted(self.records.extended(questions, given))
        known = replace(self, answers=self.answers + new, told=(*self.told, (questions, given)))
        return known._with_measurements()

    def beyond_records(self, x: Array, contrast: Array) -> Values | float:
        """Draws of the part of `contrast`·f that is unknown because x lies outside the records."""
        novelty = self.scale.encoder.novelty(x) * _NOVELTY_SD / np.sqrt(2) * self.draws.link.slope
        if not novelty.any():
            return 0.0
        normals = antithetic_normals((self.seed,), len(self.draws), contrast.shape[1])
        return normals @ (contrast.T * novelty).astype(np.float32)

    @cached_property
    def _update(self) -> Update:
        rest = self.answers[np.setdiff1d(np.arange(len(self.answers)), self.measured)]
        return self._weighed(rest, self.draws)

    def _weighed(self, answers: Answers, draws: Draws) -> Update:
        return Update(answers, *draws.parts(answers), trusted=self.trusted, seed=self.seed)

    def _with_measurements(self) -> Self:
        exact = np.isin(self.answers.expert, list(self.trusted)) & (self.answers.side == 0)
        if not measurements.are_due(exact.sum() - len(self.measured), len(self.measured)):
            return self
        values = self._weighed(self.answers[exact], self.from_records)
        scale, measured = self.scale, tuple(np.flatnonzero(exact).tolist())
        likelihood = self.likelihood or chosen(scale, Layout.of(scale.data), progress_bar(False))
        found = measurements.resampled(likelihood, self.draws, values, effort=self.effort)
        return replace(self, draws=found.draws, measured=measured, likelihood=likelihood)

    def _refitted(self, records: Records) -> "SampledPosterior":
        cluster = self.scale.cluster
        if cluster is not None:  # each new record is a cluster of its own
            cluster = np.append(cluster, np.arange(len(cluster), len(records)))
        posterior = fit(
            records,
            binary=self.scale.binary,
            categorical=self.scale.categorical,
            cluster=cluster,
            trusted=self.trusted,
            seed=self.seed,
            effort=self.effort,
        )
        for questions, given in self.told:
            posterior = posterior.update(questions, given)
        return posterior

    def _answer(self, questions: Questions) -> tuple[Moments, Array | float, float]:
        """The answers without their noise, the sd of that, and the chance that one counts."""
        arrays = questions.unit, questions.x, questions.contrast
        key = questions.kind, questions.expert, *(each.tobytes() for each in arrays)
        if self._last_answer.get("key") != key:
            self._last_answer.update(key=key, answer=self._predicted(questions))
        return self._last_answer["answer"]

    @cached_property
    def _last_answer(self) -> dict[str, Any]:
        """A batch asks about the same pool twice running."""
        return {}

    def _predicted(self, questions: Questions) -> tuple[Moments, Array | float, float]:
        if questions.kind == "record":
            noise = np.sqrt(self.draws.noise_variance[questions.action])
            return (
                moments(self._moved(questions.x, questions.contrast), self.draws.weights),
                noise,
                1.0,
            )
        subjects = self.scale.subjects(questions)
        expert, update = questions.expert, self._update
        perceived = update.perceived(expert, subjects, *self.draws.parts(subjects))
        known = self.experts if self.measured and expert in self.trusted else update
        return moments(perceived, self.draws.weights), known.noise(expert), known.heeded(expert)

    def _moved(self, x: Array, contrast: Array) -> Values:
        return self._update.moved(self.draws.at(self.scale.encoder.columns(x), contrast))

    def _values(self, x: Array, contrast: Array) -> Values:
        """Draws of `contrast`·f, with one contrast for each row or one for all: (draws, rows)."""
        contrast = np.broadcast_to(contrast, (len(x), contrast.shape[-1]))
        with blas().limit(limits=1):
            values = self._moved(x, contrast)
            values += self.beyond_records(x, contrast)
        return values

    def _differences(self, targets: Array) -> Values:
        """Each action less the control, on the model's scale."""
        each = np.eye(self.records.actions)
        differences = np.zeros((len(each), len(self.draws), len(targets)), np.float32)
        for action in range(1, len(each)):
            differences[action] = self._values(targets, each[action] - each[0])
        return differences

    def _summary(self, targets: Array) -> Array:
        """The mean and sd of each effect in the outcome's units, and P(τ > 0)."""
        effects = self.effects(targets)[1]
        mean, variance, _ = moments(effects, self.draws.weights)
        return np.array([mean, np.sqrt(variance), p_positive(effects, self.draws.weights)])
