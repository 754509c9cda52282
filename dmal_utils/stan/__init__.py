"""The package's Stan programs, and the means to sample them."""

from dmal_utils.stan.runner import PROGRAMS, StanFit, available, sample

__all__ = ["PROGRAMS", "StanFit", "available", "sample"]
