"""Decisions, questions and experts with three actions, in a simulated campaign."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.study.policy import candidates

LABELS = ["none", "mail", "call"]
TARGETS = pd.DataFrame({"x": [-1.5, 0.1, 1.0, 1.9]}, index=["low", "middle", "high", "gap"])


def truth(x):
    """Nothing is best below x = −0.5, a mail up to 0.5, and a call above that."""
    return pd.DataFrame({"none": 0 * x, "mail": 0.5 + x, "call": 2 * x})


@pytest.fixture(scope="module")
def campaign():
    """Nobody above 1.3 was called."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 900)
    action = rng.integers(0, np.where(x > 1.3, 2, 3))
    y = truth(x).to_numpy()[range(900), action] + rng.normal(0, 0.5, 900)
    return pd.DataFrame({"x": x, "contact": np.array(LABELS)[action], "y": y})


@pytest.fixture(scope="module")
def study_of(campaign):
    options = {"treatment": "contact", "outcome": "y", "better": "higher", "control": "none"}
    first = Study(campaign, covariates="x", trusted=["lab"], **options)

    def study_of(**changes):
        study = Study(campaign, covariates="x", trusted=["lab"], **options, **changes)
        study.beliefs.from_records = first.beliefs.from_records
        return study

    return study_of


def test_the_best_action_and_its_effect_over_the_control(study_of):
    decisions = study_of().decide(TARGETS)
    assert decisions.action.tolist() == ["none", "mail", "call", "call"]
    assert decisions.status.tolist() == ["clear", "clear", "clear", "unsupported"]
    assert decisions.effect[:3].to_numpy() == pytest.approx([-1, 0.6, 2], abs=0.3)


def test_support_matters_only_for_actions_in_contention(study_of):
    gap = study_of(action_cost={"call": 20}).decide(TARGETS).loc["gap"]
    assert (gap.action, gap.status) == ("mail", "clear")
    assert gap.effect == pytest.approx(2.4, abs=0.3)


def test_the_table_of_effects_agrees_with_the_truth_and_the_decisions(study_of):
    study = study_of()
    table, decisions = study.effects(TARGETS), study.decide(TARGETS)
    wide = table.pivot(columns="action").loc[TARGETS.index]
    assert (wide.outcome - truth(TARGETS.x))[:3].abs().max(axis=None) < 0.3
    assert ((table.low <= table.effect) & (table.effect <= table.high)).all()
    assert wide.p_best.idxmax(axis=1).tolist() == decisions.action.tolist()
    assert wide.p_best.max(axis=1).to_numpy() == pytest.approx(1 - decisions.type_s, abs=1e-3)
    assert table[~table.supported].action.to_dict() == {"gap": "call"}


def test_a_budget_can_prefer_two_cheap_actions_to_a_dear_one(study_of):
    study, pair = study_of(action_cost={"mail": 0.1, "call": 0.2}), TARGETS.loc[["high"] * 2]
    for total, actions in {0.2: ["mail", "mail"], 0.3: ["call", "mail"], 9: ["call"] * 2}.items():
        assert sorted(study.allocate(pair, budget={"cost": total}).action) == actions


@pytest.mark.parametrize("criterion", ["decision_error", "decision_regret"])
@pytest.mark.parametrize("most", [10_000, 0])
def test_questions_are_about_the_actions_in_doubt(most, criterion, study_of, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_CANDIDATES", most)
    suggest = partial(study_of().suggest, expert="lab", criterion=criterion)
    for x, pair in {-0.5: {"none", "mail"}, 0.5: {"mail", "call"}}.items():
        assert suggest({"x": x}).action[0] in pair
        compared = suggest({"x": x}, 3, "comparison")
        assert {*compared.action, *compared.versus} == pair
        assert (np.diff(compared.expected_type_s) < 0).all()


@pytest.mark.parametrize(
    "criterion", ["decision_kl", "targeted_ig", "eig", "uncertainty", "random"]
)
def test_no_criterion_asks_about_the_action_on_record(criterion, study_of, campaign):
    asked = study_of().suggest({"x": 0.5}, n=4, criterion=criterion)
    assert (campaign.contact[asked.unit].to_numpy() != asked.action).sum() == 4


def test_a_unit_has_one_question_for_each_other_action_and_each_pair(study_of, campaign):
    study, unit = study_of(), campaign.index[campaign.contact == "none"][0]
    others = campaign.index.drop(unit).tolist()

    def left(kind, *excluded, **options):
        asked = study.suggest({"x": 0.5}, 9, kind, exclude=[*others, *excluded], **options)
        return ["-".join(sorted(row)) for row in asked.filter(["action", "versus"]).to_numpy()]

    assert sorted(left("outcome")) == ["call", "mail"]
    assert left("outcome", (unit, "call")) == ["mail"]
    assert len(left("comparison")) == 3
    assert left("comparison", (unit, "call")) == ["mail-none"]
    assert sorted(left("comparison", (unit, "none", "call"))) == ["call-mail", "mail-none"]
    assert left("comparison", costs={(unit, "call", "mail"): 1e30})[-1] == "call-mail"
    study.answer(unit, "mail", "don't know")
    study.compare(unit, "call", versus="mail")
    assert left("outcome") == ["call"]
    assert sorted(left("comparison")) == ["call-none", "mail-none"]


@pytest.mark.parametrize(("winner", "loser"), [("mail", "call"), ("call", "mail")])
def test_comparisons_move_the_pair_that_they_name(winner, loser, study_of, campaign):
    study = study_of()
    before = study.effects({"x": 0.5}).set_index("action").p_best
    for unit in (campaign.x - 0.5).abs().nsmallest(8).index:
        study.compare(unit, winner, versus=loser, expert="lab")
    assert study.effects({"x": 0.5}).set_index("action").p_best[winner] > before[winner]


@pytest.mark.parametrize(
    ("asked", "cost", "decision"),
    [
        ("call", 0, ("call", "expert")),
        ("call", 2.5, ("mail", "expert")),  # a call would gain 1.4 over a mail
        ("none", 0, ("call", "unsupported")),  # the answers are not about the missing action
    ],
)
def test_only_answers_about_the_missing_action_settle_a_gap(
    asked, cost, decision, study_of, campaign
):
    study = study_of(action_cost={"call": cost})
    for unit in campaign.query("x > 1.7").index[:10]:
        study.answer(unit, asked, truth(campaign.x)[asked][unit])
    assert tuple(study.decide(TARGETS).loc["gap", ["action", "status"]]) == decision
    assert study.history(TARGETS).mean_type_s[10] == study.decide(TARGETS).type_s.mean()


def test_an_experts_lean_is_found_on_the_right_action(study_of, campaign):
    study, bias = study_of(), {"none": 0, "mail": 0, "call": 1.5}
    for unit, taken in campaign.query("x < 1.3").contact[:18].items():
        for action in sorted(set(LABELS) - {taken}):
            study.answer(unit, action, truth(campaign.x)[action][unit] + bias[action] - bias[taken])
    expert = study.experts.iloc[0]
    assert expert.lean_action == "call" and expert.lean == pytest.approx(1.5, abs=0.3)
    assert "favour contact = call over none" in repr(study.experts)


def judged(seed):
    """One simulated, confounded study with costs and a margin, set against its truth."""
    rng, costs, margin = np.random.default_rng(seed), np.array([0, 0.1, 0.3]), 0.05
    x = rng.normal(size=(400, 3))
    effects = rng.normal(0.2, 0.3, 3) + np.tanh(x) @ rng.normal(0, 0.4, (3, 3))
    effects -= effects[:, :1]
    action = (0.5 * x + rng.gumbel(size=x.shape)).argmax(axis=1)
    y = x[:, 0] + effects[range(400), action] + rng.normal(size=400)
    study = Study(
        pd.DataFrame(x, columns=["a", "b", "c"]).assign(action=action, y=y),
        treatment="action",
        outcome="y",
        better="higher",
        covariates="a,b,c",
        action_cost=dict(enumerate(costs)),
        margin=margin,
    )
    table, prospects, worth = study.decide(), study.effects(), effects - costs
    table["loss"] = worth.max(axis=1) - worth[range(400), table.action]
    covered = (prospects.low <= effects.ravel()) & (effects.ravel() <= prospects.high)
    return table.assign(wrong=table.loss > margin, covered=covered[prospects.action > 0].mean())


def test_the_promises_hold_in_simulation():
    table = pd.concat(map(judged, range(8)))
    clear = table[table.status == "clear"]
    assert len(clear) > 300 and clear.wrong.mean() < 0.05
    assert 0.5 < table.wrong.mean() / table.type_s.mean() < 1.3
    assert 0.3 < table.loss.mean() / table.regret.mean() < 1.3
    assert table.covered.mean() > 0.87
