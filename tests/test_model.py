"""The default model as a whole: known truths, invariances, answers and awkward tables."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

from dmal_utils import model
from dmal_utils.questions import Records, comparisons, counterfactuals

TARGETS = np.random.default_rng(9).normal(size=(200, 3))


def mean_outcome(x, action):
    return np.sin(x[:, 0]) + (action - 0.5) * (x[:, 1] + 0.3)


def simulated(n, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    action = rng.binomial(1, expit(x[:, 0]))
    return Records(x, action, rng.normal(mean_outcome(x, action), noise))


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.fixture(scope="module")
def posterior():
    return model.fit(simulated(60))


def test_on_a_linear_truth_it_agrees_with_least_squares():
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(600, 3)), rng.integers(2, size=600)
    outcome = rng.normal(x @ [1, -1, 2] + action * (1 + x @ [1, 2, -1]))
    design = np.column_stack([np.ones(600), x])
    design = np.hstack([design, action[:, None] * design])
    at = np.column_stack([np.zeros((200, 4)), np.ones(200), TARGETS])
    inverse = np.linalg.inv(design.T @ design)
    sd = np.sqrt(np.einsum("ti,ij,tj->t", at, inverse, at))
    effect = model.fit(Records(x, action, outcome)).effect(TARGETS)
    assert rms((effect.mean - at @ inverse @ design.T @ outcome) / sd) < 0.6
    assert 1 < np.median(effect.sd / sd) < 1.5


def test_a_binary_effect_is_a_difference_in_probability():
    records = simulated(1000, noise=1)
    fitted = model.fit(replace(records, outcome=1.0 * (records.outcome > 0)), binary=True)
    truth = ndtr(mean_outcome(TARGETS, 1)) - ndtr(mean_outcome(TARGETS, 0))
    effect = fitted.effect(TARGETS)
    assert rms(effect.mean - truth) < 0.08
    assert np.mean(abs(effect.mean - truth) < 2 * effect.sd) > 0.85


def test_units_offsets_row_order_and_the_control_do_not_matter(posterior):
    records, scale, offset = posterior.records, np.array([1e6, -1e-4, 3]), np.array([5e8, 7, -2])
    rows = np.random.default_rng(0).permutation(len(records))
    changed = Records(
        (records.x * scale + offset)[rows],
        1 - records.action[rows],
        1e9 + 50 * records.outcome[rows],
    )
    before, after = posterior.effect(TARGETS), model.fit(changed).effect(TARGETS * scale + offset)
    assert rms(before.p_positive - (1 - after.p_positive)) < 0.04
    assert rms((before.mean + after.mean / 50) / before.sd) < 0.25


def test_a_seed_gives_the_same_result_on_any_number_of_threads(posterior):
    for threads in (1, 2):
        with threadpool_limits(threads):
            again = model.fit(posterior.records)
        assert np.array_equal(again.effect(TARGETS).type_s, posterior.effect(TARGETS).type_s)


def test_rare_large_gains_count_because_the_effect_is_about_the_mean():
    rng = np.random.default_rng(0)
    x, action = rng.normal(size=(1000, 3)), rng.integers(2, size=1000)
    gain = 20 * (rng.uniform(size=1000) < 0.1) - 0.7
    effect = model.fit(Records(x, action, rng.normal(action * gain))).effect(TARGETS)
    assert np.median(effect.mean) == pytest.approx(gain[action == 1].mean(), abs=0.4)


def test_symmetric_outliers_do_not_pass_for_effects():
    records, rng = simulated(400), np.random.default_rng(1)
    wild = rng.normal(0, 10, 400) * (rng.uniform(size=400) < 0.05)
    fitted = model.fit(replace(records, outcome=records.outcome + wild))
    error = fitted.effect(TARGETS).mean - (TARGETS[:, 1] + 0.3)
    assert error.std() < 0.25


def test_doubt_grows_far_from_the_records_and_at_an_unseen_level():
    records = simulated(300)
    records.x[:, 2] = records.x[:, 2] > 0
    fitted = model.fit(records, categorical=[False, False, True])
    near, far, unseen = fitted.effect(np.array([[0, 1, 1], [50, 1, 1], [0, 1, -1.0]])).type_s
    assert near < 0.005 and far > 0.4 and unseen > 0.03


@pytest.mark.parametrize("case", ["constant", "duplicates", "one treated", "no noise", "flat"])
def test_awkward_tables_give_finite_results(case):
    records = simulated(40)
    x, action, outcome = records.x, records.action, records.outcome
    awkward = {
        "constant": Records(np.ones_like(x), action, outcome),
        "duplicates": Records(np.tile(x[:, :1], (5, 3)), np.tile(action, 5), np.tile(outcome, 5)),
        "one treated": Records(x, 1 * (np.arange(40) == 0), outcome),
        "no noise": Records(x, action, x[:, 0] + action),
        "flat": Records(x, action, np.zeros(40)),
    }[case]
    effect = model.fit(awkward).effect(awkward.x)
    assert np.isfinite([effect.mean, effect.sd]).all() and (effect.type_s > 0).all()
    if case == "no noise":
        assert effect.mean == pytest.approx(1, abs=0.02)
    if case == "flat":
        assert effect.type_s.min() > 0.3


def test_bad_input_is_refused(posterior):
    records, question = posterior.records, counterfactuals(posterior.records)[:1]
    with pytest.raises(ValueError, match="finite"):
        model.fit(replace(records, outcome=records.outcome * np.nan))
    with pytest.raises(ValueError, match="0 or 1"):
        model.fit(records, binary=True)
    with pytest.raises(ValueError, match="finite"):
        posterior.update(question, np.array([np.inf]))
    with pytest.raises(ValueError, match="0 or 1"):
        posterior.update(comparisons(records.x)[:1], np.array([0.4]))
