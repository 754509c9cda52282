"""The choice of questions among several actions, against a brute-force look-ahead."""

from itertools import islice

import numpy as np
import pytest
from gaussian_actions import NOISE, GaussianActions
from scipy.special import ndtri

from dmal_utils.criteria import decision_error, decision_regret
from dmal_utils.model.ranking import rank
from dmal_utils.study.policy import batches

ANSWERS = ndtri((np.arange(16) + 0.5) / 16)
ANSWERS /= ANSWERS.std()


def errors_and_regret(worth, margin):
    """The targets' means, from draws (draws, targets, actions)."""
    loss = worth.max(axis=2, keepdims=True) - worth
    chosen = loss[:, range(worth.shape[1]), (loss == 0).mean(axis=0).argmax(axis=1)]
    return np.array([np.mean(chosen > margin), np.mean(np.maximum(chosen - margin, 0))])


def gains(posterior, costs, margin):
    """Each question's fall in both, by conditioning the draws on every answer in turn."""
    rng, found = np.random.default_rng(0), []

    def score(values):
        return errors_and_regret(values.reshape(-1, *costs.shape) - costs, margin)

    for loading in posterior.loadings(posterior.questions):
        sd = np.sqrt(loading @ posterior.covariance @ loading + NOISE**2)
        imagined = posterior.values @ loading + NOISE * rng.normal(size=len(posterior.values))
        slope = posterior.covariance @ loading / sd**2
        after = [
            score(posterior.values + np.outer(imagined.mean() + sd * answer - imagined, slope))
            for answer in ANSWERS
        ]
        found.append(score(posterior.values) - np.mean(after, axis=0))
    return np.array(found)


def first(posterior, ranking, n=1, criterion=decision_error):
    questions, rng = posterior.questions, np.random.default_rng(0)
    options = {"criterion": criterion, "costs": np.ones(len(questions)), "rng": rng}
    return list(islice(batches.picks(posterior, questions, ranking, **options), n))


@pytest.mark.parametrize(("actions", "margin"), [(2, 0.3), (3, 0), (4, 0.3)])
def test_the_chosen_question_gains_nearly_the_most_and_about_what_it_promises(actions, margin):
    shares, promised, delivered = [], 0, 0
    for seed in range(6):
        posterior = GaussianActions(seed, actions, units=3, draws=1500)
        costs = np.random.default_rng(seed).uniform(0, 1, (3, actions))
        ranking, true = rank(posterior, posterior.x, costs, margin), gains(posterior, costs, margin)
        (by_error,), (by_regret,) = (
            first(posterior, ranking, criterion=each) for each in (decision_error, decision_regret)
        )
        shares.append(true[[by_error.position, by_regret.position], [0, 1]] / true.max(axis=0))
        promised += ranking.type_s.mean() - by_error.mean_type_s
        delivered += true[by_error.position, 0]
    assert (np.mean(shares, axis=0) > 0.85).all()
    assert promised == pytest.approx(delivered, rel=0.3)


def test_a_sample_of_the_contests_promises_about_the_same(monkeypatch):
    posterior = GaussianActions(0, actions=5, units=30, draws=1000)
    ranking = rank(posterior, posterior.x)
    exact = first(posterior, ranking, n=8)
    monkeypatch.setattr(batches, "MOST_CONTESTS", 60)
    falls = [
        ranking.type_s.mean() - each[-1].mean_type_s
        for each in (exact, first(posterior, ranking, n=8))
    ]
    assert falls[1] == pytest.approx(falls[0], rel=0.2)


def test_a_criterion_may_look_at_some_of_the_targets_only():
    posterior = GaussianActions(0, actions=3)
    ranking = rank(posterior, posterior.x, np.random.default_rng(0).uniform(0, 3, (4, 3)), 0.1)
    for target in range(4):

        def one_only(batch, candidates, _, x=posterior.x[[target]]):
            return decision_error(batch, candidates, x)

        ours, alone = first(posterior, ranking, 3, one_only), first(posterior, ranking[[target]], 3)
        assert [pick.position for pick in ours] == [pick.position for pick in alone]
