from dataclasses import replace

import numpy as np
import pytest
from gp_scenes import random_records, scene
from numpy.testing import assert_allclose, assert_array_equal

from dmal_utils import gp, ihdp
from dmal_utils.gp import gpy_engine, objective
from dmal_utils.questions import Records, both_actions, comparisons, counterfactuals


def observations(seed, n, d):
    records = random_records(seed, n, d)
    return records.x, records.outcome, records.action  # the actions serve as a mix of sources


@pytest.mark.parametrize(("n", "d"), [(1, 1), (2, 3), (20, 1), (40, 25)])
def test_objective_and_gradient_are_gpys(n, d):
    data = observations(n, n, d)
    model = gpy_engine.model(*data)
    for free in np.random.default_rng(d).normal(0, 2, size=(5, d + 3)):
        value, gradient = objective.objective(free, data)
        their_value, their_gradient = model._objective_grads(free)
        assert value == pytest.approx(their_value, rel=1e-9)
        assert_allclose(gradient, their_gradient, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_fit_ends_where_gpys_does_at_any_scale(seed):
    x, y, source = observations(seed, n=5 + 2 * seed, d=1 + seed % 6)
    data = x, y * 10.0 ** (seed % 4 - 1), source
    theta, least = objective.optimise(*data)
    their_theta, their_least = gpy_engine.optimise(*data)
    assert least == pytest.approx(their_least, rel=1e-6)
    assert_allclose(theta, their_theta, rtol=1e-2)


@pytest.mark.parametrize("surface", ["B", "C"])
def test_engines_agree_on_ihdp_before_and_after_an_answer(surface):
    rng = np.random.default_rng(0)
    trial = ihdp.trial(ihdp.SURFACES[surface](rng), 0, rng)
    question = counterfactuals(trial.records)[0]
    ours, theirs = (
        gp.fit(trial.records, engine=engine).update(question, trial.expert(question))
        for engine in ("numpy", "gpy")
    )
    assert ours.objective == pytest.approx(theirs.objective, abs=1e-5)
    x = ihdp.covariates()
    assert_allclose(ours.effect(x).p_positive, theirs.effect(x).p_positive, atol=1e-4)


def test_a_fit_that_ends_far_above_a_point_it_passed_goes_on_from_there(monkeypatch):
    records, minimise = random_records(0), objective.fmin_l_bfgs_b
    data = records.x, records.outcome, np.zeros(len(records), dtype=int)
    _, wanted = objective.optimise(*data)

    def astray_once(function, start, **options):
        monkeypatch.undo()
        free, _, details = minimise(function, start, **options, maxiter=2)
        return free - 100, function(free - 100), details

    monkeypatch.setattr(objective, "fmin_l_bfgs_b", astray_once)
    assert objective.optimise(*data)[1] == pytest.approx(wanted, abs=1e-4)


def test_a_fit_that_remembers_refits_once_for_each_answer_and_to_the_same_result():
    rng = np.random.default_rng(0)
    records = ihdp.trial(ihdp.surface_c(rng), 0, rng, n=30).records
    question = counterfactuals(records)[0]

    def thetas(start):
        updated = [start.update(question, [answer]) for answer in (1.0, 9.0, 1.0)]
        return [each.processes[question.action[0]].theta for each in updated]

    remembered, plain = thetas(gp.fit(records, remember=True)), thetas(gp.fit(records))
    assert np.array_equal(remembered, plain)
    assert remembered[0] is remembered[2] and plain[0] is not plain[2]


def test_predictions_are_gpys():
    posterior, candidates, targets = scene(0, targets=3)
    posterior = posterior.update(candidates[:4], np.array([0.3, -1.0, 0.5, 0.0]))
    joint = posterior.joint(candidates, comparisons(targets))
    mean, variance = 0, 0
    for action, process in enumerate(posterior.processes):
        model = gpy_engine.model(process.x, process.y, process.source)
        model[:] = process.theta
        rows, sign = candidates.action == action, 2 * action - 1
        m, cov = model.predict_noiseless(np.vstack([targets, candidates.x[rows]]), full_cov=True)
        mean, variance = mean + sign * m[:3, 0], variance + cov.diagonal()[:3]
        noise = model.likelihood.expert.variance[0]
        assert_allclose(joint.answer_mean[rows], m[3:, 0], atol=1e-7)
        assert_allclose(joint.answer_variance[rows], cov.diagonal()[3:] + noise, atol=1e-7)
        assert_allclose(joint.covariance[rows], sign * cov[3:, :3], atol=1e-7)
    effect = posterior.effect(targets)
    assert_allclose([effect.mean, effect.sd**2], [mean, variance], atol=1e-7)


def test_the_experts_noise_starts_at_its_priors_mode():
    for process in scene(0)[0].processes:
        assert process.noise[1] == pytest.approx(0.433, abs=1e-3)


def test_an_update_leaves_the_old_posterior_alone_and_ignores_the_order_of_answers():
    posterior, candidates, targets = scene(1)
    before, answers = posterior.effect(targets).mean, np.linspace(-1, 1, 4)
    backwards = posterior
    for row in reversed(range(4)):
        backwards = backwards.update(candidates[row], answers[[row]])
    together = posterior.update(candidates[:4], answers).effect(targets).mean
    assert_allclose(backwards.effect(targets).mean, together, atol=1e-6)
    assert not np.allclose(together, before)
    assert_array_equal(posterior.effect(targets).mean, before)


@pytest.mark.parametrize("seed", range(8))
def test_row_order_labels_and_origin_do_not_matter(seed):
    posterior, _, targets = scene(seed, targets=5)
    records, p = posterior.records, posterior.effect(targets).p_positive
    shuffled = records.subset(np.random.default_rng(seed).permutation(len(records)))
    swapped = replace(records, action=1 - records.action)
    shifted = replace(records, x=records.x + 1e7)
    assert_allclose(gp.fit(shuffled).effect(targets).p_positive, p, atol=1e-6)
    assert_allclose(gp.fit(swapped).effect(targets).p_positive, 1 - p, atol=1e-12)
    assert_allclose(gp.fit(shifted).effect(targets + 1e7).p_positive, p, atol=1e-5)


def awkward_records():
    records = random_records(3)
    return {
        "duplicate rows": records.subset(np.repeat(np.arange(len(records)), 2)),
        "an action with one row": replace(records, action=np.eye(len(records), dtype=np.intp)[0]),
        "a constant covariate": replace(records, x=records.x * [1, 0]),
        "whole numbers": Records(
            records.x.astype(int), records.action, records.outcome.astype(int)
        ),
    }


@pytest.mark.parametrize("name", awkward_records())
def test_awkward_records_fit_as_in_gpy(name):
    records = awkward_records()[name]
    ours, theirs = (gp.fit(records, engine=e).effect(records.x) for e in ("numpy", "gpy"))
    assert np.all(ours.sd > 0)
    assert_allclose([ours.mean, ours.sd], [theirs.mean, theirs.sd], atol=1e-3, equal_nan=False)


def test_far_from_the_data_the_decision_still_follows_the_mean():
    records = Records(np.zeros((2, 1)), np.array([0, 1]), np.array([0.0, 1.0]))
    effect = gp.fit(records).effect(np.array([[8.0]]))
    assert effect.type_s[0] == 0.5
    assert effect.action[0] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action": np.zeros(14, dtype=np.intp)}, "each of the actions"),
        ({"action": np.arange(14) % 3}, "no other"),
        ({"outcome": np.full(14, np.nan)}, "finite"),
        ({"outcome": np.full(14, 1e200)}, "too large"),
        ({"outcome": np.zeros(13)}, "n outcomes"),
        ({"outcome": np.zeros((14, 1))}, "n outcomes"),
        ({"x": np.zeros(14)}, r"shape \(n, d\)"),
    ],
)
def test_bad_records_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        gp.fit(replace(random_records(0), **change))


def test_bad_requests_are_refused():
    posterior, candidates, targets = scene(0)
    with pytest.raises(ValueError, match="engine"):
        gp.fit(posterior.records, engine="torch")
    with pytest.raises(ValueError, match="not comparisons"):
        posterior.update(comparisons(targets), np.ones(1))
    with pytest.raises(ValueError, match="as many answers"):
        posterior.update(both_actions(targets), np.ones(1))
    with pytest.raises(ValueError, match="finite"):
        posterior.update(candidates[0], np.array([np.inf]))
    with pytest.raises(ValueError, match="2 covariates"):
        posterior.effect(targets[:, :1])
