"""A yes or no, whose chance is Φ(f)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx, log_ndtr, ndtri

from dmal_utils.model.likelihoods.likelihood import Data, Marginals, Noise
from dmal_utils.model.likelihoods.linearised import Linearised
from dmal_utils.questions import Array


@dataclass(frozen=True, eq=False)
class Probit(Linearised):
    @classmethod
    def of(cls, data: Data) -> Self:
        rate = ((data.outcome > 0).sum() + 0.5) / (len(data) + 1)
        return cls(data, Marginals(np.full(len(data), ndtri(rate)), np.zeros(len(data))))

    @property
    def description(self) -> str:
        return "a chance of yes or no"

    def log_likelihood(self, f: NDArray) -> NDArray:
        return log_ndtr(self.data.outcome * f)

    def slope_and_curvature(self, f: Array) -> tuple[Array, Array]:
        z = self.data.outcome * f
        hazard = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))  # φ(z)/Φ(z)
        return self.data.outcome * hazard, hazard * (hazard + z)

    def to_mean(
        self, f: Array, noise: Noise, shared: Array | None, rng: np.random.Generator
    ) -> tuple[float, float]:
        """E Φ(f + u) = Φ(f / √(1 + ω²)), for u ~ N(0, ω²)."""
        return 1.0 if shared is None else (1 + np.mean(shared**2)) ** -0.5, 0.0
