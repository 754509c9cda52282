import pytest

from dmal_utils.study import InputError

LABELS = {
    "y": {"name": "weight gain", "unit": "kg"},
    "treat": {"name": "the therapy", "values": {"none": "rest", "drug": "aspirin"}},
    "age": {"name": "Age", "unit": "years"},
    "smoker": {"values": {"Yes": "smokes"}},
    "bmi": "Body mass index",
}


def test_the_question_has_words_a_unit_and_a_direction(make):
    wording = make(labels=LABELS, better="lower").wording
    assert wording.question("outcome", 1) == (
        'Suppose that the therapy had been "aspirin". What would weight gain have been, in kg? '
        "For weight gain, lower is better."
    )
    assert '"rest" or "aspirin"' in wording.question("comparison", 0)
    assert "weight gain (kg) with treat = drug (aspirin), minus" in wording.effect


@pytest.mark.parametrize(("better", "good"), [("lower", "alive"), ("higher", "dead"), (0, "alive")])
def test_a_two_valued_outcome_names_its_good_value(better, good, make, clinic):
    labels = {"y": {"values": {0: "alive", 1: "dead"}}}
    wording = make(clinic.assign(y=1 * (clinic.y > 0)), better=better, labels=labels).wording
    assert wording.question("outcome", 0).endswith(f'"alive" or "dead"? For y, "{good}" is better.')
    assert 'the chance of "dead"' in wording.hint("outcome")
    assert [wording.own_outcome(typed) for typed in (" Dead", "30%")] == ["1", "30%"]


def test_the_expert_sees_the_shown_columns_in_words(make, clinic):
    clinic = clinic.assign(note="frail", smoker="yes")
    wording = make(clinic, labels=LABELS, shown=["note", "AGE", "smoker"]).wording
    assert wording.record(0) == {"note": "frail", "Age (years)": clinic.age[0], "smoker": "smokes"}
    assert list(make().wording.record(0)) == ["age", "bmi", "ward", "smoker", "treat", "y"]


def test_a_stata_files_own_labels_are_the_defaults(make, clinic, tmp_path):
    clinic.assign(treat=1 * (clinic.treat == "drug")).to_stata(
        path := tmp_path / "r.dta",
        variable_labels={"y": "weight gain", "treat": "the therapy"},
        value_labels={"treat": {0: "rest", 1: "aspirin"}},
    )
    wording = make(path, control=None, labels={"y": {"unit": "kg"}}).wording
    assert wording.question("outcome", 1).startswith(
        'Suppose that the therapy had been "aspirin". What would weight gain have been, in kg?'
    )


def test_columns_with_one_name_stay_apart(make):
    headings = make(labels={"age": "Size", "bmi": "size"}).wording.headings
    assert headings[:2] == ["Size [age]", "size [bmi]"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": {"agee": "Age"}}, "Did you mean 'age'"),
        ({"labels": {"age": {"units": "years"}}}, "has 'units', but can have 'name', 'unit'"),
        ({"labels": {"age": 3}}, "needs text"),
        ({"labels": ["age"]}, "maps a column"),
        ({"labels": {"treat": {"values": {0: "rest"}}}}, "has words for '0', not for"),
        ({"labels": {"treat": {"values": {"None": "a", "drug": "A"}}}}, "not its own"),
        ({"labels": {"treat": {"values": {"None": "drug"}}}}, "not its own"),
        ({"shown": ["wart"]}, "Did you mean 'ward'"),
        ({"shown": []}, "names no column"),
    ],
)
def test_a_slip_in_the_labels_is_named(changes, cause, make):
    with pytest.raises(InputError, match=cause):
        make(**changes)
