"""One Markov chain: what it is fitted to, the states that it passes through, and how it moves."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dmal_utils.model.columns import IMBALANCE_COLUMNS, possible_knots
from dmal_utils.model.likelihoods import clusters
from dmal_utils.model.likelihoods.likelihood import Data, Likelihood, Noise
from dmal_utils.model.surface import gibbs
from dmal_utils.model.surface.gram import Rows, fitted
from dmal_utils.model.surface.library import Library
from dmal_utils.model.surface.prior import Prior, prior_for
from dmal_utils.model.surface.terms import TERM, Columns, Terms
from dmal_utils.questions import Array, Indices

# Precisions are jittered by this share, or equal rows would all round the same way in XᵀX.
_JITTER = 1e-4
_NO_CLUSTERS = np.empty(0)


class Measurements(NamedTuple):
    """Values of f at `columns` under `action`, with Gaussian noise of a known `sd`."""

    columns: Columns
    action: Indices
    value: Array
    sd: Array


class State(NamedTuple):
    """A point of a chain, with draws of the `weights` (linear part then terms, draws)."""

    terms: Terms
    log_scale: Array
    weights: Array
    noise_variance: Array


@dataclass(frozen=True, eq=False)
class Layout:
    """The records and any measurements, sorted by action, and the places of each kind in that."""

    rows: Rows
    prior: Prior
    records: Indices | slice
    measurements: Measurements | None
    measured: Indices
    jitter: Array

    @classmethod
    def of(cls, data: Data, measurements: Measurements | None = None) -> Self:
        columns, action = data.columns, data.action
        if measurements:
            columns = np.hstack([columns, measurements.columns])
            action = np.append(action, measurements.action)
        order = np.argsort(action, kind="stable")
        place, cluster = np.argsort(order), np.zeros(len(order), np.intp)
        if data.cluster is not None:
            cluster[place[: len(data)]] = 1 + data.cluster  # measurements share nothing
        blank = np.empty(len(order), np.float32)
        rows = Rows(
            np.ascontiguousarray(columns[:, order]),
            possible_knots(data.columns),
            np.searchsorted(action[order], np.arange(data.actions + 1)),
            cluster,
            blank,
            blank,
            _NO_CLUSTERS,
        )
        return cls(
            rows,
            prior_for(data.actions, len(columns) - IMBALANCE_COLUMNS),
            place[: len(data)] if measurements else slice(None),
            measurements,
            place[len(data) :],
            1 + _JITTER * np.random.default_rng(0).uniform(-1, 1, len(data)),
        )

    def flat(self) -> State:
        """f = 0."""
        actions = len(self.rows.starts) - 1
        weights = np.zeros((actions * (1 + len(self.rows.columns)), gibbs.DRAWS_PER_STATE))
        return State(np.empty(0, TERM), self.prior.log_scale, weights, np.ones(actions))


class Chain:
    """`f` is the present draw at the records, with their clusters' intercepts if they have any."""

    noise: Noise

    def __init__(self, layout: Layout, start: State, rng: np.random.Generator) -> None:
        self._layout, self._state, self._rng = layout, start, rng
        self._draws = fitted(layout.rows, layout.prior.loadings, start.terms, start.weights)
        self.f = self._draws[0, layout.records].astype(float)
        self._likelihood: Likelihood | None = None
        self._log_ratios: Array | None = None
        self._cluster_sd = clusters.TYPICAL_SD

    def step(self, likelihood: Likelihood, library: Library, *, exact: bool) -> State:
        """Unless it is `exact`, a step under an approximate likelihood is always accepted.

        So it is with clusters, whose many intercepts would make every step fail.
        """
        layout, rng, cluster = self._layout, self._rng, likelihood.data.cluster
        self.noise = noise = likelihood.noise(self.f, self._state.noise_variance, rng)
        precision, shared, shrinkage = noise.precision * layout.jitter**2, None, _NO_CLUSTERS
        if cluster is not None:
            precision = np.minimum(precision, clusters.highest_precision(cluster, self._cluster_sd))
            drawn = self._intercepts(cluster, noise.response, precision)
            shared, shrinkage = drawn.values[cluster], np.append(0, drawn.shrinkage)
        factor, shift = likelihood.to_mean(self.f, noise, shared, rng)

        rows = self._rows(noise.response, precision, shrinkage, factor, shift)
        state = self._state
        terms, log_scale, weights, draws = gibbs.step(
            rows, layout.prior, library, state.terms, state.log_scale, rng
        )
        state = State(terms, log_scale, weights, noise.variance)
        if exact and cluster is None:
            kept = self._accept(likelihood, state, draws)
        else:
            self._state, self._draws, kept = state, draws, slice(None)
        self.f = self._draws[kept][0, layout.records].astype(float)
        if cluster is not None:
            self.f += self._intercepts(cluster, noise.response, precision).values[cluster]

        weights = factor * self._state.weights[:, kept]
        per_action = 1 + len(rows.columns)
        weights[: per_action * len(noise.variance) : per_action] += np.reshape(shift, (-1, 1))
        return self._state._replace(weights=weights)

    def _accept(self, likelihood: Likelihood, state: State, draws: Columns) -> Indices | slice:
        """Move to `state` or stay, by the mean ratio of the true likelihood to the approximate one.

        That is a pseudo-marginal move (Andrieu and Roberts, 2009). Returns which of the resulting
        state's draws to keep: a sample in proportion to their ratios.
        """
        records, rng = self._layout.records, self._rng
        proposed = likelihood.log_ratios(draws[:, records])
        if proposed is None:
            self._state, self._draws = state, draws
            return slice(None)
        if likelihood is not self._likelihood:
            self._likelihood = likelihood
            self._log_ratios = likelihood.log_ratios(self._draws[:, records])
        now = np.asarray(self._log_ratios)
        gain = np.logaddexp.reduce(proposed) - np.logaddexp.reduce(now)
        if gain > -rng.standard_exponential():
            self._state, self._draws, self._log_ratios, now = state, draws, proposed, proposed
        summed = np.cumsum(np.exp(now - now.max()))
        spots = (np.arange(len(now)) + rng.random() * len(now)) % len(now)
        return np.searchsorted(summed, spots * summed[-1] / len(now))

    def _intercepts(
        self, cluster: Indices, response: Array, precision: Array
    ) -> clusters.Intercepts:
        residual = response - self._draws[0, self._layout.records]
        drawn = clusters.intercepts(cluster, residual, precision, self._cluster_sd, self._rng)
        self._cluster_sd = drawn.sd
        return drawn

    def _rows(
        self,
        response: Array,
        precision: Array,
        shrinkage: Array,
        factor: float,
        shift: Array | float,
    ) -> Rows:
        layout = self._layout
        values, roots = np.empty((2, len(layout.rows.cluster)), np.float32)
        values[layout.records], roots[layout.records] = response, np.sqrt(precision)
        if measured := layout.measurements:
            offset = np.broadcast_to(shift, len(layout.rows.starts) - 1)[measured.action]
            values[layout.measured] = (measured.value - offset) / factor
            roots[layout.measured] = factor / measured.sd
        return Rows(*layout.rows[:4], values, roots, shrinkage)
