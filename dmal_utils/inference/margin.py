"""The look-ahead when a decision is wrong only if the other action wins by more than a margin.

In units of τ's standard deviation, τ = z + X, and its mean after the answer is z + ρ·Y, for
standard normal X and Y with correlation ρ. The decision follows that mean. It is wrong if it stays
(Y > −z/ρ) and τ < −margin, or if it flips and τ > margin.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from dmal_utils.inference.lookahead import ContinuousLookahead, expected_excess, normal_density
from dmal_utils.inference.probit import both_below
from dmal_utils.questions import Array


@dataclass(frozen=True)
class MarginLookahead(ContinuousLookahead):
    """`margin` (T,) is in standard deviations of τ. Regret counts only the loss beyond it."""

    margin: Array | float = 0.0

    @property
    def type_s(self) -> Array:
        return ndtr(-self.z - self.margin)

    def expected_type_s(self) -> Array:
        stays, flips = self._ways_to_be_wrong()
        return both_below(*stays) + both_below(*flips)

    def regret_saved(self) -> Array:
        stays, flips = self._ways_to_be_wrong()
        after = _shortfall(*stays) + _shortfall(*flips)
        return self.sd * (expected_excess(self.z + self.margin) - after)

    def _log_error(self, z_after: Array) -> Array:
        return log_ndtr(-z_after - self.margin / np.sqrt(1 - self._correlation() ** 2))

    def _ways_to_be_wrong(self) -> list[tuple[Array, Array, Array]]:
        """Each is A < h and B < k for standard normal A and B, given as (h, k, correlation)."""
        rho = self._correlation()
        return [(-z - self.margin, z / rho, -rho) for z in (self.z, -self.z)]


def _shortfall(h: Array, k: Array, correlation: Array) -> Array:
    """E[(h − A)·1(A < h, B < k)], from the mean of a truncated bivariate normal."""
    rest = np.sqrt(1 - correlation**2)
    return (
        h * both_below(h, k, correlation)
        + normal_density(h) * ndtr((k - correlation * h) / rest)
        + correlation * normal_density(k) * ndtr((h - correlation * k) / rest)
    )
