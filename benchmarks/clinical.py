"""A simulated table of any width, for the benchmarks of speed."""

import numpy as np
from scipy.special import expit

from dmal_utils.simulation import problems


def clinical(columns):
    """Correlated covariates, a third of them yes or no, of which about ten matter."""

    def generate(rng, rows):
        x = 0.5 * rng.normal(size=(rows, 1)) + 0.85 * rng.normal(size=(rows, columns))
        x[:, 2::3] = x[:, 2::3] > 0.3
        return world(x, rng)

    return generate


def world(x, rng):
    risk = x[:, 0] + 0.4 * x[:, 1] ** 2 + x[:, 2] * x[:, 3] + np.sin(2 * x[:, 4]) + x[:, 6:] @ (
        0.3 / np.arange(1, x.shape[1] - 5)
    )  # fmt: skip
    effect = 0.5 * np.tanh(x[:, 0] + x[:, 7]) + 0.6 * (x[:, 9] > 0.5) - 0.5 * x[:, 5]
    effect += 0.15 * x[:, 1] * x[:, 10]
    mean = risk[:, None] + np.outer(effect, [0, 1])
    return problems.World(x, expit(x[:, 0] - x[:, 2]), mean, rng.normal(size=len(x)))
