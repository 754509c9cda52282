"""Simulated worlds whose outcomes or rows are as awkward as real ones, with or without an effect.

Each is confounded by its covariates, and by nothing else. A world takes a random generator and the
`strength` of its effect, 1 or 0, and returns a `Problem` whose effects are differences of means.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from dmal_utils.questions import Array, Indices, Records
from dmal_utils.simulation.problems import TARGETS, Problem, stream

Observe = Callable[[Array], Array | Indices]  # draws outcomes with these means

COVARIATES = 6
BUYERS, BASKET = 0.01, 50.0  # the share who buy, and what they spend on average


def plain(rng: Generator, strength: float) -> Problem:
    x, action = _units(rng, 400)
    return _problem(x, action, _linked(x, strength), rng.normal)


def spend(rng: Generator, strength: float) -> Problem:
    """One in a hundred buys, and the rest spend nothing."""
    x, action = _units(rng, 4_000)
    relative = np.exp(_linked(x, strength))

    def observe(mean: Array) -> Array:
        buys = rng.uniform(size=len(mean)) < mean / BASKET
        return buys * _log_normal(rng, np.full(len(mean), BASKET))

    mean = BASKET * (BUYERS * relative / relative.mean()).clip(max=1)
    return _problem(x, action, mean, observe)


def costs(rng: Generator, strength: float) -> Problem:
    x, action = _units(rng, 400)
    mean = 1_000 * np.exp(_linked(x, strength))
    return _problem(x, action, mean, lambda mean: _log_normal(rng, mean))


def counts(rng: Generator, strength: float) -> Problem:
    """Negative binomial, so more varied than Poisson counts."""
    x, action = _units(rng, 400)
    mean, shape = np.exp(_linked(x, strength)), 2
    return _problem(x, action, mean, lambda mean: rng.poisson(rng.gamma(shape, mean / shape)))


def varying_noise(rng: Generator, strength: float) -> Problem:
    x, action = _units(rng, 400)
    sd = 0.6 * np.exp(0.7 * x[: len(action), 0] + 0.4 * x[: len(action), 3])
    return _problem(x, action, _linked(x, strength), lambda mean: rng.normal(mean, sd))


def rare_events(rng: Generator, strength: float) -> Problem:
    """About three in a hundred."""
    x, action = _units(rng, 1_500)
    chance = expit(_linked(x, strength) - 4)
    return replace(_problem(x, action, chance, lambda p: rng.binomial(1, p)), binary=True)


def visits(rng: Generator, strength: float) -> Problem:
    """Five visits of each patient, who keeps one treatment and all but the last two covariates."""
    patients = 100
    x, action = _units(rng, patients)
    patient = np.repeat(np.arange(patients), 5)
    x = np.vstack([x[patient], x[patients:]])
    x[:, -2:] = rng.normal(size=(len(x), 2))
    own = rng.normal(0, 0.8, patients)[patient]
    problem = _problem(x, action[patient], _linked(x, strength), lambda m: rng.normal(m + own, 0.6))
    return replace(problem, cluster=patient)


def clinics(rng: Generator, strength: float) -> Problem:
    """Each clinic gives one treatment to all its patients. The first covariate is the clinic's."""
    count = 30
    of_clinic, action = _units(rng, count)
    clinic = np.repeat(np.arange(count), 20)
    x, _ = _units(rng, len(clinic))
    x[: len(clinic), 0] = of_clinic[clinic, 0]
    own = rng.normal(0, 0.5, count)[clinic]
    problem = _problem(x, action[clinic], _linked(x, strength), lambda m: rng.normal(m + own))
    return replace(problem, cluster=clinic)


def copies(rng: Generator, strength: float) -> Problem:
    """Each row is there one to three times, as after a careless join, and nothing says so."""
    x, action = _units(rng, 250)
    once = _problem(x, action, _linked(x, strength), rng.normal)
    rows = rng.permutation(np.repeat(np.arange(len(action)), rng.integers(1, 4, len(action))))
    records = Records(x[rows], action[rows], once.records.outcome[rows])
    return replace(once, records=records, mean=once.mean[rows])


WORLDS: dict[str, Callable[[Generator, float], Problem]] = {
    "plain": plain,
    "spend": spend,
    "costs": costs,
    "counts": counts,
    "varying noise": varying_noise,
    "rare events": rare_events,
    "visits": visits,
    "clinics": clinics,
    "copies": copies,
}


def draw(name: str, repetition: int, *, seed: int, effect: bool = True) -> Problem:
    """One data set. With and without the effect, it has the same covariates and actions."""
    return WORLDS[name](stream(name, repetition, seed), float(effect))


def _units(rng: Generator, records: int) -> tuple[Array, Indices]:
    """The covariates of the records and then of the targets, and the records' actions."""
    x = rng.normal(size=(records + TARGETS, COVARIATES))
    x[:, 2] = x[:, 2] > 0
    propensity = expit(0.8 * x[:records, 0] - 0.5 * x[:records, 2] + 0.25)
    return x, rng.binomial(1, propensity).astype(np.intp)


def _linked(x: Array, strength: float) -> Array:
    """Each action's mean outcome (rows, 2), before a world's link bends it."""
    baseline = 0.5 * x[:, 0] + 0.4 * np.tanh(2 * x[:, 1]) + 0.3 * x[:, 2] + 0.2 * x[:, 4]
    effect = 0.7 * np.tanh(x[:, 1]) + 0.6 * x[:, 2] - 0.2
    return baseline[:, None] + strength * np.outer(effect, [0, 1])


def _log_normal(rng: Generator, mean: Array) -> Array:
    return mean * rng.lognormal(-0.5, 1, len(mean))


def _problem(x: Array, action: Indices, mean: Array, observe: Observe) -> Problem:
    n = len(action)
    expected = mean[np.arange(n), action]
    records = Records(x[:n], action, observe(expected).astype(float))
    noise_sd = float(np.std(records.outcome - expected))
    return Problem(records, mean[:n], noise_sd, x[n:], mean[n:, 1] - mean[n:, 0])
