"""Simulated decision problems with a known truth, shared by notebook 07 and the peers' benchmark.

A generator takes a random generator and a number of rows, and returns a `World`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from dmal_utils import ihdp
from dmal_utils.questions import Array, Indices, Records

TARGETS = 200
SAFE = 0.05  # the Type S error under which a decision counts as safe
IHDP_RECORDS, IHDP_TARGETS = 672, 75


class World(NamedTuple):
    """Covariates, the chance of action 1, the mean outcomes (rows, 2), and each row's noise."""

    x: Array
    propensity: Array
    mean: Array
    noise: Array


def _world(x: Array, propensity: Array, baseline: Array, effect: Array, noise: Array) -> World:
    return World(x, propensity, baseline[:, None] + np.outer(effect, [-0.5, 0.5]), noise)


def sigmoid(rng: Generator, rows: int) -> World:
    """The paper's imbalance experiment."""
    x = rng.normal(size=rows)
    effect = rng.normal(0, 0.5) + rng.normal(0, 0.5) * x
    control = 2 * expit(x - rng.choice([-1, 1])) - 1
    chance = rng.integers(6) / 10
    propensity = np.where(x <= 0, chance, 1 - chance)
    return _world(x[:, None], propensity, control + effect / 2, effect, rng.normal(0, 0.1, rows))


def _children(surface: Callable[[Generator], Array], rng: Generator, rows: int) -> World:
    mean, x, treated = surface(rng), ihdp.covariates(), ihdp.actions()
    some = rng.permutation(len(x))[:rows]
    return World(x[some], treated[some].astype(float), mean[some], rng.normal(size=rows))


def ihdp_b(rng: Generator, rows: int) -> World:
    """With the effect centred on its median, so that each action is the better one for half."""
    world = _children(ihdp.surface_b, rng, rows)
    return world._replace(mean=world.mean - [0, np.median(np.diff(world.mean))])


def ihdp_c(rng: Generator, rows: int) -> World:
    return _children(ihdp.surface_c, rng, rows)


def one_step(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 12))
    effect = np.where(x[:, 2] > rng.uniform(-0.5, 0.5), 1.0, -1.0)
    noise = rng.normal(0, 0.5, rows)
    return _world(x, expit(x[:, 0]), x[:, 0] + x[:, 1] / 2, effect, noise)


def nie_wager_a(rng: Generator, rows: int) -> World:
    x = rng.uniform(size=(rows, 6))
    swell = np.sin(np.pi * x[:, 0] * x[:, 1])
    baseline = swell + 2 * (x[:, 2] - 0.5) ** 2 + x[:, 3] + x[:, 4] / 2
    return _world(x, swell.clip(0.1, 0.9), baseline, x[:, :2].mean(axis=1), rng.normal(size=rows))


def nie_wager_b(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 6))
    baseline = np.maximum(x[:, 0] + x[:, 1], x[:, 2]).clip(0) + (x[:, 3] + x[:, 4]).clip(0)
    effect = x[:, 0] + np.logaddexp(0, x[:, 1])
    return _world(x, np.full(rows, 0.5), baseline, effect, rng.normal(size=rows))


def nie_wager_c(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 6))
    baseline = 2 * np.logaddexp(0, x[:, :3].sum(axis=1))
    return _world(x, expit(-x[:, 1] - x[:, 2]), baseline, np.ones(rows), rng.normal(size=rows))


def nie_wager_d(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 6))
    first, second = x[:, :3].sum(axis=1).clip(0), x[:, 3:5].sum(axis=1).clip(0)
    propensity = 1 / (1 + np.exp(-x[:, 0]) + np.exp(-x[:, 1]))
    return _world(x, propensity, (first + second) / 2, first - second, rng.normal(size=rows))


def staircase(rng: Generator, rows: int) -> World:
    x = rng.uniform(size=(rows, 8))
    baseline = np.floor(4 * x[:, 0]) / 2 + (x[:, 1] > 0.3) * (x[:, 2] > 0.5)
    effect = 1.0 * (x[:, 0] > 0.6) + 0.8 * (x[:, 3] > 0.4) - 1.2 * (x[:, 4] > 0.7) - 0.5
    return _world(x, 0.2 + 0.6 * (x[:, 1] > 0.5), baseline, effect, rng.normal(0, 0.5, rows))


def waves(rng: Generator, rows: int) -> World:
    x = rng.uniform(-2, 2, (rows, 5))
    effect = np.sin(2.5 * x[:, 0] + rng.uniform(0, 2 * np.pi)) + 0.5 * np.cos(1.5 * x[:, 1])
    baseline = np.cos(2 * x[:, 1]) + x[:, 2] / 2
    return _world(x, expit(x[:, 0] / 2 + x[:, 2]), baseline, effect, rng.normal(0, 0.5, rows))


def interactions(rng: Generator, rows: int) -> World:
    x = np.hstack([rng.normal(size=(rows, 7)), rng.integers(2, size=(rows, 3))])
    baseline = x[:, 0] * x[:, 2] + x[:, 3] + x[:, 8] * np.abs(x[:, 4])
    effect = x[:, 0] * x[:, 1] + (2 * x[:, 7] - 1) * x[:, 3] / 2
    return _world(x, expit(x[:, 3] - x[:, 8]), baseline, effect, rng.normal(0, 0.7, rows))


def skewed(rng: Generator, rows: int) -> World:
    logs = 0.6 * rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, 8))
    x = np.exp(logs)
    baseline, effect = logs[:, 0] + np.sqrt(x[:, 2]), logs[:, 1] - np.tanh(x[:, 3] - 1)
    return _world(x, expit(logs[:, 0] - 0.5), baseline, effect, rng.normal(0, 0.7, rows))


def heavy_tails(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 6))
    baseline, effect = x[:, 0] + np.abs(x[:, 1]), 1.5 * np.tanh(x[:, 1] + x[:, 2]) + 0.3
    return _world(x, expit(x[:, 0]), baseline, effect, 0.6 * rng.standard_t(2.5, rows))


def poor_overlap(rng: Generator, rows: int) -> World:
    x = rng.normal(size=(rows, 5))
    severity = (x[:, 0] + x[:, 1]) / np.sqrt(2)
    baseline = -severity - np.logaddexp(0, 2 * severity) / 2 + x[:, 2] / 2
    effect = severity - 0.4 * severity**2 + 0.7 * x[:, 3] + 0.3
    return _world(x, expit(4 * severity - 2), baseline, effect, rng.normal(0, 0.5, rows))


Generate = Callable[[Generator, int], World]

# Each with its number of records. All of them shaped the model: none is held out.
SUITE: dict[str, tuple[Generate, int]] = {
    "sigmoid": (sigmoid, 30),
    "IHDP B": (ihdp_b, 100),
    "IHDP C": (ihdp_c, 100),
    "one step": (one_step, 150),
    "Nie-Wager A": (nie_wager_a, 200),
    "Nie-Wager B": (nie_wager_b, 200),
    "Nie-Wager C": (nie_wager_c, 200),
    "Nie-Wager D": (nie_wager_d, 200),
    "interactions": (interactions, 200),
    "poor overlap": (poor_overlap, 150),
    "staircase": (staircase, 200),
    "waves": (waves, 200),
    "skewed": (skewed, 150),
    "heavy tails": (heavy_tails, 200),
}


@dataclass(frozen=True)
class Problem:
    """Records with their `mean` outcomes (rows, 2), and targets with their true `effect`."""

    records: Records
    mean: Array
    noise_sd: float
    targets: Array
    effect: Array
    binary: bool = False
    cluster: Indices | None = None

    def error(self, effect: Array) -> float:
        """The root mean square error of estimated effects, known as root PEHE."""
        return float(np.sqrt(np.mean((effect - self.effect) ** 2)))

    def score(self, p_positive: Array) -> dict[str, float]:
        """Wrong decisions, their estimate, the Brier score, and the decisions called safe."""
        positive, type_s = self.effect > 0, np.minimum(p_positive, 1 - p_positive)
        wrong = (p_positive > 0.5) != positive
        measures = {
            "wrong": wrong,
            "estimated": type_s,
            "brier": (p_positive - positive) ** 2,
            "safe": type_s < SAFE,
            "safe_but_wrong": (type_s < SAFE) & wrong,
        }
        return {name: float(values.mean()) for name, values in measures.items()}


def simulate(
    generate: Generate, n: int, rng: Generator, *, binary: bool = False, targets: int = TARGETS
) -> Problem:
    """A `binary` outcome is 1 with chance Φ(the standardised mean outcome)."""
    x, propensity, mean, noise = generate(rng, n + targets)
    action = (rng.uniform(size=n) < propensity[:n]).astype(np.intp)
    if action.min() == action.max():
        action[0] = 1 - action[0]
    effect = mean[n:, 1] - mean[n:, 0]  # taken before Φ, which can round its sign away
    if binary:
        mean = ndtr((mean - mean.mean()) / mean.std())
    expected = mean[np.arange(n), action]
    outcome = (rng.uniform(size=n) < expected).astype(float) if binary else expected + noise[:n]
    records = Records(x[:n], action, outcome)
    return Problem(records, mean[:n], float(noise.std()), x[n:], effect, binary)


def stream(name: str, repetition: int, seed: int) -> Generator:
    """The random numbers of one data set, whichever others are drawn."""
    return np.random.default_rng([seed, crc32(name.encode()), repetition])


def draw(name: str, repetition: int, *, seed: int, binary: bool = False) -> Problem:
    """One data set of the suite, the same for every method. Binary ones have twice the records."""
    generate, n = SUITE[name]
    return simulate(generate, 2 * n if binary else n, stream(name, repetition, seed), binary=binary)


def whole_ihdp(repetition: int, *, seed: int) -> Problem:
    """Surface B as the literature uses it: uncentred, with nine tenths of the children to fit."""
    generate, rng = partial(_children, ihdp.surface_b), stream("whole IHDP", repetition, seed)
    return simulate(generate, IHDP_RECORDS, rng, targets=IHDP_TARGETS)
