"""Looking ahead past questions that are chosen, but not yet answered.

Answers that are jointly Gaussian with a quantity remove a share of its variance that is known
before they are given. With L·Lᵀ the covariance of the chosen answers, and w = L⁻¹·(their covariance
with it), they remove wᵀw. One more candidate removes what the chosen ones leave of its own
covariance, so a near-copy of a chosen question adds next to nothing.

A yes-or-no answer counts as a Gaussian one that removes as much variance on average.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from dmal_utils.inference.gaussian import Joint
from dmal_utils.inference.lookahead import ContinuousLookahead
from dmal_utils.inference.posterior import Effect, Posterior
from dmal_utils.inference.probit import variance_removed
from dmal_utils.questions import Array, Questions, Records, comparisons


class Batchable(Posterior, Protocol):
    def joint(self, candidates: Questions, about: Questions) -> Joint: ...

    def answer_covariance(self, first: Questions, second: Questions) -> Array:
        """Between the answers to two lists of questions, without each answer's own noise."""


@dataclass(frozen=True, eq=False)
class Batch:
    """A posterior in which each candidate stands for itself together with the `chosen` of `pool`.

    So any criterion scores the batch that a candidate would complete. `weights` are the targets'.
    """

    posterior: Batchable
    pool: Questions
    weights: Array | float = 1.0
    chosen: tuple[int, ...] = ()
    _known: dict[object, Any] = field(default_factory=dict)

    @property
    def records(self) -> Records:
        return self.posterior.records

    def with_question(self, position: int) -> Self:
        return replace(self, chosen=(*self.chosen, position))

    def effect(self, targets: Array) -> Effect:
        return self.posterior.effect(targets)

    def update(self, questions: Questions, answers: Array) -> Self:
        return replace(self, posterior=self.posterior.update(questions, answers), _known={})

    def lookahead(self, candidates: Questions, targets: Array) -> ContinuousLookahead:
        effects = comparisons(targets)
        joint = self._joint(candidates, effects)
        sd, explained = np.sqrt(joint.variance), self._explained(candidates, effects)
        return ContinuousLookahead(np.abs(joint.mean) / sd, explained, sd, self.weights)

    def information(self, candidates: Questions, about: Questions) -> Array:
        return -np.log1p(-self._explained(candidates, about).clip(max=1 - 1e-15)).sum(axis=1) / 2

    def answer_entropy(self, candidates: Questions) -> Array:
        """The sum over the batch's answers, each taken on its own."""
        so_far = self.posterior.answer_entropy(self.pool[np.array(self.chosen, np.intp)]).sum()
        return so_far + self.posterior.answer_entropy(candidates)

    def _explained(self, candidates: Questions, about: Questions) -> Array:
        """The share of the variance of each `about` that the batch would remove: (C, T)."""
        joint = self._joint(candidates, about)
        covariance, variance, removed = joint.covariance, _answer_variance(joint), 0.0
        if chosen := list(self.chosen):
            pool = self._joint(self.pool, about)
            among = self._answer_covariance(self.pool)[np.ix_(chosen, chosen)]
            np.fill_diagonal(among, _answer_variance(pool)[chosen])
            factor = np.linalg.cholesky(among)
            with_about = solve_triangular(factor, pool.covariance[chosen], lower=True)
            with_candidates = solve_triangular(
                factor, self._answer_covariance(candidates)[chosen], lower=True
            )
            removed = (with_about**2).sum(axis=0)
            covariance = covariance - with_candidates.T @ with_about
            variance = variance - (with_candidates**2).sum(axis=0)
        return (removed + covariance**2 / variance[:, None]) / joint.variance

    def _joint(self, candidates: Questions, about: Questions) -> Joint:
        return self._once(self.posterior.joint, candidates, about)

    def _answer_covariance(self, candidates: Questions) -> Array:
        return self._once(self.posterior.answer_covariance, self.pool, candidates)

    def _once(self, compute: Callable[..., Any], *lists: Questions) -> Any:
        """Every step of a batch asks for the same moments."""
        key = compute, *((q.kind, q.expert, q.x.tobytes(), q.action.tobytes()) for q in lists)
        if key not in self._known:
            self._known[key] = compute(*lists)
        return self._known[key]


def _answer_variance(joint: Joint) -> Array:
    if not joint.yes_no:
        return joint.answer_variance
    z = joint.no_and_yes
    return joint.answer_variance / (ndtr(z) * variance_removed(z)).sum(axis=0).clip(min=1e-12)
