"""Everything the criteria need from weighted posterior draws, for yes-or-no answers.

An answer multiplies each draw's weight by its likelihood, so one matrix product looks ahead for
every candidate. There are S draws, C candidates and T targets.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import rel_entr

from dmal_utils.inference.lookahead import DiscreteLookahead, bernoulli_entropy
from dmal_utils.inference.posterior import Effect
from dmal_utils.inference.weights import effective_draws, least_probability, moments, p_positive
from dmal_utils.questions import Array, Questions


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
    def effective_draws(self) -> float:
        return effective_draws(self.weights)

    def effect(self, targets: Array) -> Effect:
        effects = self.effects(targets).T
        mean, variance, _ = moments(effects, self.weights)
        return Effect(mean, np.sqrt(variance), p_positive(effects, self.weights))

    def lookahead(self, candidates: Questions, targets: Array) -> DiscreteLookahead:
        effects = self.effects(targets)
        before, chance, after = self._condition(candidates, np.vstack([effects > 0, effects]))
        positive, means = np.split(after, 2, axis=2)
        now, floor = before[: len(targets)].clip(0, 1), least_probability(self.weights)
        return DiscreteLookahead(now, chance, positive.clip(0, 1), means, floor)

    def information(self, candidates: Questions, about: Questions) -> Array:
        """Σ E KL(Bernoulli(p′) ‖ Bernoulli(p)), with p the predicted outcome of each `about`."""
        before, chance, after = self._condition(candidates, self.chances(about))
        before, after = before.clip(1e-15, 1 - 1e-15), after.clip(0, 1)
        divergence = rel_entr(after, before) + rel_entr(1 - after, 1 - before)
        return (chance * divergence.sum(axis=2)).sum(axis=0)

    def answer_entropy(self, candidates: Questions) -> Array:
        return bernoulli_entropy(np.minimum(self.chances(candidates) @ self.weights, 1))

    def _condition(self, candidates: Questions, values: Array) -> tuple[Array, Array, Array]:
        """E[value] (T,), P(answer) (2, C) and E[value | answer] (2, C, T), from `values` (T, S)."""
        chances = self.chances(candidates)
        before = values @ self.weights
        yes = chances @ self.weights
        with_yes = chances @ (values * self.weights).T
        chance = np.stack([1 - yes, yes]).clip(1e-300, 1)
        after = np.stack([before - with_yes, with_yes]) / chance[:, :, None]
        return before, chance, after
