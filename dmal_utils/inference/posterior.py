"""What the criteria and the loop need from a model's posterior."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from dmal_utils.inference.lookahead import Lookahead
from dmal_utils.questions import Array, Indices, Questions, Records


@dataclass(frozen=True)
class Effect:
    """The posterior of τ(x) = f(x, 1) − f(x, 0) at each target. Higher f is better."""

    mean: Array
    sd: Array
    p_positive: Array

    @property
    def action(self) -> Indices:
        """The decision: the action that is more probably the better one."""
        # Far from the data the probability rounds to ½, while the mean still has a sign.
        better = np.where(self.p_positive == 0.5, self.mean > 0, self.p_positive > 0.5)
        return better.astype(np.intp)

    @property
    def type_s(self) -> Array:
        """The estimated Type S error γ̂: the posterior probability of the other sign."""
        return np.minimum(self.p_positive, 1 - self.p_positive)


class Posterior(Protocol):
    """An immutable posterior over f. `targets` are covariates (T, d); there are C candidates."""

    @property
    def records(self) -> Records: ...

    def effect(self, targets: Array) -> Effect: ...

    def lookahead(self, candidates: Questions, targets: Array) -> Lookahead:
        """How each candidate's answer could change the doubt about each target."""

    def information(self, candidates: Questions, about: Questions) -> Array:
        """E KL(new ‖ old) of the predictions of `about`, summed over them: (C,)."""

    def answer_entropy(self, candidates: Questions) -> Array:
        """The entropy of each candidate's answer, noise included: (C,)."""

    def update(self, questions: Questions, answers: Array) -> Self:
        """The posterior that also knows these answers."""
