"""outcome = f + noise, whose variance depends on the action and may depend on the covariates.

Gaussian noise targets the mean outcome, but lets a few outliers pass for structure. Student's t
resists them, but would miss the mean of a skewed outcome, so it serves only symmetric tails.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from dmal_utils.model.likelihoods.likelihood import Data, Likelihood, Marginals, Noise
from dmal_utils.model.likelihoods.variance import relative_variance
from dmal_utils.questions import Array

TIE = 3.0  # the common variance counts as twice this many rows of each action
_LEAST_VARIANCE = 1e-5
_UNEVEN = 0.25  # the coefficient of variation of the records' variances that is worth a mention

_DEGREES = (4.0, 7.0, 15.0)  # of freedom: steps towards the Gaussian, so that no choice is abrupt
# Student's t is not used if more than this share of the outcomes are equal, if an action has fewer
# records than this, or if the mean of what it discounts lies more standard errors from 0 than this.
_MOST_TIES, _FEWEST_RECORDS, _MOST_MISSED = 0.1, 10, 2.5
_LEAST_GAIN = 1.0  # in log-likelihood, for the one more parameter
_EM_ITERATIONS = 8
_LEAST_SLOPE = 0.3


@dataclass(frozen=True, eq=False)
class Gaussian(Likelihood):
    """A record's variance is its action's, times its own `relative` one.

    Each action's is InvGamma(TIE, TIE·common), with common ~ Gamma(½, 1), so that a rare action
    borrows from the others.
    """

    relative: Array | float = 1.0

    @property
    def description(self) -> str:
        return "a mean plus noise" + " that varies with the covariates" * self._is_uneven

    def noise(self, f: Array, variance: Array, rng: np.random.Generator) -> Noise:
        data = self.data
        squares = (data.outcome - f) ** 2 / self.relative
        weight = self._weights(squares, variance, rng)
        common = rng.standard_gamma(data.actions * TIE + 0.5) / ((TIE / variance).sum() + 1)
        rate = TIE * common + data.by_action(weight * squares + _LEAST_VARIANCE) / 2
        variance = rate / rng.standard_gamma(TIE + data.counts / 2)
        return Noise(data.outcome, weight / (variance[data.action] * self.relative), variance)

    def fitted_to(self, marginals: Marginals) -> Likelihood:
        data = self.data
        residual = data.outcome - marginals.mean
        squares = residual**2 + marginals.variance
        squares /= (data.by_action(squares) / data.counts.clip(1) + _LEAST_VARIANCE)[data.action]
        relative = relative_variance(squares, data.features, marginals.mean)
        degrees = _best_degrees(data, residual / np.sqrt(relative))
        return StudentT(data, relative, degrees) if degrees else Gaussian(data, relative)

    @property
    def _is_uneven(self) -> bool:
        return bool(np.std(self.relative) > _UNEVEN)

    def _weights(self, squares: Array, variance: Array, rng: np.random.Generator) -> Array | float:
        return 1.0


@dataclass(frozen=True, eq=False)
class StudentT(Gaussian):
    """Gaussian noise with a Gamma weight on each record."""

    degrees: float = _DEGREES[0]

    @property
    def description(self) -> str:
        return f"{super().description}, with heavy tails"

    def to_mean(
        self, f: Array, noise: Noise, shared: Array | None, rng: np.random.Generator
    ) -> tuple[float, Array]:
        """Adds back the mean of what the weights discount."""
        data, sd = self.data, np.sqrt(self.relative)
        missed = _missed_mean(data, (data.outcome - f) / sd, noise.variance, self.degrees)
        return 1.0, np.mean(sd) * rng.normal(*missed)

    def _weights(self, squares: Array, variance: Array, rng: np.random.Generator) -> Array:
        gamma = rng.standard_gamma((self.degrees + 1) / 2, len(squares))
        return 2 * gamma / (self.degrees + squares / variance[self.data.action])


def _best_degrees(data: Data, residual: Array) -> float | None:
    """Of a t that fits better than a Gaussian, keeps the mean, and has no ties to cling to."""
    ties = np.unique_counts(data.outcome).counts.max()
    if ties > _MOST_TIES * len(data) or data.counts.min() < _FEWEST_RECORDS:
        return None
    plain = data.by_action(residual**2) / data.counts + _LEAST_VARIANCE
    best, to_beat = None, _LEAST_GAIN - data.counts @ np.log(2 * np.pi * np.e * plain) / 2
    for degrees in reversed(_DEGREES):
        centred, variance = residual, plain
        for _ in range(_EM_ITERATIONS):
            weight = _expected_weight(centred, variance[data.action], degrees)
            total = data.by_action(weight)
            centred = residual - (data.by_action(weight * residual) / total)[data.action]
            variance = data.by_action(weight * centred**2) / total + _LEAST_VARIANCE
        fit = -(degrees + 1) / 2 * np.log1p(centred**2 / variance[data.action] / degrees).sum()
        fit -= data.counts @ (np.log(degrees * variance) / 2 + betaln(0.5, degrees / 2))
        missed, error = _missed_mean(data, centred, variance, degrees)
        if fit < to_beat or (np.abs(missed) > _MOST_MISSED * error).any():
            break
        best, to_beat = degrees, fit
    return best


def _expected_weight(residual: Array, variance: Array, degrees: float) -> Array:
    return (degrees + 1) / (degrees + residual**2 / variance)


def _missed_mean(
    data: Data, residual: Array, variance: Array, degrees: float
) -> tuple[Array, Array]:
    """By action, the mean of the part of the residuals that t noise discounts, and its error."""
    weight = _expected_weight(residual, variance[data.action], degrees)
    # Scaled by the slope of weight·residual, so that a common offset cancels.
    slope = data.by_action(weight * (2 * weight * degrees / (degrees + 1) - 1)) / data.counts
    discounted = residual * (1 - weight / slope.clip(_LEAST_SLOPE)[data.action])
    mean = data.by_action(discounted) / data.counts
    return mean, np.sqrt(data.by_action((discounted - mean[data.action]) ** 2)) / data.counts
