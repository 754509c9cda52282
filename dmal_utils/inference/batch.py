"""Looking ahead past questions that are chosen, but not yet answered.

Answers that are jointly Gaussian with a quantity remove a share of its variance that is known
before they are given. With L·Lᵀ the covariance of the chosen answers, and w = L⁻¹·(their covariance
with it), they remove wᵀw. One more candidate removes what the chosen ones leave of its own
covariance, so a near-copy of a chosen question adds next to nothing.

A yes-or-no answer counts as a Gaussian one that removes as much variance on average.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import ndtr

from dmal_utils.inference.gaussian import Joint
from dmal_utils.inference.lookahead import ContinuousLookahead
from dmal_utils.inference.margin import MarginLookahead
from dmal_utils.inference.posterior import Effect, Posterior
from dmal_utils.inference.probit import variance_removed
from dmal_utils.questions import Array, Questions, Records

Quantities = Questions | NDArray  # the subjects of questions, or draws (draws, quantities)

_MOST_PREDICTIONS = 2_000  # of which the information is summed; more are represented by a sample


class Batchable(Posterior, Protocol):
    def joint(self, candidates: Questions, about: Questions) -> Joint: ...

    def joint_with(self, candidates: Questions, values: NDArray) -> Joint: ...

    def answer_covariance(self, first: Questions, second: Questions) -> Array:
        """Between the answers to two lists of questions, without each answer's own noise."""


class Contests(NamedTuple):
    """T choices between two actions, by the first one's `lead`. The rest are the look-ahead's."""

    lead: Quantities
    z: Array
    margin: Array
    sd: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """A posterior in which each candidate stands for itself together with the `chosen` of `pool`.

    So any criterion scores the batch that a candidate would complete. `contests` says what is to be
    decided at some targets, given a posterior.
    """

    posterior: Batchable
    pool: Questions
    contests: Callable[[Any, Array], Contests]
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
        lead, z, margin, sd, weights = self.contests(self.posterior, targets)
        explained = self._explained(candidates, lead)
        if margin.any():
            return MarginLookahead(z, explained, sd, weights, margin)
        return ContinuousLookahead(z, explained, sd, weights)

    def information(self, candidates: Questions, about: Questions) -> Array:
        sample = np.sort(np.random.default_rng(0).permutation(len(about))[:_MOST_PREDICTIONS])
        explained = self._explained(candidates, about[sample]).clip(max=1 - 1e-15)
        return -np.log1p(-explained).mean(axis=1) * len(about) / 2

    def answer_entropy(self, candidates: Questions) -> Array:
        """The sum over the batch's answers, each taken on its own."""
        so_far = self.posterior.answer_entropy(self.pool[np.array(self.chosen, np.intp)]).sum()
        return so_far + self.posterior.answer_entropy(candidates)

    def _explained(self, candidates: Questions, about: Quantities) -> Array:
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

    def _joint(self, candidates: Questions, about: Quantities) -> Joint:
        joint = self.posterior.joint if isinstance(about, Questions) else self.posterior.joint_with
        return self._once(joint, candidates, about)

    def _answer_covariance(self, candidates: Questions) -> Array:
        return self._once(self.posterior.answer_covariance, self.pool, candidates)

    def _once(self, compute: Callable[..., Any], *arguments: Quantities) -> Any:
        """Every step of a batch asks for the same moments."""
        key = compute, *map(_content, arguments)
        if key not in self._known:
            self._known[key] = compute(*arguments)
        return self._known[key]


def _content(of: Quantities) -> object:
    if isinstance(of, Questions):
        return of.kind, of.expert, of.x.tobytes(), of.contrast.tobytes()
    return of.tobytes()


def _answer_variance(joint: Joint) -> Array:
    if not joint.yes_no:
        return joint.answer_variance
    z = joint.no_and_yes
    return joint.answer_variance / (ndtr(z) * variance_removed(z)).sum(axis=0).clip(min=1e-12)
