"""The default model: a sum of simple terms whose number, shapes and sizes are all averaged over."""

from dmal_utils.model.posterior import SampledPosterior, fit

__all__ = ["SampledPosterior", "fit"]
