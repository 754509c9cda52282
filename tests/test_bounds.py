"""Every bound that notebook 01 says holds, on random Lipschitz densities and by other routes."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

from dmal_utils import bounds

X = np.linspace(-6, 6, 6001)
STEP = X[1] - X[0]
MEANS = np.linspace(-1, 1, 401)
seeds = pytest.mark.parametrize("seed", range(25))


def random_density(rng, *, open_ends=False):
    """Piecewise linear. With closed ends it falls to 0, and so is Lipschitz on the whole line."""
    knots = np.sort(rng.choice(X[50:-50:50], rng.integers(1, 9), replace=False))
    heights = rng.gamma(0.7, size=len(knots) + 2) + 1e-3
    heights[[0, -1]] *= open_ends
    density = np.interp(X, [X[0], *knots, X[-1]], heights)
    return density / np.trapezoid(density, X)


def steepest(*densities):
    return np.abs(np.diff(densities)).max() / STEP


def random_ball(rng, *, open_ends=False):
    """(denser, thinner, h, L, r, inside) around a random point of imbalance."""
    pair = np.array([random_density(rng, open_ends=open_ends) for _ in range(2)])
    gap = np.abs(pair[0] - pair[1])
    centre = rng.choice(np.flatnonzero(gap > gap.max() / 4))
    thinner, denser = pair[np.argsort(pair[:, centre])]
    distance = np.abs(X - X[centre])
    r = distance[denser <= thinner].min()
    return denser, thinner, gap[centre], steepest(*pair), r, distance < r


def log_chance_first_is_lower(log_first, log_second):
    """P(μ₁ < μ₀) from two unnormalised log posteriors on a grid; ties count half."""
    first, second = (log - logsumexp(log) for log in (log_first, log_second))
    weights = np.triu(np.ones((len(first), len(first)))) - np.eye(len(first)) / 2
    return logsumexp(first[:, None] + second, b=weights)


def expected_wrong_sign(count1, count0, truth, slope):
    """Over outcomes ±1 with P(+1) = ½ + slope·μ and a uniform prior, by enumeration."""

    def mean_posterior(count, mean):
        ups = np.arange(count + 1)
        likelihood = stats.binom.pmf(ups[:, None], count, 0.5 + slope * MEANS)
        chance = stats.binom.pmf(ups, count, 0.5 + slope * mean)
        return chance @ (likelihood / likelihood.sum(axis=1, keepdims=True))

    first, second = mean_posterior(count1, truth), mean_posterior(count0, -truth)
    return second @ (np.cumsum(first) - first / 2)


@seeds
def test_lemma_s1_holds_with_the_likelihood_scaled_by_its_peak(seed):
    rng = np.random.default_rng(seed)
    K, sd = 10 ** rng.uniform(-2, 0.5), 10 ** rng.uniform(-1, 0.5)
    prior = stats.norm(rng.normal(0, K), 2 * K).pdf(K * 3 * MEANS)
    D = prior[np.abs(3 * MEANS) <= 1.01].min()
    outcomes = [rng.uniform(-K, K, (rng.integers(0, 6), 1)) for _ in range(2)]
    logs = [np.log(prior) + stats.norm.logpdf(y, K * 3 * MEANS, sd).sum(axis=0) for y in outcomes]
    C = max(np.exp(-((2 * K / sd) ** 2) / 2), 1e-300)
    bound = bounds.log_wrong_sign(sum(map(len, outcomes)), K=K, D=D, C=C)
    assert bound <= min(log_chance_first_is_lower(*logs), log_chance_first_is_lower(*logs[::-1]))


def test_lemma_s1_is_attained_without_data_and_fails_for_a_peaked_likelihood():
    assert np.exp(bounds.log_wrong_sign(0, K=3, D=1 / 6, C=0.2)) == pytest.approx(0.5)
    assert np.exp(bounds.log_wrong_sign(2, K=0.01, D=50, C=stats.norm.pdf(0.02, scale=0.1))) > 7


@seeds
def test_lemmas_s2_s3_and_s4(seed):
    denser, thinner, h, L, r, inside = random_ball(np.random.default_rng(seed))
    assert steepest(denser - thinner) <= 2 * L * (1 + 1e-9)
    assert r >= bounds.least_radius(h=h, L=L)
    assert (denser - thinner)[inside].sum() * STEP >= bounds.least_imbalance(h=h, L=L)


@seeds
def test_half_of_lemma_s4_holds_on_an_interval(seed):
    denser, thinner, h, L, _, inside = random_ball(np.random.default_rng(seed), open_ends=True)
    assert (denser - thinner)[inside].sum() * STEP >= bounds.least_imbalance(h=h, L=L) / 2


@seeds
def test_lemmas_s5_and_s6(seed):
    rng = np.random.default_rng(seed)
    for length in (np.inf, np.ptp(X)):
        p1, p0 = (random_density(rng, open_ends=np.isfinite(length)) for _ in range(2))
        u = rng.uniform()
        treated = rng.uniform(size=20_000) < u
        x = np.where(treated, *(rng.choice(X, len(treated), p=p / p.sum()) for p in (p1, p0)))
        pooled = p1 - (1 - u) * (p1 - p0)
        assert np.mean(x <= 0) == pytest.approx(pooled[X <= 0].sum() * STEP, abs=0.015)
        assert pooled.max() <= bounds.highest_density(L=steepest(p1, p0), length=length)


@pytest.mark.parametrize(("L", "length"), [(4, np.inf), (0, 2), (0.3, 2), (0.5, 2), (8, 2)])
def test_the_highest_density_is_attained(L, length):
    peak = bounds.highest_density(L=L, length=length)
    x = np.linspace(*((-5, 5) if np.isinf(length) else (0, length)), 20_001)
    assert np.trapezoid(np.maximum(peak - L * np.abs(x), 0), x) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_the_cone_against_a_grid(dimensions):
    axis = np.linspace(-0.5, 0.5, 101)
    distance = np.linalg.norm(np.meshgrid(*[axis] * dimensions), axis=0)
    volume = np.maximum(0.6 - 2 * 0.75 * distance, 0).sum() * 0.01**dimensions
    cone = bounds.least_imbalance(h=0.6, L=0.75, dimensions=dimensions)
    assert cone == pytest.approx(volume, rel=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_theorem_1_against_enumeration(seed):
    rng = np.random.default_rng(seed)
    denser, thinner, h, L, _, inside = random_ball(rng)
    N, share, slope = 6, rng.uniform(0.1, 0.9), rng.uniform(0.02, 0.3)
    mass = denser[inside].sum() * STEP
    chances = [share * mass, (1 - share) * thinner[inside].sum() * STEP]
    most = bounds.most_in_ball(mass=mass, share=share, h=h, L=L)
    assert sum(chances) <= most
    counts = stats.multinomial(N, [*chances, 1 - sum(chances)])
    error = sum(
        counts.pmf([i, j, N - i - j]) * expected_wrong_sign(i, j, 1.0, slope)
        for i in range(N + 1)
        for j in range(N + 1 - i)
    )
    assert np.log(error) >= bounds.log_wrong_sign(N * most, K=1, D=0.5, C=0.5 - slope)


def random_cells(rng):
    return [random_density(rng)[:-1].reshape(12, -1).sum(axis=1) * STEP for _ in range(3)]


@pytest.mark.parametrize("seed", range(5))
def test_the_global_bound_against_simulation(seed):
    rng = np.random.default_rng(seed)
    p1, p0, test_mass = random_cells(rng)
    N, slope = 20, rng.uniform(0.02, 0.3)
    counts = rng.multinomial(N, np.r_[p1, p0] / (p1 + p0).sum(), 60).reshape(60, 2, -1)
    cells = rng.choice(len(p1), 60, p=test_mass / test_mass.sum())
    error = np.mean([expected_wrong_sign(*n, 1.0, slope) for n in counts[np.arange(60), :, cells]])
    bound = bounds.log_global_error(N * (p1 + p0) / 2, test_mass, K=1, D=0.5, C=0.5 - slope)
    assert np.log(error) >= bound


def test_the_corrected_theorem_2_never_misleads_where_the_original_does():
    rng = np.random.default_rng(0)
    met, misled = {"corrected": 0, "original": 0}, {"corrected": 0, "original": 0}
    for _ in range(3000):
        p1, p0, test_mass = random_cells(rng)
        N, u, C = rng.integers(10, 300), rng.uniform(0.1, 0.9), rng.uniform(0.1, 0.9)
        level = rng.uniform(0, (p1 - p0).max())
        pooled = u * p1 + (1 - u) * p0
        rises = test_mass @ C ** (N * pooled) > test_mass @ C ** (N * p1)
        weights = {"corrected": bounds.error_shares(N * p1, test_mass, C=C), "original": test_mass}
        for name, weight in weights.items():
            holds = weight[p1 - p0 >= level].sum() > C ** (N * (1 - u) * level)
            met[name] += holds
            misled[name] += holds and not rises
    assert met["corrected"] > 20
    assert misled["corrected"] == 0
    assert misled["original"] > 0


def test_the_global_bound_against_quadrature_on_the_counterexample_to_theorem_2():
    def p1(x):
        return (stats.norm.pdf(x) + stats.norm.pdf(x, scale=10)) / 2

    def pooled(x):
        return (p1(x) + stats.norm.pdf(x, scale=8)) / 2

    x, step = np.linspace(-80, 80, 8001, retstep=True)
    for density, known in ((p1, 0.182), (pooled, 0.135)):
        reference = integrate.quad(lambda x, p=density: 0.5 ** (100 * p(x)) * p1(x), -80, 80)[0]
        log_bound = bounds.log_global_error(100 * density(x), p1(x) * step, K=1, D=0.5, C=0.5)
        assert 2 * np.exp(log_bound) == pytest.approx(reference)
        assert reference == pytest.approx(known, abs=1e-3)


def test_nothing_underflows():
    counts, test_mass = np.array([5e3, 6e3, 1.0]), np.array([0.5, 0.5, 0.0])
    log_bound = bounds.log_global_error(counts, test_mass, K=1, D=0.5, C=0.25)
    assert log_bound == pytest.approx(5001 * np.log(0.25))
    assert bounds.error_shares(counts, test_mass, C=0.25) == pytest.approx([1, 0, 0])
