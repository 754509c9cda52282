from itertools import product

import numpy as np
import pandas as pd
import pytest
from policy_scenes import by_age, people, study_of

from dmal_utils.study import InputError
from dmal_utils.study.policy import trees
from dmal_utils.study.policy.choosing import Leaf
from dmal_utils.study.policy.doubly_robust import scores_of
from dmal_utils.study.policy.halves import halves_of
from dmal_utils.study.policy.variables import Condition, Variable


def worth(table, actions, costs):
    net = table.assign(none=0.0)
    return np.mean([net.at[row, action] - costs.get(action, 0) for row, action in actions.items()])


@pytest.mark.parametrize("sign", [1, -1])
def test_it_cuts_where_the_effect_meets_the_cost_and_knows_its_gains(lines, sign):
    table, costs = people({"drug": by_age}, n=1200), {"drug": 1}
    study = study_of(
        table.assign(y=sign * table.y),
        better="higher" if sign > 0 else "lower",
        action_cost=costs,
        labels={"age": {"name": "Age", "unit": "years"}},
    )
    rule = study.rule()
    cut = table.age[rule.assign() == "drug"].min()
    assert abs(cut - 60) <= 3
    assert rule.leaves.who.tolist() == [f"Age < {cut} years", f"Age ≥ {cut} years"]
    assert rule.leaves.action.tolist() == ["none", "drug"]
    assert sign * rule.leaves.effect[1] == pytest.approx(
        table.drug[table.age >= cut].mean(), abs=0.3
    )
    assert f'If Age ≥ {cut} years: treat "drug"' in str(rule)

    value = worth(table, rule.assign(), costs)
    truths = {
        'treat "none" for everyone': value,
        "current practice": value - worth(table, table.treat, costs),
    }
    for row in rule.gains.itertuples():
        assert row.low > 0 and abs(row.gain - truths[row.over]) < 0.77 * (row.high - row.low)
    new = pd.DataFrame({"age": [25, 75], "sick": 0, "ward": "North"}, index=["a", "b"])
    assert rule.assign(new).to_dict() == {"a": "none", "b": "drug"}


def test_three_actions_by_a_level_and_a_number(lines):
    table = people({"drug": by_age, "diet": lambda t: np.where(t.ward == "Süd", 4, -4)}, n=1200)
    rule = study_of(table).rule()
    best = table.assign(none=0.0)[["none", "drug", "diet"]].idxmax(axis=1)
    assert (rule.assign() == best).mean() > 0.95
    assert rule.leaves.set_index("action").who["diet"] == "ward = Süd"
    assert len(study_of(table).rule(depth=1).leaves) == 2


def test_no_gain_is_claimed_where_the_effect_is_the_same_for_all(lines):
    """The stand-in model finds patterns in noise, so a leak would show as a gain."""
    gains, divided = [], 0
    for seed in range(30):
        table = people({"drug": lambda t: 0}, n=96, seed=seed, confounding=0)
        noise = pd.DataFrame(np.random.default_rng([seed, 1]).normal(size=(96, 6))).add_prefix("z")
        rule = study_of(table.join(noise), covariates=["age", "sick", *noise]).rule()
        gains.append(rule.gains.iloc[0])
        divided += len(rule.leaves) > 1
    gains = pd.DataFrame(gains)
    assert divided > 15 and (gains.low > 0).sum() <= 1 and gains.gain.mean() < 0.03


def test_the_judges_outcomes_have_no_say_in_the_rule(lines):
    table = people({"drug": by_age}, n=90)
    rule = study_of(table).rule()
    turned = table.y.mask(table.index.isin(rule.held_out), -table.y)
    other = study_of(table.assign(y=turned)).rule()
    assert len(rule.leaves) > 1 and rule.assign().equals(other.assign())
    assert other.gains.gain[0] < 0 < rule.gains.gain[0]


def test_clusters_stay_whole_and_units_asked_about_do_not_judge(lines):
    table = people({"drug": by_age}, n=90).assign(clinic=np.arange(90) // 3)
    study = study_of(table, cluster="clinic")
    rows = scores_of(study.beliefs).rows
    judge = rows[halves_of(study.beliefs, []).judges][0]
    study.compare(judge, "drug")
    halves = halves_of(study.beliefs, study.log.current())
    judging = set(table.clinic[rows[halves.judges]])
    assert table.clinic[judge] not in judging and len(judging) == 14
    assert judging.isdisjoint(table.clinic[halves.chooser.cohort.rows])


def test_a_difference_within_the_margin_divides_nobody(lines):
    table = people({"drug": lambda t: by_age(t) / 10}, n=90, noise=0.05)
    table["y"] += table.sick
    assert len(study_of(table).rule().leaves) == 2
    rule = study_of(table, margin=0.5).rule()
    assert rule.leaves.who.tolist() == ["everyone"] and "No way to divide" in rule.notes[0]


def test_the_default_model_s_rule_counts_the_answers(fitted, clinic):
    study = fitted(trusted=["lab"])
    study.compare(clinic.id[0], "drug", expert="lab")
    rule = study.rule(depth=1)
    assert (rule.assign().to_numpy() == np.where(clinic.age > 50, "drug", "None")).mean() > 0.8
    assert "and 1 answer" in rule.notes[1]


@pytest.mark.parametrize("depth", [0, 5, 1.5, "2", True])
def test_a_wrong_depth_is_refused(make, depth):
    with pytest.raises(InputError, match="`depth` must be a whole number from 1 to 4"):
        make().rule(depth=depth)


def test_too_few_records_are_refused():
    with pytest.raises(InputError, match="Too few records have treat ="):
        study_of(people({"drug": by_age}, n=14)).rule()


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_tree_of_two_levels(seed, monkeypatch):
    monkeypatch.setattr(trees, "_LEAST_WORTH", 1e-6)
    rng = np.random.default_rng(seed)
    meets, gains = rng.random((6, 40)) < 0.5, rng.normal(size=(3, 40))

    def best(rows):
        return gains[:, rows].sum(axis=1).max()

    by_hand = max(
        best(a & b) + best(a & ~b) + best(~a & c) + best(~a & ~c)
        for a, b, c in product(meets, repeat=3)
    )
    found = sum(
        gains[action, np.all([meets[number] == met for number, met in path], axis=0)].sum()
        for path, action in trees.leaves(trees.best_tree(meets, gains, 2))
    )
    assert found == pytest.approx(by_hand, abs=1e-4)


def test_a_leaf_s_words_say_where_missing_values_go(make, clinic):
    study = make()
    bmi, ward = (Variable(study.wording, study.cohort.table, name) for name in ("bmi", "ward"))
    light, heavy = Condition(bmi, high=22), Condition(bmi, high=30, missing=True)
    north, gap = Condition(ward, levels=(1,)), Condition(bmi, levels=(), missing=True)
    cases = {
        "bmi ≥ 22 (or missing)": ([(light, False)], ~(clinic.bmi < 22)),
        "22 ≤ bmi < 30 (or missing)": (
            [(light, False), (heavy, True)],
            ~((clinic.bmi < 22) | (clinic.bmi >= 30)),
        ),
        "bmi ≥ 30 and ward = NA or Süd": (
            [(heavy, False), (north, False)],
            (clinic.bmi >= 30) & (clinic.ward != "North"),
        ),
        "bmi is known": ([(gap, False)], clinic.bmi.notna()),
        "bmi is missing": ([(gap, True)], clinic.bmi.isna()),
    }
    for words, (steps, members) in cases.items():
        leaf = Leaf(tuple(steps), 0)
        assert str(leaf) == words
        assert leaf.members(study.cohort.table).tolist() == members.tolist()


def test_a_row_without_an_outcome_stays_with_its_cluster(lines):
    table = people({"drug": by_age}, n=120).assign(clinic=np.arange(120) // 4)
    study = study_of(table.assign(y=table.y.mask(table.index % 4 == 0)), cluster="clinic")
    assert set(table.clinic[study.rule().held_out].value_counts()) == {4}
