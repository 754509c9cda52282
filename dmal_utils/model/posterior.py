"""The default model's posterior: weighted draws of f, which an answer reweights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from dmal_utils.inference.gaussian import GaussianPosterior, Joint
from dmal_utils.inference.posterior import Effect
from dmal_utils.model import expert
from dmal_utils.model.chain import Data
from dmal_utils.model.columns import Columns, Encoder, possible_knots
from dmal_utils.model.draws import Draws
from dmal_utils.model.expert import Answers
from dmal_utils.model.gibbs import DRAWS_PER_STATE
from dmal_utils.model.sampler import CHAINS, Schedule, blas, sample
from dmal_utils.questions import Array, Questions, Records, comparisons

FEWEST_EFFECTIVE_DRAWS = 400
_BLOCK = 512  # rows evaluated at once
_NOVELTY_SD = 0.7


def fit(
    records: Records,
    *,
    binary: bool = False,
    categorical: ArrayLike | None = None,
    seed: int = 0,
    effort: int = 1,
    progress: bool = False,
) -> "SampledPosterior":
    """The posterior given the records alone.

    A `binary` outcome is 0 or 1. `categorical` marks the covariates that hold codes of levels.
    `effort` multiplies the length of the chains.
    """
    if not (np.isfinite(records.x).all() and np.isfinite(records.outcome).all()):
        raise ValueError("The covariates and outcomes must be finite numbers.")
    if binary and not np.isin(records.outcome, (0, 1)).all():
        raise ValueError("A binary outcome must be 0 or 1.")
    mask = np.zeros(records.x.shape[1]) if categorical is None else np.asarray(categorical)
    encoder = Encoder.of(records, mask.astype(bool))
    columns = encoder.columns(records.x)
    centre, unit = (0.5, 0.5) if binary else (records.outcome.mean(), records.outcome.std() or 1.0)
    outcome = (records.outcome.astype(float) - centre) / unit
    data = Data(
        columns, possible_knots(columns), records.action.astype(np.intp), outcome, bool(binary)
    )
    seeds, schedule = np.random.SeedSequence(seed), Schedule.afresh(data, effort)
    draws = sample(data, [None] * CHAINS, schedule, seeds, progress=progress)
    return SampledPosterior(records, encoder, centre, unit, data, seed, effort, draws)


@dataclass(frozen=True, eq=False)
class SampledPosterior(GaussianPosterior):
    """Decisions count the draws. Questions are scored on a Gaussian with the draws' moments.

    `sampled` is the log-likelihood (expert types, draws) of the answers that the chains saw, and
    `later` is that of the answers since.
    """

    records: Records
    encoder: Encoder
    centre: float
    unit: float
    data: Data
    seed: int
    effort: int
    draws: Draws
    sampled: Array | float = 0.0
    later: Array | float = 0.0

    @cached_property
    def _chances(self) -> tuple[Array, Array]:
        """The posterior over the draws, and over the expert's types."""
        if not self.data.answers:
            return np.full(len(self.draws), 1 / len(self.draws)), np.exp(expert.LOG_PRIOR)
        before = expert.LOG_PRIOR[:, None] + self.sampled
        before = before - before.max(axis=0)
        both = before + self.later
        both = np.exp(both - both.max()) / np.exp(before).sum(axis=0)
        return both.sum(axis=0) / both.sum(), both.sum(axis=1) / both.sum()

    @property
    def weights(self) -> Array:
        return self._chances[0]

    @property
    def effective_draws(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @property
    def expert_noise(self) -> float:
        """The typical error of an answer: in the outcome's units, or probits if that is binary."""
        return self._scale * float(np.exp(self._chances[1] @ np.log(expert.NOISE)))

    @property
    def _scale(self) -> float:
        return 1.0 if self.data.binary else self.unit

    def effect(self, targets: Array) -> Effect:
        blocks = [targets[start : start + _BLOCK] for start in range(0, len(targets), _BLOCK)]
        with blas().limit(limits=1):
            return Effect(*np.hstack([np.empty((3, 0)), *map(self._summary, blocks)]))

    def chains(self, targets: Array) -> Array:
        """Draws of the standardised effect, for diagnostics: (chains, draws, targets)."""
        values = self._values(comparisons(targets))[::DRAWS_PER_STATE]
        return values.reshape(CHAINS, -1, len(targets)).astype(float)

    def joint(self, candidates: Questions, about: Questions) -> Joint:
        """On the standardised scale, or the probit scale for a binary outcome."""
        values = self._values(about)
        mean, deviations, variance = self._moments(values)
        if about.kind == "comparison":
            # So that the look-ahead starts from the Type S error that `effect` reports.
            mean = np.sqrt(variance) * ndtri(self._p_positive(values))
        weighted = deviations * self.weights.astype(np.float32)[:, None]
        parts = [np.empty((0, 2 + len(about)))]
        for start in range(0, len(candidates), _BLOCK):
            block = self._moments(self._drawn(candidates[start : start + _BLOCK]))
            parts.append(np.column_stack([block[0], block[2], block[1].T @ weighted]))
        stacked = np.vstack(parts)
        return Joint(
            stacked[:, 0],
            stacked[:, 1] + (self.expert_noise / self._scale) ** 2,
            mean,
            variance,
            stacked[:, 2:],
            yes_no=candidates.kind == "comparison",
        )

    def answer_covariance(self, first: Questions, second: Questions) -> Array:
        return self.joint(first, second).covariance

    def update(self, questions: Questions, answers: Array) -> Self:
        """Reweight the draws, and sample again once too few of them count."""
        if not len(questions):
            return self
        new = self._standardised(questions, np.asarray(answers, dtype=float))
        known = self.data.answers + new if self.data.answers else new
        later = self.later + new.log_likelihood(self._subjects(self.draws, new))
        reweighted = replace(self, data=replace(self.data, answers=known), later=later)
        if reweighted.effective_draws >= FEWEST_EFFECTIVE_DRAWS:
            return reweighted
        seeds = np.random.SeedSequence([self.seed, len(known)])
        # Evenly spaced picks keep as many of the old chains alive as their weights allow.
        shares = (np.arange(CHAINS) + np.random.default_rng(seeds).uniform()) / CHAINS
        picked = np.searchsorted(np.cumsum(reweighted.weights)[:-1], shares)
        starts = [(self.draws.states[k // DRAWS_PER_STATE], k % DRAWS_PER_STATE) for k in picked]
        near = reweighted.effective_draws >= FEWEST_EFFECTIVE_DRAWS / 20
        schedule = (
            Schedule.resumed(self.effort) if near else Schedule.afresh(self.data, self.effort)
        )
        draws = sample(reweighted.data, starts, schedule, seeds)
        sampled = known.log_likelihood(self._subjects(draws, known))
        return replace(reweighted, draws=draws, sampled=sampled, later=0.0)

    @staticmethod
    def _subjects(draws: Draws, answers: Answers) -> Array:
        return draws.at(answers.columns.T, answers.contrast).astype(float)

    def _standardised(self, questions: Questions, answers: Array) -> Answers:
        comparison, binary = questions.kind == "comparison", self.data.binary
        sign_only = np.isin(answers, (0, 1)) & (comparison or binary)
        if questions.kind == "record":
            raise ValueError("To add a record, fit again.")
        if not np.isfinite(answers).all():
            raise ValueError("An answer must be a finite number.")
        if comparison and not sign_only.all():
            raise ValueError("The answer to a comparison must be 0 or 1.")
        if binary and ((answers < 0) | (answers > 1)).any():
            raise ValueError("An answer about a binary outcome must lie from 0 to 1.")
        value = (
            ndtri(answers.clip(1e-3, 1 - 1e-3)) if binary else (answers - self.centre) / self.unit
        )
        # A question about a unit that is not on record has nothing to anchor on.
        row = questions.unit.clip(0, len(self.records) - 1)
        on_record = (self.records.x[row] == questions.x).all(axis=1)
        taken = questions.contrast[np.arange(len(row)), self.records.action[row]]
        anchor = on_record * (taken / 2 if comparison else self.data.outcome[row])
        return Answers(
            self.encoder.columns(questions.x).T,
            questions.contrast,
            np.where(sign_only, 2 * answers - 1, value.clip(-1e3, 1e3)),
            sign_only,
            anchor,
            (sign_only & (not comparison)).astype(float),
        )

    def _drawn(self, questions: Questions) -> Columns:
        return self.draws.at(self.encoder.columns(questions.x), questions.contrast)

    def _values(self, questions: Questions) -> Columns:
        """The subjects (draws, questions), with an unknown effect outside the records."""
        values = self._drawn(questions)
        novelty = self.encoder.novelty(questions.x) * (questions.contrast @ (-0.5, 0.5))
        if novelty.any():
            unknown = np.random.default_rng(self.seed).standard_normal(len(values) // 2)
            unknown = _NOVELTY_SD * np.concatenate([unknown, -unknown])
            values[:, novelty != 0] += np.outer(unknown, novelty[novelty != 0])
        return values

    def _summary(self, targets: Array) -> Array:
        effects = comparisons(targets)
        values = self._values(effects)
        p_positive = self._p_positive(values)
        if self.data.binary:
            middle = self.draws.at(self.encoder.columns(targets), np.full((len(targets), 2), 0.5))
            values = ndtr(middle + values / 2) - ndtr(middle - values / 2)
        mean, _, variance = self._moments(values)
        return np.array([self._scale * mean, self._scale * np.sqrt(variance), p_positive])

    def _moments(self, values: Columns) -> tuple[Array, Columns, Array]:
        weights = self.weights.astype(np.float32)
        mean = weights @ values
        deviations = values - mean
        return mean.astype(float), deviations, (weights @ deviations**2).astype(float) + 1e-20

    def _p_positive(self, values: Columns) -> Array:
        floor = 0.5 / self.effective_draws
        share = self.weights.astype(np.float32) @ (values > 0).astype(np.float32)
        return share.astype(float).clip(floor, 1 - floor)
