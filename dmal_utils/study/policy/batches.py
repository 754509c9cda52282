"""Choosing several questions at once by any criterion, in bounded time and memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dmal_utils.criteria import Criterion
from dmal_utils.inference.batch import Batch
from dmal_utils.inference.blocks import blocks
from dmal_utils.loop import best, scores
from dmal_utils.model import SampledPosterior
from dmal_utils.model.ranking import Ranking
from dmal_utils.questions import Array, Indices, Questions
from dmal_utils.study.policy.focus import Focus

MOST_CONTESTS = 200  # scored exactly; more are represented by a weighted sample
SHORTLIST = 800
_SHORTLIST_CONTESTS = 40
_CANDIDATES_AT_ONCE = 4_096


@dataclass(frozen=True)
class Pick:
    """A candidate, and the Type S errors to expect once it and those before it are answered."""

    position: int
    mean_type_s: float
    worst_type_s: float


def picks(
    posterior: SampledPosterior,
    candidates: Questions,
    ranking: Ranking,
    *,
    criterion: Criterion,
    costs: Array,
    rng: np.random.Generator,
) -> Iterator[Pick]:
    """Questions in order of what each adds to the score of those before it, per unit of cost."""
    kept, focus = np.arange(len(candidates)), Focus.on(posterior, ranking, MOST_CONTESTS)
    if len(kept) > SHORTLIST:
        few = Focus.on(posterior.rough, ranking, _SHORTLIST_CONTESTS)
        kept = _shortlist(_per_cost(_alone(candidates, few, criterion), costs), rng)
    batch, score_so_far = Batch(posterior, candidates[kept], focus.contests), 0.0
    left = np.arange(len(kept))
    while len(left):
        with_each = scores(batch, batch.pool, focus.x, criterion=criterion)
        chosen = left[best(_per_cost(with_each - score_so_far, costs[kept])[left], rng)]
        ahead = batch.lookahead(batch.pool, focus.x).of(chosen)
        yield Pick(int(kept[chosen]), *focus.expected_type_s(ahead))
        batch, score_so_far = batch.with_question(chosen), with_each[chosen]
        left = left[left != chosen]


def _per_cost(gains: Array, costs: Array) -> Array:
    """A higher cost never helps, even where a score is negative, as an entropy can be."""
    return np.where(gains > 0, gains / costs, gains * costs)


def _alone(candidates: Questions, focus: Focus, criterion: Criterion) -> Array:
    batches = (
        Batch(focus.posterior, candidates[rows], focus.contests)
        for rows in blocks(len(candidates), _CANDIDATES_AT_ONCE)
    )
    return np.hstack([scores(each, each.pool, focus.x, criterion=criterion) for each in batches])


def _shortlist(gains: Array, rng: np.random.Generator) -> Indices:
    """Half are the best on their own. Those may all be alike, so half are drawn from the rest."""
    shuffled, half = rng.permutation(len(gains)), SHORTLIST // 2
    ranked = shuffled[np.argsort(-gains[shuffled], kind="stable")]
    return np.concatenate([ranked[:half], rng.choice(ranked[half:], half, replace=False)])
