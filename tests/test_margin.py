"""The look-ahead with a margin, against integration over the answer."""

import numpy as np
import pytest
from scipy import stats

from dmal_utils.inference.lookahead import ContinuousLookahead, bernoulli_entropy
from dmal_utils.inference.margin import MarginLookahead

ANSWERS = np.linspace(-9, 9, 60_001)
CHANCES = stats.norm.pdf(ANSWERS) / stats.norm.pdf(ANSWERS).sum()
SD = 3.0


def loss_beyond(margin, mean, sd):
    """E[max(−τ − margin, 0)] for τ ~ N(mean, sd²)."""
    gap = -margin - mean
    return gap * stats.norm.cdf(gap / sd) + sd * stats.norm.pdf(gap / sd)


@pytest.mark.parametrize("explained", [0.0, 0.05, 0.6, 0.99])
@pytest.mark.parametrize(("z", "margin"), [(0.0, 0.5), (0.7, 0.7), (0.2, 2.0), (2.5, 0.1)])
def test_expectations_match_integration(z, margin, explained):
    ahead = MarginLookahead(np.array([z]), np.array([[explained]]), SD, margin=margin)
    mean, sd = SD * np.abs(z + np.sqrt(explained) * ANSWERS), SD * np.sqrt(1 - explained)
    error = stats.norm.cdf(-SD * margin, mean, sd)
    saved = loss_beyond(SD * margin, SD * z, SD) - CHANCES @ loss_beyond(SD * margin, mean, sd)
    entropy = ahead.expected(lambda log_error: bernoulli_entropy(np.exp(log_error)))
    assert ahead.expected_type_s().item() == pytest.approx(CHANCES @ error, abs=1e-6)
    assert ahead.regret_saved().item() == pytest.approx(saved, abs=1e-6)
    assert entropy.item() == pytest.approx(CHANCES @ bernoulli_entropy(error), abs=1e-6)


def test_no_margin_is_the_plain_look_ahead():
    rng = np.random.default_rng(0)
    given = rng.exponential(size=20), rng.random((30, 20)), SD
    plain, ours = ContinuousLookahead(*given), MarginLookahead(*given)
    assert ours.expected_type_s() == pytest.approx(plain.expected_type_s(), abs=1e-12)
    assert ours.regret_saved() == pytest.approx(plain.regret_saved(), abs=1e-12)
