"""The one loop: choose a question, ask it, update the posterior."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from dmal_utils.criteria import Criterion
from dmal_utils.posterior import Posterior
from dmal_utils.questions import Array, Questions

Expert = Callable[[Questions], Array]
P = TypeVar("P", bound=Posterior)


def choose(
    posterior: Posterior,
    candidates: Questions,
    targets: Array,
    *,
    criterion: Criterion,
    rng: np.random.Generator,
) -> int:
    """The position of the best candidate. Equal scores are drawn among, never taken in order."""
    if not len(candidates) or not len(targets):
        raise ValueError("Choosing a question needs at least one candidate and one target.")
    scores = np.asarray(criterion(posterior, candidates, targets))
    if scores.shape != (len(candidates),):
        raise ValueError(f"The criterion must give {len(candidates)} scores, not {scores.shape}.")
    if np.isnan(scores).any():
        raise ValueError("The criterion scored a candidate as NaN.")
    best = np.flatnonzero(scores == scores.max())
    return int(best[rng.integers(len(best))])


def ask(
    posterior: P,
    candidates: Questions,
    targets: Array,
    *,
    criterion: Criterion,
    expert: Expert,
    questions: int,
    rng: np.random.Generator,
    repeat: bool = False,
) -> Iterator[tuple[Questions, P]]:
    """Yield (the question just asked, the posterior), starting with no question and `posterior`."""
    if not repeat and questions > len(candidates):
        raise ValueError(f"questions is {questions}, but there are {len(candidates)} candidates.")
    yield candidates[:0], posterior
    for _ in range(questions):
        best = choose(posterior, candidates, targets, criterion=criterion, rng=rng)
        question = candidates[best]
        posterior = posterior.update(question, expert(question))
        if not repeat:
            candidates = candidates[np.arange(len(candidates)) != best]
        yield question, posterior
