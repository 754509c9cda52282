"""Records that repeat one another more than chance explains, and so would count twice."""

import numpy as np

from dmal_utils.questions import Indices, Records

_SHARE = 0.1  # fewer copies than this change little, and are only counted
_FEWEST = 10
_MANY_KINDS = 20
_MARGIN = 3  # standard deviations of a count


def repeats(records: Records) -> np.ndarray:
    """Whether each of the sorted records equals the one before it."""
    same = (np.diff(records.outcome) == 0) & (np.diff(records.action) == 0)
    return np.r_[False, same & (records.x[1:] == records.x[:-1]).all(axis=1)]


def counted_once(records: Records) -> Indices:
    """The rows to keep: all of them, unless they are copies.

    If every row comes a multiple of k times, one in k is kept, because some may be equal by chance.
    """
    kept = np.lexsort((*records.x.T, records.action, records.outcome))
    while are_copies(now := records.subset(kept)):
        repeated = repeats(now)
        multiple = np.gcd.reduce(_times(repeated))
        if multiple == 1 and _are_replicates(now, repeated):
            break
        kept = kept[::multiple] if multiple > 1 else kept[~repeated]
    return kept


def _are_replicates(records: Records, repeated: np.ndarray) -> bool:
    """Whether the rows that repeat are fresh trials of one setting, which often end alike.

    Those show in settings with several outcomes, or in one outcome that repeats more than another.
    """
    distinct = records.outcome[~repeated]
    shift = abs(distinct.mean() - records.outcome.mean()) * np.sqrt(len(distinct))
    mixed = 1 - _settings(records) / len(distinct)
    return bool(mixed > _SHARE or shift > _MARGIN * records.outcome.std())


def _settings(records: Records) -> int:
    return len(np.unique(np.column_stack([records.x, records.action]), axis=0))


def are_copies(records: Records) -> bool:
    """`records` are sorted, so that equal ones are neighbours."""
    repeated = repeats(records)
    if repeated.sum() < max(_FEWEST, _SHARE * len(records)):
        return False
    times = _times(repeated)
    all_multiplied = len(times) >= _MANY_KINDS and np.gcd.reduce(times) > 1
    return bool(all_multiplied or _has_a_peak(times) or _outcome_repeats_too(records, times))


def _times(repeated: np.ndarray) -> np.ndarray:
    """How often each distinct record comes."""
    return np.bincount(np.cumsum(~repeated))[1:]


def _has_a_peak(times: np.ndarray) -> bool:
    """Whether too many rows come k times, for how many come k − 1 and k + 1 times.

    For independent rows from any distribution, E[n(k)]² ≤ E[n(k − 1)] E[n(k + 1)] (k + 1)/k.
    """
    roots = np.sqrt(np.bincount(times, minlength=times.max() + 2))  # a count's root has sd ½
    low, high = np.maximum(roots - _MARGIN / 2, 0) ** 2, (roots + _MARGIN / 2) ** 2
    k = np.arange(2, len(roots) - 1)
    return bool((low[k] ** 2 > high[k - 1] * high[k + 1] * (k + 1) / k).any())


def _outcome_repeats_too(records: Records, times: np.ndarray) -> bool:
    """Whether equal covariates all but always bring an equal outcome, though it has many values."""
    commonest = np.unique_counts(records.outcome).counts.max() / len(records)
    if commonest > _SHARE:
        return False
    other_outcomes = len(times) - _settings(records)
    return bool(other_outcomes <= _SHARE * (times > 1).sum())
