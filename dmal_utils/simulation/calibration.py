"""Simulation-based calibration of the default model's sampler (Talts et al., 2018).

Draw f from the model's prior and outcomes from f, and sample the posterior. If the sampler is
right, the share of its draws that lie below the true value of any quantity is uniform.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from dmal_utils.model.chain import Layout, State
from dmal_utils.model.columns import IMBALANCE_COLUMNS
from dmal_utils.model.draws import CHAINS, Draws
from dmal_utils.model.likelihoods import additive
from dmal_utils.model.likelihoods.likelihood import Data, Link
from dmal_utils.model.likelihoods.probit import Probit
from dmal_utils.model.sampler import progress_bar, sample
from dmal_utils.model.surface import linear, proposals
from dmal_utils.model.surface.gibbs import DRAWS_PER_STATE
from dmal_utils.model.surface.prior import Prior, draw_process
from dmal_utils.model.surface.terms import SIZE_FACTORS, TERM
from dmal_utils.questions import Array

QUANTITIES = ("one effect", "one outcome", "mean effect", "spread of effects", "terms")
_RECORDS, _COLUMNS = 60, 3


def ranks(rng: Generator, *, binary: bool, actions: int = 2) -> dict[str, float]:
    """For one simulated table, the share of draws below each true quantity."""
    columns = rng.normal(size=(_COLUMNS + IMBALANCE_COLUMNS, _RECORDS)).astype(np.float32)
    action = np.arange(_RECORDS) * actions // _RECORDS
    data = Data(columns, action, actions, np.zeros(_RECORDS))
    layout = Layout.of(data)
    state = _from_prior(layout.prior, rng)
    truth = Draws.of([state], layout.rows.knots, Link())
    f = truth.at(columns, np.eye(actions)[action])[0]
    if binary:
        likelihood = Probit.of(replace(data, outcome=np.sign(rng.normal(f))))
    else:
        outcome = rng.normal(f, np.sqrt(state.noise_variance[action]))
        likelihood = additive.Gaussian(replace(data, outcome=outcome))  # type: ignore[assignment]
    seed, starts = np.random.SeedSequence(int(rng.integers(2**32))), [layout.flat()] * CHAINS
    draws = sample(layout, likelihood, starts, seed, effort=1, bar=progress_bar(False)).draws
    found, true = _quantities(draws, data), _quantities(truth, data)[:, :1]
    shares = (found < true).mean(axis=1) + rng.random() * (found == true).mean(axis=1)
    return dict(zip(QUANTITIES, shares, strict=True))


def _from_prior(prior: Prior, rng: Generator) -> State:
    actions = prior.loadings.shape[1]
    process = draw_process(np.empty(0, TERM), prior, rng)
    # That is the posterior after seeing no term, whose rates are lower than the prior's by this.
    rates = process.loading * (1 + prior.expected_terms / prior.count_shape)
    terms = proposals.from_process(process._replace(loading=rates), rng)
    log_scale = rng.multivariate_normal(prior.log_scale, np.linalg.inv(prior.log_scale_precision))
    counts = 1, prior.columns, IMBALANCE_COLUMNS
    blocks, zero = zip(linear.covariances(log_scale, prior), counts, strict=True), np.zeros(actions)
    slopes = np.vstack([rng.multivariate_normal(zero, block, count) for block, count in blocks])
    sizes = np.exp(terms["log_size"]) * SIZE_FACTORS[terms["form"]]
    weights = np.append(slopes.T, rng.normal(0, sizes))[:, None].repeat(DRAWS_PER_STATE, axis=1)
    variance = np.divide(additive.TIE * rng.gamma(0.5), rng.gamma(additive.TIE, size=actions))
    return State(terms, log_scale, weights, variance)


def _quantities(draws: Draws, data: Data) -> Array:
    each = np.eye(data.actions)
    effects = draws.at(data.columns, np.tile(each[1] - each[0], (len(data), 1)))
    outcome = draws.at(data.columns[:, :1], each[:1])[:, 0]
    terms = np.bincount(draws.state, minlength=len(draws.slopes)).repeat(DRAWS_PER_STATE)
    return np.array([effects[:, 0], outcome, effects.mean(axis=1), effects.std(axis=1), terms])
