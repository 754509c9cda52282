"""The default model with simulated experts: good, biased, careless and several at once."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr

from dmal_utils import model
from dmal_utils.criteria import decision_error
from dmal_utils.model.assessment import assess
from dmal_utils.questions import Records, comparisons, counterfactuals

TARGETS = np.random.default_rng(9).normal(size=(200, 3))


def mean_outcome(x, action):
    return np.sin(x[:, 0]) + (action - 0.5) * (x[:, 1] + 0.3)


def fitted(n, *, binary=False):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    action = rng.binomial(1, expit(x[:, 0]))
    outcome = rng.normal(mean_outcome(x, action), 1 if binary else 0.5)
    records = Records(x, action, 1.0 * (outcome > 0) if binary else outcome)
    return model.fit(records, binary=binary, trusted=["lab"])


@pytest.fixture(scope="module")
def posterior():
    return fitted(60)


@pytest.fixture(scope="module")
def binary():
    return fitted(150, binary=True)


def asked(posterior, n, expert=""):
    questions = replace(counterfactuals(posterior.records)[:n], expert=expert)
    return questions, mean_outcome(questions.x, questions.action)


def rms(values):
    return np.sqrt(np.mean(values**2))


def error(posterior):
    return rms(posterior.effect(TARGETS).mean - TARGETS[:, 1] - 0.3)


def test_noise_is_learnt_and_a_good_expert_helps(posterior):
    questions, truth = asked(posterior, 30)
    precise = posterior.update(questions, truth)
    noisy = posterior.update(questions, np.random.default_rng(0).normal(truth, 0.7))
    assert precise.expert_noise < 0.15 and 0.4 < noisy.expert_noise < 1.2
    assert error(precise) < 0.75 * error(posterior)


def test_a_trusted_source_settles_more_and_joins_the_chains(posterior):
    person, lab = (posterior.update(*asked(posterior, 20, name)) for name in ("ann", "lab"))
    assert lab.effect(TARGETS).sd.mean() < 0.8 * person.effect(TARGETS).sd.mean()
    assert person.draws is posterior.draws and len(lab.measured) == 20
    assert error(lab) < error(posterior) / 2


def test_guesses_are_ignored_and_then_promise_little(posterior):
    questions, truth = asked(posterior, 40)
    guessed = posterior.update(questions, np.random.default_rng(0).permutation(truth))
    before, rest = posterior.effect(TARGETS), counterfactuals(posterior.records)[40:]
    assert rms((guessed.effect(TARGETS).mean - before.mean) / before.sd) < 0.4
    promised = [decision_error(each, rest, TARGETS).max() for each in (posterior, guessed)]
    assert promised[1] < promised[0] / 2


@pytest.mark.parametrize("names", [["ann"], ["ann", "bo", "cy"]])
def test_answers_that_agree_do_not_turn_a_shared_bias_into_confidence(names, posterior):
    after, sd = posterior, posterior.records.outcome.std()
    for name in names:
        questions, truth = asked(posterior, 20, name)
        biased = truth + (2 * questions.action - 1) * sd / 2
        after = after.update(questions, biased)
    credulous = posterior.update(replace(questions, expert="lab"), biased)
    effects = [each.effect(TARGETS) for each in (after, credulous)]
    covered = [np.mean(abs(each.mean - TARGETS[:, 1] - 0.3) < 2 * each.sd) for each in effects]
    assert covered[0] > 0.8 and covered[1] < 0.5
    # The records are the only yardstick, so their own error hides that much of the lean.
    x = posterior.records.x
    hidden = np.mean(posterior.effect(x).mean - x[:, 1] - 0.3)
    low, high = np.quantile(assess(after, "ann").lean, [0.05, 0.95])
    assert 0 < low < sd / 2 - hidden < high


@pytest.mark.parametrize("expert", ["ann", "lab"])
@pytest.mark.parametrize("slip", [4, -40, 1e12])
def test_a_slip_costs_only_itself_and_is_found(slip, expert, posterior):
    questions, truth = asked(posterior, 20, expert)
    without = posterior.update(questions[1:], truth[1:]).effect(TARGETS)
    truth[0] += slip
    slipped = posterior.update(questions, truth)
    assert np.flatnonzero(slipped.experts.slip_chances > 0.5).tolist() == [0]
    # Trusted values rerun the chains, which adds their Monte Carlo error.
    allowed = 0.1 if expert == "lab" else 0.03
    assert rms(slipped.effect(TARGETS).p_positive - without.p_positive) < allowed


def test_the_order_of_entry_changes_nothing(posterior):
    ann, bo = asked(posterior, 6, "ann"), asked(posterior, 6, "bo")
    compared = comparisons(posterior.records.x)[:3], np.array([1, 0, 1])
    forwards = posterior.update(*ann).update(bo[0], -bo[1]).update(*compared)
    backwards = posterior.update(*compared).update(bo[0], -bo[1])
    for row in reversed(range(6)):
        backwards = backwards.update(ann[0][row], ann[1][[row]])
    expected = forwards.effect(TARGETS).p_positive
    assert backwards.effect(TARGETS).p_positive == pytest.approx(expected, abs=2e-3)


def test_one_experts_noise_does_not_taint_another(posterior):
    (ann, truth), (bo, _) = asked(posterior, 20, "ann"), asked(posterior, 20, "bo")
    both = posterior.update(ann, truth).update(bo, np.random.default_rng(0).normal(size=20))
    assert np.median(assess(both, "ann").error) < np.median(assess(both, "bo").error) / 3
    assert error(both) < 1.15 * error(posterior.update(ann, truth))


def test_a_wide_range_counts_for_less(posterior):
    questions, truth = asked(posterior, 10)
    sds = [
        posterior.update(questions, truth[:, None] + [-width, width]).effect(TARGETS).sd.mean()
        for width in (0, 0.5, 50)
    ]
    assert sds[0] < 0.95 * sds[1] < 0.95**2 * sds[2]
    assert sds[2] == pytest.approx(posterior.effect(TARGETS).sd.mean(), rel=0.01)


@pytest.mark.parametrize("expert", ["ann", "lab"])
@pytest.mark.parametrize(("likely", "certain"), [(0.9, 1.0), (0.1, 0.0)])
def test_certainty_moves_the_outcome_further_than_ninety_percent(likely, certain, expert, binary):
    questions, _ = asked(binary, 15, expert)
    for row in range(len(questions)):
        question, towards = questions[row], 2 * certain - 1
        first, second = (
            binary.update(question, np.full((1, 2), chance)).joint(question, question).mean[0]
            for chance in (likely, certain)
        )
        assert towards * (second - first) > 0


def test_answers_are_never_taken_as_evidence_for_their_opposite(posterior):
    """These are exactly the outcomes under the action taken, as a sceptic's would be."""
    questions, _ = asked(posterior, 40)
    after = posterior.update(questions, mean_outcome(questions.x, 1 - questions.action))
    assert np.mean(assess(after, "").signal <= 0) > 0.95
    assert rms(after.effect(TARGETS).p_positive - posterior.effect(TARGETS).p_positive) < 0.02


@pytest.mark.parametrize("ends", [(0, 1), (0.05, 0.95)])
def test_a_range_that_says_nothing_is_no_slip_and_spoils_no_other_answer(ends, binary):
    questions, truth = asked(binary, 30)
    before = binary.update(questions[:6], ndtr(truth[:6]))
    after = before.update(questions[6:], np.tile(ends, (24, 1)))
    assert after.experts.slip_chances.max() < 0.5
    sds = [each.effect(TARGETS).sd.mean() for each in (binary, before, after)]
    assert sds[2] < (sds[0] + sds[1]) / 2


def test_contradictory_comparisons_change_little(posterior):
    same = comparisons(posterior.records.x)[np.zeros(20, int)]
    after = posterior.update(same, np.arange(20) % 2)
    assert rms(after.effect(TARGETS).p_positive - posterior.effect(TARGETS).p_positive) < 0.05
