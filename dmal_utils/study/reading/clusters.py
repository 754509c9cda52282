"""Records that belong together, as the visits of one patient or the patients of one clinic do."""

import numpy as np

from dmal_utils.questions import Indices
from dmal_utils.study.errors import InputError, count
from dmal_utils.study.reading.table import Column, Mask

_FEW = 10  # clusters, from which it is hard to tell how much clusters differ


def read_clusters(column: Column, usable: Mask) -> Indices:
    """A code from 0 up for each usable row, whatever the rows' order, and −1 for the rest."""
    empty = column.absent
    if (unknown := empty & usable).any():
        raise InputError(
            f"{column.where(unknown)} names no cluster, but every record needs one. Give a record "
            "that belongs with no other a name of its own."
        )
    codes, keys = column.levels(~usable)
    if len(keys) == 1:
        raise InputError(
            f"Every record has the same {column.name!r}, so it cannot be the `cluster`. Name the "
            "column that tells patients or sites apart, or leave `cluster` out."
        )
    return codes


def cluster_note(name: str, clusters: Indices | None) -> str:
    if clusters is None:
        return f"No two records share their {name}, so `cluster` changes nothing."
    sizes = np.bincount(clusters)
    least = f"{sizes.min():,} to " * bool(np.ptp(sizes))
    note = f"In {len(sizes):,} clusters by {name}, of {least}{count(sizes.max(), 'record')} each."
    few = " So few say little about how clusters differ, so the intervals are rough."
    return note + few * (len(sizes) < _FEW)
