"""Simulated choices among a control and two treatments.

A generator returns the covariates, each action's log odds of being given, and its mean outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

from dmal_utils.questions import Array, Indices, Records
from dmal_utils.simulation.problems import TARGETS, stream

RECORDS, NOISE_SD = 300, 0.7

World = tuple[Array, Array, Array]


def doses(rng: Generator, rows: int) -> World:
    """The higher dose doubles the benefit and quadruples the harm. The sicker get more."""
    x, dose = rng.normal(size=(rows, 6)), np.arange(3)
    benefit, harm = 0.7 + 0.7 * np.tanh(x[:, 0]), 0.3 * np.exp(x[:, 1] / 2)
    baseline = -x[:, 0] + np.abs(x[:, 2])
    mean = baseline[:, None] + np.outer(benefit, dose) - np.outer(harm, dose**2)
    return x, np.outer(0.6 * x[:, 0], dose), mean


def segments(rng: Generator, rows: int) -> World:
    """Two campaigns, each of which suits its own customers and annoys the others."""
    x = np.hstack([rng.uniform(size=(rows, 5)), rng.integers(2, size=(rows, 3))])
    first = 1.2 * x[:, 5] * (x[:, 0] > 0.3) - 0.4
    second = 1.0 * (x[:, 1] > 0.6) + 0.4 * x[:, 6] - 0.5
    baseline = 2 * x[:, 0] * x[:, 2] + x[:, 7]
    return (
        x,
        _with_control(x[:, 5] - 0.5, 2 * x[:, 2] - 1),
        baseline[:, None] + _with_control(first, second),
    )


def unrelated(rng: Generator, rows: int) -> World:
    """Three random smooth surfaces that share nothing, in a randomised trial."""
    x = rng.normal(size=(rows, 5))
    angles = x[:, :3] @ rng.normal(0, 0.6, (3, 12)) + rng.uniform(0, 2 * np.pi, 12)
    return x, np.zeros((rows, 3)), 0.7 * np.cos(angles).reshape(rows, 3, -1).sum(axis=2)


def rare_rival(rng: Generator, rows: int) -> World:
    """A new drug acts much like the old one, and few have had it."""
    x = rng.normal(size=(rows, 8))
    baseline = np.logaddexp(0, x[:, 0] + x[:, 1]) + np.sin(x[:, 2])
    old = 0.8 * x[:, 0] + 0.2
    mean = baseline[:, None] + _with_control(old, old + 0.6 * x[:, 3])
    return x, _with_control(0.7 * x[:, 1], 0.5 * x[:, 0] - 1.2), mean


PROBLEMS: dict[str, Callable[[Generator, int], World]] = {
    "doses": doses,
    "segments": segments,
    "unrelated": unrelated,
    "rare rival": rare_rival,
}


@dataclass(frozen=True)
class Choice:
    """Records, and targets with the true `mean` outcome of each action (targets, actions)."""

    records: Records
    targets: Array
    mean: Array

    def score(self, action: Indices) -> dict[str, float]:
        """The share of decisions that another action beats, and what is lost on average."""
        regret = self.mean.max(axis=1) - self.mean[np.arange(len(action)), action]
        return {"wrong": float(np.mean(regret > 0)), "regret": float(regret.mean())}

    def by_pairs(self, effect: Callable[[Records, Array], Array]) -> Indices:
        """The decisions of a two-action method, fitted to each pair's records alone.

        The action with the greatest summed effect over the others wins, which is the least-squares
        way to reconcile the pairs.
        """
        x, action, outcome = self.records.x, self.records.action, self.records.outcome
        lead = np.zeros_like(self.mean)
        for first, second in combinations(range(self.records.actions), 2):
            rows = np.isin(action, (first, second))
            pair = Records(x[rows], (action[rows] == second).astype(np.intp), outcome[rows])
            lead[:, [first, second]] += np.outer(effect(pair, self.targets), [-1, 1])
        return lead.argmax(axis=1)


def draw(name: str, repetition: int, *, seed: int) -> Choice:
    rng, n = stream(name, repetition, seed), RECORDS
    x, log_odds, mean = PROBLEMS[name](rng, n + TARGETS)
    action = rng.gumbel(log_odds[:n]).argmax(axis=1)  # a draw from their softmax
    outcome = rng.normal(mean[np.arange(n), action], NOISE_SD)
    return Choice(Records(x[:n], action, outcome), x[n:], mean[n:])


def most_probably_best(draws: Array) -> Indices:
    """For each target, the action that wins in most of the draws (actions, draws, targets)."""
    return np.argmax((draws == draws.max(axis=0)).sum(axis=1), axis=0)


def _with_control(first: Array, second: Array) -> Array:
    return np.column_stack([np.zeros(len(first)), first, second])
