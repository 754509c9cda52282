"""Groups of records, by action or by cluster, for the checks that tell one group from another."""

import numpy as np
from numpy.typing import NDArray

from dmal_utils.copies import counted_once
from dmal_utils.questions import Array, Indices
from dmal_utils.study.reading.cohort import ROWS, Cohort


def against_the_rest(action: Indices, actions: int) -> dict[int, Indices]:
    """For each action, 1 where a record got it. Of two actions, the second says it all."""
    return {each: 1 * (action == each) for each in (range(actions) if actions > 2 else [1])}


def alike_within(clusters: Indices, values: NDArray, correlation: float) -> bool:
    """Whether `values` (quantities, records) have at least that correlation within clusters.

    A check that counted every visit of a patient would then recognise the patient, and take that
    for a pattern.
    """
    centred = values - values.mean(axis=1, keepdims=True)
    others = np.bincount(clusters)[clusters] - 1
    sums = np.array([np.bincount(clusters, each)[clusters] for each in centred]) - centred
    own, theirs = centred[:, others > 0], sums[:, others > 0] / others[others > 0]
    return bool((own * theirs).sum() >= correlation * (own**2).sum())


def shares_of_cluster(clusters: Indices) -> Array:
    """Weights by which each cluster counts as one record."""
    return 1 / np.bincount(clusters)[clusters]


def without_copies(cohort: Cohort) -> Indices:
    """All records, but those that the model counts once."""
    if cohort.clusters is None and ROWS in cohort.genuine:
        return np.sort(counted_once(cohort.records))
    return np.arange(len(cohort.records))
