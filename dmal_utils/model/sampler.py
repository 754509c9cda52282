"""One Markov chain over the terms, the scales, the noise and the expert's type.

Given the rest, every record and answer is a Gaussian observation of a linear function of the
weights. A step costs one product of matrices, which is linear in the number of rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from dmal_utils.model import expert, linear
from dmal_utils.model.expert import Answers
from dmal_utils.model.inputs import Columns
from dmal_utils.model.prior import propose
from dmal_utils.model.selection import select
from dmal_utils.model.terms import LOADINGS, TERM, Terms, fill_design
from dmal_utils.questions import Array, Indices

DRAWS_PER_STATE = 10
NEWCOMERS = 40.0
# Single precision makes the product twice as fast. This ridge outweighs its rounding error.
_RIDGE = 1e-5


@dataclass(frozen=True)
class Data:
    """The records, with standardised `outcome` (−1 or 1 if `binary`), and any answers."""

    columns: Columns
    quantiles: Array
    action: Indices
    outcome: Array
    binary: bool
    answers: Answers | None = None


@dataclass(frozen=True)
class State:
    """One step of a chain, with draws of the `weights` (linear part, then terms; draws)."""

    terms: Terms = field(default_factory=lambda: np.empty(0, TERM))
    weights: Array | None = None
    log_scale: Array = field(default_factory=linear.TYPICAL_LOG_SCALE.copy)
    noise_variance: Array = field(default_factory=lambda: np.full(2, 0.3))
    expert_type: int = 0


def linear_design(columns: Columns, contrast: Array) -> Columns:
    """Each action's intercept and slopes, at rows that observe `contrast`·f."""
    ones = np.ones_like(columns[:1])
    return np.vstack([np.vstack([ones, columns]) * share for share in np.float32(contrast.T)])


class Chain:
    def __init__(self, data: Data, state: State, rng: np.random.Generator) -> None:
        self.data, self.state, self.rng = data, state, rng
        self.records = len(data.action)
        self.columns, contrast = data.columns, np.eye(2)[data.action]
        if data.answers:
            self.columns = np.ascontiguousarray(np.hstack([data.columns, data.answers.columns.T]))
            contrast = np.vstack([contrast, data.answers.contrast])
        self.linear = linear_design(self.columns, contrast)
        self.loaded = np.ascontiguousarray(LOADINGS @ contrast.T, dtype=np.float32)
        self.fitted = np.zeros(len(contrast))
        if state.weights is not None:
            design = self._design(state.terms, np.ones(len(contrast), np.float32))
            self.fitted = state.weights[:, 0] @ design[:-1]

    def step(self) -> State:
        value, root_precision, state = self._observations()
        pool, log_odds = propose(state.terms, len(self.columns), NEWCOMERS, self.rng)
        design = self._design(pool, root_precision)
        design[-1] = value * root_precision
        table = (design @ design.T).astype(float)
        diagonal, slopes = table.ravel()[:: len(table) + 1], len(self.linear)
        prior_precision = np.exp(-2 * pool["log_size"]) + _RIDGE * diagonal[slopes:-1]
        diagonal[:slopes] *= 1 + _RIDGE
        diagonal[slopes:-1] += prior_precision
        diagonal[-1] = 2 * diagonal[-1] + 1  # any constant that keeps the table positive definite

        rest = _without_linear_part(table, state.log_scale, slopes)
        inside = select(rest, prior_precision, log_odds, len(state.terms), self.rng)
        rows = np.concatenate([np.arange(slopes), slopes + np.flatnonzero(inside), [-1]])
        log_scale = state.log_scale.copy()
        table = table.take(rows, 0).take(rows, 1)
        factor = linear.resample_scales(table, log_scale, slopes // 2, self.rng)

        # Draws come in opposite pairs, which cancels much of their error.
        noise = self.rng.standard_normal((len(rows) - 1, DRAWS_PER_STATE // 2))
        whitened = factor[-1, :-1, None] + np.hstack([noise, -noise])
        weights = dtrtrs(factor[:-1, :-1].T, whitened)[0]
        everywhere = np.zeros(len(design), np.float32)
        everywhere[rows[:-1]] = weights[:, 0]
        self.fitted = (everywhere @ design) / root_precision.astype(float)
        self.state = replace(state, terms=pool[inside], weights=weights, log_scale=log_scale)
        return self.state

    def _design(self, terms: Terms, row_scale: Columns) -> Columns:
        """(linear part, terms and one spare line; rows)."""
        slopes = len(self.linear)
        design = np.empty((slopes + len(terms) + 1, len(row_scale)), np.float32)
        np.multiply(self.linear, row_scale, out=design[:slopes])
        fill_design(
            design[slopes:], terms, self.columns, self.data.quantiles, self.loaded * row_scale
        )
        return design

    def _observations(self) -> tuple[Array, Columns, State]:
        """Redraw the noise, and return each row as a value with the root of its precision."""
        data, state, fitted = self.data, self.state, self.fitted[: self.records]
        if data.binary:
            value, root = expert.with_sign(fitted, data.outcome, self.rng), np.ones(self.records)
        else:
            if state.weights is not None:
                state = replace(state, noise_variance=self._noise_variance(data.outcome - fitted))
            value, root = data.outcome, (state.noise_variance**-0.5)[data.action]
        if data.answers:
            answers, truth = data.answers, self.fitted[self.records :]
            kind = expert.draw_type(answers.log_likelihood(truth[None])[:, 0], self.rng)
            perceived = answers.perceived(truth, kind, self.rng)
            if not answers.sign_only.all():
                belief = self._belief_from_records(state, value, root)
                kind = expert.draw_type(answers.log_evidence(perceived, *belief), self.rng)
            signal = max(expert.SIGNAL[kind], 1e-6)
            value = np.concatenate([value, (perceived - answers.offset(kind)) / signal])
            root = np.concatenate([root, signal / answers.sd(kind)])
            state = replace(state, expert_type=kind)
        return value, root.astype(np.float32), state

    def _noise_variance(self, residual: Array) -> Array:
        """One per action, drawn towards a common value so that a rare action borrows from it."""
        tie = 3.0
        common = self.rng.gamma(2 * tie + 0.5) / (tie * (1 / self.state.noise_variance).sum() + 1)
        squares = np.bincount(self.data.action, residual**2, 2) + 1e-5 * self.records
        counts = np.bincount(self.data.action, minlength=2)
        return (tie * common + squares / 2) / self.rng.standard_gamma(tie + counts / 2)

    def _belief_from_records(self, state: State, value: Array, root: Array) -> tuple[Array, Array]:
        """The mean and a root of the covariance of the answers' subjects, given the terms."""
        row_scale = np.ones(len(self.fitted), np.float32)
        row_scale[: self.records] = root
        design, slopes = self._design(state.terms, row_scale), len(self.linear)
        design[-1, : self.records] = value * root
        recorded = design[:, : self.records]
        table = (recorded @ recorded.T).astype(float)
        diagonal = table.ravel()[:: len(table) + 1]
        diagonal *= 1 + _RIDGE
        diagonal[slopes:-1] += np.exp(-2 * state.terms["log_size"])
        linear.add_prior(table, state.log_scale, slopes // 2)
        factor = dpotrf(table[:-1, :-1], lower=True)[0]
        sides = np.column_stack([design[:-1, self.records :], table[:-1, -1]])
        solved = dtrtrs(factor, sides, lower=True)[0]
        return solved[:, :-1].T @ solved[:, -1], solved[:, :-1].T


def _without_linear_part(table: Array, log_scale: Array, slopes: int) -> Array:
    """The table of the terms, with the first `slopes` weights integrated out."""
    block = table[:slopes, :slopes].copy()
    linear.add_prior(block, log_scale, slopes // 2)
    solved = dtrtrs(dpotrf(block, lower=True)[0], table[:slopes, slopes:], lower=True)[0]
    return table[slopes:, slopes:] - solved.T @ solved
