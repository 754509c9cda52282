"""The default model's pieces, each against a slower and more direct calculation."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from dmal_utils.model.chain import Layout
from dmal_utils.model.likelihoods.likelihood import Data
from dmal_utils.model.screening import hints
from dmal_utils.model.surface import gram, library, prior, proposals, terms
from dmal_utils.model.surface.selection import select, swap_variants

NO_TERMS = np.empty(0, terms.TERM)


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


def some_terms(model_prior, rng):
    process = prior.draw_process(NO_TERMS, model_prior, rng)
    return proposals.with_births(NO_TERMS, process, library.library_of(NO_TERMS), 12.0, rng)[0]


def test_selection_leaves_the_exact_posterior_over_subsets_unchanged():
    table, precision, evidence = regression(3)
    log_odds, rng = np.array([0.5, -0.5, 0.0]), np.random.default_rng(1)
    subsets = list(product([False, True], repeat=3))
    exact = np.array([evidence(each) * np.exp(log_odds @ each) for each in subsets])
    counts, inside = np.zeros(8), np.zeros(3, bool)
    for _ in range(10_000):
        order = np.argsort(~inside)
        pool = table[np.ix_([*order, 3], [*order, 3])]
        chosen = select(pool, precision[order], log_odds[order], int(inside.sum()), rng)
        inside = np.isin(np.arange(3), order[chosen])
        counts[subsets.index(tuple(inside))] += 1
    assert counts / counts.sum() == pytest.approx(exact / exact.sum(), abs=0.02)


def test_a_variant_replaces_its_term_at_the_ratio_of_their_evidence():
    table, precision, evidence = regression(2, seed=2)
    rng = np.random.default_rng(0)
    swapped = [swap_variants(table.copy(), precision, rng)[0] for _ in range(8000)]
    expected = evidence([False, True]) / evidence([True, False])
    assert 0.05 < expected < 0.95
    assert np.mean(swapped) == pytest.approx(expected, abs=0.02)


def test_without_data_the_chain_of_terms_returns_its_prior_whatever_the_library():
    rng, model_prior, current, seen = np.random.default_rng(0), prior.prior_for(2, 3), NO_TERMS, []
    favourites = np.repeat(some_terms(model_prior, rng), 10)
    favourites["evidence"], favourites["knot_rank"], favourites["column"] = 9, 0.3, 0
    lopsided = library.library_of(favourites)
    for _ in range(8000):
        process = prior.draw_process(current, model_prior, rng)
        pool = proposals.with_variants(current, process, rng)
        current = pool[swap_variants(np.eye(len(pool) + 1), np.ones(len(pool)), rng)]
        pool, log_odds = proposals.with_births(current, process, lopsided, 25.0, rng)
        ones = np.ones(len(pool))
        current = pool[select(np.eye(len(pool) + 1), ones, log_odds, len(current), rng)]
        seen.append(current)
    every = terms.joined(seen)
    counts = np.bincount(every["loading"]) / len(seen)
    assert counts == pytest.approx(model_prior.expected_terms, rel=0.2)
    forms = prior.FORM_COUNTS / prior.FORM_COUNTS.sum()
    assert np.bincount(every["form"]) / len(every) == pytest.approx(forms, abs=0.04)
    assert np.mean(every["column"][:, 0] == 0) == pytest.approx(1 / 3, abs=0.08)
    assert every["log_size"].mean() == pytest.approx(np.log(prior.TYPICAL_SIZE), abs=0.12)
    assert stats.kstest(every["knot_rank"][:, 0], "uniform").statistic < 0.02


@pytest.mark.parametrize("clustered", [False, True])
def test_the_sums_over_rows_are_those_of_generalised_least_squares(clustered):
    rng, n = np.random.default_rng(0), 1200
    action, cluster = np.sort(rng.choice(3, n, p=[0.6, 0.3, 0.1])), rng.integers(50, size=n)
    data = Data(rng.normal(size=(5, n)).astype(np.float32), action, 3, rng.normal(size=n), cluster)
    layout, precision, variance = Layout.of(data), rng.uniform(0.5, 2, n), 0.3 * clustered
    rows = layout.rows._replace(
        response=data.outcome.astype(np.float32), root_precision=np.sqrt(precision, dtype="f4")
    )
    if clustered:
        rows = rows._replace(shrinkage=1 / (np.bincount(rows.cluster, precision) + 1 / variance))
    loadings, pool = layout.prior.loadings, some_terms(layout.prior, rng)
    known = gram.extended(np.empty((0, 0)), rows, loadings, pool[:4])
    ours = gram.extended(known, rows, loadings, pool)

    design = np.vstack([gram.fitted(rows, loadings, pool, np.eye(len(ours) - 1)), data.outcome])
    assert np.array_equal(design[7], data.columns[0] * (action == 1))
    covariance = np.diag(1 / precision) + variance * (cluster[:, None] == cluster)
    exact = design @ np.linalg.solve(covariance, design.T)
    assert ours[:-1] == pytest.approx(exact[:-1], rel=2e-4, abs=2e-3)


def test_an_interaction_among_many_columns_is_hinted_at_and_noise_is_not():
    rng, n = np.random.default_rng(0), 2000
    columns, action = rng.normal(size=(42, n)).astype(np.float32), np.arange(n) * 2 // n
    data, noise = Data(columns, action, 2, np.zeros(n)), rng.normal(size=n)
    signal = 0.4 * (action - 0.5) * columns[7] * columns[31]
    first = hints(data, prior.prior_for(2, 40), signal + noise, np.ones(n))[0]
    assert (first["loading"], set(first["column"][:2])) == (1, {7, 31})
    assert not len(hints(data, prior.prior_for(2, 40), noise / 2, np.ones(n)))
