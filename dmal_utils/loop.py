"""The one loop: choose a question, ask it, update the posterior."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from dmal_utils.criteria import Criterion
from dmal_utils.inference.posterior import Posterior
from dmal_utils.questions import Array, Questions

Expert = Callable[[Questions], Array]
P = TypeVar("P", bound=Posterior)


def scores(
    posterior: Posterior, candidates: Questions, targets: Array, *, criterion: Criterion
) -> Array:
    """The criterion's score of each candidate, checked."""
    if not len(candidates) or not len(targets):
        raise ValueError("Choosing a question needs at least one candidate and one target.")
    given = np.asarray(criterion(posterior, candidates, targets))
    if given.shape != (len(candidates),):
        raise ValueError(f"The criterion must give {len(candidates)} scores, not {given.shape}.")
    if np.isnan(given).any():
        raise ValueError("The criterion scored a candidate as NaN.")
    return given


def best(scores: Array, rng: np.random.Generator) -> int:
    """The position of the highest score. Equal scores are drawn among, never taken in order."""
    highest = np.flatnonzero(scores == scores.max())
    return int(highest[rng.integers(len(highest))])


def choose(
    posterior: Posterior,
    candidates: Questions,
    targets: Array,
    *,
    criterion: Criterion,
    rng: np.random.Generator,
) -> int:
    """The position of the best candidate."""
    return best(scores(posterior, candidates, targets, criterion=criterion), rng)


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
        chosen = choose(posterior, candidates, targets, criterion=criterion, rng=rng)
        question = candidates[chosen]
        posterior = posterior.update(question, expert(question))
        if not repeat:
            candidates = candidates[np.arange(len(candidates)) != chosen]
        yield question, posterior
