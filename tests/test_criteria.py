"""Each criterion against brute force."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from gp_scenes import conditioned, scene
from numpy.testing import assert_allclose, assert_array_equal
from posterior_scenes import MODELS, TARGETS
from scipy import stats
from scipy.special import log_ndtr, ndtr

from dmal_utils import gp
from dmal_utils.criteria import CRITERIA, decision_error
from dmal_utils.gp.refits import among_nearest, decision_aware, divergence, fall_in_entropy
from dmal_utils.inference.posterior import Effect
from dmal_utils.questions import comparisons

DECISION_CRITERIA = ["decision_error", "decision_entropy", "decision_kl"]
ANSWERS = np.linspace(-9, 9, 40_001)[:, None]  # in standard deviations
CHANCES = stats.norm.pdf(ANSWERS[:, 0]) / stats.norm.pdf(ANSWERS).sum()


def answer_distribution(posterior, question):
    process = posterior.processes[question.action[0]]
    mean, variance = process.predict(question.x)
    return mean[0], np.sqrt(variance[0] + process.noise[1] + gp.JITTER)


def after_every_answer(posterior, question, moments):
    """Means (answers, T) and sds (T,) by real conditioning, which is linear in the answer."""
    mean, sd = answer_distribution(posterior, question)
    (m0, s), (m1, _) = (moments(conditioned(posterior, question, mean + z * sd)) for z in (0, 1))
    return m0 + ANSWERS * (m1 - m0), s


def effect_moments(targets):
    return lambda posterior: (posterior.effect(targets).mean, posterior.effect(targets).sd)


def decision_gain(name, now, z):
    after = ndtr(-np.abs(z))
    if name == "decision_error":
        return now - after
    if name == "decision_entropy":
        return stats.entropy([now, 1 - now]) - stats.entropy([after, 1 - after])
    wrong, right = np.log(now) - log_ndtr(-np.abs(z)), np.log1p(-now) - np.log1p(-after)
    return now * wrong + (1 - now) * right


@pytest.mark.parametrize("name", DECISION_CRITERIA)
def test_decision_criteria_against_real_conditioning(name):
    posterior, candidates, targets = scene(0, targets=2)
    now, scores = posterior.effect(targets).type_s, CRITERIA[name](posterior, candidates, targets)
    assert scores.max() > 1e-3
    for row, score in enumerate(scores):
        means, sd = after_every_answer(posterior, candidates[row], effect_moments(targets))
        assert score == pytest.approx(
            (CHANCES @ decision_gain(name, now, means / sd)).mean(), abs=1e-7
        )


def test_regret_against_real_conditioning():
    posterior, candidates, targets = scene(0, targets=2)
    now = np.maximum(posterior.effect(targets).mean, 0)
    scores = CRITERIA["decision_regret"](posterior, candidates, targets)
    assert scores.max() > 1e-3
    for row, score in enumerate(scores):
        means, _ = after_every_answer(posterior, candidates[row], effect_moments(targets))
        assert score == pytest.approx((CHANCES @ np.maximum(means, 0) - now).mean(), abs=1e-7)


def test_regret_of_weighted_draws_against_real_updates():
    model = MODELS["logistic"]
    records = model.records(0)
    posterior, candidates = model.fit(records), model.candidates(records)[:6]
    now = np.maximum(posterior.effect(TARGETS).mean, 0)
    scores = CRITERIA["decision_regret"](posterior, candidates, TARGETS)
    assert scores.max() > 1e-3
    for row, score in enumerate(scores):
        yes = (posterior.chances(candidates[row]) @ posterior.weights).item()
        means = [posterior.update(candidates[row], [y]).effect(TARGETS).mean for y in (0, 1)]
        assert score == pytest.approx(
            ([1 - yes, yes] @ np.maximum(means, 0) - now).mean(), abs=1e-9
        )


@pytest.mark.parametrize("name", ["targeted_ig", "eig"])
def test_information_criteria_against_real_conditioning(name):
    posterior, candidates, target = scene(1)
    x = target if name == "targeted_ig" else posterior.records.x

    def moments(p):
        mean, variance = np.hstack([process.predict(x) for process in p.processes])
        return mean, np.sqrt(variance)

    old_mean, old_sd = moments(posterior)
    for row, score in enumerate(CRITERIA[name](posterior, candidates[:5], target)):
        means, sd = after_every_answer(posterior, candidates[row], moments)
        kl = np.log(old_sd / sd) + (sd**2 + (means - old_mean) ** 2) / (2 * old_sd**2) - 0.5
        assert score == pytest.approx((CHANCES @ kl).sum(), abs=1e-9)


def test_uncertainty_is_the_entropy_of_the_answer():
    posterior, candidates, target = scene(2)
    answers = [answer_distribution(posterior, candidates[row]) for row in range(len(candidates))]
    expected = stats.norm(*np.transpose(answers)).entropy()
    assert_allclose(CRITERIA["uncertainty"](posterior, candidates, target), expected)


@pytest.mark.parametrize("seed", range(3))
def test_belief_in_a_positive_effect_is_unchanged_on_average(seed):
    posterior, candidates, targets = scene(seed, targets=3)
    for row in range(4):
        means, sd = after_every_answer(posterior, candidates[row], effect_moments(targets))
        assert_allclose(CHANCES @ ndtr(means / sd), posterior.effect(targets).p_positive, atol=1e-9)


@pytest.mark.parametrize("lift", [0, 1, 5, 30])
@pytest.mark.parametrize("name", [*DECISION_CRITERIA, "decision_regret"])
def test_one_target_is_asked_what_explains_most_even_when_the_gain_drowns(name, lift):
    for seed in range(8):
        posterior, candidates, target = scene(seed)
        records = posterior.records
        posterior = gp.fit(replace(records, outcome=records.outcome + lift * records.action))
        for x in (target, target + 5):
            explained = posterior.lookahead(candidates, x).explained
            assert CRITERIA[name](posterior, candidates, x).argmax() == explained.argmax()


def test_refit_lookahead_against_dense_integration_and_gpy():
    posterior, candidates, target = scene(9)  # one where refitting matters
    question = candidates[decision_error(posterior, candidates, target).argmax()]
    answers = stats.norm(*answer_distribution(posterior, question)).ppf(np.arange(0.5, 400) / 400)
    after = [posterior.update(question, [y]).effect(target).type_s for y in answers]
    ours = decision_aware(lookahead="refit", engine="numpy")(posterior, question, target)
    assert_allclose(ours, posterior.effect(target).type_s - np.mean(after), atol=3e-3)
    assert abs(ours - decision_error(posterior, question, target)) > 6e-3
    few = {"lookahead": "refit", "least_weight": 0.1}
    ours = decision_aware(engine="numpy", **few)(posterior, question, target)
    assert_allclose(decision_aware(**few)(posterior, question, target), ours, atol=1e-6)


def test_exploring_refit_against_dense_integration():
    posterior, candidates, target = scene(9)
    question = candidates[decision_error(posterior, candidates, target).argmax()]
    answers = stats.norm(*answer_distribution(posterior, question)).ppf(np.arange(0.5, 400) / 400)
    now = posterior.effect(target).type_s[0]
    after = [posterior.update(question, [y]).effect(target).type_s[0] for y in answers]
    reference = np.mean([stats.entropy([now, 1 - now], [each, 1 - each]) for each in after])
    ours = decision_aware(lookahead="refit", explore=True, engine="numpy")
    assert_allclose(ours(posterior, question, target), reference, rtol=0.05)
    assert decision_aware(explore=True) is CRITERIA["decision_kl"]


def test_the_divergence_stays_finite_after_a_decisive_answer():
    def at(z):
        return SimpleNamespace(effect=lambda _: Effect(np.array([z]), np.ones(1), ndtr([z])))

    assert_allclose(divergence(at(0.0), at(-50.0), None), -stats.norm.logsf(50) / 2 - np.log(2))


def test_without_a_refit_the_fall_in_entropy_is_targeted_information_gain():
    posterior, candidates, target = scene(9)
    afters = [posterior.update(candidates[row], [3.0], refit=False) for row in range(5)]
    falls = [fall_in_entropy(posterior, after, target)[0] for after in afters]
    assert_allclose(falls, CRITERIA["targeted_ig"](posterior, candidates[:5], target), atol=1e-9)


def test_an_update_without_a_refit_only_conditions():
    posterior, candidates, target = scene(9)
    question = candidates[decision_error(posterior, candidates, target).argmax()]
    held = posterior.update(question, [3.0], refit=False).effect(target)
    joint = posterior.joint(question, comparisons(target))
    slope = joint.covariance[0] / joint.answer_variance
    assert_allclose(held.mean, joint.mean + slope * (3.0 - joint.answer_mean))
    assert_allclose(held.sd**2, joint.variance - slope * joint.covariance[0])


@pytest.mark.parametrize("k", [1, 3, 14, 99])
def test_only_the_k_nearest_by_the_asked_actions_kernel_are_scored(k):
    posterior, candidates, target = scene(4)
    kernels = [
        posterior.processes[action].kernel(x[None], target).item()
        for x, action in zip(candidates.x, candidates.action, strict=True)
    ]
    nearest = np.sort(np.argsort(kernels)[-k:])
    scores = decision_aware(k=k)(posterior, candidates, target)
    assert_array_equal(np.flatnonzero(np.isfinite(scores)), nearest)
    assert_allclose(scores[nearest], decision_error(posterior, candidates, target)[nearest])


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="k must"):
        among_nearest(decision_error, 0)
    with pytest.raises(ValueError, match="lookahead must"):
        decision_aware(lookahead="exact")
