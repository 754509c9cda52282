"""One Markov chain: compiled steps over the model, and between them a draw of the expert's type."""

from dataclasses import dataclass, field

import numpy as np

from dmal_utils.model import expert, linear, noise
from dmal_utils.model.algebra import solve_triangular
from dmal_utils.model.columns import Columns
from dmal_utils.model.expert import Answers
from dmal_utils.model.gibbs import Rows, Unknowns, advance, resample_noise, weighted_design
from dmal_utils.model.regression import bordered_precision
from dmal_utils.model.terms import TERM, Terms, row_loadings
from dmal_utils.questions import Array, Indices


@dataclass(frozen=True)
class Data:
    """The records, with standardised `outcome` (−1 or 1 if `binary`), and any answers."""

    columns: Columns
    knots: Array
    action: Indices
    outcome: Array
    binary: bool
    answers: Answers | None = None


@dataclass(frozen=True)
class State:
    """A point of a chain, with draws of the `weights` (linear part then terms, draws)."""

    weights: Array
    terms: Terms = field(default_factory=lambda: np.empty(0, TERM))
    log_scale: Array = field(default_factory=linear.TYPICAL_LOG_SCALE.copy)
    noise_variance: Array = field(default_factory=lambda: np.ones(2))
    heavy_tails: bool = False


Start = tuple[State, int] | None  # one draw of a state, or f = 0


class Chain:
    def __init__(self, data: Data, start: Start, rng: np.random.Generator) -> None:
        columns, contrast = data.columns, np.eye(2)[data.action]
        if data.answers:
            columns = np.ascontiguousarray(np.hstack([columns, data.answers.columns.T]))
            contrast = np.vstack([contrast, data.answers.contrast])
        slopes = linear.design(columns, contrast)
        state, draw = start or (State(np.zeros((len(slopes), 1))), 0)
        records = data.action, data.outcome, data.binary, state.heavy_tails
        self.rows = Rows(columns, data.knots, slopes, row_loadings(contrast), *records)
        value, root = np.resize(data.outcome, len(contrast)), np.ones(len(contrast), np.float32)
        fitted = state.weights[:, draw] @ weighted_design(self.rows, state.terms, value, root)[:-1]
        self.now = Unknowns(
            state.log_scale.copy(), state.noise_variance.copy(), fitted, value, root
        )
        self.terms, self.answers, self.rng = state.terms, data.answers, rng
        self.shift = np.zeros(2)
        resample_noise(self.rows, self.now, rng)
        if self.answers:
            self._count_answers(self.answers, integrate=False)

    def advance(self, steps: int) -> State:
        rows, now = self.rows, self.now
        self.terms, weights = advance(rows, now, self.terms, steps, self.rng)
        if rows.heavy_tails:
            weights[[0, len(rows.linear_design) // 2]] += self.shift[:, None]
            self.shift = noise.draw_shift(
                self._residual(), now.noise_variance, rows.action, self.rng
            )
        if self.answers:
            integrate = not self.answers.sign_only.all() and self.rng.random() < 0.5  # it is slow
            self._count_answers(self.answers, integrate=integrate)
        scales = now.log_scale.copy(), now.noise_variance.copy()
        return State(weights, self.terms, *scales, rows.heavy_tails)

    def choose_noise(self) -> None:
        """Switch from Gaussian noise to Student's t if the present residuals call for it."""
        rows = self.rows
        if noise.has_heavy_symmetric_tails(rows.outcome, self._residual(), rows.action):
            self.rows = rows._replace(heavy_tails=True)

    def _residual(self) -> Array:
        return self.rows.outcome - self.now.fitted[: len(self.rows.outcome)]

    def _count_answers(self, answers: Answers, *, integrate: bool) -> None:
        """Draw the expert's type, and set what each answer then counts as.

        Precise answers pin f, which in turn pins the type. `integrate` frees it, by drawing again
        with the weights integrated out, as they are in the step that follows.
        """
        first = len(self.rows.action)
        shift = answers.contrast @ self.shift
        truth = self.now.fitted[first:] + shift
        kind = expert.draw_type(answers.log_likelihood(truth[None])[:, 0], self.rng)
        perceived = answers.perceived(truth, kind, self.rng)
        if integrate:
            mean, root = self._belief()
            kind = expert.draw_type(answers.log_evidence(perceived, mean + shift, root), self.rng)
        signal = max(expert.SIGNAL[kind], 1e-6)
        self.now.response[first:] = (perceived - answers.offset[kind]) / signal - shift
        self.now.root_precision[first:] = signal / answers.sd[kind]

    def _belief(self) -> tuple[Array, Array]:
        """The mean of the answers' subjects and a root of their covariance, given the records."""
        first, root = len(self.rows.action), self.now.root_precision.copy()
        root[first:] = 1
        design = weighted_design(self.rows, self.terms, self.now.response, root)
        table, _ = bordered_precision(np.ascontiguousarray(design[:, :first]), self.terms)
        linear.add_prior(table, self.now.log_scale, len(self.rows.linear_design))
        factor, subjects = np.linalg.cholesky(table), design[:-1, first:].astype(float, order="C")
        solve_triangular(factor, subjects, False)
        return factor[-1, :-1] @ subjects, subjects.T
