"""A study with named experts: who said what, what was learnt about them, and what they settle."""

import numpy as np
import pandas as pd
import pytest

from dmal_utils import Study
from dmal_utils.model.assessment import assess
from dmal_utils.study import InputWarning


def truth(clinic, n):
    """(unit, the action that it did not get, its expected outcome under that)."""
    for row in clinic.head(n).itertuples():
        other = "None" if row.treat == "drug" else "drug"
        yield row.id, other, (other == "drug") * (row.age - 50) / 10


def test_two_experts_both_count_in_either_order(fitted, clinic):
    tables = []
    for order in (["Ann", "Bo"], ["Bo", "Ann"]):
        study = fitted()
        for name in order:
            for unit, action, value in truth(clinic, 8):
                study.answer(unit, action, value + (name == "Bo") * (action == "drug"), expert=name)
            study.decide()
        assert len(study.answers) == 16
        tables.append(study.decide())
    assert tables[0].equals(tables[1])


def test_the_table_of_experts_names_a_lean_a_slip_and_a_dispute(fitted, clinic):
    study, said = fitted(trusted=["LAB"]), list(truth(clinic, 20))
    assert study.experts.empty
    for unit, action, value in said:
        study.answer(unit, action, value, expert="Ann")
        study.answer(unit, action, value + (1.5 if action == "drug" else -1.5), expert="Bo")
    with pytest.warns(InputWarning):
        study.answer(*said[3][:2], 85, expert="Ann")
    study.answer(*said[0], expert="lab")
    study.compare(said[0][0], "don't know", expert="Cy")
    experts = study.experts
    assert experts.answers.to_dict() == {"Ann": 20, "Bo": 20, "Cy": 0, "lab": 1}
    assert experts.dont_know.sum() == experts.trusted.sum() == 1 and experts.trusted["lab"]
    assert experts.lean_low.Ann < 0 < experts.lean_high.Ann
    assert experts.lean.Bo == pytest.approx(1.5, abs=0.3)
    assert experts.typical_error.Ann < 0.5 and experts.typical_error.Bo == pytest.approx(
        1.5, abs=0.3
    )
    assert experts.suspected_slips.Ann == [said[3][0]] and experts.suspected_slips.Bo == []
    assert len(experts.disagreements.Bo) == 20
    assert "favour treat = drug" in repr(experts)
    assert f"Ann gave 1 suspected slip, which counts for little: unit '{said[3][0]}'" in repr(
        study.decide()
    )


def test_a_lean_is_in_the_effects_direction_when_lower_is_better(make, clinic):
    study = make(better="lower")
    for unit, action, value in truth(clinic, 20):
        study.answer(unit, action, value + (1.5 if action == "drug" else -1.5))
    assert study.experts.lean[""] == pytest.approx(1.5, abs=0.3)
    assert "favour treat = None" in repr(study.experts)


def test_dont_know_changes_nothing_and_is_put_only_to_others(fitted):
    study = fitted()
    before, (unit, action, _) = study.decide(), study.suggest(expert="Ann").iloc[0]
    study.answer(unit, action, "don't know", expert="Ann")
    assert study.decide().type_s.equals(before.type_s)
    assert unit not in study.suggest(n=200, expert="ann").unit.tolist()
    assert study.suggest(expert="Bo").unit[0] == unit


def with_a_gap(seed):
    """Nobody over 60 was treated. The treatment adds 2 to the outcome at every age."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 85, 300)
    treat = 1 * ((rng.random(300) < 0.5) & (age < 60))
    table = pd.DataFrame({"age": age, "treat": treat, "y": 2 * treat + rng.normal(0, 1, 300)})
    return table, Study(table, treatment="treat", outcome="y", better="higher", covariates="age")


@pytest.fixture(scope="module")
def gap():
    return with_a_gap(0)


def test_true_answers_mostly_settle_a_gap_even_if_they_match_the_nearest_records():
    statuses = []
    for table, study in map(with_a_gap, range(6)):
        for unit in table.index[table.age > 68][:8]:
            study.answer(unit, 1, 2.0)
        statuses += study.decide(pd.DataFrame({"age": [75]})).status.tolist()
    assert statuses.count("expert") >= 4


@pytest.mark.parametrize(
    ("ages", "said"),
    [
        ((68, 85), 0.0),  # the expert does not confirm the records' guess
        ((20, 50), 2.0),  # the answers are about units that the records cover
    ],
)
def test_other_answers_do_not_settle_a_gap(ages, said, gap):
    table, first = gap
    study = Study(table, treatment="treat", outcome="y", better="higher", covariates="age")
    study.beliefs.from_records = first.beliefs.from_records
    targets = pd.DataFrame({"age": [35, 75, 200]})
    assert study.decide(targets).status.tolist() == ["clear", "unsupported", "unsupported"]
    for unit in table.index[table.age.between(*ages) & (table.treat == 0)][:8]:
        study.answer(unit, 1, said)
    assert study.decide(targets).status.tolist() == ["clear", "unsupported", "unsupported"]


def test_nothing_rests_on_an_expert_who_seems_not_to_see_the_effect(gap):
    """The very same answer thirty times is what a fixed belief would give."""
    table, first = gap
    study = Study(table, treatment="treat", outcome="y", better="higher", covariates="age")
    study.beliefs.from_records = first.beliefs.from_records
    for unit in table.index[table.age > 68][:30]:
        study.answer(unit, 1, 3.0)
    posterior = study.beliefs.given(study.log.current())
    assert np.mean(assess(posterior, "").signal > 0) < 0.5
    decision = study.decide({"age": 75}).iloc[0]
    assert decision.type_s < 0.05 and decision.status == "unsupported"


def test_a_trusted_name_that_no_answer_has_is_noted(make, clinic):
    study = make(trusted=["the  LAB"])
    assert "Trusted" not in repr(study)
    study.answer(clinic.id[0], "drug", 1, expert="Lab")
    assert "Trusted, but without an answer: 'the LAB'. Answered: 'Lab'." in study.notes
    study.answer(clinic.id[0], "drug", 1, expert="The lab")
    assert "Trusted" not in repr(study)
