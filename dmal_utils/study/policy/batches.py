"""Choosing several questions at once by any criterion, in bounded time and memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from dmal_utils.criteria import Criterion
from dmal_utils.inference.batch import Batch
from dmal_utils.loop import best, scores
from dmal_utils.model import SampledPosterior
from dmal_utils.questions import Array, Indices, Questions

MOST_TARGETS = 200  # scored exactly; more are represented by a weighted sample
SHORTLIST = 800
_SHORTLIST_TARGETS = 40
_BLOCK = 4_096


@dataclass(frozen=True)
class Focus:
    """The targets to score on, with `weights` that make a mean over them a mean over all."""

    x: Array
    weights: Array

    @classmethod
    def on(cls, x: Array, type_s: Array, most: int) -> Self:
        """Evenly spaced along the targets' summed error, so a doubtful one is more often taken."""
        if len(x) <= most:
            return cls(x[np.lexsort(x.T)], np.ones(len(x)))
        order = np.lexsort((*x.T, type_s.round(4)))
        summed = np.cumsum(type_s[order])
        spots = (np.arange(most) + 0.5) * summed[-1] / most
        taken, times = np.unique_counts(order[np.searchsorted(summed, spots)])
        weights = times / most * type_s.mean() / type_s[taken]
        return cls(x[taken], weights * len(taken))


@dataclass(frozen=True)
class Pick:
    """A candidate, and the Type S errors to expect once it and those before it are answered."""

    position: int
    mean_type_s: float
    worst_type_s: float


def picks(
    posterior: SampledPosterior,
    candidates: Questions,
    targets: Array,
    type_s: Array,
    *,
    criterion: Criterion,
    costs: Array,
    rng: np.random.Generator,
) -> Iterator[Pick]:
    """Questions in order of what each adds to the score of those before it, per unit of cost."""
    kept, focus = np.arange(len(candidates)), Focus.on(targets, type_s, MOST_TARGETS)
    if len(kept) > SHORTLIST:
        few = Focus.on(targets, type_s, _SHORTLIST_TARGETS)
        kept = _shortlist(
            _per_cost(_alone(posterior.rough, candidates, few, criterion), costs), rng
        )
    batch, score_so_far = Batch(posterior, candidates[kept], focus.weights), 0.0
    left = np.arange(len(kept))
    while len(left):
        with_each = scores(batch, batch.pool, focus.x, criterion=criterion)
        chosen = left[best(_per_cost(with_each - score_so_far, costs[kept])[left], rng)]
        expected = batch.lookahead(batch.pool, focus.x).of(chosen).expected_type_s()
        yield Pick(int(kept[chosen]), float(np.mean(expected * focus.weights)), expected.max())
        batch, score_so_far = batch.with_question(chosen), with_each[chosen]
        left = left[left != chosen]


def _per_cost(gains: Array, costs: Array) -> Array:
    """A higher cost never helps, even where a score is negative, as an entropy can be."""
    return np.where(gains > 0, gains / costs, gains * costs)


def _alone(
    posterior: SampledPosterior, candidates: Questions, focus: Focus, criterion: Criterion
) -> Array:
    blocks = (candidates[start : start + _BLOCK] for start in range(0, len(candidates), _BLOCK))
    batches = (Batch(posterior, block, focus.weights) for block in blocks)
    return np.hstack([scores(each, each.pool, focus.x, criterion=criterion) for each in batches])


def _shortlist(gains: Array, rng: np.random.Generator) -> Indices:
    """Half are the best on their own. Those may all be alike, so half are drawn from the rest."""
    shuffled, half = rng.permutation(len(gains)), SHORTLIST // 2
    ranked = shuffled[np.argsort(-gains[shuffled], kind="stable")]
    return np.concatenate([ranked[:half], rng.choice(ranked[half:], half, replace=False)])
