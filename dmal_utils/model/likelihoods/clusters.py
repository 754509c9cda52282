"""Records of one cluster, such as a patient's visits, share an intercept u ~ N(0, ω²) on top of f.

f is sampled with the intercepts integrated out (surface/gram.py), so it mixes as well as without.
"""

from typing import NamedTuple

import numpy as np

from dmal_utils.questions import Array, Indices

TYPICAL_SD = 0.5  # the scale of ω's half-Cauchy prior
_PROPOSAL_SDS = (1.0, 0.3, 0.1, 0.03)  # on log ω: few clusters need long moves, and many short ones
_MOST_WEIGHT = 2_000.0  # Σ precision·ω² of one cluster


class Intercepts(NamedTuple):
    """ω, each cluster's u, and its posterior variance given f: 1/(Σ precision + 1/ω²)."""

    sd: float
    values: Array
    shrinkage: Array


def highest_precision(cluster: Indices, sd: float) -> Array:
    """For each record. Rows that are equal within a cluster would have no noise at all.

    What is left of XᵀX once the intercepts are integrated out would then drown in its rounding.
    """
    return _MOST_WEIGHT / (np.bincount(cluster) * sd**2)[cluster]


def intercepts(
    cluster: Indices, residual: Array, precision: Array, sd: float, rng: np.random.Generator
) -> Intercepts:
    """Metropolis moves on ω with the intercepts integrated out, and then a draw of those."""
    weight, total = np.bincount(cluster, precision), np.bincount(cluster, precision * residual)

    def log_posterior(sd: float) -> float:
        fit = total**2 @ (1 / (weight + sd**-2)) - np.log1p(weight * sd**2).sum()
        return fit / 2 + np.log(sd / (TYPICAL_SD**2 + sd**2))

    now = log_posterior(sd)
    for width in _PROPOSAL_SDS:
        proposal = sd * np.exp(width * rng.standard_normal())
        if (proposed := log_posterior(proposal)) > now - rng.standard_exponential():
            sd, now = proposal, proposed
    shrinkage = 1 / (weight + sd**-2)
    return Intercepts(sd, rng.normal(shrinkage * total, np.sqrt(shrinkage)), shrinkage)
