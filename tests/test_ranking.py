"""Decisions among several actions, on a posterior that is known exactly."""

import numpy as np
import pytest
from gaussian_actions import GaussianActions
from scipy import stats

from dmal_utils.model.ranking import rank


def test_two_actions_follow_the_normal_formulas():
    posterior, cost, margin = GaussianActions(0, actions=2, draws=40_000), 0.3, 0.2
    effect = np.kron(np.eye(4), [-1, 1])
    mean, sd = effect @ posterior.mean, np.sqrt(np.diag(effect @ posterior.covariance @ effect.T))
    ranking = rank(posterior, posterior.x, np.tile([0, cost], (4, 1)), margin)
    lead = np.abs(mean - cost)
    assert ranking.action.tolist() == (mean > cost).tolist()
    assert ranking.effect[:, 1] == pytest.approx(mean, abs=0.03)
    assert ranking.effect_sd[:, 1] == pytest.approx(sd, rel=0.02)
    assert ranking.type_s == pytest.approx(stats.norm.cdf(-margin, lead, sd), abs=0.01)
    losses = [stats.norm(*each).expect(np.negative, ub=0) for each in zip(lead, sd, strict=True)]
    assert ranking.regret == pytest.approx(losses, abs=0.01)


@pytest.mark.parametrize("margin", [0, 0.4])
@pytest.mark.parametrize("actions", [3, 10])
def test_the_promised_errors_and_losses_come_true(actions, margin):
    posterior, rng = GaussianActions(1, actions, draws=20_000), np.random.default_rng(2)
    costs = rng.uniform(0, 1, (4, actions))
    ranking = rank(posterior, posterior.x, costs, margin)
    truths = rng.multivariate_normal(posterior.mean, posterior.covariance, 20_000)
    worth = truths.reshape(-1, 4, actions) - costs
    loss = worth.max(axis=2) - worth[:, range(4), ranking.action]
    p_best = np.eye(actions)[worth.argmax(axis=2)].mean(axis=0)
    assert ranking.p_best == pytest.approx(p_best, abs=0.02)
    assert (ranking.p_best.argmax(axis=1) == ranking.action).all()
    assert ranking.type_s == pytest.approx((loss > margin).mean(axis=0), abs=0.02)
    assert ranking.regret == pytest.approx(loss.mean(axis=0), abs=0.03)


def test_if_the_control_wins_the_best_treatment_is_the_best_on_average():
    posterior = GaussianActions(0, actions=3, units=1)
    posterior.values = np.random.default_rng(0).normal([0, -1, -3], [0, 0.1, 1.1], (4000, 3))
    ranking = rank(posterior, posterior.x)
    assert ranking.p_best[0, 2] > ranking.p_best[0, 1]
    assert (ranking.action, ranking.best_treatment) == (0, 1)
    assert rank(posterior, posterior.x, np.array([[0, 5.0, 0]])).best_treatment == 2


def test_a_decision_is_within_a_tolerance_only_with_its_error():
    posterior = GaussianActions(0, actions=3, units=1, draws=400)
    ranking = rank(posterior, posterior.x)
    type_s, error = ranking.type_s.item(), ranking.type_s_error.item()
    assert error == pytest.approx(np.sqrt(type_s * (1 - type_s) / 400), rel=0.02)
    assert [ranking.within(type_s + k * error).item() for k in (0.9, 1.1)] == [False, True]


def test_draws_that_cannot_tell_actions_apart_leave_the_decision_in_doubt():
    posterior = GaussianActions(0, actions=2)
    posterior.values[:] = 1.0
    ranking = rank(posterior, posterior.x)
    assert (ranking.action == 0).all() and (ranking.type_s == 0.5).all()


@pytest.mark.parametrize("barred", [0, 2])
def test_a_prohibitive_cost_leaves_the_other_actions_as_they_were(barred):
    posterior = GaussianActions(0, actions=3)
    posterior.values = posterior.values.astype(np.float32)
    dear, prohibitive = (
        rank(posterior, posterior.x, np.tile(np.eye(3)[barred] * cost, (4, 1)))
        for cost in (100, 1e12)
    )
    assert not prohibitive.in_contention[:, barred].any()
    for name in ("p_best", "effect", "regret"):
        assert getattr(prohibitive, name) == pytest.approx(getattr(dear, name))
