"""The doubly robust estimate and the sensitivity analysis, against published implementations."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from dmal_utils.questions import Records
from dmal_utils.study.policy import learners, sensitivity
from dmal_utils.study.policy.doubly_robust import Scores, weighted_means

N = 400
EVERYONE = np.ones(N)


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(12)
    x = rng.normal(size=(N, 3))
    chance = expit(0.8 * x[:, 0] - 0.4 * x[:, 1])
    treated = 1 * (rng.random(N) < chance)
    expected = np.array([x[:, 0] + x[:, 1] / 2, 1.5 * x[:, 0] + x[:, 1] / 2 + 0.5])
    y = expected[treated, np.arange(N)] + x[:, 2] / 4 + 2 * rng.normal(size=N)
    chances = np.array([1 - chance, chance])
    scores = Scores(np.arange(N), treated, y, np.arange(N), expected, chances, chances)
    return Records(x, treated, y), scores


def error(interval):
    return (interval.high - interval.middle) / stats.norm.ppf(0.975)


def test_the_average_is_doubleml_s(scene):
    """DoubleML 0.11.4: DoubleMLIRM(score="ATE", normalize_ipw=True), given the true μ and π.

    Its interval is normal, and ours Student's t.
    """
    found = scene[1].effect(1, EVERYONE, EVERYONE)
    assert found.middle == pytest.approx(0.52996342, abs=1e-7)
    assert error(found) == pytest.approx(0.22424907, rel=0.015)


def test_the_average_for_the_treated_is_doubleml_s(scene):
    """The same with score="ATTE", given the odds scaled so that the controls' weights sum to 1."""
    records, scores = scene
    found = scores.effect(1, 1.0 * records.action, scores.taken[1])
    assert found.middle == pytest.approx(0.58968314, abs=1e-7)
    assert error(found) == pytest.approx(0.24232313, rel=0.02)


def test_errors_by_cluster_are_statsmodels(scene):
    """statsmodels 0.15.0: OLS of the scores on a constant, with cov_type="cluster" and use_t."""
    control, treated = scene[1].values
    found = weighted_means((treated - control)[None], EVERYONE[None] / N, np.arange(N) // 10)
    expected = (0.53122782, 0.10435823, 0.9580974)
    assert (found.middle, found.low, found.high) == pytest.approx(expected, abs=1e-7)


def test_the_strength_needed_is_sensemakr_s(scene):
    """PySensemakr 0.0.8: robustness_value for d in the regression y ~ d + a + b + c."""
    columns = {"a": np.array([1]), "b": np.array([2]), "c": np.array([3])}
    linear = SimpleNamespace(columns=columns, design=lambda x: np.insert(x, 0, 1, axis=1))
    found = sensitivity.confounding(scene[0], linear, EVERYONE, action=1, effect=0.48248386)
    assert found.needed == pytest.approx(0.098845, abs=1e-6)

    # Its partial_r2 of a, for the treatment and the outcome. Ours leave out what chance explains.
    f_squared = [r2 / (1 - r2) - 1 / dof for r2, dof in ((0.19241969, 396), (0.24297884, 395))]
    assert found.strongest == "a"
    expected = sensitivity.strength(sensitivity.bias_factor_like(*f_squared))
    assert found.measured == pytest.approx(expected, abs=1e-6)


def test_a_confounder_like_a_covariate_is_sensemakr_s():
    """Its ovb_bounds for the benchmark a gave r2dz_x = 0.238267 and r2yz_dx = 0.521761."""
    found = sensitivity.bias_factor_like(*(r2 / (1 - r2) for r2 in (0.19241969, 0.24297884)))
    assert found == pytest.approx(np.sqrt(0.521761 * 0.238267 / (1 - 0.238267)), abs=1e-6)


def test_no_row_learns_from_its_own_cluster():
    """The response is noise that a cluster shares, which its rows' equal covariates give away."""
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(60), 10)
    z, response = rng.normal(size=(60, 4))[clusters], rng.normal(size=60)[clusters]

    def unexplained(dealt):
        fold = learners.folds(np.zeros(600, int), dealt, seed=0)
        return np.var(response - learners.cross_fitted(z, response, np.ones(600, bool), fold))

    assert unexplained(np.arange(600)) < 0.3 * response.var()
    assert unexplained(clusters) > 0.9 * response.var()
