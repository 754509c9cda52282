"""The overlap check on awkward tables. The kinds of gap are in test_decisions.py."""

import numpy as np
import pytest
from scipy.special import expit

from dmal_utils.questions import Records
from dmal_utils.study.checks.overlap import Overlap


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 5, 60, 30_000])
def test_a_single_treated_record_and_constant_covariates(rows):
    x, action = np.zeros((rows, 2)), 1 * (np.arange(rows) == 0)
    overlap = Overlap(Records(x, action, np.zeros(rows)), np.array([False, True]))
    assert overlap.propensity(x[:1])[:, 1] == pytest.approx(1 / rows, abs=0.01)
    assert overlap.unsupported(np.array([[0.0, 0], [1, 0]])).tolist() == [rows > 5, True]


def test_a_rare_treatment_that_follows_skewed_earnings():
    rng, n = np.random.default_rng(0), 10_000
    earnings = rng.lognormal(9, 0.9, n) * (rng.random(n) > 0.15)
    x = np.column_stack([earnings, rng.random(n) < 0.1, rng.lognormal(0, 1.5, n)])
    chance = expit(-2.5 - earnings / 3000 + 3 * x[:, 1])
    overlap = Overlap(Records(x, 1 * (rng.random(n) < chance), np.zeros(n)), np.zeros(3, bool))
    assert np.abs(overlap.propensity(x)[:, 1] - chance).mean() < 0.01
    flagged = overlap.unsupported(x)
    assert flagged[chance < 0.003].mean() > 0.95
    assert flagged[chance > 0.05].mean() < 0.05


@pytest.mark.parametrize(("actions", "rows"), [(3, 90), (3, 1000), (10, 200), (10, 2000)])
def test_a_randomised_trial_supports_every_action(actions, rows):
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(rows, 6)), rng.permutation(rows) % actions
    overlap = Overlap(Records(x, action, np.zeros(rows)), np.zeros(6, bool))
    assert overlap.unsupported(x).mean() < 0.02


@pytest.mark.parametrize("actions", [3, 10])
def test_only_the_withheld_action_is_lacking(actions):
    rng, n = np.random.default_rng(0), 300 * actions
    x = rng.normal(size=(n, 4))
    action = np.where(x[:, 0] > 0.5, rng.integers(1, actions, n), rng.integers(0, actions, n))
    overlap = Overlap(Records(x, action, np.zeros(n)), np.zeros(4, bool))
    lacking = overlap.lacking(x)
    assert lacking[x[:, 0] > 0.7, 0].mean() > 0.95
    assert lacking[x[:, 0] < 0.3, 0].mean() < 0.05
    assert lacking[:, 1:].mean() < 0.01
    assert overlap.lacking(x[:1] + 100).all()
