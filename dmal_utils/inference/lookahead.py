"""The distribution of a target's Type S error γ̂′ after an answer that is not yet known.

Arrays are (C, T) for C candidates and T targets, or broadcast to that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import entr, log_ndtr, ndtr, owens_t

from dmal_utils.questions import Array

# A loss takes log γ̂′, because γ̂′ itself underflows after a decisive answer.
Loss = Callable[[Array], Array]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_REACH = 8.0  # standard deviations of the answer that the quadrature covers
_SETTLED = 9.0  # past this |m′|/s′, every loss is smooth


def bernoulli_entropy(p: Array) -> Array:
    return entr(p) + entr(1 - p)


def normal_density(u: Array) -> Array:
    return np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi)


def expected_excess(u: Array) -> Array:
    """E[max(X − u, 0)] for a standard normal X."""
    return normal_density(u) - u * ndtr(-u)


@dataclass(frozen=True)
class ContinuousLookahead:
    """An answer that is jointly Gaussian with τ ~ N(m, s²).

    `z` (T,) is |m|/s, and `explained` is v/s², the share of τ's variance that the answer removes.
    `sd` (T,) is s, and `weights` (T,) say how much each target counts.
    """

    z: Array
    explained: Array
    sd: Array | float = 1.0
    weights: Array | float = 1.0

    def of(self, candidate: int) -> Self:
        return replace(self, explained=self.explained[[candidate]])

    @property
    def type_s(self) -> Array:
        return ndtr(-self.z)

    @property
    def tiebreak(self) -> Array:
        """What the answer explains, counting most for the targets that are most in doubt."""
        doubt = self.weights * np.maximum(self.type_s, 1e-300)
        return self.explained * (doubt / doubt.mean())

    def expected_type_s(self) -> Array:
        """E[γ̂′] = 2·T(|m|/s, √((s² − v)/v)), with Owen's T."""
        return 2 * owens_t(self.z, 1 / self._spread())

    def regret_saved(self) -> Array:
        """E[max(m′, 0)] − max(m, 0), where m′ ~ N(m, v)."""
        moved = self._correlation()
        return self.sd * moved * expected_excess(self.z / moved)

    def expected(self, loss: Loss) -> Array:
        """E[loss(log γ̂′)], integrated over |m′|/s′, so that the kink at 0 is an end point.

        Two panels keep the rule accurate as v nears s², when all the detail lies close to 0.
        """
        spread = self._spread()
        centre = self.z * np.sqrt(1 + spread**2)
        kink = -centre / spread
        start = np.maximum(kink, -_REACH)
        settled = np.clip(kink + _SETTLED / spread, start, _REACH)
        total = np.zeros(start.shape)
        for low, high in ((start, settled), (settled, _REACH)):
            half = (high - low) / 2
            u = low + half * (1 + _NODES[:, None, None])
            folded = np.exp(-(u**2) / 2) + np.exp(-((u - 2 * kink) ** 2) / 2)
            values = folded * loss(self._log_error(centre + spread * u))
            total += half * np.tensordot(_WEIGHTS, values, 1)
        return total / np.sqrt(2 * np.pi)

    def _log_error(self, z_after: Array) -> Array:
        return log_ndtr(-z_after)

    def _correlation(self) -> Array:
        """Of m′ with τ, kept off 0 and 1."""
        return np.sqrt(np.clip(self.explained, 1e-100, 1 - 1e-15))

    def _spread(self) -> Array:
        """The standard deviation of m′/s′."""
        correlation = self._correlation()
        return correlation / np.sqrt(1 - correlation**2)


@dataclass(frozen=True)
class DiscreteLookahead:
    """K possible answers, each with its `chance` (K, C) and the P(τ > 0) `after` it (K, C, T).

    `means` (K, C, T) are those of τ after it, and `before` (T,) is P(τ > 0) now. `floor` is the
    least error that the posterior can resolve.
    """

    before: Array
    chance: Array
    after: Array
    means: Array
    floor: float = 1e-15
    weights: Array | float = 1.0

    @property
    def type_s(self) -> Array:
        return np.maximum(np.minimum(self.before, 1 - self.before), self.floor)

    @property
    def tiebreak(self) -> Array:
        """The expected fall in entropy, which still counts when no answer can flip a decision."""
        after = self._average(bernoulli_entropy(self._type_s_after()))
        return bernoulli_entropy(self.type_s) - after

    def expected_type_s(self) -> Array:
        # Unclipped, so that it equals γ̂ exactly when no answer can flip the decision.
        return self._average(np.minimum(self.after, 1 - self.after))

    def regret_saved(self) -> Array:
        return self._average(np.maximum(self.means, 0)) - np.maximum(self._average(self.means), 0)

    def expected(self, loss: Loss) -> Array:
        """E[loss(log γ̂′)]."""
        return self._average(loss(np.log(self._type_s_after())))

    def _type_s_after(self) -> Array:
        return np.maximum(np.minimum(self.after, 1 - self.after), self.floor)

    def _average(self, values: Array) -> Array:
        return np.einsum("kc,kct->ct", self.chance, values)


Lookahead = ContinuousLookahead | DiscreteLookahead
