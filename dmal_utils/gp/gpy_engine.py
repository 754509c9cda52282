"""One action's GP in GPy, the library that the paper used."""

import GPy
import numpy as np

from dmal_utils.gp.posterior import PRIOR_RATE, PRIOR_SHAPE
from dmal_utils.questions import Array, Indices


def model(x: Array, y: Array, source: Indices) -> GPy.core.GP:
    """The model before fitting. `source` is 0 for a record and 1 for the expert's answer."""
    noises = [GPy.likelihoods.Gaussian(name=name) for name in ("records", "expert")]
    gp = GPy.core.GP(
        np.array(x, dtype=float),
        np.array(y, dtype=float)[:, None],
        GPy.kern.RBF(x.shape[1], ARD=True),
        GPy.likelihoods.MixedNoise(noises),
        Y_metadata={"output_index": source[:, None]},
    )
    gp.set_prior(GPy.priors.Gamma(PRIOR_SHAPE, PRIOR_RATE), warning=False)
    return gp


def optimise(x: Array, y: Array, source: Indices) -> tuple[Array, float]:
    """The best hyperparameters from a start at 1, and their objective."""
    gp = model(x, y, source)
    gp.optimize()
    return gp.param_array.copy(), float(gp.objective_function())
