"""The default model: a sum of simple terms whose number, shapes and sizes are all averaged over.

    f(x, a) = αₐ + βₐᵀx + Σₖ wₖ·ℓₖ(a)·hₖ(x)

To read it, go from the model to its sampler:

    columns, terms, linear, prior, noise    x, the basis functions hₖ, the priors, the likelihood
    regression, proposals, selection        the weights' posterior, and moves between sets of terms
    gibbs, chain, sampler, draws            one step, one chain, all chains, and what they return
    experts/, measurements, assessment      what answers add, and what they show about the experts
    scale, posterior                        the records' units; `fit`, and what the loop sees
"""

from dmal_utils.model.posterior import SampledPosterior, fit

__all__ = ["SampledPosterior", "fit"]
