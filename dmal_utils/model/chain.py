"""One Markov chain: what it is fitted to, the states that it passes through, and how it moves."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dmal_utils.model import linear, noise
from dmal_utils.model.columns import Columns
from dmal_utils.model.gibbs import Rows, Unknowns, advance, resample_noise, weighted_design
from dmal_utils.model.terms import TERM, Terms, row_loadings
from dmal_utils.questions import Array, Indices


class Measurements(NamedTuple):
    """Values of `contrast`·f at `columns`, with Gaussian noise of a known `sd`."""

    columns: Columns
    contrast: Array
    value: Array
    sd: Array


@dataclass(frozen=True)
class Data:
    """The records, with standardised `outcome` (−1 or 1 if `binary`), and any measurements."""

    columns: Columns
    knots: Array
    action: Indices
    outcome: Array
    binary: bool
    measurements: Measurements | None = None


@dataclass(frozen=True)
class State:
    """A point of a chain, with draws of the `weights` (linear part then terms, draws)."""

    weights: Array
    terms: Terms = field(default_factory=lambda: np.empty(0, TERM))
    log_scale: Array = field(default_factory=linear.TYPICAL_LOG_SCALE.copy)
    noise_variance: Array = field(default_factory=lambda: np.ones(2))
    heavy_tails: bool = False


class Chain:
    """It starts from a state of an earlier chain, or else from f = 0."""

    def __init__(self, data: Data, start: State | None, rng: np.random.Generator) -> None:
        none = Measurements(data.columns[:, :0], np.empty((0, 2)), np.empty(0), np.empty(0))
        self.measured = measured = data.measurements or none
        columns = np.ascontiguousarray(np.hstack([data.columns, measured.columns]))
        contrast = np.vstack([np.eye(2)[data.action], measured.contrast])
        design = linear.design(columns, contrast)
        state = start or State(np.zeros((len(design), 1)))
        records = data.action, data.outcome, data.binary, state.heavy_tails
        self.rows = Rows(columns, data.knots, design, row_loadings(contrast), *records)

        response = np.concatenate([data.outcome, measured.value])
        root_precision = np.ones(len(response), np.float32)
        unweighted = weighted_design(self.rows, state.terms, response, root_precision)
        root_precision[len(data.outcome) :] = 1 / measured.sd
        scales = state.log_scale.copy(), state.noise_variance.copy()
        self.now = Unknowns(
            *scales, state.weights[:, 0] @ unweighted[:-1], response, root_precision
        )
        self.terms, self.rng = state.terms, rng
        self.to_mean = np.zeros(2)  # under Student's t: from each action's centre to its mean
        resample_noise(self.rows, self.now, rng)

    def advance(self, steps: int) -> State:
        rows, now = self.rows, self.now
        self.terms, weights = advance(rows, now, self.terms, steps, self.rng)
        if rows.heavy_tails:
            intercepts = [0, len(rows.linear_design) // 2]
            weights[intercepts] += self.to_mean[:, None]
            self.to_mean = noise.draw_shift(
                self._residual(), now.noise_variance, rows.action, self.rng
            )
            centres = self.measured.value - self.measured.contrast @ self.to_mean
            now.response[len(rows.outcome) :] = centres
        scales = now.log_scale.copy(), now.noise_variance.copy()
        return State(weights, self.terms, *scales, rows.heavy_tails)

    def choose_noise(self) -> None:
        """Switch from Gaussian noise to Student's t if the present residuals call for it."""
        rows = self.rows
        if noise.has_heavy_symmetric_tails(rows.outcome, self._residual(), rows.action):
            self.rows = rows._replace(heavy_tails=True)

    def _residual(self) -> Array:
        return self.rows.outcome - self.now.fitted[: len(self.rows.outcome)]
