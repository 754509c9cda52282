"""Whatever a person gives as an answer is read as it was meant, or refused with advice."""

import re

import numpy as np
import pytest

from dmal_utils.study import InputError
from dmal_utils.study.answers.given import as_given, far_outside, read_answer
from dmal_utils.study.answers.log import AnswerLog


@pytest.fixture(scope="module")
def kg(make):
    return make(labels={"y": {"name": "Gain", "unit": "kg"}}).wording


@pytest.fixture
def two_valued(make, clinic):
    def two_valued(bad, good, better=None, **options):
        records = clinic.assign(y=np.where(clinic.y > 0, good, bad))
        return make(records, better=good if better is None else better, **options).wording

    return two_valued


def read(wording, given, **options):
    answer = read_answer(wording, "outcome", 0, 1, given, **options)
    return answer.value, answer.upper, answer.is_label


@pytest.mark.parametrize(
    ("value", "upper", "spellings"),
    [
        (2.5, None, [2.5, "2.5", " 2,5 ", "2.5 kg", "25e-1", np.float32(2.5), "2.5-2.5"]),
        (-0.001, None, ["-1e-3", "−0,001", "–0.001"]),
        (1.234, None, [1.234, "1.234"]),
        (5, 8, ["5-8", "5 to 8", "5–8", "5 - 8 kg", "5..8", "Between 5 and 8", (5, 8), ["5", 8]]),
        (-3, -1, ["-3 to -1", "-3--1", "-3 – −1", np.array([-3, -1])]),
        (-3, 1.5, ["-3-1,5"]),
        (None, None, ["don't know", "Don’t know.", "I do not know", "?", "DK", "not sure"]),
    ],
)
def test_numbers_ranges_and_dont_knows(value, upper, spellings, kg):
    assert [read(kg, given) for given in spellings] == [(value, upper, False)] * len(spellings)


@pytest.mark.parametrize(
    ("cause", "spellings"),
    [
        ("finite number", [None, np.nan, "", "inf", "lots", True, "1-2-3", (1, 2, 3), (1, None)]),
        ("too large", [1e200, "-1e101", "1 to 1e200"]),
        ("Write 5000 or 5.", ["5,000", "5,000-6,000"]),
        ("Write 1234 or 1,2340.", ["1,234"]),
        ("could mean 30 or 0.3.", ["30%", "20-30%"]),
        ("lower end", ["8-5", (8, 5)]),
    ],
)
def test_refusals_say_what_to_write(cause, spellings, kg):
    for given in spellings:
        with pytest.raises(InputError, match=re.escape(cause)):
            read(kg, given)


@pytest.mark.parametrize("date", ["08-May", "May-40", "5/8/2027", "2027-05-08 00:00:00", "08. Mai"])
def test_a_range_that_became_a_date_is_not_guessed(date, kg):
    with pytest.raises(InputError, match="made a date of it"):
        read(kg, date, mark=".")


def test_the_study_decides_the_decimal_mark(make):
    def wording(decimal):
        return make(decimal=decimal).wording

    assert [read(wording("."), given)[0] for given in ("5,000", "5.000")] == [5000, 5]
    assert [read(wording(","), given)[0] for given in ("5,000", "5.000", 1.234)] == [5, 5000, 1.234]
    with pytest.raises(InputError, match="Write 1234 or 1.2340"):
        read(wording(","), "1.234", mark=".")  # as a workbook's number 1.234 is read


def test_an_outcome_in_percent_takes_its_sign(make):
    assert read(make(labels={"y": {"unit": "%"}}).wording, "20-30%") == (20, 30, False)


def test_labels_and_chances(two_valued):
    wording = two_valued(0, 1, labels={"y": {"values": {0: "ill", 1: "cured"}}})
    assert {read(wording, given) for given in (1, "1", True, "Cured")} == {(1, None, True)}
    assert {read(wording, given) for given in (1.0, "1.0", "1,0", "100%")} == {(1, None, False)}
    assert read(wording, "0%") == (0, None, False)
    assert read(wording, "33.3 %") == (0.333, None, False)
    ranges = ("20-40%", "20% to 40%", (0.2, 0.4))
    assert {read(wording, given) for given in ranges} == {(0.2, 0.4, False)}
    for given in ("30", "20-40"):
        with pytest.raises(InputError, match=f"For a percentage, write {given}%"):
            read(wording, given)
    with pytest.raises(InputError, match="between 0 and 1"):
        read(wording, "130%")


def test_a_number_is_never_taken_for_the_opposite_label(two_valued):
    with pytest.raises(InputError, match="'1_yes', '0_no'"):
        read(two_valued("1_yes", "0_no"), "1")
    coded = two_valued(1, 2)
    assert [read(coded, given) for given in (1, 2.0)] == [(0, None, True), (1, None, True)]
    with pytest.raises(InputError, match="Write 1 for the label, or 100%"):
        read(coded, 1.0)


def test_a_real_label_wins(two_valued, make, clinic, kg):
    assert read(two_valued("unknown", "5-8"), "Unknown") == (0, None, True)
    assert read(two_valued("unknown", "5-8"), "5-8") == (1, None, True)
    drug_dk = make(clinic.replace("drug", "DK")).wording
    assert read_answer(drug_dk, "comparison", 0, None, "dk").action == 1
    assert read_answer(kg, "comparison", 0, None, "dk").value is None


def test_the_receipt_repeats_the_answer(kg, two_valued):
    def said(wording, given):
        return as_given(wording, read_answer(wording, "outcome", 0, 1, given))

    assert [said(kg, given) for given in ("5-8", "?")] == ["5 to 8 kg", "don't know"]
    assert [said(two_valued("no", "yes"), given) for given in ("No", 0.07)] == ['"no"', "7%"]


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_far_outside_the_records(better, make, clinic):
    wording = make(clinic.assign(y=np.linspace(100, 200, 60)), better=better).wording
    doubts = {
        given: far_outside(wording, read_answer(wording, "outcome", 0, 1, given))
        for given in (51, 249, "?", 49, 251, "150-1500")
    }
    assert [given for given, doubt in doubts.items() if doubt] == [49, 251, "150-1500"]
    assert "from 100 to 200" in doubts[49]


def test_whatever_is_accepted_opens_again(kg, tmp_path):
    rng = np.random.default_rng(0)
    ends = np.sort(rng.normal(size=(60, 2)) * 10.0 ** rng.integers(-320, 99, (60, 2)))
    given = [pair if row % 2 else pair[0] for row, pair in enumerate(ends)]
    answers = [read_answer(kg, "outcome", row, 1, each) for row, each in enumerate(given)]
    AnswerLog(kg, tmp_path / "a.csv").add(answers)
    assert AnswerLog(kg, tmp_path / "a.csv").current() == answers
    assert [answer.value for answer in answers] == ends[:, 0].tolist()
