"""The best assignment within a limit, against enumeration and an integer programme."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse

from dmal_utils.study.policy.knapsack import best_within


def total(values, chosen):
    return values[np.arange(len(values)), chosen].sum(axis=-1)


@pytest.mark.parametrize("spending_is", ["any", "whole", "a count"])
def test_small_problems_match_enumeration(spending_is):
    rng = np.random.default_rng(0)
    for _ in range(100):
        shape = units, options = rng.integers(1, 7), rng.integers(2, 5)
        gains = rng.normal(0.5, 1, shape).round(rng.choice([0, 6]))
        spending = {
            "any": rng.uniform(-0.2, 2, shape),
            "whole": 1.0 * rng.integers(0, 4, shape),
            "a count": np.ones(shape) * (np.arange(options) > 0),
        }[spending_is]
        limit = rng.integers(0, 2 * units + 1) / 2
        every = np.array(list(product(range(options), repeat=units)))
        allowed = every[total(spending, every) <= limit]
        chosen = best_within(gains, spending, limit)
        if not len(allowed):
            assert chosen is None
            continue
        assert total(spending, chosen) <= limit
        assert total(gains, chosen) == pytest.approx(total(gains, allowed).max())


def test_a_large_problem_matches_an_integer_programme():
    rng = np.random.default_rng(0)
    spending = rng.uniform(1, 10, (500, 3)) * [0, 1, 1]
    gains = spending * rng.normal(0.5, 0.5, spending.shape)
    one_each = sparse.kron(sparse.eye(500), np.ones((1, 3)))
    best = optimize.milp(
        -gains.ravel(),
        integrality=1,
        bounds=(0, 1),
        constraints=[(one_each, 1, 1), (spending.ravel(), 0, 600)],
        options={"mip_rel_gap": 1e-8},
    )
    chosen = best_within(gains, spending, 600)
    assert total(spending, chosen) <= 600
    assert total(gains, chosen) == pytest.approx(-best.fun, abs=1e-4)


def test_equal_units_fill_the_budget_despite_rounding():
    gains, spending = np.tile([0, 1.0], (3000, 1)), np.tile([0, 0.1], (3000, 1))
    assert [best_within(gains, spending, limit).sum() for limit in (0.3, 100.7)] == [3, 1007]
