"""Everything the criteria need from a Gaussian posterior, derived from its joint moments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from dmal_utils.inference.lookahead import (
    ContinuousLookahead,
    DiscreteLookahead,
    Lookahead,
    bernoulli_entropy,
)
from dmal_utils.inference.posterior import Effect
from dmal_utils.inference.probit import both_below, hazard, variance_removed
from dmal_utils.questions import Array, Questions, comparisons


@dataclass(frozen=True)
class Joint:
    """C answers, noise included, and T latent quantities, with their `covariance` (C, T).

    A `yes_no` answer tells only the sign of the noisy value.
    """

    answer_mean: Array
    answer_variance: Array
    mean: Array
    variance: Array
    covariance: Array
    yes_no: bool = False

    @property
    def correlation(self) -> Array:
        return self.covariance / np.sqrt(self.answer_variance[:, None] * self.variance)

    @property
    def no_and_yes(self) -> Array:
        """The z (2, C) whose Φ(z) is the chance of each answer."""
        z = self.answer_mean / np.sqrt(self.answer_variance)
        return np.stack([-z, z])

    def lookahead(self) -> Lookahead:
        sd = np.sqrt(self.variance)
        z = self.mean / sd
        if not self.yes_no:
            return ContinuousLookahead(np.abs(z), self.correlation**2, sd)
        chance = ndtr(self.no_and_yes)
        with_yes = both_below(self.no_and_yes[1, :, None], z, self.correlation)
        together = np.stack([ndtr(z) - with_yes, with_yes])
        after = together / np.maximum(chance, 1e-300)[:, :, None]
        surprise = hazard(self.no_and_yes) * [[-1], [1]]  # E[standardised value | answer]
        means = self.mean + sd * self.correlation * surprise[:, :, None]
        return DiscreteLookahead(ndtr(z), chance, np.clip(after, 0, 1), means)


class GaussianPosterior(ABC):
    """A model supplies `joint`, `records` and `update`, and so becomes a `Posterior`."""

    @abstractmethod
    def joint(self, candidates: Questions, about: Questions) -> Joint:
        """The candidates' answers together with the noise-free subjects of `about`."""

    def effect(self, targets: Array) -> Effect:
        effects = comparisons(targets)
        joint = self.joint(effects[:0], effects)
        sd = np.sqrt(joint.variance)
        return Effect(joint.mean, sd, ndtr(joint.mean / sd))

    def lookahead(self, candidates: Questions, targets: Array) -> Lookahead:
        return self.joint(candidates, comparisons(targets)).lookahead()

    def information(self, candidates: Questions, about: Questions) -> Array:
        """Σ E[−½·log(1 − share of variance removed)]; for yes or no, of the matched Gaussian."""
        joint = self.joint(candidates, about)
        explained = joint.correlation**2
        if not joint.yes_no:
            return -np.log1p(-explained).sum(axis=1) / 2
        z = joint.no_and_yes
        each = -np.log1p(-variance_removed(z)[:, :, None] * explained).sum(axis=2) / 2
        return (ndtr(z) * each).sum(axis=0)

    def answer_entropy(self, candidates: Questions) -> Array:
        joint = self.joint(candidates, candidates[:0])
        if joint.yes_no:
            return bernoulli_entropy(ndtr(joint.no_and_yes[1]))
        return np.log(2 * np.pi * np.e * joint.answer_variance) / 2
