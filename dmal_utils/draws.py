"""Everything the criteria need from weighted posterior draws, for yes-or-no answers.

An answer multiplies each draw's weight by its likelihood, so one matrix product looks ahead for
every candidate. There are S draws, C candidates and T targets.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import rel_entr

from dmal_utils.lookahead import DiscreteLookahead, bernoulli_entropy
from dmal_utils.posterior import Effect
from dmal_utils.questions import Array, Questions


def normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


class DrawsPosterior(ABC):
    """A model supplies `weights` (S,), `chances`, `effects`, `records` and `update`."""

    weights: Array

    @abstractmethod
    def chances(self, questions: Questions) -> Array:
        """Each draw's probability that the answer is 1: (C, S)."""

    @abstractmethod
    def effects(self, targets: Array) -> Array:
        """Each draw's τ: (T, S)."""

    @property
    def effective_size(self) -> float:
        """How many equally weighted draws these are worth: 1 / Σ weight²."""
        return float(1 / (self.weights @ self.weights))

    def effect(self, targets: Array) -> Effect:
        effects = self.effects(targets)
        mean = effects @ self.weights
        sd = np.sqrt((effects - mean[:, None]) ** 2 @ self.weights)
        return Effect(mean, sd, np.minimum((effects > 0) @ self.weights, 1))

    def lookahead(self, candidates: Questions, targets: Array) -> DiscreteLookahead:
        positive = (self.effects(targets) > 0).astype(float)
        before, chance, after = self._condition(candidates, positive)
        # The draws cannot tell an error under half a draw's weight from none.
        return DiscreteLookahead(before, chance, after, floor=0.5 / len(self.weights))

    def information(self, candidates: Questions, about: Questions) -> Array:
        """Σ E KL(Bernoulli(p′) ‖ Bernoulli(p)), with p the predicted outcome of each `about`."""
        before, chance, after = self._condition(candidates, self.chances(about))
        before = np.clip(before, 1e-15, 1 - 1e-15)
        divergence = rel_entr(after, before) + rel_entr(1 - after, 1 - before)
        return (chance * divergence.sum(axis=2)).sum(axis=0)

    def answer_entropy(self, candidates: Questions) -> Array:
        return bernoulli_entropy(np.minimum(self.chances(candidates) @ self.weights, 1))

    def _condition(self, candidates: Questions, events: Array) -> tuple[Array, Array, Array]:
        """P(event) (T,), P(answer) (2, C) and P(event | answer) (2, C, T), from `events` (T, S)."""
        chances = self.chances(candidates)
        before = events @ self.weights
        yes = chances @ self.weights
        with_yes = chances @ (events * self.weights).T
        chance = np.stack([1 - yes, yes]).clip(1e-300, 1)
        after = np.stack([before - with_yes, with_yes]) / chance[:, :, None]
        return np.minimum(before, 1), chance, after.clip(0, 1)
