"""One small simulated problem, as each of the four models takes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dmal_utils import comparative, gp, logistic, model
from dmal_utils.questions import Records, comparisons, counterfactuals

TARGETS = np.array([[-2.5], [0.5], [2.5]])


@dataclass(frozen=True)
class Model:
    fit: Callable
    candidates: Callable = counterfactuals
    binary: bool = False
    sampled: bool = False

    def records(self, seed, n=24):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-3.5, 3.5, (n, 1))
        action = rng.permutation(np.arange(n) % 3 == 0).astype(np.intp)
        outcome = rng.normal(np.sin(x[:, 0]) / 2 + action * x[:, 0] / 10, 0.5)
        return Records(x, action, (outcome > 0).astype(float) if self.binary else outcome)


MODELS = {
    "gp": Model(gp.fit),
    "comparative": Model(comparative.fit, lambda records: comparisons(records.x)),
    "logistic": Model(
        partial(logistic.fit, sampler="importance", draws=40_000), binary=True, sampled=True
    ),
    # Trusted, as in the paper: an unknown person's first answer tells too little to rank surely.
    "default": Model(partial(model.fit, trusted=[""]), sampled=True),
}
