"""The paper's Gaussian process: its posterior, two engines that fit it, and the authors' refits."""

from dmal_utils.gp.posterior import (
    ENGINES,
    JITTER,
    PRIOR_RATE,
    PRIOR_SHAPE,
    SOURCES,
    GPPosterior,
    Process,
    fit,
)

__all__ = [
    "ENGINES",
    "JITTER",
    "PRIOR_RATE",
    "PRIOR_SHAPE",
    "SOURCES",
    "GPPosterior",
    "Process",
    "fit",
]
