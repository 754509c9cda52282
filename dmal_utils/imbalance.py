"""How different the covariates of the two actions are."""

import numpy as np
from scipy.spatial.distance import cdist

from dmal_utils.questions import Array


def mmd2(x0: Array, x1: Array, *, length_scale: float) -> float:
    """The unbiased squared maximum mean discrepancy between samples (n, d) or (n,).

    The kernel is exp(−d² / 2ℓ²). The estimate can be negative, and is NaN if either sample has
    fewer than two rows.
    """
    if min(len(x0), len(x1)) < 2:
        return np.nan
    x0, x1 = (np.reshape(x, (len(x), -1)) / length_scale for x in (x0, x1))
    # Within a sample, each row's kernel with itself is 1, and is left out.
    within = sum((_kernel_sum(x, x) - len(x)) / (len(x) * (len(x) - 1)) for x in (x0, x1))
    return within - 2 * _kernel_sum(x0, x1) / (len(x0) * len(x1))


def _kernel_sum(a: Array, b: Array) -> float:
    return float(np.exp(cdist(a, b, "sqeuclidean") / -2).sum())
