import numpy as np
import pandas as pd
import pytest
from policy_scenes import Lines, by_age, people, study_of

from dmal_utils.study import InputError

NUMBERS = ["effect", "low", "high", "dr_effect", "dr_low", "dr_high", "confounder_needed"]


def near(row, truth, prefix=""):
    """Within three standard errors."""
    return abs(row[f"{prefix}effect"] - truth) < 0.77 * (row[f"{prefix}high"] - row[f"{prefix}low"])


def test_averages_are_the_means_of_decide_and_count_the_answers(fitted, clinic):
    study = fitted()
    before = study.summary().iloc[0]
    for row in clinic[clinic.treat == "None"].head(8).itertuples():
        study.answer(row.id, "drug", row.y + (row.age - 50) / 10 + 1)
    table, effects = study.summary(by="ward").set_index("group"), study.decide()["effect"]
    assert table.effect["all"] > before.effect + 0.005
    assert table.dr_effect["all"] == before.dr_effect
    groups = {"treated": clinic.treat == "drug", "ward = NA": clinic.ward == "NA"}
    for group, members in groups.items():
        assert table.n[group] == members.sum()
        assert table.effect[group] == pytest.approx(effects[members.to_numpy()].mean(), abs=1e-3)


def test_both_estimates_find_each_action_s_effect_in_each_group(lines):
    table = people({"drug": by_age, "walk": lambda t: 1 - t.sick}, n=900)
    found = study_of(table).summary(by="ward")
    assert list(found.columns[:6]) == ["group", "action", "n", "effect", "low", "high"]
    assert found.group.unique().tolist() == [
        "all", "treated", "supported", "ward = North", "ward = Süd"
    ]  # fmt: skip
    for _, row in found[found.group != "supported"].iterrows():
        members = {"all": table.age > 0, "treated": table.treat == row.action}.get(
            row.group, table.ward == row.group[7:]
        )
        truth = table[row.action][members].mean()
        assert row.n == members.sum()
        assert near(row, truth) and near(row, truth, "dr_")
    assert set(found.strongest) == {"sick"}
    assert '"walk"' in found.attrs["notes"][0] and '"drug"' in found.attrs["notes"][1]


def test_the_second_opinion_speaks_up_when_the_model_is_wrong(lines):
    rng = np.random.default_rng(1)
    table = people({"drug": lambda t: 0}, n=1500)
    treated = rng.random(len(table)) < np.where(table.sick.abs() > 1, 0.8, 0.2)
    table = table.assign(treat=np.where(treated, "drug", "none"), y=table.y + table.sick**2)
    found = study_of(table).summary()
    assert found.low[0] > 0.5 and near(found.iloc[0], 0, "dr_")
    assert any("outside the doubly robust interval" in note for note in found.attrs["notes"])


def test_outcomes_that_are_missing_at_random_do_not_bias_it(lines):
    table = people({"drug": by_age}, n=1500)
    lost = (table.age > 50) & (np.random.default_rng(0).random(len(table)) < 0.6)
    found = study_of(table.assign(y=table.y.mask(lost))).summary()
    assert found.n.tolist()[:2] == [1500, (table.treat == "drug").sum()]
    assert near(found.iloc[0], table.drug.mean(), "dr_")
    assert not near(found.iloc[0], table.drug[~lost].mean(), "dr_")


def test_other_targets_get_their_own_average(lines):
    targets = people({"drug": by_age}, seed=1).query("age >= 55").drop(columns=["treat", "y"])
    study = study_of(people({"drug": by_age}, n=1000))
    found = study.summary(targets.assign(batch=np.arange(len(targets)) % 2), by="batch")
    assert found.group.tolist() == ["all", "supported", "batch = 0", "batch = 1"]
    assert near(found.iloc[0], targets.drug.mean(), "dr_") and found.dr_low[0] > 1
    assert any("'batch' is no covariate" in note for note in found.attrs["notes"])
    few = study.summary(targets.head(1)).iloc[0]
    assert few.n == 1 and near(few, targets.drug.iloc[0]) and np.isnan(few.dr_effect)


def test_lower_is_better_only_turns_the_signs(lines):
    table = people({"drug": lambda t: 1}, n=90)
    up = study_of(table, action_cost={"drug": 0.2}).summary().iloc[0]
    down = study_of(table.assign(y=-table.y), better="lower", action_cost={"drug": 0.2}).summary()
    turned = [-up.effect, -up.high, -up.low, -up.dr_effect, -up.dr_high, -up.dr_low]
    assert down.loc[0, NUMBERS].tolist() == pytest.approx([*turned, up.confounder_needed])


def test_a_two_valued_outcome_is_a_difference_in_chance(lines):
    table = people({"drug": lambda t: 0})
    chance = 0.5 + 0.1 * table.sick - 0.25 * (table.treat == "drug")
    died = 1 * (np.random.default_rng(0).random(len(table)) < chance)
    found = study_of(table.assign(y=died), better="lower").summary()
    assert near(found.iloc[0], -0.25) and near(found.iloc[0], -0.25, "dr_")
    assert "percentage points" in found.attrs["notes"][0]


def test_a_cost_leaves_the_effect_and_moves_the_verdict(lines):
    table = people({"drug": lambda t: 1}, n=90, noise=0.5)
    found = study_of(table).summary()
    free = found.iloc[0]
    assert f"must explain {free.confounder_needed:.1%}" in found.attrs["notes"][0]
    dear = study_of(table, action_cost={"drug": free.effect}).summary().iloc[0]
    assert (dear.effect, dear.cost) == pytest.approx((free.effect, free.effect))
    assert (free.status, dear.status) == ("clear", "doubtful")
    assert dear.confounder_needed < 1e-6 < 0.3 < free.confounder_needed


def test_an_average_over_units_that_nobody_treats_says_so(lines):
    table = people({"drug": lambda t: 1}, n=900, confounding=0)
    study = study_of(table[(table.treat == "none") | (table.age < 32)])
    assert study.summary(table).status.tolist() == ["unsupported", "unsupported", "clear"]
    found = study.summary()
    assert found.status.tolist() == ["unsupported", "clear", "clear"]
    assert np.isnan(found.confounder_needed[0]) and found.unsupported[0] > 0.5
    assert (
        "'treated'" in found.attrs["notes"][0] and "cannot be relied on" in found.attrs["notes"][0]
    )


def test_copies_within_clusters_do_not_narrow_the_second_opinion(lines):
    table = people({"drug": lambda t: 1}, n=90).assign(patient=np.arange(90))
    visits = pd.concat([table] * 4, ignore_index=True)
    visits["y"] += np.random.default_rng(0).normal(0, 0.01, len(visits))
    copies = study_of(pd.concat([table] * 4, ignore_index=True), genuine=["rows"])
    once, *often = (
        each.summary().eval("dr_high - dr_low")[0]
        for each in (study_of(table), study_of(visits, cluster="patient"), copies)
    )
    assert min(often) > 0.7 * once  # as separate rows, they would halve it


def test_the_order_of_the_rows_changes_nothing(lines):
    table = people({"drug": by_age}, n=90)
    table.loc[:5, "y"] = np.nan
    found = [study_of(each).summary(by="age") for each in (table, table[::-1])]
    pd.testing.assert_frame_equal(*map(pd.DataFrame, found), rtol=1e-5)


def test_groups_are_in_the_analyst_s_words_and_leave_nobody_out(lines):
    table = people({"drug": by_age}, n=80).assign(
        age=[*range(20, 99), np.nan],
        smoker=["Yes", "No"] * 40,
        income=[0] * 50 + list(range(11_111, 41_111, 1000)),
        seen=pd.date_range("2020-01-01", periods=80),
    )
    labels = {"age": {"name": "Age", "unit": "years"}, "ward": {"values": {"Süd": "South"}}}
    study = study_of(table, labels=labels)
    expected = {
        "age": ["Age < 40 years", "40 years ≤ Age < 59 years", "59 years ≤ Age < 79 years",
                "Age ≥ 79 years", "Age is missing"],
        "ward": ["ward = North", "ward = South"],
        "smoker": ["smoker = No", "smoker = Yes"],
        "income": ["income < 1000", "1000 ≤ income < 21,000", "income ≥ 21,000"],
        "treat": ["treat = none", "treat = drug"],
    }  # fmt: skip
    for by, names in expected.items():
        found = study.summary(by=by).iloc[3:]
        assert found.group.tolist() == names and found.n.sum() == 80
    assert study.summary(by="seen").group[3] == "seen < 2020-01-21"


@pytest.mark.parametrize(("by", "words"), [("y", "cannot be the outcome"), ("agee", "mean 'age'")])
def test_a_wrong_by_is_refused(lines, by, words):
    with pytest.raises(InputError, match=words):
        study_of(people({"drug": by_age}, n=60)).summary(by=by)


def test_a_driver_is_told_from_a_covariate_that_only_goes_along_with_it(lines):
    table = people({"drug": by_age, "diet": lambda t: -1.5 * (t.ward == "Süd")}, n=1500)
    table["tenure"] = table.age + np.random.default_rng(0).normal(0, 10, len(table))
    found = study_of(table, covariates=["age", "sick", "ward", "tenure"]).drivers()
    clear = found[found.clear].set_index("covariate")
    assert clear.action.to_dict() == {"age": "drug", "ward": "diet"}
    assert (clear.lowest["ward"], clear.highest["ward"]) == ("ward = Süd", "ward = North")
    assert clear.difference.tolist() == pytest.approx(
        clear.index.map({"age": 4.5, "ward": 1.5}), abs=0.4
    )
    assert clear.share.min() > 0.85


def test_an_effect_that_only_a_combination_explains_is_mentioned(lines, monkeypatch):
    table = people({"drug": lambda t: by_age(t) * t.sick}, n=400)
    plain = study_of(table).drivers().attrs["notes"]
    design = Lines.design
    monkeypatch.setattr(
        Lines, "design", staticmethod(lambda x: np.column_stack([design(x), x[:, 0] * x[:, 1]]))
    )
    notes = study_of(table).drivers().attrs["notes"]
    assert "combinations of covariates" in notes[1] and "combinations" not in " ".join(plain)


def test_nothing_drives_an_effect_that_is_the_same_for_all():
    found = study_of(people({"drug": lambda t: 1}, n=150)).drivers()
    assert len(found) == 3 and not found.clear.any()
    assert found.attrs["notes"][0].startswith("No single covariate clearly drives")


def test_by_takes_names_as_covariates_does_and_a_cluster_s_numbers_are_codes(lines):
    table = people({"drug": by_age}, n=96).assign(site=np.arange(96) % 8)
    study = study_of(table.assign(**{"a, b": table.ward}), cluster="site")
    groups = study.summary(by="ward, site, WARD").group[3:].tolist()
    assert groups == ["ward = North", "ward = Süd", *(f"site = {each}" for each in range(8))]
    assert study.summary(by="a, b").group[3] == "a, b = North"


def test_a_missing_second_opinion_is_explained(lines):
    table = people({"drug": by_age}, n=90)
    few = study_of(table).summary(table.head(5))
    assert few.dr_effect.isna().all() and "targets for a dr_effect: 'all'" in repr(few)
