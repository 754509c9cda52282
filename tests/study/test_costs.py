"""Costs, the margin and budgets, with two actions. The drug raises y by (age − 50)/10."""

import numpy as np
import pandas as pd
import pytest

from dmal_utils.study import InputError

AGES = [25, 58, 75]


@pytest.fixture
def cases():
    return pd.DataFrame({"age": AGES, "bmi": 26.0, "ward": "North", "smoker": "No"}, index=AGES)


def test_without_costs_decisions_are_the_posteriors_own(fitted, cases):
    study = fitted()
    effect = study.beliefs.from_records.effect(study.cohort.targets(cases).x)
    decisions = study.decide(cases)
    assert (decisions.action == "drug").tolist() == effect.action.tolist()
    for ours, theirs in {"effect": "mean", "effect_sd": "sd", "type_s": "type_s"}.items():
        assert decisions[ours].to_numpy() == pytest.approx(getattr(effect, theirs), abs=1e-3)


def test_a_cost_turns_the_decision_and_leaves_the_effect(fitted, cases):
    free, dear = fitted().decide(cases), fitted(action_cost={"drug": 1.6}).decide(cases)
    assert free.action.tolist() == ["None", "drug", "drug"]
    assert dear.action.tolist() == ["None", "None", "drug"]
    assert dear.effect.equals(free.effect) and "net of cost" in repr(dear)
    both = fitted(action_cost={"drug": 2.6, "none": 1}).decide(cases)
    assert both.type_s.to_numpy() == pytest.approx(dear.type_s, abs=1e-3)


def test_a_cost_counts_against_its_action_when_lower_is_better(make, clinic, cases):
    study = make(clinic.assign(y=-clinic.y), better="lower", action_cost={"drug": 1.6})
    assert study.decide(cases).action.tolist() == ["None", "None", "drug"]
    oldest = study.effects(cases).loc[75].set_index("action")
    assert oldest.outcome.to_numpy() == pytest.approx([0, -2.5], abs=0.7)
    assert oldest.low.drug < oldest.effect.drug < oldest.high.drug < 0
    given = study.allocate(cases, budget=100).loc[75]
    assert given.gain == pytest.approx(-given.effect - 1.6) and given.gain > 0


def test_a_bad_events_costs_and_outcomes_are_chances(make, clinic, cases):
    ill = clinic.assign(y=1 * (clinic.y < 0.3), fee="99%")
    study = make(ill, better="lower", action_cost={"drug": "fee"})
    assert study.decide(cases.assign(fee="5%")).action[75] == "drug"
    assert study.decide(cases.assign(fee=0.99)).action[75] == "None"
    control, drug = study.effects(cases.assign(fee=0)).outcome[75]
    assert 0 < drug < control - 0.1 < 0.9
    with pytest.raises(InputError, match="difference in chance"):
        study.decide(cases.assign(fee=5))
    with pytest.raises(InputError, match="difference in chance"):
        make(ill, better="lower", action_cost={"drug": 1000})


def test_a_code_for_a_missing_cost_is_no_subsidy(make, clinic, cases):
    fees, costs = np.linspace(0.5, 2, 60), {"drug": "fee"}
    coded = clinic.assign(fee=[-99, *fees[1:]])
    with pytest.raises(InputError, match="looks like a code"):
        make(coded, action_cost=costs)
    with pytest.raises(InputError, match="looks like a code"):
        make(clinic.assign(fee=fees), action_cost=costs).decide(cases.assign(fee=[1, -99, 1]))
    with pytest.raises(InputError, match="every target needs one"):
        make(coded, action_cost=costs, missing={"fee": -99}).decide()
    assert make(coded, action_cost=costs, genuine="fee").decide().action.iloc[0] == "drug"


def test_each_target_has_its_own_cost(make, fitted, clinic, cases):
    study = make(clinic.assign(fee=1.0), action_cost={"drug": "Fee"})
    study.beliefs.from_records = fitted().beliefs.from_records
    twins = cases.loc[[75, 75]]
    for fees, actions in {(0, 6): ["drug", "None"], (6, 0): ["None", "drug"]}.items():
        assert study.decide(twins.assign(fee=fees)).action.tolist() == actions
    assert study.decide().equals(fitted(action_cost={"drug": 1}).decide())
    with pytest.raises(InputError, match="must have the column 'fee'"):
        study.decide(cases)
    with pytest.raises(InputError, match="index 58.* every target needs one"):
        study.decide(cases.assign(fee=[1, np.nan, 1]))


@pytest.mark.parametrize("unit", [2.0**-50, 2.0**70])
def test_the_outcomes_units_change_nothing(unit, make, fitted, clinic, cases):
    plain = fitted(action_cost={"drug": 0.75}, margin=0.125)
    scaled = make(
        clinic.assign(y=unit * clinic.y), action_cost={"drug": unit * 0.75}, margin=unit / 8
    )
    for name, factor in {"effect_sd": unit, "regret": unit, "type_s": 1}.items():
        ours = scaled.decide(cases)[name].to_numpy() / factor
        assert ours == pytest.approx(plain.decide(cases)[name], abs=1e-4)
    first, second = (
        each.suggest(cases, 3, criterion="decision_regret") for each in (plain, scaled)
    )
    assert first.unit.equals(second.unit)


def test_questions_go_where_the_cost_leaves_doubt(make, fitted, clinic, cases):
    ends, ages = cases.loc[[25, 75]], clinic.set_index("id").age
    young, old = (
        ages[make(action_cost={"drug": effect}, trusted=[""]).suggest(ends).unit[0]]
        for effect in fitted().decide(ends).effect
    )
    assert young < 50 < old


@pytest.mark.parametrize("criterion", ["decision_error", "decision_entropy", "decision_regret"])
def test_a_tie_is_clear_and_needs_no_question(criterion, fitted, cases):
    tie = cases.loc[[58] * 50]
    cost = {"drug": fitted().decide(tie).effect.iloc[0]}
    strict, lenient = fitted(action_cost=cost), fitted(action_cost=cost, margin=3)
    assert [each.decide(tie).status.iloc[0] for each in (strict, lenient)] == ["doubtful", "clear"]
    assert lenient.decide(tie).regret.equals(strict.decide(tie).regret)
    assert lenient.history(tie).worst_type_s.item() < 0.01
    assert len(strict.suggest(tie, criterion=criterion, tolerance=0.05)) == 1
    assert lenient.suggest(tie, criterion=criterion, tolerance=1e-9).empty


def test_a_budget_goes_to_those_who_gain_most(fitted):
    study = fitted(action_cost={"drug": 0.5})
    effect = study.decide().effect
    for budget, most in [({"share": 0.1}, 6), (4.2, 8), ({"cost": 0.5}, 1), (0, 0)]:
        given = study.allocate(budget=budget)
        assert set(given.index[given.action == "drug"]) == set(effect.nlargest(most).index)
        assert given.gain.sum() == pytest.approx((effect.nlargest(most) - 0.5).sum())
    assert (study.allocate(budget=np.inf).action == "drug").tolist() == (effect > 0.5).tolist()
    assert (fitted().allocate(budget=0.1).action == "drug").sum() == 6


def test_an_allocation_says_what_rests_on_unsupported_units(fitted, cases):
    given = fitted().allocate(cases.assign(ward=["North", "North", "East"]), budget=1)
    assert given.supported.tolist() == [True, True, False]
    assert f"Not safe: {given.gain[75]:.4g} of that gain is from 1 unsupported unit" in repr(given)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"action_cost": 5}, "maps an action to an amount"),
        ({"action_cost": {"pill": 1}}, "'pill' is not a value of 'treat'"),
        ({"action_cost": {"drug": 1, "Drug": 2}}, "twice"),
        ({"action_cost": {"drug": np.nan}}, "must be a number"),
        ({"action_cost": {"drug": "price"}}, "has no column 'price'"),
        ({"action_cost": {"drug": "ward"}}, "is not a number"),
        ({"action_cost": {"drug": "y"}}, "known before deciding"),
        ({"margin": -1}, "0 or more"),
        ({"margin": "5%"}, "must be a number"),
    ],
)
def test_bad_costs_and_margins_are_refused_at_once(changes, cause, make):
    with pytest.raises(InputError, match=cause):
        make(**changes)


@pytest.mark.parametrize(
    ("costs", "budget", "cause"),
    [
        (None, 20, "A share is at most 1"),
        (None, {"cost": 20}, "needs `action_cost`"),
        (None, -1, "0 or more"),
        (None, np.nan, "0 or more"),
        (None, {"units": 3}, "must be a number"),
        ({"drug": 0.1}, 0.5, "could be a share or a cost"),
        ({"drug": 2, "None": 1}, 50, "cheapest actions cost 60"),
    ],
)
def test_bad_budgets_are_refused(costs, budget, cause, fitted):
    with pytest.raises(InputError, match=cause):
        fitted(action_cost=costs).allocate(budget=budget)
