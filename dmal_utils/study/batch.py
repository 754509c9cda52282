"""Choosing several questions at once, in bounded time and memory.

Answers that are jointly Gaussian with a target's effect remove a share of its variance that is
known before they are given. So each question is scored by what it adds to the share that the
questions before it explain: one step of a Cholesky factorisation. A near-twin adds next to nothing.
A yes-or-no answer counts as a Gaussian one that removes as much variance on average.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np
from scipy.special import ndtr

from dmal_utils.criteria import mean_gain
from dmal_utils.gaussian import Joint
from dmal_utils.lookahead import ContinuousLookahead
from dmal_utils.loop import choose
from dmal_utils.model import SampledPosterior
from dmal_utils.probit import variance_removed
from dmal_utils.questions import Array, Indices, Questions, comparisons

MOST_TARGETS = 200  # scored exactly; more are represented by a weighted sample
SHORTLIST = 800
LEAST_HELP = 0.001  # wrong decisions that the best `LOOK_AHEAD` questions are expected to prevent
LOOK_AHEAD = 10
_BLOCK = 4_096


@dataclass(frozen=True)
class Focus:
    """The targets to score on, with `weights` that make a mean over them a mean over all."""

    x: Array
    weights: Array

    @classmethod
    def on(cls, x: Array, type_s: Array) -> Self:
        """Evenly spaced along the targets' summed doubt, so a doubtful one is more often taken."""
        if len(x) <= MOST_TARGETS:
            return cls(x[np.lexsort(x.T)], np.ones(len(x)))
        order = np.lexsort((*x.T, type_s.round(4)))
        doubt = np.cumsum(type_s[order])
        spots = (np.arange(MOST_TARGETS) + 0.5) * doubt[-1] / MOST_TARGETS
        taken, times = np.unique_counts(order[np.searchsorted(doubt, spots)])
        weights = times / MOST_TARGETS * type_s.mean() / type_s[taken]
        return cls(x[taken], weights * len(taken))


@dataclass(frozen=True)
class Pick:
    """A candidate, and the Type S errors to expect once it and those before it are answered."""

    position: int
    mean_type_s: float
    worst_type_s: float


def batch(
    posterior: SampledPosterior,
    candidates: Questions,
    costs: Array,
    focus: Focus,
    rng: np.random.Generator,
) -> Iterator[Pick]:
    """Questions in order of the fall in the mean Type S error that each adds, per unit of cost."""
    kept = _shortlist(posterior, candidates, costs, focus, rng)
    candidates, costs = candidates[kept], costs[kept]
    joint = posterior.joint(candidates, comparisons(focus.x))
    z, variance = np.abs(joint.mean) / np.sqrt(joint.variance), _answer_variance(joint)
    covariance = joint.covariance / np.sqrt(joint.variance)
    explained, expected = np.zeros(len(z)), ndtr(-z)
    among: Array | None = None
    left = np.arange(len(candidates))

    def added_gain(*_: object) -> Array:
        ahead = ContinuousLookahead(z, explained + covariance[left] ** 2 / variance[left, None])
        return mean_gain((expected - ahead.expected_type_s()) * focus.weights, ahead) / costs[left]

    while len(left):
        best = left[choose(posterior, candidates[left], focus.x, criterion=added_gain, rng=rng)]
        learnt = covariance[best] / np.sqrt(variance[best])
        explained = explained + learnt**2
        expected = ContinuousLookahead(z, explained).expected_type_s()
        yield Pick(int(kept[best]), float(np.mean(expected * focus.weights)), float(expected.max()))
        if among is None:
            among = posterior.joint(candidates, candidates).covariance
        shared = among[:, best] / np.sqrt(variance[best])
        among = among - np.outer(shared, shared)
        covariance, variance = covariance - np.outer(shared, learnt), variance - shared**2
        left = left[left != best]


def take(
    stream: Iterator[Pick], n: int, type_s: Array, tolerance: float | None
) -> tuple[list[Pick], str]:
    """Up to `n` questions, and the reason to stop, if there is one."""
    if tolerance is not None and type_s.max() <= tolerance:
        return [], f"No question is needed: every type_s is within {tolerance:g}."
    picks = []
    for pick in islice(stream, n):
        picks.append(pick)
        if tolerance is not None and pick.worst_type_s <= tolerance:
            return picks, f"These should bring every type_s within {tolerance:g}."
    if not picks:
        return [], "No question remains: all have been answered or excluded."
    # One answer may be unable to flip a decision that a few together could.
    ahead = chain(picks[-1:], islice(stream, max(0, LOOK_AHEAD - n)))
    if any(type_s.sum() - len(type_s) * pick.mean_type_s >= LEAST_HELP for pick in ahead):
        return picks, "No other question remains." if len(picks) < n else ""
    reason = "No remaining question would help: none is likely to change a decision."
    return (picks if tolerance is None else []), reason


def _answer_variance(joint: Joint) -> Array:
    if not joint.yes_no:
        return joint.answer_variance
    z = joint.no_and_yes
    return joint.answer_variance / (ndtr(z) * variance_removed(z)).sum(axis=0).clip(min=1e-12)


def _shortlist(
    posterior: SampledPosterior,
    candidates: Questions,
    costs: Array,
    focus: Focus,
    rng: np.random.Generator,
) -> Indices:
    """Half are the best on their own. Those may all be twins, so half are drawn from the rest."""
    if len(candidates) <= SHORTLIST:
        return np.arange(len(candidates))
    scores = []
    for start in range(0, len(candidates), _BLOCK):
        joint = posterior.joint(candidates[start : start + _BLOCK], comparisons(focus.x))
        z = np.abs(joint.mean) / np.sqrt(joint.variance)
        explained = joint.covariance**2 / np.outer(_answer_variance(joint), joint.variance)
        ahead = ContinuousLookahead(z, explained)
        scores.append(mean_gain((ahead.type_s - ahead.expected_type_s()) * focus.weights, ahead))
    ranked = np.argsort(-np.concatenate(scores) / costs, kind="stable")
    half = SHORTLIST // 2
    return np.concatenate([ranked[:half], rng.choice(ranked[half:], half, replace=False)])
