from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_ndtr, softmax

from dmal_utils import comparative, logistic
from dmal_utils.criteria import CRITERIA
from dmal_utils.loop import ask
from dmal_utils.questions import Records, both_actions, comparisons, counterfactuals

TARGETS = logistic.TARGETS


def fitted(seed=0):
    rng = np.random.default_rng(seed)
    x, action = logistic.patients(30, rng, treated="right")
    outcome = logistic.true_risks(x)[np.arange(30), action] + rng.normal(0, 0.05, 30)
    return comparative.fit(Records(x, action, outcome))


def truthful(questions):
    return np.diff(logistic.true_risks(questions.x))[:, 0] > 0


def outcomes_given_records(posterior, x):
    """Each action's mean and covariance at x, by the textbook formulas."""
    for process in posterior.base.processes:
        both = np.r_[x, process.x] / process.length_scales
        prior, n = process.variance * np.exp(-((both - both.T) ** 2) / 2), len(x)
        noisy = prior[n:, n:] + (process.noise[0] + 1e-8) * np.eye(len(process.y))
        gain = np.linalg.solve(noisy, prior[n:, :n]).T
        yield gain @ process.y, prior[:n, :n] - gain @ prior[n:, :n]


def weighted_draws(start, x, answers):
    """f (draws, action, target) given the records, weighted by the answers' true likelihood."""
    rng = np.random.default_rng(0)
    moments = outcomes_given_records(start, np.r_[x, TARGETS])
    f = np.stack([rng.multivariate_normal(*m, 100_000, method="eigh") for m in moments], axis=1)
    tau = f[:, 1, : len(x)] - f[:, 0, : len(x)]
    noise_sd = sum(process.noise[0] ** 0.5 for process in start.base.processes)
    weights = softmax(log_ndtr(np.where(answers, tau, -tau) / noise_sd).sum(axis=1))
    assert 1 / (weights @ weights) > 2500
    return f[:, :, len(x) :], weights


def test_without_comparisons_it_is_the_papers_gp():
    start = fitted()
    for name in ("mean", "sd", "p_positive"):
        ours, theirs = (getattr(model.effect(TARGETS), name) for model in (start, start.base))
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("x", "answers", "tolerance", "sd_tolerance"),
    [
        ([1.1], [0], 0.01, 0.03),
        ([0.9, 1.3, -1.0], [0, 0, 0], 0.01, 0.12),
        ([2.0, 2.0, 2.0, 2.0], [1, 0, 1, 1], 0.01, 0.03),
        ([3.0] * 12, [1] * 12, 0.025, 0.25),  # EP is too narrow when the same answer piles up.
    ],
    ids=["one", "neighbours", "contradictory", "repeated"],
)
def test_against_weighted_draws(x, answers, tolerance, sd_tolerance):
    start, x = fitted(), np.array(x)[:, None]
    posterior = start.update(comparisons(x), np.array(answers))
    f, weights = weighted_draws(start, x, answers)
    tau, effect = f[:, 1] - f[:, 0], posterior.effect(TARGETS)
    assert effect.p_positive == pytest.approx(weights @ (tau > 0), abs=tolerance)
    assert effect.mean == pytest.approx(weights @ tau, abs=0.02)
    assert effect.sd == pytest.approx(
        np.sqrt(weights @ (tau - weights @ tau) ** 2), rel=sd_tolerance
    )
    outcomes = posterior.joint(comparisons(x), both_actions(TARGETS))
    assert outcomes.mean == pytest.approx(weights @ f.reshape(len(f), -1), abs=0.02)


def test_the_lookahead_foretells_the_first_update_exactly():
    start = fitted()
    candidates = comparisons(np.array([[-4.0], [0.3], [3.3]]))
    ahead = start.lookahead(candidates, TARGETS)
    for c in range(len(candidates)):
        for answer in (0, 1):
            real = start.update(candidates[c], np.array([answer])).effect(TARGETS).p_positive
            assert ahead.after[answer, c] == pytest.approx(real, abs=1e-6)
    average = np.einsum("kc,kct->ct", ahead.chance, ahead.after)
    assert average == pytest.approx(np.tile(start.effect(TARGETS).p_positive, (3, 1)))


@pytest.mark.parametrize("seed", range(5))
def test_neither_order_nor_wording_of_the_questions_matters(seed):
    rng, start = np.random.default_rng(seed), fitted(seed)
    questions = comparisons(start.records.x)[rng.integers(30, size=12)]
    answers = rng.integers(2, size=12)
    together = start.update(questions, answers).effect(TARGETS)
    reworded, one_by_one = replace(questions, action=1 - questions.action), start
    for i in rng.permutation(12):
        one_by_one = one_by_one.update(reworded[i], 1 - answers[[i]])
    assert one_by_one.effect(TARGETS).mean == pytest.approx(together.mean, abs=1e-3)
    assert one_by_one.effect(TARGETS).p_positive == pytest.approx(together.p_positive, abs=1e-3)
    assert len(start.x) == 0


@pytest.mark.parametrize(("yes", "no"), [(60, 60), (100, 20), (120, 0), (0, 120)])
@pytest.mark.parametrize("where", [-1.5, 3.0])
def test_one_question_asked_over_and_over(yes, no, where):
    start, x = fitted(), np.array([[where]])
    before = start.effect(x)
    tau = before.mean + before.sd * np.linspace(-10, 10, 20_001)
    log_likelihood = yes * log_ndtr(tau / start.noise_sd) + no * log_ndtr(-tau / start.noise_sd)
    weights = softmax(log_likelihood - ((tau - before.mean) / before.sd) ** 2 / 2)
    answers = np.repeat([1, 0], [yes, no])
    effect = start.update(comparisons(x.repeat(yes + no, axis=0)), answers).effect(x)
    assert effect.mean == pytest.approx(weights @ tau, abs=0.15 * effect.sd[0])
    assert effect.p_positive == pytest.approx(weights @ (tau > 0), abs=0.02)


def test_an_expert_who_contradicts_overwhelming_records():
    x = np.linspace(0, 1, 80)[:, None]
    action = np.arange(80) % 2
    outcome = 3.0 * action + np.random.default_rng(0).normal(0, 0.01, 80)
    start = comparative.fit(Records(x, action, outcome))
    before = start.effect(x[:1])
    assert before.mean / before.sd > 40
    posterior = start.update(comparisons(x[[0, 0, 1]]), np.zeros(3))
    after = posterior.effect(x[:1])
    assert 0 < after.mean < before.mean
    assert after.p_positive == 1
    for criterion in CRITERIA.values():
        assert np.isfinite(criterion(posterior, comparisons(x), x[:1])).all()


@pytest.mark.parametrize("name", ["decision_error", "decision_entropy", "decision_kl"])
def test_the_loop_overturns_a_wrong_decision(name):
    start, target = fitted(), np.array([[3.0]])
    steps = ask(
        start,
        comparisons(start.records.x),
        target,
        criterion=CRITERIA[name],
        expert=truthful,
        questions=3,
        rng=np.random.default_rng(0),
    )
    actions = [posterior.effect(target).action[0] for _, posterior in steps]
    assert (actions[0], actions[-1]) == (1, 0)


def test_bad_input_is_refused():
    start = fitted()
    one = comparisons(TARGETS[:1])
    for answers in ([0.5], [-1], [np.nan], [1, 0]):
        with pytest.raises(ValueError, match="1 for yes or 0 for no"):
            start.update(one, np.array(answers))
    with pytest.raises(ValueError, match="finite"):
        start.update(comparisons(np.array([[np.nan]])), np.ones(1))
    with pytest.raises(ValueError, match="takes comparisons"):
        start.update(counterfactuals(start.records)[0], np.ones(1))
    with pytest.raises(ValueError, match="takes comparisons"):
        start.lookahead(counterfactuals(start.records), TARGETS)
