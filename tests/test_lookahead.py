"""The look-ahead's formulas on hand-built Gaussians, against integration."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import log_ndtr, ndtr

from dmal_utils.criteria import decision_error
from dmal_utils.inference.gaussian import GaussianPosterior, Joint
from dmal_utils.inference.lookahead import ContinuousLookahead, bernoulli_entropy
from dmal_utils.questions import comparisons

LOSSES = {
    "error": np.exp,
    "entropy": lambda log_error: bernoulli_entropy(np.exp(log_error)),
    "log error": np.negative,
}


@pytest.mark.parametrize("explained", [1e-9, 0.01, 0.5, 0.99, 0.999999])
@pytest.mark.parametrize("z", [0.0, 0.1, 1.5, 6.0])
def test_continuous_expectations_match_adaptive_integration(z, explained):
    ahead = ContinuousLookahead(np.array([z]), np.array([[explained]]))
    moved, left = np.sqrt(explained), np.sqrt(1 - explained)
    near_kink = (-z + left * np.array([-10, 0, 10])) / moved
    edges = np.unique(np.clip([-12, *near_kink, 12], -12, 12))

    def integrand(u, loss):
        return np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi) * loss(log_ndtr(-abs(z + moved * u) / left))

    for name, loss in LOSSES.items():
        expected = sum(integrate.quad(integrand, a, b, (loss,))[0] for a, b in pairwise(edges))
        assert ahead.expected(loss).item() == pytest.approx(expected, rel=1e-7, abs=1e-9)
        if name == "error":
            assert ahead.expected_type_s().item() == pytest.approx(expected, abs=1e-9)


@dataclass
class YesNo(GaussianPosterior):
    """τ ~ N(mean, 4), and the signs of N(0.6, 2) variables that covary with it."""

    mean: float
    covariances: list

    def joint(self, candidates, about):
        ones, covariance = np.ones(len(self.covariances)), np.array(self.covariances)[:, None]
        return Joint(0.6 * ones, 2 * ones, np.array([self.mean]), np.array([4.0]), covariance, True)


TARGET = np.zeros((1, 1))


@pytest.mark.parametrize("covariance", [-2.5, 0.0, 1.0])
@pytest.mark.parametrize("mean", [-1.0, 0.0, 0.4])
def test_yes_no_answers_match_conditioning_on_a_grid(mean, covariance):
    tau = np.arange(-20, 20, 1e-3) + 5e-4
    yes = ndtr((0.6 + covariance / 4 * (tau - mean)) / np.sqrt(2 - covariance**2 / 4))
    both = np.stack([1 - yes, yes]) * stats.norm.pdf(tau, mean, 2) * 1e-3
    chance = both.sum(axis=1)
    after = both / chance[:, None]
    positive, variance = after @ (tau > 0), after @ tau**2 - (after @ tau) ** 2
    kl = (np.log(4 / variance) + (variance + (after @ tau - mean) ** 2) / 4 - 1) / 2

    posterior, question = YesNo(mean, [covariance]), comparisons(TARGET)
    ahead = posterior.lookahead(question, TARGET)
    assert_allclose(ahead.after.ravel(), positive, atol=1e-6)
    assert_allclose(ahead.expected_type_s(), chance @ np.minimum(positive, 1 - positive), atol=1e-6)
    assert_allclose(
        ahead.expected(LOSSES["entropy"]), chance @ bernoulli_entropy(positive), atol=1e-6
    )
    saved = chance @ np.maximum(after @ tau, 0) - max(mean, 0)
    assert_allclose(ahead.regret_saved(), saved, atol=1e-6)
    assert_allclose(posterior.information(question, question), chance @ kl, atol=1e-6)
    assert_allclose(posterior.answer_entropy(question), stats.entropy(chance), atol=1e-6)


def test_when_no_answer_can_flip_the_decision_the_most_telling_one_wins():
    posterior, candidates = YesNo(3.0, [0.1, 0.9, 0.0, 0.5]), comparisons(np.zeros((4, 1)))
    scores = decision_error(posterior, candidates, TARGET)
    assert scores.max() < 1e-11
    assert scores.argsort().tolist() == [2, 0, 3, 1]
