"""Comparative feedback on the paper's GP, by expectation propagation (EP).

P(action 1 is judged better at x) = Φ(τ(x) / (σ₀ + σ₁)), with σₐ the noise sd of action a's records.
EP replaces each answer by a Gaussian observation of τ(x), its site, which keeps the posterior
Gaussian. Comparisons do not move the hyperparameters.
"""

from dataclasses import dataclass, replace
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

        The density of τ is EP's, times each answer's true likelihood over its site's. That ratio
        is averaged given τ, for one answer at a time.
        """
        k = len(self.x)
        mean, covariance = self._moments(
            np.concatenate([self.x, targets]), _effects(k + len(targets))
        )
        sd = np.sqrt(covariance.diagonal()[k:])
        zero = -mean[k:] / sd
        # Standardised τ (side of zero, node, target), and then a last axis for the answers.
        width = np.stack([np.minimum(zero, 0) - _REACH, np.maximum(zero, 0) + _REACH]) - zero
        t = zero + width[:, None] * (1 + _NODES[:, None]) / 2
        slope = covariance[k:, :k] / sd[:, None]
        gap = mean[:k] + slope * t[..., None] - self.value
        variance = covariance.diagonal()[:k] - slope**2
        without = 1 - self.precision * variance
        z = (self.value + gap / without) / np.sqrt(variance / without + self.noise_sd**2)
        log_ratio = log_ndtr(self.sign * z) + self.precision * gap**2 / (2 * without)
        density = softmax(log_ratio.sum(axis=-1) - t**2 / 2, axis=(0, 1))
        below, above = np.abs(width) * (_WEIGHTS @ density)
        return Effect(mean[k:], sd, above / (below + above))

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
