"""How different the covariates of the two actions are."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from dmal_utils.questions import Array


def mmd2(x0: Array, x1: Array, *, length_scale: float) -> float:
    """The unbiased squared maximum mean discrepancy between samples (n, d) or (n,).

    The kernel is exp(−d² / 2ℓ²). The estimate can be negative, and is NaN if either sample has
    fewer than two rows.
    """
    if min(len(x0), len(x1)) < 2:
        return np.nan
    x0, x1 = (np.reshape(x, (len(x), -1)) / length_scale for x in (x0, x1))
    within_0, within_1, between = (
        np.exp(-(distances**2) / 2).mean() for distances in (pdist(x0), pdist(x1), cdist(x0, x1))
    )
    return float(within_0 + within_1 - 2 * between)
