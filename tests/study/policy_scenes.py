"""Simulated studies whose truth is known, with a quick stand-in for the default model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from dmal_utils import Study

DRAWS = 400


@dataclass
class Lines:
    """A Bayesian straight line for each action. With its flat prior, it overfits."""

    slopes: np.ndarray
    notes = ()

    @classmethod
    def fit(cls, records, **_):
        rng, slopes = np.random.default_rng(0), []
        for action in range(records.actions):
            rows = records.action == action
            x, y = cls.design(records.x[rows]), records.outcome[rows]
            inverse = np.linalg.pinv(x.T @ x)
            mean = inverse @ x.T @ y
            variance = np.sum((y - x @ mean) ** 2) / max(len(y) - x.shape[1], 1)
            slopes.append(rng.multivariate_normal(mean, variance * inverse, DRAWS))
        return cls(np.array(slopes))

    @staticmethod
    def design(x):
        return np.column_stack([np.ones(len(x)), x])

    def effects(self, x):
        return (self.slopes - self.slopes[0]) @ self.design(x).T


def people(effects, *, n=600, seed=0, confounding=1.0, noise=1.0):
    """`effects` maps each action but "none" to its effect. The sick get them more, and do worse."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 80, n),
            "sick": rng.normal(size=n).clip(-2, 2),
            "ward": rng.choice(["North", "Süd"], n),
        }
    )
    labels = np.array(["none", *effects])
    true = np.array([np.zeros(n), *(np.broadcast_to(f(table), n) for f in effects.values())])
    chances = softmax(confounding * np.outer(labels != "none", table.sick), axis=0)
    got = (rng.random(n) > chances.cumsum(axis=0)).sum(axis=0)
    y = true[got, np.arange(n)] - table.sick + noise * rng.normal(size=n)
    return table.assign(treat=labels[got], y=y, **dict(zip(effects, true[1:], strict=True)))


def study_of(table, **changes):
    options = {"treatment": "treat", "outcome": "y", "better": "higher", "control": "none"}
    options |= {"covariates": ["age", "sick", "ward"], "progress": False}
    return Study(table, **options | changes)


def by_age(table):
    return (table.age - 50) / 10
