import arviz
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from dmal_utils.inference.convergence import effective_size, r_hat


def by_arviz(diagnostic, draws, method):
    return [float(diagnostic(each, method=method)) for each in np.moveaxis(draws, 2, 0)]


@pytest.mark.parametrize("shape", [(4, 1000), (4, 101), (2, 50), (16, 11), (3, 6)])
@pytest.mark.parametrize("rho", [-0.7, 0.0, 0.6, 0.99])
def test_against_arviz(rho, shape):
    draws = lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(*shape, 12)), axis=1)
    draws[0, :, 0] += 3  # a chain apart
    draws[0, :, 1] *= 5  # a wider one
    draws[:, :, 2] = draws[:, :, 2].round()  # ties
    assert_allclose(r_hat(draws), by_arviz(arviz.rhat, draws, "rank"), rtol=1e-9)
    assert_allclose(effective_size(draws), by_arviz(arviz.ess, draws, "bulk"), rtol=1e-9)


def test_a_constant_is_worth_all_its_draws_as_in_arviz():
    draws = np.ones((4, 100, 1))
    assert list(effective_size(draws)) == by_arviz(arviz.ess, draws, "bulk") == [400]


@pytest.mark.parametrize("rho", [-0.3, 0.0, 0.5, 0.9])
def test_effective_size_of_an_autoregression(rho):
    draws = lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(4, 5000, 8)), axis=1)
    assert effective_size(draws).mean() == pytest.approx(20_000 * (1 - rho) / (1 + rho), rel=0.07)
    assert r_hat(draws).max() < 1.02


def test_r_hat_sees_a_shifted_a_wider_and_a_drifting_chain():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 4))
    draws[0, :, 1] += 1
    draws[0, :, 2] *= 3
    draws[:, :, 3] += np.linspace(-1, 1, 1000)
    assert r_hat(draws)[0] < 1.01
    assert (r_hat(draws)[1:] > 1.05).all()
