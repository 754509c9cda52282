import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dmal_utils.criteria import CRITERIA, decision_error
from dmal_utils.questions import Records, counterfactuals
from dmal_utils.study import InputError, InputWarning
from dmal_utils.study.checks.overlap import Overlap
from dmal_utils.study.policy import batches


@pytest.fixture
def cases():
    table = {"age": [25, 50, 75], "bmi": 26.0, "ward": "North", "smoker": "No"}
    return pd.DataFrame(table, index=["young", "middle", "old"])


def test_decisions_are_in_the_analysts_labels_and_units(fitted, cases):
    decisions = fitted().decide(cases)
    assert list(decisions) == [
        "action",
        "effect",
        "effect_sd",
        "type_s",
        "type_s_error",
        "regret",
        "status",
    ]
    assert decisions.action[["young", "old"]].tolist() == ["None", "drug"]
    assert decisions.status.tolist() == ["clear", "doubtful", "clear"]
    assert decisions.effect.to_numpy() == pytest.approx([-2.5, 0, 2.5], abs=1)
    for shown in (repr(decisions), decisions._repr_html_()):
        assert "y with treat = drug, minus that with treat = None" in shown
        assert "no unmeasured confounding" in shown


def test_better_turns_the_action_and_control_turns_the_effect(make, cases):
    decisions = make(better="lower", control="drug").decide(cases).drop("middle")
    assert decisions.action.tolist() == ["drug", "None"]
    assert decisions.effect.to_numpy() == pytest.approx([2.5, -2.5], abs=1)


@pytest.mark.parametrize(
    ("labels", "better", "rises", "good_answer"),
    [((1, 0), "lower", False, 0.02), (("ill", "cured"), "Cured", True, "98%")],
)
def test_binary_outcomes(labels, better, rises, good_answer, clinic, make, cases):
    study = make(clinic.assign(y=[labels[good] for good in clinic.y > 0]), better=better)
    before = study.decide(cases)
    assert before.action[["young", "old"]].tolist() == ["None", "drug"]
    assert 0 < before.effect["old"] * (1 if rises else -1) < 1
    for unit in clinic.query("treat == 'None' and 42 < age < 58").id:
        study.answer(unit, "drug", good_answer)
    assert (study.decide(cases).effect - before.effect)["middle"] * (1 if rises else -1) > 0.05
    for wrong in (1.5, "maybe", None):
        with pytest.raises(InputError, match="between 0 and 1"):
            study.answer(clinic.id[0], "drug", wrong)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_comparisons_move_the_effect_their_way(better, clinic, make, cases):
    sign = 1 if better == "higher" else -1
    study = make(clinic.assign(y=sign * clinic.y), better=better, trusted=[""])
    before = study.decide(cases)
    for unit, age in clinic.query("35 < age < 65")[["id", "age"]].to_numpy():
        study.compare(unit, "drug" if age > 44 else "None")
    after = study.decide(cases)
    assert sign * (after.effect - before.effect)["middle"] > 0.1
    assert after.records_type_s.equals(before.type_s)
    assert after.records_action.equals(before.action)


def test_values_that_the_records_lack_widen_the_doubt(fitted, cases):
    study = fitted()
    known = study.decide(cases)
    for change in ({"ward": "East"}, {"smoker": None}):
        new = study.decide(cases.assign(**change))
        assert (new.effect_sd > 1.2 * known.effect_sd).all()
        assert (new.status == "unsupported").all()
        assert "widens the doubt for 3 rows" in repr(new)


@pytest.mark.parametrize(
    "chance",
    [
        lambda x: expit(3 * x[:, 0]),
        lambda x: np.where(np.abs(x[:, 0]) < 0.4, 0, 0.5),
        lambda x: np.where((x[:, 0] > 0) & (x[:, 1] > 0), 1, 0.4),
        lambda x: np.where(x[:, -1] == 2, 0, 0.3),
    ],
    ids=["trend", "band", "corner", "level"],
)
def test_unsupported_follows_the_true_propensity(chance):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(2000, 8)), rng.integers(0, 6, 2000)])
    records = Records(x[:1500], 1 * (rng.random(1500) < chance(x[:1500])), np.zeros(1500))
    flagged = Overlap(records, np.arange(9) == 8).unsupported(x[1500:])
    rarer = np.minimum(chance(x[1500:]), 1 - chance(x[1500:]))
    assert flagged[rarer < 0.02].mean() > 0.9
    assert flagged[rarer > 0.15].mean() < 0.05


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        (lambda t: {"later": 3 * t.y + 0.01 * t.age}, "'later' all but determines the outcome"),
        (lambda t: {"dose": (t.treat == "drug") * t.age}, "'dose' all but determines the treatm"),
        (lambda t: {"after": t.y + t.age}, "'after', 'age' together"),
        (lambda t: {"line": np.arange(60)}, "'line' numbers the rows"),
    ],
)
def test_leaks_are_named(extra, warning, clinic, make):
    columns = extra(clinic)
    with pytest.warns(InputWarning, match=warning):
        study = make(clinic.assign(**columns), covariates=["age", "ward", *columns])
    assert warning in str(study)
    assert "Warning" not in str(make())


@pytest.mark.parametrize("name", ["decision_entropy", "targeted_ig", "eig", "uncertainty"])
def test_any_criterion_can_choose(name, fitted, cases):
    study = fitted()
    cohort, posterior = study.cohort, study.beliefs.from_records
    scores = CRITERIA[name](posterior, counterfactuals(cohort.records), cohort.targets(cases).x)
    for criterion in (name, CRITERIA[name]):
        questions = study.suggest(cases, n=3, criterion=criterion)
        assert questions.unit[0] == cohort.units[cohort.rows[scores.argmax()]]
        assert questions.unit.is_unique


@pytest.mark.parametrize("criterion", ["decision_error", "eig", "uncertainty"])
def test_no_criterion_prefers_a_dear_question(criterion, fitted, clinic, cases):
    dear = dict.fromkeys(clinic.id[:40], 1e6)
    assert not set(fitted().suggest(cases, n=6, criterion=criterion, costs=dear).unit) & set(dear)


def test_the_first_question_is_the_criterions_choice(fitted, cases):
    study = fitted()
    cohort, posterior = study.cohort, study.beliefs.from_records
    x = cohort.targets(cases).x
    gains = decision_error(posterior, counterfactuals(cohort.records), x)
    first = study.suggest(cases).iloc[0]
    assert first.unit == cohort.units[cohort.rows[gains.argmax()]]
    assert first.action == cohort.actions.labels[1 - cohort.records.action[gains.argmax()]]
    assert first.expected_type_s == pytest.approx(
        posterior.effect(x).type_s.mean() - gains.max(), abs=1e-4
    )


def test_a_batch_avoids_twins_and_its_errors_fall(clinic, make):
    twins = pd.concat([clinic.head(25).assign(id=lambda t, c=c: t.id + c) for c in "abc"])
    twins["y"] += np.random.default_rng(0).normal(0, 1, 75)
    study = make(twins)
    for kind in ("outcome", "comparison"):
        questions = study.suggest(n=5, kind=kind)
        assert questions.unit.str[:3].nunique() >= 4
        assert (np.diff(questions.expected_type_s) < 0).all()


def test_the_shortcuts_for_large_tables_lose_little(fitted, monkeypatch):
    exact = fitted().suggest(n=4).expected_type_s.to_numpy()
    monkeypatch.setattr(batches, "MOST_CONTESTS", 30)
    monkeypatch.setattr(batches, "SHORTLIST", 20)
    assert fitted().suggest(n=4).expected_type_s.to_numpy() == pytest.approx(exact, abs=0.01)


def test_exclusions_costs_and_answers_steer_the_choice(fitted, clinic, cases):
    study = fitted()
    unit, action, _ = study.suggest(cases).iloc[0]
    for setting in ({"exclude": unit}, {"exclude": [(unit, action)]}, {"costs": {unit: 100}}):
        assert study.suggest(cases, **setting).unit[0] != unit
    second = study.suggest(cases, n=2).unit[1]
    assert study.suggest(cases, costs={second: 1e-3}).unit[0] == second
    study.answer(unit, action, 0)
    assert sorted([unit, *study.suggest(cases, n=200).unit]) == sorted(clinic.id)
    assert "No question remains" in repr(study.suggest(cases, exclude=clinic.id))


def test_suggesting_stops_and_says_why(make, clinic, cases):
    study = make(trusted=[""])
    enough = study.suggest(cases.drop("middle"), n=5, tolerance=0.05)
    assert enough.empty and "No question is needed" in repr(enough)
    middle = cases.loc["middle"]
    tolerance = 0.9 * study.decide(middle).type_s.iloc[0]
    some = study.suggest(middle, n=50, tolerance=tolerance)
    assert (some.expected_type_s <= tolerance).tolist() == [False] * (len(some) - 1) + [True]
    useless = study.suggest(cases.loc[["old"]], exclude=clinic.id[1:], tolerance=1e-9)
    assert useless.empty and "No remaining question would help" in repr(useless)
    assert "Not safe" in repr(study.suggest(cases.assign(ward="East"), tolerance=0.49))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s, unit: s.answer("nobody", "drug", 1), "Unknown unit 'nobody'"),
        (lambda s, unit: s.answer(unit, 1, 1), "1 is not a value of 'treat'"),
        (lambda s, unit: s.answer(unit, "drug", "high"), "cannot be 'high'"),
        (lambda s, unit: s.answer(unit, "drug", True), "cannot be True"),
        (lambda s, unit: s.answer(unit, "drug", np.nan), "cannot be nan"),
        (lambda s, unit: s.answer(unit, "drug", "1,234"), "Write 1234 or 1,2340"),
        (lambda s, unit: s.compare(unit, "both"), "'both' is not a value"),
        (lambda s, unit: s.undo(), "no answer to undo"),
        (lambda s, unit: s.suggest(n=0), "from 1 to 200"),
        (lambda s, unit: s.suggest(kind="guess"), "'outcome' or 'comparison'"),
        (lambda s, unit: s.suggest(criterion="best"), "a function or one of 'decision_error'"),
        (lambda s, unit: s.suggest(costs={unit: 0}), "above 0"),
        (lambda s, unit: s.suggest(exclude=["nobody"]), "Unknown unit"),
        (lambda s, unit: s.decide(tolerance=5), "between 0 and 0.5"),
        (lambda s, unit: s.decide({"age": 3}), "the table of targets has no column 'bmi'"),
    ],
)
def test_bad_calls_are_refused_and_record_nothing(call, cause, make, clinic):
    study = make()
    with pytest.raises(InputError, match=cause):
        call(study, clinic.id[0])
    assert study.answers.empty


def test_units_are_the_tables_index_and_not_positions(clinic, make):
    study = make(clinic.set_axis(range(59, -1, -1)), id=None)
    study.answer(0, "drug", 1)
    assert study.log.current()[0].row == 59
