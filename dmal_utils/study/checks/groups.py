"""Groups of records, by action or by cluster, for the checks that tell one group from another."""

import numpy as np
from numpy.typing import NDArray

from dmal_utils.copies import counted_once
from dmal_utils.questions import Indices
from dmal_utils.study.reading.cohort import ROWS, Cohort


def against_the_rest(action: Indices, actions: int) -> dict[int, Indices]:
    """For each action, 1 where a record got it. Of two actions, the second says it all."""
    return {each: 1 * (action == each) for each in (range(actions) if actions > 2 else [1])}


def independent(cohort: Cohort, values: NDArray, *, alike: float) -> Indices:
    """The records that are separate evidence on `values`, which are (quantities, records).

    A check that saw every visit of a patient would recognise the patient, and take that for a
    pattern. So one record stands for each cluster if they correlate within it by `alike` or more.
    """
    clusters, everyone = cohort.clusters, np.arange(len(cohort.records))
    if clusters is None:
        return np.sort(counted_once(cohort.records)) if ROWS in cohort.genuine else everyone
    centred = values - values.mean(axis=1, keepdims=True)
    others = np.bincount(clusters)[clusters] - 1
    sums = np.array([np.bincount(clusters, each)[clusters] for each in centred]) - centred
    own, theirs = centred[:, others > 0], sums[:, others > 0] / others[others > 0]
    if (own * theirs).sum() < alike * (own**2).sum():
        return everyone
    shuffled = np.random.default_rng(0).permutation(everyone)
    return np.sort(shuffled[np.unique(clusters[shuffled], return_index=True)[1]])
