"""The default model on outcomes as they are, with several actions, and between seeds."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_ndtr

from dmal_utils import model
from dmal_utils.copies import counted_once
from dmal_utils.model import sampler
from dmal_utils.model.likelihoods.clusters import TYPICAL_SD, intercepts
from dmal_utils.model.likelihoods.likelihood import Data
from dmal_utils.model.likelihoods.multiplicative import Multiplicative
from dmal_utils.model.likelihoods.probit import Probit
from dmal_utils.model.likelihoods.variance import relative_variance
from dmal_utils.questions import Records, counterfactuals
from dmal_utils.simulation import calibration, problems


def units(n, seed=0, actions=2):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(n, 3)), rng.integers(actions, size=n)


def rms(values):
    return np.sqrt(np.mean(values**2))


def mean_effect(posterior):
    draws = posterior.effects(posterior.records.x[:300])[1].mean(axis=1)
    return draws.mean(), draws.std()


def test_two_seeds_agree_as_closely_as_the_stated_error_says():
    between, stated = [], []
    for name in ("interactions", "waves", "skewed", "poor overlap"):
        problem = problems.draw(name, 0, seed=1)
        fits = [model.fit(problem.records, seed=seed) for seed in range(2)]
        first, second = (each.effects(problem.targets)[1] > 0 for each in fits)
        between.append((first.mean(axis=0) - second.mean(axis=0)) / np.sqrt(2))
        stated.append(fits[0].monte_carlo_error(first))
        assert fits[0].sample.error <= sampler.TARGET_ERROR
    assert 0.5 < rms(np.array(between)) / rms(np.array(stated)) < 1.6


def test_a_run_that_reaches_its_cap_says_so(monkeypatch):
    _, x, action = units(40)
    monkeypatch.setattr(sampler, "MOST_STEPS", 100)
    monkeypatch.setattr("dmal_utils.model.posterior.TARGET_ERROR", 1e-4)
    monkeypatch.setattr(sampler, "TARGET_ERROR", 1e-4)
    assert "stopped at its cap" in model.fit(Records(x, action, np.sin(7 * x[:, 0]))).notes[-1]


@pytest.mark.parametrize(("binary", "actions"), [(False, 2), (True, 3)])
def test_the_truth_has_a_uniform_rank_among_the_draws(binary, actions, monkeypatch):
    monkeypatch.setattr(sampler, "MOST_STEPS", 1)
    rng = np.random.default_rng(0)
    ranks = [calibration.ranks(rng, binary=binary, actions=actions) for _ in range(20)]
    pooled = [each[name] for each in ranks for name in ("one effect", "one outcome", "terms")]
    assert stats.kstest(pooled, "uniform").pvalue > 0.005


def test_a_rare_event_has_the_posterior_of_exact_integration():
    action, outcome = np.repeat([0, 1], 200), 1.0 * np.isin(np.arange(400), [0, 1, 2, 3, 4, 200])
    draws = model.fit(Records(np.zeros((400, 1)), action, outcome), binary=True).outcomes
    ours = stats.norm.ppf(draws(np.zeros((1, 1)))[:, :, 0])
    # The prior is diffuse beside these counts, so one that is roughly right will do.
    f0, f1 = np.meshgrid(*2 * [np.linspace(-5, 0, 300)], indexing="ij")
    log_density = 5 * log_ndtr(f0) + 195 * log_ndtr(-f0) + log_ndtr(f1) + 199 * log_ndtr(-f1)
    weight = np.exp(log_density - (f1 - f0) ** 2 / 2 / 0.9**2 - (f0 + f1) ** 2 / 8 / 2.2**2)
    for draws, grid in zip(ours, (f0, f1), strict=True):
        mean = np.average(grid, weights=weight)
        assert draws.mean() == pytest.approx(mean, abs=0.08)
        assert draws.var() == pytest.approx(
            np.average((grid - mean) ** 2, weights=weight), rel=0.25
        )


@pytest.mark.parametrize("kind", ["probit", "spend", "negated"])
def test_slopes_and_curvatures_are_those_of_the_log_likelihood(kind):
    rng, _, action = units(50)
    y = rng.exponential(size=50) * (rng.random(50) < 0.5)
    y /= y.mean()
    data = Data(np.zeros((1, 50), "f4"), np.sort(action), 2, np.sign(y - 0.5))
    if kind == "probit":
        likelihood = Probit.of(data)
    else:
        floor = -0.7 if kind == "spend" else 0.7
        likelihood = replace(
            Multiplicative.of(replace(data, outcome=floor * (1 - y)), floor), power=1.4
        )
    f, h = rng.normal(0, 0.5, 50), 1e-4
    low, middle, high = likelihood.log_likelihood(np.array([f - h, f, f + h]))
    slope, curvature = likelihood.slope_and_curvature(f)
    assert slope == pytest.approx((high - low) / (2 * h), abs=1e-5)
    assert curvature == pytest.approx((2 * middle - low - high) / h**2, abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_big_spenders_do_not_make_subgroups(sign):
    rng, x, action = units(4000)
    spend = (rng.random(4000) < 0.01 * (1 + action)) * rng.lognormal(3.5, 1, 4000)
    posterior = model.fit(Records(x, action, sign * spend))
    effect, gap = posterior.effect(x[:500]), spend[action == 1].mean() - spend[action == 0].mean()
    assert "multiply" in posterior.notes[0]
    assert np.abs(effect.mean).max() < 6 * spend.mean()
    assert abs(sign * effect.mean.mean() - gap) < 1.5 * mean_effect(posterior)[1]
    assert (sign * posterior.outcomes(x[:50]) > 0).mean() > 0.99


def test_a_steep_exponential_surface_is_found_and_a_linear_one_is_left_alone():
    rng, x, action = units(400)
    mean = np.exp(1 + x @ [0.8, 0.5, 0])
    steep = model.fit(Records(x, action, rng.normal(mean * (1 + action / 2))))
    assert rms(steep.effect(x).mean - mean / 2) < 0.25
    linear = model.fit(Records(x, action, rng.normal(3 + np.abs(x[:, 0]) * 2 + action, 0.5)))
    assert "a mean plus noise" in linear.notes[0]


def test_noise_that_varies_is_found_and_even_noise_stays_even():
    rng, x, action = units(600)
    features = Data(x.T.astype("f4"), action, 2, action).features
    variance, fitted = np.exp(x[:, 1]), rng.normal(size=600)
    found = relative_variance(variance * rng.normal(size=600) ** 2, features, fitted)
    assert np.std(np.log(found / variance)) < 0.3
    for noise in (rng.normal(size=600), rng.standard_t(3, 600)):
        assert np.log(relative_variance(noise**2, features, fitted)).std() < 0.1


def test_precise_records_count_for_more():
    rng, x, action = units(600)
    sd = np.exp(x[:, 0])
    mean, error = mean_effect(model.fit(Records(x, action, rng.normal(0.3 * action, sd))))
    assert abs(mean - 0.3) < 3 * error and error < 0.6 * 2 * rms(sd) / np.sqrt(600)


def test_the_sd_between_clusters_has_its_exact_posterior():
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    residual, sd, drawn = rng.normal(rng.normal(size=8)[cluster]), 1.0, []
    for _ in range(12_000):
        drawn.append(sd := intercepts(cluster, residual, np.ones(24), sd, rng).sd)
    grid, same = np.linspace(0.005, 6, 300), cluster[:, None] == cluster
    density = [stats.multivariate_normal(cov=np.eye(24) + s**2 * same).pdf(residual) for s in grid]
    exact = np.average(grid, weights=density * stats.halfcauchy(scale=TYPICAL_SD).pdf(grid))
    assert np.mean(drawn) == pytest.approx(exact, rel=0.07)


@pytest.mark.parametrize("binary", [False, True])
def test_a_treatment_given_per_cluster_is_as_uncertain_as_the_clusters_means(binary):
    rng, x, _ = units(900)
    cluster = np.arange(900) // 30
    action, y = cluster % 2, rng.normal(rng.normal(0, 0.8, 30)[cluster])
    y = 1.0 * (y > 0) if binary else y
    means = y.reshape(15, 2, 30).mean(axis=2)
    mean, sd = mean_effect(model.fit(Records(x, action, y), binary=binary, cluster=cluster))
    error = np.sqrt(means.var(axis=0, ddof=1).sum() / 15)
    assert sd == pytest.approx(error, rel=0.3)
    assert mean == pytest.approx(np.diff(means.mean(axis=0))[0], abs=0.6 * error)


def test_copies_count_once_and_rows_that_are_equal_by_chance_all_count():
    rng, x, action = units(150)
    y = rng.normal(action)
    rows = np.repeat(np.arange(150), rng.integers(1, 5, 150))
    copied = model.fit(Records(x[rows], action[rows], y[rows]))
    assert f"{len(rows) - 150} records are copies" in copied.notes[1]
    once = model.fit(Records(x, action, y))
    assert mean_effect(copied)[1] == pytest.approx(mean_effect(once)[1], rel=0.15)

    _, x, action = units(900)
    coarse = Records(1.0 * (x > 0), action, 1.0 * (rng.random(900) < 0.3))
    assert len(counted_once(coarse)) == 900
    twice = Records(*(np.repeat(each, 2, axis=0) for each in vars(coarse).values()))
    assert twice.outcome[counted_once(twice)].sum() == coarse.outcome.sum()


@pytest.fixture(scope="module")
def four_actions():
    rng, x, action = units(800, actions=4)
    mean = x[:, :1] + np.column_stack([0 * x[:, 0], x[:, 1], x[:, 1], 1 - 2 * (x[:, 2] > 0)])
    outcome = rng.normal(mean[np.arange(800), action], 0.5)
    return model.fit(Records(x, action, outcome), trusted=["lab"]), mean


def test_each_of_several_actions_gets_its_own_outcome(four_actions):
    posterior, mean = four_actions
    outcomes = posterior.outcomes(posterior.records.x[:200])
    error = outcomes.mean(axis=1) - mean[:200].T
    assert rms(error) < 0.15 and np.mean(np.abs(error) < 2 * outcomes.std(axis=1)) > 0.88
    effects = posterior.effects(posterior.records.x[:200])
    assert np.allclose(effects, outcomes - outcomes[0], atol=1e-4)


@pytest.mark.parametrize("expert", ["", "lab"])
def test_answers_about_one_action_move_that_action(four_actions, expert):
    posterior, mean = four_actions
    asked = counterfactuals(posterior.records)
    asked = replace(asked[np.flatnonzero(asked.action == 2)[:12]], expert=expert)
    after = posterior.update(asked, mean[asked.unit, 2] + 0.1)
    moved = (after.outcomes(asked.x) - posterior.outcomes(asked.x)).mean(axis=(1, 2))
    assert moved.argmax() == 2 and moved[2] > 0.01


def test_a_stored_fit_gives_the_same_draws(four_actions, tmp_path):
    posterior, _ = four_actions
    np.savez(tmp_path / "fit.npz", **posterior.stored())
    again, x = model.fit(posterior.records, stored=np.load(tmp_path / "fit.npz")), np.eye(3)
    assert np.array_equal(again.outcomes(x), posterior.outcomes(x))
    assert again.notes == posterior.notes


def test_rows_that_are_equal_within_a_cluster_say_what_one_of_each_says():
    rng, x, action = units(100)
    y, rows = rng.normal(x[:, 0] + action), np.repeat(np.arange(100), 5)
    once = mean_effect(model.fit(Records(x, action, y)))
    clustered = mean_effect(model.fit(Records(x[rows], action[rows], y[rows]), cluster=rows))
    assert clustered == pytest.approx(once, abs=0.06)


@pytest.mark.parametrize("rate", [0.01, 0.06, 0.5])
def test_replicates_of_a_yes_or_no_all_count_and_its_copies_do_not(rate):
    rng, x, action = units(300)
    rows = np.repeat(np.arange(300), 6)
    assert (
        len(counted_once(Records(x[rows], action[rows], 1.0 * (rng.random(1800) < rate)))) == 1800
    )
    rows, y = np.repeat(np.arange(300), rng.choice([1, 3], 300)), 1.0 * (rng.random(300) < rate)
    assert len(counted_once(Records(x[rows], action[rows], y[rows]))) == 300


def test_one_wild_outcome_does_not_inflate_the_other_action():
    rng, x, action = units(200)
    y = rng.normal(10 + action)
    y[np.argmax(action)] = 1e6
    assert "a mean plus noise" in model.fit(Records(x, action, y)).notes[0]
