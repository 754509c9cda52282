"""The simulated problems, and how the benchmarks score and pair their results."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dmal_utils.notebook import stored
from dmal_utils.questions import Records
from dmal_utils.simulation import awkward, problems, three_actions


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module


def test_the_suite_still_draws_the_data_sets_that_the_stored_peers_saw():
    drawn = [
        problems.draw(name, 1, seed=0, binary=binary)
        for name in problems.SUITE
        for binary in (False, True)
    ]
    total = sum(each.records.outcome @ each.records.action + each.effect.sum() for each in drawn)
    assert total == pytest.approx(5033.4293)


def test_the_stored_chances_give_the_scores_stored_beside_them():
    rows = stored.read("suite").query("model == @stored.OURS and repetition == 1")
    assert len(rows) == 2 * len(problems.SUITE)
    for row in rows.itertuples():
        problem = problems.draw(row.problem, 1, seed=0, binary=row.outcome == "binary")
        scores = problem.score(stored.unpacked(row.p_positive))
        assert scores["brier"] == pytest.approx(row.brier, abs=2e-4)


def test_whole_ihdp_scores_children_that_it_does_not_fit():
    problem = problems.whole_ihdp(0, seed=0)
    assert (len(problem.records), len(problem.targets)) == (672, 75)
    assert len(np.unique(np.vstack([problem.records.x, problem.targets]), axis=0)) == 747
    assert problem.error(problem.effect - 2) == pytest.approx(2)


@pytest.mark.parametrize("name", awkward.WORLDS)
def test_an_awkward_world_has_the_means_that_it_states(name):
    def residuals(repetition):
        problem = awkward.draw(name, repetition, seed=0)
        action, outcome = problem.records.action, problem.records.outcome
        return [np.mean((outcome - problem.mean[:, a])[action == a]) for a in (0, 1)]

    gaps = np.array([residuals(repetition) for repetition in range(100)])
    assert np.all(np.abs(gaps.mean(axis=0)) < 4 * gaps.std(axis=0) / np.sqrt(len(gaps)))


@pytest.mark.parametrize("name", awkward.WORLDS)
def test_an_awkward_world_has_an_effect_of_either_sign_or_none(name):
    assert 0.3 < np.mean(awkward.draw(name, 0, seed=0).effect > 0) < 0.8
    assert not awkward.draw(name, 0, seed=0, effect=False).effect.any()


@pytest.mark.parametrize("name", ["visits", "clinics"])
def test_a_cluster_has_one_action(name):
    problem = awkward.draw(name, 0, seed=0)
    assert pd.Series(problem.records.action).groupby(problem.cluster).nunique().eq(1).all()


def test_exact_fits_to_pairs_find_the_best_of_three():
    rng = np.random.default_rng(0)
    x, action, slopes = rng.normal(size=(90, 2)), np.arange(90) % 3, rng.normal(size=(2, 3))
    mean = x @ slopes
    choice = three_actions.Choice(Records(x, action, mean[np.arange(90), action]), x, mean)

    def effect(pair, targets):
        arms = [pair.action == a for a in (0, 1)]
        first, second = (np.linalg.lstsq(pair.x[arm], pair.outcome[arm])[0] for arm in arms)
        return targets @ (second - first)

    assert choice.score(choice.by_pairs(effect)) == {"wrong": 0, "regret": 0}
    worst = choice.score(mean.argmin(axis=1))
    assert worst == {"wrong": 1, "regret": pytest.approx(np.ptp(mean, axis=1).mean())}


def test_the_most_probably_best_action_need_not_have_the_greatest_mean():
    draws = np.array([[0, 0, 0], [-1, -1, 9], [1, 1, 1]])[:, :, None]
    assert three_actions.most_probably_best(draws).tolist() == [2]


def test_rows_are_paired_only_on_one_seed_and_data_set():
    rows = pd.DataFrame(
        [("a", 0, 0, 0.1), ("b", 0, 0, 0.2), ("a", 0, 1, 0.3), ("b", 1, 1, 0.4)],
        columns=["model", "seed", "repetition", "wrong"],
    )
    assert stored.paired(rows, "wrong", ["b", "a"]).to_numpy().tolist() == [[0.2, 0.1]]


def test_a_split_trial_is_confounded_and_its_judge_measures_squared_error(benchmark_module):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 2))
    chance = np.where(x[:, 1] > 0, 0.7, 0.4)
    action = rng.binomial(1, chance)
    trial = Records(x, action, rng.normal(2 * x[:, 0] + action * (1 + x[:, 1])))
    split = benchmark_module("trials").split(trial, chance, rng)

    treated, outcome = split.records.action == 1, split.records.outcome
    assert outcome[treated].mean() - outcome[~treated].mean() > 2.5  # the true mean effect is 1
    truth = 1 + split.targets[:, 1]
    gained = np.mean((split.constant - truth) ** 2) / split.variance
    assert split.score(truth)["beyond_constant"] == pytest.approx(-gained, rel=0.1)


def test_a_rerun_replaces_one_models_rows_and_a_resumed_run_adds_to_them(
    benchmark_module, monkeypatch, tmp_path
):
    runner = benchmark_module("runner")
    monkeypatch.setattr(stored, "BENCHMARK_RESULTS", tmp_path)
    entrants = {name: runner.Entrant(name, 1) for name in (stored.OURS, "peer")}

    def run(value, *arguments):
        monkeypatch.setattr(sys, "argv", ["toy.py", *arguments])
        runner.run(lambda method, **case: {"value": value}, entrants, problem=["only"])
        return stored.read("toy").groupby("model").value.agg(list).to_dict()

    assert run(1, stored.OURS, "peer") == {stored.OURS: [1], "peer": [1]}
    assert run(2) == {stored.OURS: [2], "peer": [1]}
    assert run(3, "peer", "--resume", "--repetitions=2") == {stored.OURS: [2], "peer": [1, 3]}
