import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import log_ndtr, ndtr, softmax

from dmal_utils.inference.probit import both_below, hazard, probit_site, variance_removed


@pytest.mark.parametrize("z", [-12.0, -3.0, 0.0, 0.7, 6.0])
def test_against_the_truncated_normal(z):
    positive = stats.truncnorm(-z, np.inf, loc=z)
    assert z + hazard(z) == pytest.approx(positive.mean())
    assert 1 - variance_removed(z) == pytest.approx(positive.var(), rel=1e-6)


def test_the_far_tails():
    z = -np.logspace(2, 5, 7)
    assert hazard(z) + z == pytest.approx(-1 / z + 2 / z**3, rel=1e-5)
    assert variance_removed(z) == pytest.approx(1 - 1 / z**2, abs=1e-5)
    assert (variance_removed(-z) == 0).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_site_gives_the_moments_of_the_true_posterior(seed):
    rng = np.random.default_rng(seed)
    variance, noise = 10 ** rng.uniform(-2, 1, 2)
    mean, sign = rng.normal(0, 4 * variance**0.5), rng.choice([-1.0, 1.0])
    g = mean + variance**0.5 * np.linspace(-25, 25, 50_001)
    weights = softmax(-((g - mean) ** 2) / (2 * variance) + log_ndtr(sign * g / noise**0.5))
    value, precision = probit_site(mean, variance, sign, noise)
    after = 1 / (1 / variance + precision)
    assert after * (mean / variance + precision * value) == pytest.approx(weights @ g)
    assert after == pytest.approx(weights @ (g - weights @ g) ** 2)


def test_a_foregone_answer_says_nothing_and_an_astonishing_one_observes_zero():
    value, precision = probit_site(np.array([1e4, -1e4]), np.ones(2), np.ones(2), 0.5)
    assert precision == pytest.approx([0, 1 / 0.5], rel=1e-5)
    assert np.isfinite(value[0])
    assert value[1] == pytest.approx(0, abs=1e-2)


@pytest.mark.parametrize("correlation", [-0.999, -0.6, 0.0, 0.3, 0.999])
def test_both_below_against_quadrature(correlation):
    def given(x, k):
        return np.exp(-x * x / 2) * ndtr((k - correlation * x) / np.sqrt(1 - correlation**2))

    for h in (-4.0, -0.5, 0.0, 2.0):
        for k in (-2.0, 0.0, 0.5):
            area = integrate.quad(given, -10, h, args=(k,), epsabs=1e-12, limit=200)[0]
            expected = area / np.sqrt(2 * np.pi)
            assert both_below(h, k, correlation) == pytest.approx(expected, abs=1e-9)


def test_both_below_at_perfect_correlation():
    h, k = np.meshgrid(*[[-1.5, -0.2, 0.0, 0.2, 3.0]] * 2)
    assert both_below(h, k, 1.0) == pytest.approx(ndtr(np.minimum(h, k)))
    assert both_below(h, k, -1.0) == pytest.approx(np.maximum(ndtr(h) - ndtr(-k), 0))
