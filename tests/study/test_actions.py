"""Two to ten actions and clusters are read, and what only looks like an action is refused."""

import numpy as np
import pandas as pd
import pytest

from dmal_utils.simulation import awkward
from dmal_utils.study import InputError
from dmal_utils.study.checks.leaks import leaks
from dmal_utils.study.checks.overlap import Overlap, separate_choices
from dmal_utils.study.reading.cohort import Cohort


def table_of(counts):
    treat = [label for label, times in counts.items() for _ in range(times)]
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(len(treat), 2)), columns=["x", "y"]).assign(treat=treat)


def cohort(table, **changes):
    roles = {"treatment": "treat", "outcome": "y", "better": "higher", "covariates": ["x"]}
    return Cohort(
        table, **roles | dict.fromkeys(["id", "control", "categorical", "missing"]) | changes
    )


@pytest.mark.parametrize(
    "labels",
    [
        ("No E-Mail", "Mens E-Mail", "Womens E-Mail"),
        ("none", "dose 5", "dose 10", "dose 20"),
        ("Control", "A", "B", "C"),
        ("none", "A", "AB", "B"),
        ("ZDV", "ddI", "ZDV+ddC", "ZDV+ddI"),
        ("placebo", "DrugA", "DrugB"),
        ("same price", "price 5%", "price -5%"),
        ("none", "type I", "type II", "type III"),
        ("0 mg", "1.5 mg", "15 mg"),
        ("对照", "药物一", "药物二"),
        (0, 1, 2, 3),
        (0, 3, 9),
        (0, 2.5, 10, 25),
        tuple(range(10)),
    ],
)
@pytest.mark.parametrize("sizes", [(30,), (300, 200, 30)])
def test_real_arms_pass_in_their_natural_order(labels, sizes):
    table = table_of(dict(zip(labels, sizes * 10, strict=False))).sample(frac=1, random_state=0)
    read = cohort(table, control=labels[0] or None)
    assert read.actions.labels == labels
    assert [labels[code] for code in read.records.action] == table.treat.iloc[read.rows].tolist()


@pytest.mark.parametrize(
    ("usual", "stray", "times", "cause"),
    [
        (("placebo", "drug"), "placbo", 100, "another spelling"),
        (("placebo", "drug"), "plasibo", 15, "another spelling"),
        (("placebo", "drug"), "drgu", 60, "another spelling of 'drug'"),
        (("placebo", "drug"), "dru", 15, "another spelling of 'drug'"),
        (("control", "treated"), "ctrl", 60, "another spelling of 'control'"),
        (("control", "treated"), "treat", 60, "another spelling of 'treated'"),
        (("none", "dose 10"), "dose_10", 60, "another spelling of 'dose 10'"),
        (("none", "régime"), "regime", 60, "another spelling"),
        (("placebo", "drug"), "N/A", 60, "code for a missing value"),
        (("placebo", "drug"), 99, 60, "code for a missing value"),
        (("placebo", "drug"), "see notes", 3, "too rare"),
        (("No", "Yes"), "Y", 60, "no and yes"),
        ((0, 1), 9, 60, "code for a missing value"),
        ((0, 10, 20), 99, 60, "code for a missing value"),
        ((0, 1), -1, 20, "code for a missing value"),
        ((0, 1), 2, 4, "too rare"),
    ],
)
def test_a_stray_is_no_action_until_it_is_called_genuine(usual, stray, times, cause):
    table = table_of(dict.fromkeys(usual, 100) | {stray: times})
    with pytest.raises(InputError, match=f"{cause}.*genuine="):
        cohort(table, control=usual[0])
    assert cohort(table, control=usual[0], missing={"treat": stray}).actions.labels == usual
    assert stray in cohort(table, control=usual[0], genuine="treat").actions.labels


def test_like_names_in_like_numbers_are_actions():
    labels = ("email", "mail", "prednisolone", "prednisone")
    assert cohort(table_of(dict.fromkeys(labels, 30)), control="email").actions.labels == labels


def test_a_dose_is_no_set_of_actions():
    with pytest.raises(InputError, match="2 to 10 actions.*has 11"):
        cohort(table_of(dict.fromkeys(range(11), 20)), genuine="treat")
    with pytest.raises(InputError, match="too rare"):
        cohort(table_of({0: 12} | dict.fromkeys([1.2, 2.7, 3.1, 4.4, 6.5], 1)))


@pytest.mark.parametrize("stray", [2, 0.5, 11, -1])
@pytest.mark.parametrize("better", ["higher", 1])
@pytest.mark.parametrize(("events", "strays"), [(8, 1), (40, 3)])
def test_a_stray_does_not_turn_a_two_valued_outcome_into_amounts(stray, better, events, strays):
    y = [1] * events + [0] * (80 - events - strays) + [stray] * strays
    table = table_of({0: 40, 1: 40}).assign(y=y)
    with pytest.raises(InputError, match=f"index {80 - strays}: '{stray}.*other values are 0 or 1"):
        cohort(table, better=better)
    assert cohort(table, better=better, missing={"y": stray}).outcome.pair.labels == (0, 1)
    assert cohort(table, genuine="y").outcome.pair is None


def test_counts_of_rare_events_pass_unless_one_record_alone_makes_them_counts():
    rng, refused = np.random.default_rng(0), 0
    table = table_of({0: 200, 1: 200})
    for rate in np.geomspace(0.03, 1, 100):
        y = rng.poisson(rate, len(table))
        try:
            cohort(table.assign(y=y))
        except InputError:
            refused += (y > 1).sum() > 1
    assert refused <= 1


@pytest.fixture
def visits():
    return table_of({0: 30, 1: 30}).assign(patient=[f"P{n % 20}" for n in range(60)])


def test_clusters_follow_the_records_in_any_order(visits):
    twice = pd.concat([visits, visits.assign(patient=visits.patient + "b")], ignore_index=True)
    read = cohort(twice, cluster="patient")
    names = twice.patient.iloc[read.rows]
    assert read.clusters.tolist() == pd.factorize(names, sort=True)[0].tolist()
    shuffled = twice.sample(frac=1, random_state=0).reset_index(drop=True)
    assert np.array_equal(cohort(shuffled, cluster="patient").clusters, read.clusters)
    assert "In 40 clusters by patient, of 3 records each." in read.notes


def test_a_cluster_can_be_a_covariate_or_the_id(visits):
    assert cohort(visits, cluster="patient", covariates="x, patient").clusters.max() == 19
    assert (
        cohort(visits.assign(patient=range(60)), cluster="patient", id="patient").clusters is None
    )


def test_unusable_clusters_are_refused(visits):
    gap = visits.assign(patient=visits.patient.mask(visits.index == 7))
    for table, options, cause in (
        (gap, {}, "index 7: '' names no cluster"),
        (visits.assign(patient="P1"), {}, "the same 'patient'"),
        (visits, {"cluster": "treat"}, "cannot also be the cluster"),
        (visits, {"id": "patient"}, "duplicate id.*names each visit"),
    ):
        with pytest.raises(InputError, match=cause):
            cohort(table, **{"cluster": "patient"} | options)
    assert len(cohort(gap.assign(y=gap.y.mask(gap.index == 7)), cluster="patient").clusters) == 59


@pytest.mark.parametrize("actions", [2, 10])
def test_unequal_losses_are_noted_and_equal_ones_are_not(actions):
    rng, table = np.random.default_rng(0), table_of(dict.fromkeys(range(actions), 200))

    def warnings(chance):
        notes = cohort(table.assign(y=table.y.mask(rng.random(len(table)) < chance))).notes
        return [note for note in notes if note.startswith("Warning")]

    assert sum(len(warnings(0.15)) for _ in range(30)) <= 2
    (note,) = warnings((table.index % 2 == 0) & (table.treat == 1))
    assert "missing for 50% with treat = 1, but for 0% with treat = 0" in note


def test_a_covariate_that_gives_one_action_away_is_named():
    table = table_of(dict.fromkeys(range(4), 30))
    assert leaks(cohort(table)) == []
    (leak,) = leaks(cohort(table.assign(x=table.x + 20 * (table.treat == 2))))
    assert "'x' all but determines the treatment" in leak


def overlap_of(read):
    records, clusters = separate_choices(read)
    return Overlap(records, read.covariates.categorical, clusters=clusters)


def unsupported_share(read):
    return overlap_of(read).unsupported(read.records.x).mean()


def test_support_does_not_depend_on_which_visit_of_a_patient_comes_first():
    """Records are sorted by their outcome, which has no bearing on who got what."""
    rng, patient = np.random.default_rng(0), np.arange(600) // 4
    level = rng.normal(size=150)
    treat = 1 * (3 * level + rng.logistic(size=150) > 0)
    x = level[patient] + 0.5 * rng.normal(size=600)
    table = pd.DataFrame({"patient": patient, "x": x, "treat": treat[patient]})
    reads = [cohort(table.assign(y=rng.normal(size=600)), cluster="patient") for _ in range(4)]
    first, *others = (overlap_of(read).lacking(reads[0].records.x) for read in reads)
    assert 0.1 < first.any(axis=1).mean() < 0.5
    assert all(np.array_equal(first, each) for each in others)


@pytest.mark.parametrize("world", ["visits", "clinics", "copies"])
def test_the_checks_do_not_take_a_group_of_records_for_a_pattern(world):
    flagged = []
    for repetition in range(5):
        problem = awkward.draw(world, repetition, seed=1)
        records, names = problem.records, list("abcdef")
        table = pd.DataFrame(records.x, columns=names)
        table = table.assign(treat=records.action, y=records.outcome, site=problem.cluster)
        options = {"genuine": "rows"} if problem.cluster is None else {"cluster": "site"}
        read = cohort(table, covariates=names, **options)
        assert leaks(read) == []
        flagged.append(unsupported_share(read))
    assert np.mean(flagged) < 0.1


@pytest.mark.parametrize("by_site", [False, True])
def test_a_real_gap_or_leak_is_found_among_clusters(by_site):
    table = table_of({0: 1000}).assign(site=np.arange(1000) % (40 if by_site else 4))
    if by_site:
        table["x"] += 20 * (table.site % 2)
    read = cohort(table.assign(treat=1 * (table.x > 10 * by_site)), cluster="site")
    assert "'x' all but determines the treatment" in leaks(read)[0]
    assert unsupported_share(read) > 0.9
