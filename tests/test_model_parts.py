"""The default model's pieces, each against a slower and more direct calculation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from dmal_utils.model import prior, proposals, terms
from dmal_utils.model.noise import with_sign
from dmal_utils.model.selection import select


def regression(columns, seed=0):
    """A bordered table of correlated columns, and the evidence for any subset of them."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(12, columns)) + rng.normal(size=(12, 1))
    outcome = 0.6 * design[:, 0] + rng.normal(size=12)
    precision = rng.uniform(1, 4, columns)
    bordered = np.column_stack([design, outcome])
    table = bordered.T @ bordered + np.diag([*precision, 0])

    def evidence(inside):
        covariance = np.eye(12) + (design * np.array(inside) / precision) @ design.T
        return stats.multivariate_normal(cov=covariance).pdf(outcome)

    return table, precision, evidence


def test_selection_leaves_the_exact_posterior_over_subsets_unchanged():
    table, precision, evidence = regression(3)
    log_odds, rng = np.array([0.5, -0.5, 0.0]), np.random.default_rng(1)
    subsets = list(product([False, True], repeat=3))
    exact = np.array([evidence(each) * np.exp(log_odds @ each) for each in subsets])
    counts, inside = np.zeros(8), np.zeros(3, bool)
    for _ in range(10_000):
        # Each current term is its own variant, as a separate weight.
        order = np.concatenate([*2 * [np.flatnonzero(inside)], np.flatnonzero(~inside)])
        pool = (table - np.diag([*precision, 0]))[np.ix_([*order, 3], [*order, 3])]
        pool += np.diag([*precision[order], 0])
        chosen = select(pool, precision[order], log_odds[order], int(inside.sum()), rng)
        inside = np.isin(np.arange(3), order[chosen])
        counts[subsets.index(tuple(inside))] += 1
    assert counts / counts.sum() == pytest.approx(exact / exact.sum(), abs=0.02)


def test_a_variant_replaces_its_term_at_the_ratio_of_their_evidence():
    table, precision, evidence = regression(2, seed=2)
    rng, certain = np.random.default_rng(0), np.full(2, 50.0)
    swapped = [select(table.copy(), precision, certain, 1, rng)[1] for _ in range(8000)]
    expected = evidence([False, True]) / evidence([True, False])
    assert 0.05 < expected < 0.95
    assert np.mean(swapped) == pytest.approx(expected, abs=0.02)


def test_without_data_the_chain_of_terms_returns_its_prior():
    rng, current, seen = np.random.default_rng(0), np.empty(0, terms.TERM), []
    for _ in range(12_000):
        pool, log_odds = proposals.propose(current, 3, 25.0, rng)
        ones = np.ones(len(pool))
        current = pool[select(np.diag([*ones, 1.0]), ones, log_odds, len(current), rng)]
        seen.append(current)
    every = np.concatenate(seen)
    assert np.bincount(every["loading"]) / len(seen) == pytest.approx(prior.EXPECTED_TERMS, rel=0.2)
    forms = prior.FORM_COUNTS / prior.FORM_COUNTS.sum()
    assert np.bincount(every["form"]) / len(every) == pytest.approx(forms, abs=0.04)
    assert every["log_size"].mean() == pytest.approx(prior.TYPICAL_LOG_SIZE, abs=0.12)
    assert stats.kstest(every["knot_rank"][:, 0], "uniform").statistic < 0.02


@pytest.mark.parametrize("mean", [-40.0, -1.0, 3.0])
def test_a_draw_with_a_given_sign_is_a_truncated_normal(mean):
    draws = with_sign(np.full(3000, mean), np.ones(3000), np.random.default_rng(0))
    assert stats.kstest(draws, stats.truncnorm(-mean, np.inf, loc=mean).cdf).pvalue > 0.001
