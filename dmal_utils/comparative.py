"""Comparative feedback on the paper's GP, by expectation propagation (EP).

P(action 1 is judged better at x) = Φ(τ(x) / (σ₀ + σ₁)), with σₐ the noise sd of action a's records.
EP replaces each answer by a Gaussian observation of τ(x), its site, which keeps the posterior
Gaussian. Comparisons do not move the hyperparameters, but a new record does.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_ndtr, softmax

from dmal_utils import gp
from dmal_utils.inference.gaussian import GaussianPosterior, Joint
from dmal_utils.inference.posterior import Effect
from dmal_utils.inference.probit import probit_site
from dmal_utils.questions import Array, Questions, Records

_TOLERANCE = 1e-3  # a sweep that moves no mean or sd by more than this many sds is the last
_MOST_SWEEPS = 200
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_REACH = 10.0  # sds of τ that the quadrature covers


def fit(records: Records, *, engine: str = "numpy") -> "ComparativePosterior":
    """The paper's GP, ready to take comparisons."""
    return ComparativePosterior._without_comparisons(gp.fit(records, engine=engine))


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
    def record_noise(self) -> Array:
        """The noise variance of each action's records."""
        return np.array([process.noise[gp.SOURCES["record"]] for process in self.base.processes])

    @cached_property
    def noise_sd(self) -> float:
        """σ₀ + σ₁."""
        return np.sqrt(self.record_noise).sum()

    def effect(self, targets: Array) -> Effect:
        """EP's mean and sd, with its P(τ > 0) corrected for the skew that comparisons leave.

        With t a target's standardised effect, and τᵢ the effect that answer i is about,

            density(t) ∝ exp(−t²/2) · Πᵢ E[likelihoodᵢ(τᵢ) / siteᵢ(τᵢ) | t].

        Averaging one answer at a time is an approximation, and exact for a single answer. The
        density is integrated on each side of τ = 0.
        """
        x = np.concatenate([self.x, targets])
        mean, covariance = self._moments(x, _effects(len(x)))
        answer, target = slice(len(self.x)), slice(len(self.x), None)
        sd = np.sqrt(covariance.diagonal()[target])
        t, weights = _quadrature_on_each_side(-mean[target] / sd)  # (side, node, target)

        # Given t, each τᵢ is Gaussian, by its regression on t: (side, node, target, answer).
        slope = covariance[target, answer] / sd[:, None]
        mean_given_t = mean[answer] + slope * t[..., None]
        variance_given_t = covariance.diagonal()[answer] - slope**2

        correction = self._log_likelihood_over_site(mean_given_t, variance_given_t).sum(axis=-1)
        density = softmax(correction - t**2 / 2, axis=(0, 1))
        negative, positive = (weights * density).sum(axis=1)
        return Effect(mean[target], sd, positive / (negative + positive))

    def joint(self, candidates: Questions, about: Questions) -> Joint:
        _check_kind(candidates)
        mean, covariance = self._moments(
            np.concatenate([candidates.x, about.x]),
            np.concatenate([candidates.contrast, about.contrast]),
        )
        yes_no = candidates.kind == "comparison"
        noise = self.noise_sd**2 if yes_no else self.record_noise[candidates.action] + gp.JITTER
        variance, c = covariance.diagonal(), len(candidates)
        return Joint(
            mean[:c], variance[:c] + noise, mean[c:], variance[c:], covariance[:c, c:], yes_no
        )

    def update(self, questions: Questions, answers: Array) -> Self:
        """Add a site for each comparison, and revise all of them, so that order does not matter."""
        _check_kind(questions)
        if questions.kind == "record":  # The sites were fitted to the old GP, so they start again.
            refitted = self._without_comparisons(self.base.update(questions, answers))
            return refitted._with_comparisons(self.x, self.sign)
        answers = np.asarray(answers)
        if answers.shape != (len(questions),) or not ((answers == 0) | (answers == 1)).all():
            raise ValueError(f"Each comparison needs one answer, 1 for yes or 0 for no: {answers}.")
        if not np.isfinite(questions.x).all():
            raise ValueError("Covariates must be finite numbers.")
        return self._with_comparisons(questions.x, np.where(answers == questions.action, 1.0, -1.0))

    @classmethod
    def _without_comparisons(cls, base: gp.GPPosterior) -> Self:
        none = np.empty(0)
        return cls(base, base.records.x[:0], none, none, none)

    def _with_comparisons(self, x: Array, sign: Array) -> Self:
        blank = np.zeros(len(x))
        x, sign = np.concatenate([self.x, x]), np.append(self.sign, sign)
        value, precision = np.append(self.value, blank), np.append(self.precision, blank)
        mean, covariance = self._moments(x, _effects(len(x)))
        _propagate(mean, covariance, value, precision, sign=sign, noise=self.noise_sd**2)
        return replace(self, x=x, sign=sign, value=value, precision=precision)

    def _log_likelihood_over_site(self, mean: Array, variance: Array) -> Array:
        """log E[likelihood(τ) / site(τ)] for τ ~ N(mean, variance), but for a term free of `mean`.

        It is E[1 / site], a Gaussian integral, times the answer's chance under the cavity.
        """
        cavity_mean, cavity_variance = _cavity(mean, variance, self.value, self.precision)
        log_chance = log_ndtr(self.sign * cavity_mean / np.sqrt(cavity_variance + self.noise_sd**2))
        log_inverse_site = self.precision * (mean - self.value) * (cavity_mean - self.value) / 2
        return log_chance + log_inverse_site

    def _moments(self, x: Array, contrast: Array) -> tuple[Array, Array]:
        """The mean and covariance of Σₐ contrastₐ·f(x, a) at the rows of `x`."""
        n = len(x)
        x, contrast = np.concatenate([x, self.x]), np.concatenate([contrast, _effects(len(self.x))])
        mean, covariance = np.zeros(len(x)), np.zeros((len(x), len(x)))
        for process, weight in zip(self.base.processes, contrast.T, strict=True):
            f = process.at(x)
            mean += weight * f.mean
            covariance += weight[:, None] * weight * f.covariance(f)
        # Scaled by √precision, so that repeated comparisons and empty sites stay well conditioned.
        root = np.sqrt(self.precision)
        cross = root[:, None] * covariance[n:]
        gain = np.linalg.solve(np.eye(len(root)) + cross[:, n:] * root, cross[:, :n]).T
        shift = gain @ (root * (self.value - mean[n:]))
        return mean[:n] + shift, covariance[:n, :n] - gain @ cross[:, :n]


def _quadrature_on_each_side(split: Array) -> tuple[Array, Array]:
    """Gauss–Legendre nodes and weights (side, node, target), below and above each `split`."""
    ends = np.stack([np.minimum(split, 0) - _REACH, np.maximum(split, 0) + _REACH])
    half_width = (ends - split)[:, None] / 2
    return split + half_width * (1 + _NODES[:, None]), np.abs(half_width) * _WEIGHTS[:, None]


def _cavity(mean: Array, variance: Array, value: Array, precision: Array) -> tuple[Array, Array]:
    """The mean and variance of a Gaussian once the site (`value`, `precision`) is divided out."""
    share_left = 1 - precision * variance  # of the Gaussian's precision
    return (mean - variance * precision * value) / share_left, variance / share_left


def _propagate(
    mean: Array, covariance: Array, value: Array, precision: Array, *, sign: Array, noise: float
) -> None:
    """Revise each site in turn, newest first, with the moments that include it. All in place."""
    for _ in range(_MOST_SWEEPS):
        old_mean, old_sd = mean.copy(), np.sqrt(covariance.diagonal())
        for i in reversed(range(len(sign))):
            m, v, old_value, old_precision = mean[i], covariance[i, i], value[i], precision[i]
            cavity = _cavity(m, v, old_value, old_precision)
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


def _check_kind(questions: Questions) -> None:
    if questions.kind == "outcome":
        raise ValueError("This model takes comparisons and records, not an expert's outcomes.")
