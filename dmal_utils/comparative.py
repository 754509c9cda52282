"""Comparative feedback on the paper's GP, by expectation propagation (EP).

P(action 1 is judged better at x) = Φ(τ(x) / (σ₀ + σ₁)), with σₐ the noise sd of action a's records.
EP replaces each answer by a Gaussian observation of τ(x), its site, which keeps the posterior
Gaussian. Comparisons do not move the hyperparameters.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from dmal_utils import gp
from dmal_utils.gaussian import GaussianPosterior, Joint
from dmal_utils.posterior import Effect
from dmal_utils.probit import both_below, probit_site
from dmal_utils.questions import Array, Questions, Records

_TOLERANCE = 1e-3  # a sweep that moves no mean or sd by more than this many sds is the last
_MOST_SWEEPS = 200
_LEAST_CHANCE = 1e-10  # dividing by less would magnify rounding errors


def fit(records: Records, *, engine: str = "numpy") -> "ComparativePosterior":
    """The paper's GP, ready to take comparisons."""
    none = np.empty(0)
    return ComparativePosterior(gp.fit(records, engine=engine), records.x[:0], none, none, none)


@dataclass(frozen=True, eq=False)
class ComparativePosterior(GaussianPosterior):
    """`base` times one site for each comparison so far: its `x`, `value` and `precision`.

    `sign` is +1 where action 1 was judged better, and −1 elsewhere.
    """

    base: gp.GPPosterior
    x: Array
    sign: Array
    value: Array
    precision: Array

    @property
    def records(self) -> Records:
        return self.base.records

    @property
    def noise_sd(self) -> float:
        """σ₀ + σ₁."""
        return sum(process.noise[gp.SOURCES["record"]] ** 0.5 for process in self.base.processes)

    def effect(self, targets: Array) -> Effect:
        """EP's mean and sd, with its P(τ > 0) corrected for the skew that comparisons leave.

        Put each true answer back in place of its site, one at a time, and add up the changes.
        """
        k = len(self.x)
        mean, covariance = self._moments(
            np.concatenate([self.x, targets]), _effects(k + len(targets))
        )
        variance, cross = covariance.diagonal(), covariance[:k, k:]
        sd = np.sqrt(variance[k:])
        gaussian = ndtr(mean[k:] / sd)

        # Row i holds the moments without site i.
        sign, precision, own = self.sign[:, None], self.precision[:, None], variance[:k, None]
        without = 1 - precision * own
        pull = precision * (mean[:k] - self.value)[:, None] / without
        answer_sd = np.sqrt(own / without + self.noise_sd**2)
        answer_z = sign * (mean[:k, None] + own * pull) / answer_sd
        target_sd = np.sqrt(variance[k:] + cross**2 * precision / without)
        correlation = sign * cross / (without * answer_sd * target_sd)
        together = both_below(answer_z, (mean[k:] + cross * pull) / target_sd, correlation)
        chance = ndtr(answer_z)
        change = together / np.maximum(chance, _LEAST_CHANCE) - gaussian
        corrected = gaussian + change.sum(axis=0, where=chance > _LEAST_CHANCE)
        # A sum of changes can overshoot in the tails, and must not make a decision look certain.
        return Effect(mean[k:], sd, np.clip(corrected, gaussian / 4, 1 - (1 - gaussian) / 4))

    def joint(self, candidates: Questions, about: Questions) -> Joint:
        _require_comparisons(candidates)
        mean, covariance = self._moments(
            np.concatenate([candidates.x, about.x]),
            np.concatenate([candidates.contrast, about.contrast]),
        )
        variance, c = covariance.diagonal(), len(candidates)
        answer_variance = variance[:c] + self.noise_sd**2
        return Joint(
            mean[:c], answer_variance, mean[c:], variance[c:], covariance[:c, c:], yes_no=True
        )

    def update(self, questions: Questions, answers: Array) -> Self:
        """Add a site for each answer, and revise all of them, so that order does not matter."""
        _require_comparisons(questions)
        answers = np.asarray(answers)
        if answers.shape != (len(questions),) or not ((answers == 0) | (answers == 1)).all():
            raise ValueError(f"Each comparison needs one answer, 1 for yes or 0 for no: {answers}.")
        x = np.concatenate([self.x, questions.x])
        if not np.isfinite(x).all():
            raise ValueError("Covariates must be finite numbers.")
        sign = np.append(self.sign, np.where(answers == questions.action, 1.0, -1.0))
        blank = np.zeros(len(questions))
        value, precision = np.append(self.value, blank), np.append(self.precision, blank)
        mean, covariance = self._moments(x, _effects(len(x)))
        _propagate(mean, covariance, value, precision, sign=sign, noise=self.noise_sd**2)
        return replace(self, x=x, sign=sign, value=value, precision=precision)

    def _moments(self, x: Array, contrast: Array) -> tuple[Array, Array]:
        """The mean and covariance of Σₐ contrastₐ·f(x, a) at the rows of `x`."""
        n = len(x)
        x, contrast = np.concatenate([x, self.x]), np.concatenate([contrast, _effects(len(self.x))])
        mean, covariance = np.zeros(len(x)), np.zeros((len(x), len(x)))
        for process, weight in zip(self.base.processes, contrast.T, strict=True):
            own_mean, _, learnt = process.moments(x)
            mean += weight * own_mean
            covariance += weight[:, None] * weight * (process.kernel(x, x) - learnt @ learnt.T)
        # Scaled by √precision, so that repeated comparisons and empty sites stay well conditioned.
        root = np.sqrt(self.precision)
        cross = root[:, None] * covariance[n:]
        gain = np.linalg.solve(np.eye(len(root)) + cross[:, n:] * root, cross[:, :n]).T
        shift = gain @ (root * (self.value - mean[n:]))
        return mean[:n] + shift, covariance[:n, :n] - gain @ cross[:, :n]


def _propagate(
    mean: Array, covariance: Array, value: Array, precision: Array, *, sign: Array, noise: float
) -> None:
    """Revise each site in turn, newest first, with the moments that include it. All in place."""
    for _ in range(_MOST_SWEEPS):
        old_mean, old_sd = mean.copy(), np.sqrt(covariance.diagonal())
        for i in reversed(range(len(sign))):
            m, v, old_value, old_precision = mean[i], covariance[i, i], value[i], precision[i]
            without = 1 - old_precision * v
            cavity = (m - v * old_precision * old_value) / without, v / without
            value[i], precision[i] = probit_site(*cavity, sign[i], noise)
            pull = precision[i] * (value[i] - m) - old_precision * (old_value - m)
            gained = precision[i] - old_precision
            column = covariance[i] / (1 + gained * v)
            mean += pull * column
            covariance -= (gained * column)[:, None] * covariance[i]
        moved = np.abs(mean - old_mean) + np.abs(np.sqrt(covariance.diagonal()) - old_sd)
        if (moved <= _TOLERANCE * old_sd).all():
            return
    raise RuntimeError(f"Expectation propagation did not settle in {_MOST_SWEEPS} sweeps.")


def _effects(count: int) -> Array:
    """The contrasts of τ = f(·, 1) − f(·, 0)."""
    return np.full((count, 2), [-1.0, 1.0])


def _require_comparisons(questions: Questions) -> None:
    if questions.kind != "comparison":
        raise ValueError(f"This model takes comparisons, not questions of kind {questions.kind!r}.")
