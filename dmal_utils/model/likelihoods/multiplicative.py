"""An outcome whose causes multiply, such as spend, costs and counts.

Let y be its distance from its floor, as a multiple of the mean distance. Its mean is μ = exp(g),
with g in proportion to f, and its variance φ·μᵖ. The quasi-likelihood (Wedderburn, 1974) needs no
more than that, so it finds the mean whatever the zeros and the tail are like:

    ℓ = (y·μ¹⁻ᵖ/(1 − p) − μ²⁻ᵖ/(2 − p)) / φ

For 1 < p < 2 it is Tweedie's likelihood of a Poisson number of Gamma amounts. A large y then pulls
in proportion to its size, and not to its square, so one big spender does not make a subgroup.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dmal_utils.model.likelihoods.likelihood import Data, Likelihood, Link, Marginals, Noise
from dmal_utils.model.likelihoods.linearised import Linearised
from dmal_utils.model.likelihoods.variance import log_linear
from dmal_utils.questions import Array

_USUAL_POWER, _POWER_SD, _HIGHEST_POWER = 1.5, 0.5, 1.9
_ACTION_SD = 0.4  # of an action's log dispersion
_HIGHEST_MEAN = 3.0  # as a multiple of the largest outcome
_LOWEST_START, _LOWEST_LOG = 0.1, -12.0
_LEAST_DISPERSION, _HIGHEST_LEVERAGE = 1e-5, 0.8
_WIDEST_STEP = 2.0  # of g from one centre to the next, which keeps the first rounds from diverging


@dataclass(frozen=True, eq=False)
class Multiplicative(Linearised):
    """`power` is p, and `dispersion` each record's φ."""

    y: Array
    curve: Link
    power: float
    dispersion: Array | float

    @classmethod
    def of(cls, data: Data, floor: float) -> Self:
        """`floor` is on the standardised scale. It is positive for an outcome that was negated."""
        y = 1 - data.outcome / floor
        # Near the mean, f is then in standard deviations of the outcome, unless those dwarf it.
        rate = -np.sign(floor) * min(1, 1 / abs(floor))
        curve = Link(floor, float(rate), float(np.log(_HIGHEST_MEAN * y.max())))
        start = Marginals(np.log(((y + 1) / 2).clip(_LOWEST_START)) / rate, np.zeros(len(y)))
        return cls(data, start, y, curve, min(_USUAL_POWER, _highest_power(y)), y.var())

    @property
    def link(self) -> Link:
        return self.curve

    @property
    def description(self) -> str:
        return "a mean whose causes multiply"

    @property
    def variance(self) -> Array:
        each = self.dispersion * np.exp(self.power * self._log_mean(self.centre.mean))
        return self.curve.floor**2 * self.data.by_action(each) / self.data.counts.clip(1)

    def log_likelihood(self, f: NDArray) -> NDArray:
        g, below = self._log_mean(f.astype(float)), 1 - self.power or 1e-6
        return (self.y * np.expm1(below * g) / below - np.exp((1 + below) * g) / (1 + below)) / (
            self.dispersion
        )

    def slope_and_curvature(self, f: Array) -> tuple[Array, Array]:
        mean = np.exp(self._log_mean(f))
        weight = mean ** (1 - self.power) / self.dispersion
        slope = weight * (self.y - mean)
        curvature = weight * mean + max(self.power - 1, 0) * slope
        return self.curve.rate * slope, self.curve.rate**2 * curvature

    def to_mean(
        self, f: Array, noise: Noise, shared: Array | None, rng: np.random.Generator
    ) -> tuple[float, float]:
        if shared is None:
            return 1.0, 0.0
        return 1.0, np.log(np.exp(self.curve.rate * shared).mean()) / self.curve.rate

    def centred_on(self, marginals: Marginals) -> Likelihood:
        widest = self._widest
        mean = marginals.mean.clip(self.centre.mean - widest, self.centre.mean + widest)
        return replace(self, centre=Marginals(mean, marginals.variance.clip(max=widest**2)))

    def fitted_to(self, marginals: Marginals) -> Likelihood:
        """p and φ by Pearson's residuals, midway between those with and without a record's pull.

        Otherwise a close fit would lower φ, and so invite a closer one. φ is then taken one
        standard error high, because a long tail is usually undersampled.
        """
        data, y = self.data, self.y
        slope, curvature = self.slope_and_curvature(marginals.mean)
        leverage = (marginals.variance * curvature).clip(max=_HIGHEST_LEVERAGE)
        pull = (marginals.variance * slope / (1 - leverage)).clip(-self._widest, self._widest)
        within, without = self._log_mean(marginals.mean), self._log_mean(marginals.mean - pull)
        squares = np.abs((y - np.exp(within)) * (y - np.exp(without)))
        log_mean = (within + without) / 2

        prior = np.array([(_USUAL_POWER, _POWER_SD)] + [(0, _ACTION_SD)] * data.actions).T
        taken = np.eye(data.actions)[:, data.action]
        power, *by_action = log_linear(squares, np.vstack([log_mean, taken]), *prior)
        power = float(np.clip(power, 0, _highest_power(y)))
        relative = np.exp(by_action)[data.action]
        pearson = squares / np.exp(power * log_mean) / relative
        dispersion = pearson.mean() + pearson.std() / np.sqrt(len(data)) + _LEAST_DISPERSION
        return replace(self, power=power, dispersion=dispersion * relative)

    @property
    def _widest(self) -> float:
        return _WIDEST_STEP / abs(self.curve.rate)

    def _log_mean(self, f: Array) -> Array:
        return (self.curve.rate * f).clip(_LOWEST_LOG, self.curve.cap)


def _highest_power(y: Array) -> float:
    """Tweedie's share of zeros is exp(−1/((2 − p)·φ)), so a higher p would misread them."""
    if y.min() < 0:
        return 0.0
    zeros = np.mean(y == 0)
    return float(
        np.clip(2 + 1 / (y.var() * np.log(zeros)), 1, _HIGHEST_POWER) if zeros else _HIGHEST_POWER
    )
