"""Likelihoods that the sampler sees through a Gaussian approximation, which is then corrected.

A record's log-likelihood ℓ(f) is matched by a parabola with the same slope and curvature, both
averaged over where the posterior of its f lies:

    precision = −E ℓ″        response = E f + E ℓ′ / precision

A chain takes a step under the parabolas, and accepts it by the ratio of the true likelihood to
theirs. That mixes far better than latent variables do, most of all for rare events.

Far from their centre the parabolas fall much faster than ℓ does, and a chain that strayed there
would stay for ever. So the ratio is truncated, which trims only that tail of the posterior.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dmal_utils.model.likelihoods.likelihood import Likelihood, Marginals, Noise
from dmal_utils.questions import Array

_LEAST_PRECISION = 1e-9
_LONGEST_HOLD = 2.5  # the highest log ratio, above the typical one


@dataclass(frozen=True, eq=False)
class Linearised(Likelihood):
    centre: Marginals

    @abstractmethod
    def log_likelihood(self, f: NDArray) -> NDArray:
        """Of each record, for each draw of f (draws, records)."""

    @abstractmethod
    def slope_and_curvature(self, f: Array) -> tuple[Array, Array]:
        """ℓ′ and −ℓ″, or something positive that is near it."""

    @property
    def variance(self) -> Array:
        """Of a record's outcome under each action."""
        return np.ones(self.data.actions)

    def noise(self, f: Array, variance: Array, rng: np.random.Generator) -> Noise:
        return self._parabolas

    def log_ratios(self, f: NDArray) -> Array:
        return np.minimum(self._raw_log_ratios(f), self._highest_log_ratio)

    @cached_property
    def _highest_log_ratio(self) -> float:
        return self._raw_log_ratios(self.centre.around()).mean() + _LONGEST_HOLD

    def _raw_log_ratios(self, f: NDArray) -> Array:
        response, precision, _ = self._parabolas
        return self.log_likelihood(f).sum(axis=1, dtype=float) + (response - f) ** 2 @ precision / 2

    def centred_on(self, marginals: Marginals) -> Likelihood:
        return replace(self, centre=marginals)

    @cached_property
    def _parabolas(self) -> Noise:
        slope, curvature = self.slope_and_curvature(self.centre.around())
        precision = curvature.mean(axis=0) + _LEAST_PRECISION
        return Noise(self.centre.mean + slope.mean(axis=0) / precision, precision, self.variance)
