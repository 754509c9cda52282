import numpy as np
import pytest
from scipy import stats

from dmal_utils.notebook.claims import Estimate, claim, estimate, exact, tie


@pytest.mark.parametrize("n", [10, 30, 300])
def test_the_interval_of_a_mean_is_close_to_students(n):
    values = np.random.default_rng(n).normal(size=n)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values) == pytest.approx((values.mean(), low, high), abs=0.06 * (high - low))


def test_columns_are_resampled_together():
    values = np.random.default_rng(0).normal(size=20)
    gap = estimate(values + 1, values, statistic=lambda a, b: np.mean(a - b))
    assert gap == pytest.approx((1, 1, 1))


def test_an_interval_needs_two_repetitions():
    assert estimate([0, 1]) == (0.5, 0, 1)
    with pytest.raises(ValueError, match="at least two"):
        estimate([1])


@pytest.mark.parametrize(
    ("value", "bounds", "holds"),
    [
        (Estimate(2, 1, 3), {"above": 0}, "yes"),
        (Estimate(2, 1, 3), {"above": 1}, "inconclusive"),
        (Estimate(2, 1, 3), {"above": 3}, "no"),
        (Estimate(2, 1, 3), {"below": 1}, "no"),
        (Estimate(2, 1, 3), {"above": 0, "below": 2.5}, "inconclusive"),
        (exact(2, error=0.1), {"above": 1.8, "below": 2.2}, "yes"),
        (Estimate(2, np.nan, np.nan), {"above": 0}, "inconclusive"),
    ],
)
def test_verdicts(value, bounds, holds):
    assert claim("It is so", value, **bounds)["holds"] == holds


@pytest.mark.parametrize(
    ("difference", "holds"),
    [((0.01, 0.005, 0.02), "yes"), ((0, -0.1, 0.1), "inconclusive"), ((-0.1, -0.2, -0.05), "no")],
)
def test_a_tie_needs_the_whole_interval_within_its_margin(difference, holds):
    row = tie("One", "another", Estimate(*difference), margin=0.03)
    assert (row["claim"], row["holds"]) == ("One is within 0.03 of another", holds)
