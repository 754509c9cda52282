"""The default model: a sum of simple terms whose number, shapes and sizes are all averaged over.

    f(x, a) = αₐ + βₐᵀx + Σₖ wₖ·ℓₖ(a)·hₖ(x)

To read it, go from the model to its sampler:

    columns, surface/                       x; then f, its prior, and the moves that sample it
    likelihoods/, choice                    how an outcome depends on f, and which way it does here
    chain, population, sampler, draws       one chain, all chains, when they stop, and their result
    screening                               interactions for the chains to try
    experts/, measurements, assessment      what answers add, and what they show about the experts
    scale, posterior                        the records' units; `fit`, and what the loop sees
"""

from dmal_utils.model.posterior import SampledPosterior, fit
from dmal_utils.model.surface.terms import shapes

__all__ = ["SampledPosterior", "fit", "shapes"]
