import numpy as np
import pytest

from dmal_utils.imbalance import mmd2


@pytest.mark.parametrize("shift", [0.0, 1.5])
def test_small_samples_average_to_the_closed_form_for_two_normals(shift):
    rng, spread = np.random.default_rng(0), 0.8**2 + 2
    exact = 2 * 0.8 / np.sqrt(spread) * (1 - np.exp(-(shift**2) / (2 * spread)))
    values = [
        mmd2(rng.normal(size=4), rng.normal(shift, size=9), length_scale=0.8) for _ in range(3000)
    ]
    assert np.mean(values) == pytest.approx(exact, abs=0.015)


def test_two_dimensions_by_hand():
    x0, x1 = np.zeros((2, 2)), np.array([[3.0, 4.0]] * 3)
    assert mmd2(x0, x1, length_scale=5) == pytest.approx(2 - 2 * np.exp(-0.5))


def test_one_row_is_too_few():
    assert np.isnan(mmd2(np.zeros(1), np.ones(5), length_scale=1))
