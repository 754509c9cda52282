"""Codes, slips, copied rows and later measurements are caught, and real data passes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dmal_utils.study import InputError
from dmal_utils.study.checks.leaks import leaks
from dmal_utils.study.reading.codes import codes
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.slips import slips

REAL = {
    "earnings": lambda r, n: (r.lognormal(9.5, 1, n) * (r.random(n) > 0.35)).round(),
    "spend": lambda r, n: (r.lognormal(4, 1, n) * (r.random(n) < 0.01)).round(2),
    "counts": lambda r, n: r.negative_binomial(0.5, 0.25, n),
    "rare counts": lambda r, n: r.geometric(0.3, n) * (r.random(n) < 0.15),
    "lognormal": lambda r, n: r.lognormal(6, 2, n).round(),
    "Pareto": lambda r, n: (100 + 100 * r.pareto(1.1, n)).round(),
    "t(2)": lambda r, n: r.standard_t(2, n).round(2),
    "negatives": lambda r, n: r.normal(8, 6, n).round(),
    "ages to 99": lambda r, n: r.normal(70, 13, n).clip(18, 99).round(),
    "ages": lambda r, n: r.normal(55, 14, n).clip(18, 90).round(),
    "five points": lambda r, n: r.integers(1, 6, n),
    "nine points": lambda r, n: 1 + r.binomial(8, 0.55, n),
    "prices": lambda r, n: r.choice([9, 19, 29, 99], n),
    "doses": lambda r, n: r.choice([0, 1, 2, 40], n, p=[0.3, 0.3, 0.2, 0.2]),
    "yes or no": lambda r, n: r.integers(0, 2, n),
}


def draws(kind, sizes):
    return [1.0 * REAL[kind](np.random.default_rng([s, n]), n) for s in range(50) for n in sizes]


def cohort(table, **options):
    roles = {"treatment": "treat", "outcome": "y", "better": "higher", "id": None, "control": None}
    names = [name for name in table if name not in ("treat", "y")]
    return Cohort(table, covariates=names, categorical=(), missing=None, **roles, **options)


@pytest.mark.parametrize("kind", REAL)
def test_real_shapes_pass(kind):
    assert np.mean([bool(codes(x) or slips(x)) for x in draws(kind, (30, 100, 300, 1000))]) <= 0.01


def test_every_column_of_the_real_tables_passes():
    for name in ("nhefs.csv", "ihdp.csv"):
        table = pd.read_csv(Path(__file__).parents[2] / "data" / name).select_dtypes("number")
        columns = {each: table[each].dropna().to_numpy(float) for each in table}
        assert [each for each, x in columns.items() if codes(x) or slips(x)] == []


@pytest.mark.parametrize(
    ("kind", "value", "cells"),
    [
        *(("ages", -9, 1), ("ages", 999, 1), ("ages", 550, 1), ("yes or no", 9, 1)),
        *(("five points", 9, 1), ("earnings", -9, 1), ("earnings", 999999, 5)),
        *(("counts", 99, 5), ("counts", -1, 5), ("t(2)", -99, 5)),
    ],
)
def test_codes_and_slips_are_found(kind, value, cells):
    spoilt = [np.r_[x, [value] * cells] for x in draws(kind, (100, 1000))]
    assert np.mean([value in codes(x) + slips(x) for x in spoilt]) >= 0.95


@pytest.mark.parametrize(("name", "value"), [("y", -999), ("y", 1234.5), ("age", -9), ("age", 640)])
def test_a_stray_stops_the_study_until_it_is_explained(name, value, clinic, make):
    clinic.loc[7, name] = value
    with pytest.raises(InputError, match=f"'{name}', index 7: '{value}'.*`missing`.*genuine="):
        make(clinic)
    for options, kept in (({"missing": {name: value}}, False), ({"genuine": [name]}, True)):
        records = make(clinic, **options).cohort.records
        assert (value in np.c_[records.x, records.outcome]) == kept


def test_a_code_among_the_targets_is_refused_but_a_far_value_is_not(clinic, make):
    with pytest.raises(InputError, match="table of targets, column 'age', index 0: '-9'"):
        make().cohort.targets(clinic.head(1).assign(age=-9))
    assert make(genuine="age").cohort.targets(clinic.head(1).assign(age=-9)).x[0, 0] == -9
    assert make().cohort.targets(clinic.head(1).assign(age=640)).x[0, 0] == 640


def discrete(rng, rows, levels):
    x = rng.integers(0, levels, rows)
    y = 1 * (rng.random(rows) < 0.1 + 0.8 * x / levels)
    return pd.DataFrame({"x": x, "treat": np.arange(rows) % 2, "y": y})


@pytest.mark.parametrize("levels", [2, 10, 60, 400])
def test_chance_repeats_pass(levels):
    for seed in range(5):
        for rows in (40, 300, 3000):
            table = discrete(np.random.default_rng(seed), rows, levels)
            assert len(cohort(table, genuine="x").records) == rows
            rounded = table.assign(y=np.random.default_rng(seed).normal(size=rows).round(1))
            assert len(cohort(rounded, genuine="x").records) == rows


@pytest.mark.parametrize("copied", ["twice", "thrice", "half", "resampled", "discrete"])
def test_copied_rows_are_refused_unless_genuine(copied):
    rng = np.random.default_rng(0)
    once = discrete(rng, 200, 10)
    fine = once.assign(x=rng.normal(size=200))
    table = {
        "twice": pd.concat([fine] * 2),
        "thrice": pd.concat([fine] * 3),
        "half": pd.concat([fine, fine.head(100)]),
        "resampled": fine.assign(y=rng.normal(size=200)).sample(200, replace=True, random_state=0),
        "discrete": pd.concat([once] * 2),
    }[copied].reset_index(drop=True)
    with pytest.raises(InputError, match=r"records are copies.*genuine=\['rows'\]"):
        cohort(table)
    assert len(cohort(table, genuine=["rows"]).records) == len(table)


@pytest.fixture
def hospital():
    """Simulated patients, of whom y says who died within 30 days of admission."""
    rng, n = np.random.default_rng(0), 600
    age, admitted = rng.normal(60, 12, n), rng.integers(10_000, 12_000, n)
    survival = np.ceil(rng.exponential(90 * np.exp((60 - age) / 20)))
    table = {"age": age, "admitted": admitted, "treat": np.arange(n) % 2, "y": 1 * (survival <= 30)}
    later = {
        "died": np.where(survival < 180, admitted + survival, np.nan),
        "contact": admitted + np.minimum(survival, 180),
    }
    return pd.DataFrame(table), later


def test_later_dates_are_named(hospital):
    table, later = hospital
    assert leaks(cohort(table)) == []
    assert (
        "'admitted', 'contact' together" in leaks(cohort(table.assign(contact=later["contact"])))[0]
    )
    found = " ".join(leaks(cohort(table.assign(died=later["died"]))))
    assert "'admitted', 'died' together" in found
    assert "'died' is missing all but settles" in found


def test_a_sum_that_separates_the_outcome_is_named_and_a_good_predictor_is_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd")).assign(treat=[0, 1] * 200)
    score = table.a + table.b + table.c
    assert "'a', 'b', 'c' together" in leaks(cohort(table.assign(y=1 * (score > 0))))[0]
    gaps = table.d.mask(rng.random(400) < 0.3)
    assert leaks(cohort(table.assign(y=1 * (2 * score > rng.logistic(size=400)), d=gaps))) == []
