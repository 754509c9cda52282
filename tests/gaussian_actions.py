"""A stand-in for the default model with any number of actions, whose posterior is known exactly."""

from types import SimpleNamespace

import numpy as np

from dmal_utils.inference.gaussian import Joint
from dmal_utils.questions import both_actions

NOISE = 0.5


class GaussianActions:
    """Outcomes (units, actions) ~ N(mean, factor·factorᵀ). A unit's one covariate is its number."""

    def __init__(self, seed, actions, units=4, draws=4000):
        rng, size = np.random.default_rng(seed), units * actions
        factor = 0.15 * rng.normal(size=(size, size)) + np.diag(rng.uniform(0.3, 1.2, size))
        factor[:, :actions] += np.tile(np.diag(rng.uniform(0, 0.7, actions)), (units, 1))
        self.mean, self.covariance = 0.9 * rng.normal(size=size), factor @ factor.T
        self.values = self.mean + rng.normal(size=(draws, size)) @ factor.T
        self.x = np.arange(units, dtype=float)[:, None]
        self.questions = both_actions(self.x, actions)
        self.records = SimpleNamespace(actions=actions, x=self.x)
        self.scale = SimpleNamespace(effect_unit=1.0)
        self.draws = SimpleNamespace(weights=np.full(draws, 1 / draws))

    def effects(self, x):
        outcomes = self.values.reshape(len(self.values), len(self.x), -1).transpose(2, 0, 1)
        return (outcomes - outcomes[0])[:, :, x[:, 0].astype(int)]

    def monte_carlo_error(self, values):
        return values.std(axis=0) / np.sqrt(len(values))

    def loadings(self, questions):
        """What makes each question's subject a linear function of the outcomes."""
        unit = np.eye(len(self.x))[questions.x[:, 0].astype(int)]
        return np.einsum("qu,qa->qua", unit, questions.contrast).reshape(len(questions), -1)

    def joint(self, candidates, about):
        return self.joint_with(candidates, self.values @ self.loadings(about).T)

    def joint_with(self, candidates, values):
        said = self.values @ self.loadings(candidates).T
        covariance = (said - said.mean(0)).T @ values / len(values)
        return Joint(
            said.mean(0), said.var(0) + NOISE**2, values.mean(0), values.var(0), covariance
        )

    def answer_covariance(self, first, second):
        return self.joint(first, second).covariance
