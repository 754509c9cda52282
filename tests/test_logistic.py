from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from dmal_utils import logistic, stan
from dmal_utils.criteria import CRITERIA
from dmal_utils.logistic import TARGETS
from dmal_utils.loop import choose
from dmal_utils.questions import Questions, Records, both_actions, comparisons, counterfactuals


def simulate(seed, n=30):
    rng = np.random.default_rng(seed)
    return Records(*logistic.patients(n, rng), rng.binomial(1, 0.65, n).astype(float))


def fit(records, draws=4000):
    return logistic.fit(records, sampler="importance", draws=draws)


def theta(w, x, action):
    """The supplement's formula, written out apart from the package's."""
    basis = np.exp(-((x - np.array([-3, 0, 3])) ** 2))
    return expit(basis @ w[:3] + action * (basis @ w[3:]))


def likelihood(w, x, action, outcome):
    return theta(w, x, action) if outcome else 1 - theta(w, x, action)


def p_positive(w, weights, targets):
    return np.array([np.average(theta(w, x, 0) > theta(w, x, 1), weights=weights) for x in targets])


def answered(posterior, count):
    """Questions about the right-hand side, mostly answered 0, which the records did not expect."""
    candidates = counterfactuals(posterior.records)
    for k, row in enumerate(np.resize(np.argsort(-candidates.x[:, 0])[:12], count)):
        posterior = posterior.update(candidates[row], np.array([float(k % 4 == 3)]))
    return posterior


def test_the_simulated_example_is_the_supplements():
    w = np.array([0.5, 1.5, 1.5, 1, -1, -3])
    expected = [[theta(w, x, action) for action in (0, 1)] for x in TARGETS]
    assert logistic.true_risks(TARGETS) == pytest.approx(np.array(expected))
    x, left = logistic.patients(50, np.random.default_rng(0))
    _, right = logistic.patients(50, np.random.default_rng(0), treated="right")
    assert x[left == 1].max() < -1.5 < x[left == 0].min() and (left + right == 1).all()


def test_importance_sampling_matches_weighted_draws_from_the_prior():
    records = simulate(0, n=8)
    w = np.random.default_rng(0).normal(0, 3, (6, 300_000))
    rows = zip(records.x, records.action, records.outcome, strict=True)
    weights = np.prod([likelihood(w, *row) for row in rows], axis=0)
    effect = fit(records, draws=40_000).effect(TARGETS)
    effects = np.array([theta(w, x, 0) - theta(w, x, 1) for x in TARGETS])
    mean = np.average(effects, axis=1, weights=weights)
    sd = np.sqrt(np.average(effects**2, axis=1, weights=weights) - mean**2)
    assert effect.p_positive == pytest.approx(p_positive(w, weights, TARGETS), abs=0.015)
    assert effect.mean == pytest.approx(mean, abs=0.01)
    assert effect.sd == pytest.approx(sd, abs=0.01)


@pytest.mark.skipif(not stan.available(), reason="PyStan has no wheel here")
@pytest.mark.parametrize(("answers", "redrawn"), [(4, False), (40, True)])
def test_reweighting_and_fresh_draws_match_a_stan_refit(answers, redrawn):
    start = logistic.fit(simulate(1), draws=12_000)
    updated = answered(start, answers)
    assert (updated.redraws > 0) == redrawn
    before, after, refitted = (
        each.effect(TARGETS) for each in (start, updated, logistic.fit(updated.known, draws=12_000))
    )
    assert after.p_positive == pytest.approx(refitted.p_positive, abs=0.04)
    assert after.mean == pytest.approx(refitted.mean, abs=0.025)
    assert np.abs(before.p_positive - refitted.p_positive).max() > 0.2


def test_each_criterion_matches_conditioning_on_every_answer():
    posterior = answered(fit(simulate(2)), 2)
    candidates, targets = counterfactuals(posterior.records)[:10], TARGETS[[1, 4, 7]]
    w, now = posterior.draws.w, posterior.weights

    def errors(weights):
        p = p_positive(w, weights, targets)
        return np.minimum(p, 1 - p)

    def information(weights, xs):
        risks = np.array([theta(w, x, action) for x in xs for action in (0, 1)])
        new, old = (np.average(risks, axis=1, weights=each) for each in (weights, now))
        return stats.entropy([new, 1 - new], [old, 1 - old]).sum()

    def gains(weights):
        old, new = ([error, 1 - error] for error in (errors(now), errors(weights)))
        return {
            "decision_error": np.mean(old[0] - new[0]),
            "decision_entropy": np.mean(stats.entropy(old) - stats.entropy(new)),
            "decision_kl": np.mean(stats.entropy(old, new)),
            "targeted_ig": information(weights, targets) / len(targets),
            "eig": information(weights, posterior.records.x),
            "uncertainty": -np.log(weights.sum()),
        }

    for c, (x, action) in enumerate(zip(candidates.x, candidates.action, strict=True)):
        no, yes = (now * likelihood(w, x, action, outcome) for outcome in (0, 1))
        if_no, if_yes = gains(no), gains(yes)
        for name in if_no:
            expected = no.sum() * if_no[name] + yes.sum() * if_yes[name]
            score = CRITERIA[name](posterior, candidates, targets)[c]
            assert score == pytest.approx(expected, abs=1e-9), name


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_a_positive_effect_averages_to_its_value_before(seed):
    posterior = fit(simulate(seed))
    question = counterfactuals(posterior.records)[seed]
    yes = (posterior.chances(question) @ posterior.weights).item()
    after = [posterior.update(question, np.array([y])).effect(TARGETS).p_positive for y in (0, 1)]
    expected = (1 - yes) * after[0] + yes * after[1]
    assert expected == pytest.approx(posterior.effect(TARGETS).p_positive, abs=1e-12)
    assert posterior.lookahead(question, TARGETS).after[:, 0] == pytest.approx(np.array(after))


def test_entropy_breaks_the_tie_when_no_answer_can_flip_the_decision():
    posterior = answered(fit(simulate(3)), 27)
    candidates, target = counterfactuals(posterior.records), TARGETS[[7]]
    assert CRITERIA["decision_error"](posterior, candidates, target).max() < 1e-11
    picks = {
        choose(
            posterior, candidates, target, criterion=CRITERIA[name], rng=np.random.default_rng(k)
        )
        for name in ("decision_error", "decision_entropy")
        for k in range(5)
    }
    assert len(picks) == 1


@pytest.mark.parametrize("outcome", [0.0, 1.0])
def test_one_sided_data_keep_enough_draws_and_finite_scores(outcome):
    x = np.repeat(TARGETS, 20, axis=0)
    action = np.arange(len(x)) % 2
    posterior = fit(Records(x, action, np.abs(action - outcome)))
    assert posterior.effective_draws > 1500
    assert (posterior.effect(TARGETS).action == outcome).all()
    for criterion in CRITERIA.values():
        assert np.isfinite(criterion(posterior, both_actions(TARGETS), TARGETS)).all()


def test_row_order_does_not_matter():
    records = simulate(4)
    backwards = Records(records.x[::-1], records.action[::-1], records.outcome[::-1])
    assert fit(backwards).effect(TARGETS).mean == pytest.approx(fit(records).effect(TARGETS).mean)


def test_updates_leave_the_old_posterior_and_only_records_join_the_records():
    posterior = fit(simulate(5))
    weights, question = posterior.weights.copy(), counterfactuals(posterior.records)[0]
    asked = posterior.update(question, np.ones(1))
    observed = posterior.update(replace(question, kind="record"), np.ones(1))
    assert np.array_equal(posterior.weights, weights)
    assert [len(each.records) for each in (asked, observed)] == [30, 31]
    assert [len(each.known) for each in (posterior, asked, observed)] == [30, 31, 31]


def test_so_many_answers_at_once_that_every_weight_underflows():
    many = Questions(np.arange(1200), np.full((1200, 1), 3.0), np.ones(1200, dtype=int))
    posterior = fit(simulate(6), draws=400).update(many, np.arange(1200) % 2)
    assert posterior.chances(many[0]) @ posterior.weights == pytest.approx(0.5, abs=0.01)


def test_bad_input_is_refused():
    records = simulate(7)
    with pytest.raises(ValueError, match="0 or 1"):
        fit(replace(records, outcome=records.outcome + 0.5))
    with pytest.raises(ValueError, match="shape"):
        fit(replace(records, x=np.tile(records.x, 3)))
    with pytest.raises(ValueError, match="outcomes"):
        fit(records).update(comparisons(TARGETS[:1]), np.ones(1))
