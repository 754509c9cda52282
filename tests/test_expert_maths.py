"""The expert model's sampler and update, against exact sums for a Gaussian f of three actions."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from dmal_utils.model.experts import sampler, traits, update
from dmal_utils.model.experts.answers import Answers
from dmal_utils.model.experts.traits import ANCHORING, LEAN, NOISE, PATTERN, SIGNAL, SLIP, VALUES

UNITS, ACTIONS, DRAWS = 4, 3, 40_000
EYE = np.eye(ACTIONS)
TAKEN = EYE[[0, 1, 2, 0]]


def chances(**by_trait):
    """A few values of a few traits, so that they can be summed over."""
    table = np.zeros(VALUES.shape)
    table[:, 0] = 1
    for name, levels in by_trait.items():
        table[getattr(traits, name)] = np.bincount(levels, minlength=5) / len(levels)
    return table


def prior(sound, fallible=None):
    return traits.Prior(
        np.array([0.25, 0.75]), np.array([sound, sound if fallible is None else fallible])
    )


def scene(value, side):
    """Three outcomes and a comparison, from two experts. f is (draws, units, actions)."""
    rng = np.random.default_rng(0)
    mean, root = rng.normal(0, 0.5, UNITS * ACTIONS), rng.normal(0, 0.2, (5, UNITS * ACTIONS))
    half = rng.normal(size=(DRAWS // 2, 5))
    f = mean + np.stack([half, -half], axis=1).reshape(DRAWS, 5) @ root
    start = TAKEN * [[1], [1], [1], [0]]
    change = np.array([EYE[1] - EYE[0], EYE[2] - EYE[1], EYE[0] - EYE[2], EYE[2] - EYE[1]])
    answers = Answers(
        rng.normal(size=(UNITS, 5)).astype(np.float32),
        *(start, change, TAKEN, *rng.normal(size=(2, UNITS)), np.array(["a", "a", "b", "a"])),
        *(np.array(value), np.array(side), np.array([0, 0.04, 0, 0]), np.log([0.1, 0.1, 0.1, 0.5])),
        np.zeros(UNITS),
    )
    return answers, f.reshape(DRAWS, UNITS, ACTIONS).astype(np.float32)


def perception(answers, panel, own):
    """Straight from the formula: weights on f, a constant, and the covariance of the errors."""
    mine = np.array([own[name] for name in answers.expert])
    anchoring = mine[:, ANCHORING] * answers.start.sum(axis=1)
    weights = (1 - anchoring)[:, None] * answers.start + mine[:, [SIGNAL]] * answers.change
    same, recall = answers.expert[:, None] == answers.expert, mine[:, traits.RECALL]
    errors = np.diag(mine[:, NOISE] ** 2 + (recall * traits.RECALL_NOISE) ** 2 + answers.variance)
    for trait, basis in ((LEAN, answers.lean_basis()), (PATTERN, answers.pattern_basis())):
        errors += (panel[trait] ** 2 + same * mine[:, [trait]] ** 2) * (basis @ basis.T)
    constant = (1 - recall) * anchoring * answers.outcome + recall * answers.recalled
    return (1 - recall)[:, None] * weights, constant, errors, mine[:, SLIP]


def settings(prior):
    every = range(len(VALUES))
    for levels in product(*map(np.flatnonzero, prior.chances.sum(axis=0))):
        yield VALUES[every, levels], prior.shares @ prior.chances[:, every, levels].prod(axis=1)


def exact(answers, f, target):
    """E[target], P(slip) and E[expert a's traits]. At most the last answer is a sign."""
    total, sums = 0.0, 0.0
    flat = np.column_stack([f.reshape(DRAWS, -1), target])
    f_mean, f_covariance = flat.mean(axis=0), np.cov(flat.T)
    for (panel, p), (a, q), (b, r) in product(*map(settings, [traits.PANEL, *[traits.PERSON] * 2])):
        weights, constant, errors, slip = perception(answers, panel, {"a": a, "b": b})
        mapping = np.zeros((UNITS + 1, UNITS * ACTIONS + 1))
        mapping[-1, -1] = 1
        for unit in range(UNITS):
            mapping[unit, unit * ACTIONS : (unit + 1) * ACTIONS] = weights[unit]
        for slips in map(np.array, product([False, True], repeat=UNITS)):
            mean = mapping @ f_mean + [*constant, 0]
            covariance = mapping @ f_covariance @ mapping.T + np.pad(errors, (0, 1))
            weight = p * q * r * np.where(slips, slip * np.exp(answers.log_slip), 1 - slip).prod()
            for i in np.flatnonzero(~slips):
                sd, side = covariance[i, i] ** 0.5, answers.side[i]
                z = (answers.value[i] - mean[i]) / sd
                density, tail = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), special.ndtr(-side * z)
                weight *= tail if side else density / sd
                mean = mean + covariance[i] / sd * (
                    side * density / max(tail, 1e-300) if side else z
                )
                covariance = covariance - np.outer(covariance[i], covariance[i]) / sd**2
            total, sums = total + weight, sums + weight * np.array([mean[-1], *slips, *a])
    return sums / total


@pytest.mark.parametrize(
    ("value", "side"),
    [
        ([0.9, -0.4, 0.1, 0], [0.0, 0, 0, 1]),
        ([0.9, -0.4, 0.1, 0], [0.0, 0, 0, -1]),
        ([1.5, 3.0, 1.2, 0.9], [0.0, 0, 0, 0]),
    ],
)
def test_the_posterior_is_the_exact_one(value, side, monkeypatch):
    person = prior(
        chances(NOISE=[4], SLIP=[2], PATTERN=[2]),
        chances(SIGNAL=[0, 2], ANCHORING=[0, 4], NOISE=[1, 4], SLIP=[2], PATTERN=[2]),
    )
    monkeypatch.setattr(traits, "PERSON", person)
    monkeypatch.setattr(traits, "PANEL", prior(chances(), chances(LEAN=[0, 3])))
    monkeypatch.setattr(update, "_EFFORT", {np.inf: (4000, 60)})
    monkeypatch.setattr(update, "_set_aside", lambda signal: signal > np.inf)  # Bayes' rule alone
    answers, f = scene(value, side)
    target = f[:, 3, 2] - f[:, 3, 1] + f[:, 0, 1]
    parts = np.vecdot(f, answers.start, dtype="f4"), np.vecdot(f, answers.change, dtype="f4")
    found = update.Update(answers, *parts, trusted=(), seed=0, person=person)
    expected = exact(answers, f, target)
    assert abs(expected[0] - target.mean()) > 0.04, "the answers must matter"
    assert found.moved(target[:, None]).mean() == pytest.approx(expected[0], abs=0.02)
    assert found.slip_chances == pytest.approx(expected[1:5], abs=0.04)
    assert found.traits("a").mean(axis=0) == pytest.approx(expected[5:], abs=0.06)


def test_with_known_traits_it_is_gaussian_conditioning_for_the_next_answer_too(monkeypatch):
    person = prior(chances(SIGNAL=[1], ANCHORING=[2], LEAN=[3], PATTERN=[3], NOISE=[2]))
    monkeypatch.setattr(traits, "PERSON", person)
    monkeypatch.setattr(traits, "PANEL", prior(chances(LEAN=[3], PATTERN=[2])))
    answers, f = scene([0.9, -0.4, 0.1, 0.0], np.zeros(UNITS))
    answers.log_slip[:] = -50
    own, panel = next(settings(person))[0], next(settings(traits.PANEL))[0]
    weights, constant, errors, _ = perception(answers, panel, {"a": own, "b": own})
    seen = np.vecdot(f, weights)
    mean, covariance = seen.mean(axis=0) + constant, np.cov(seen.T) + errors
    gain = np.linalg.solve(covariance[:3, :3], covariance[:3, 3])

    start, change = np.vecdot(f, answers.start), np.vecdot(f, answers.change)
    first, last = np.arange(3), np.array([3])
    found = update.Update(
        answers[first], start[:, first], change[:, first], trusted=(), seed=0, person=person
    )
    draws = found.perceived("a", answers[last], start[:, last], change[:, last])
    assert draws.mean() == pytest.approx(mean[3] + gain @ (answers.value - mean)[:3], abs=0.005)
    variance = covariance[3, 3] - gain @ covariance[:3, 3] - own[NOISE] ** 2
    assert draws.var() == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize("side", [-1.0, 1.0])
@pytest.mark.parametrize("z", [-30.0, -2.0, 0.0, 0.7, 6.0, 25.0])
def test_quantiles_beyond_a_bound_are_scipys(z, side):
    for share in (1e-9, 0.02, 0.5, 0.9, 0.999):
        expected = stats.truncnorm(side * z, np.inf).isf(share)
        assert side * sampler._beyond(z, side, share) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "prior", [traits.PERSON, traits.AT_FACE_VALUE, traits.PANEL, traits.TRUSTED]
)
def test_each_prior_is_a_distribution(prior):
    assert prior.chances.sum(axis=2) == pytest.approx(1)
    drawn = traits.from_prior(prior, 1000, np.random.default_rng(0))
    assert drawn.mean(axis=0) == pytest.approx(
        prior.shares @ (prior.chances * VALUES).sum(axis=2), abs=0.005
    )
