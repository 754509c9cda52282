import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dmal_utils import ihdp
from dmal_utils.questions import counterfactuals


def test_the_data_are_hills():
    x, children = ihdp.covariates(), ihdp.table()
    assert (x.shape, ihdp.actions().sum()) == ((747, 25), 139)
    assert_allclose([x[:, :6].mean(axis=0), x[:, :6].std(axis=0, ddof=1) - 1], 0, atol=1e-12)
    assert set(np.unique(x[:, 6:])) == {0, 1}
    assert np.corrcoef(x[:, 5], np.log(children["momage"]))[0, 1] == pytest.approx(1)
    assert ihdp.quadratic_terms().shape == (747, 303)
    assert np.linalg.matrix_rank(ihdp.quadratic_terms()) == 303


@pytest.mark.parametrize("surface", ["B", "C"])
def test_the_mean_effect_among_controls_is_four(surface):
    means = ihdp.SURFACES[surface](np.random.default_rng(0))
    assert np.diff(means[ihdp.actions() == 0]).mean() == pytest.approx(4)


def test_the_even_surface_is_c_shifted_so_that_treatment_helps_half():
    even, c = (ihdp.SURFACES[name](np.random.default_rng(0)) for name in ("even", "C"))
    assert_allclose(np.ptp(even - c, axis=0), 0, atol=1e-12)
    assert ((np.diff(even) > 0).sum(), (np.diff(even) < 0).sum()) == (373, 374)


def test_surface_b_is_exponential_untreated_and_linear_treated():
    untreated, treated = ihdp.surface_b(np.random.default_rng(0)).T
    assert np.ptp(treated) > 1
    assert np.ptp(np.log(untreated) - treated) < 1e-9


def test_surface_c_has_hills_coefficients():
    means = ihdp.surface_c(np.random.default_rng(0))
    beta = np.linalg.lstsq(ihdp.quadratic_terms(), means)[0].round(6)
    assert set(beta[1:26].ravel()) == {0, 1, 2}
    assert set(beta[26:].ravel()) == {0, 0.5, 1}
    assert np.mean(beta[26:] == 0) == pytest.approx(0.8, abs=0.05)


def test_a_trial_hides_the_target_and_answers_with_the_stated_noise():
    rng = np.random.default_rng(0)
    means = np.arange(747)[:, None] * 100.0 + [0, 30]  # an outcome tells whose it is
    trial = ihdp.trial(means, 5, rng, n=400)
    seen = np.round(trial.records.outcome / 100).astype(int)
    assert sorted([5, *seen, *trial.unseen.unit]) == list(range(747))
    assert_array_equal(trial.records.x, ihdp.covariates()[seen])
    assert trial.effect == 30
    questions = counterfactuals(trial.records)
    errors = trial.expert(questions) - trial.outcomes[seen, questions.action]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(0.1, rel=0.15)
    noise = trial.expert(trial.unseen) - means[trial.unseen.unit, trial.unseen.action]
    assert np.sqrt(np.mean(noise**2)) == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("scaling", ihdp.SCALINGS)
def test_scaling_uses_the_records_alone_and_moves_every_answer_with_them(scaling):
    rng = np.random.default_rng(0)
    raw = ihdp.trial(ihdp.surface_c(rng), 5, rng)
    scaled = raw.scaled(scaling)
    mean, sd = raw.records.outcome.mean(), raw.records.outcome.std()
    wanted = {"raw": (mean, sd), "centred": (0, sd), "standardised": (0, 1)}[scaling]
    assert_allclose([f(scaled.records.outcome) for f in (np.mean, np.std)], wanted, atol=1e-12)
    slope, intercept = np.polyfit(raw.records.outcome, scaled.records.outcome, 1)
    assert scaled.effect == pytest.approx(slope * raw.effect)
    for questions in (counterfactuals(raw.records), raw.unseen):
        assert_allclose(scaled.expert(questions), slope * raw.expert(questions) + intercept)
    with pytest.raises(ValueError, match="scaling must"):
        raw.scaled("centered")


def test_even_the_smallest_trial_has_both_actions():
    rng = np.random.default_rng(0)
    for child in range(20):
        assert set(ihdp.trial(np.zeros((747, 2)), child, rng, n=2).records.action) == {0, 1}


def test_the_full_plan_has_each_child_once_and_even_draws():
    children, draws, _ = zip(*ihdp.plan(targets=747, surfaces=10, surface="C", seed=0), strict=True)
    assert sorted(children) == list(range(747))
    assert set(np.bincount(draws)) == {74, 75}
