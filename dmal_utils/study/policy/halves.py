"""The records in two halves: one to choose a rule, and one to judge it.

A posterior that has seen a row's outcome would choose a rule that flatters that row. So the model
is fitted afresh to the choosing half.
"""

from copy import copy
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from dmal_utils.study.answers.answer import Answer
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.errors import InputError
from dmal_utils.study.policy.doubly_robust import FEWEST, scores_of
from dmal_utils.study.policy.learners import deal
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.table import Mask

_LATEST: WeakKeyDictionary[Beliefs, "Halves"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Halves:
    """`judges` marks rows of the scores. `chooser` has seen none of them."""

    judges: Mask
    chooser: Beliefs


def halves_of(beliefs: Beliefs, answers: list[Answer]) -> Halves:
    """Clusters stay whole. An expert has seen the outcome of a unit asked about, so it chooses."""
    cohort, scores = beliefs.cohort, scores_of(beliefs)
    rng = np.random.default_rng([beliefs.seed, 1])  # apart from the scores' folds
    asked = scores.clusters[cohort.places[[answer.row for answer in answers]]]
    judges = deal(scores.action, scores.clusters, 2, rng) == 1
    judges &= ~np.isin(scores.clusters, asked)
    for label, observed in zip(cohort.actions.labels, scores.observed, strict=True):
        sizes = (observed & ~judges).sum(), (observed & judges).sum()
        if min(sizes) < FEWEST:
            raise InputError(
                f"Too few records have {cohort.actions.name} = {label!r} for a rule: {sizes[0]:,} "
                f"to choose it and {sizes[1]:,} to judge it, where each needs {FEWEST}."
            )
    if beliefs not in _LATEST or not np.array_equal(_LATEST[beliefs].judges, judges):
        chooser = beliefs.of(_with_only(cohort, ~judges[: len(cohort.records)]))
        _LATEST[beliefs] = Halves(judges, chooser)
    return _LATEST[beliefs]


def _with_only(cohort: Cohort, kept: Mask) -> Cohort:
    """As if the other records had no outcome."""
    part = copy(cohort)
    part.rows = cohort.rows[kept]
    part.records = cohort.records.subset(kept)
    part.clusters = None if cohort.clusters is None else cohort.clusters[kept]
    del part.places  # cached from the rows
    return part
