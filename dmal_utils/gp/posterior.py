"""The paper's model: one zero-mean Gaussian process for each action.

k(x, x′) = variance·exp(−½·Σ ((x − x′)/length_scale)²). The records and the expert each have their
own noise variance. Every hyperparameter has a Gamma prior, and is set to its posterior mode.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from typing import Self

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist

from dmal_utils.inference.gaussian import GaussianPosterior, Joint
from dmal_utils.questions import ACTIONS, Array, Indices, Questions, Records

PRIOR_SHAPE, PRIOR_RATE = 1.5, 3.0
JITTER = 1e-8  # what GPy adds to the diagonal
_ROUNDING = 1e-15  # the least share of the prior's variance that a subtraction can resolve
SOURCES = {"record": 0, "outcome": 1}  # whose noise an observation of each kind has
# Imported on first use, because numba and GPy are both slow to load.
ENGINES = {"numpy": "dmal_utils.gp.objective", "gpy": "dmal_utils.gp.gpy_engine"}

Memory = dict[tuple[str, bytes], tuple[Array, float]]  # an engine and its data: what it found


def fit(records: Records, *, engine: str = "numpy", remember: bool = False) -> "GPPosterior":
    """Fit both actions. The `engine` finds the hyperparameters, now and after each answer.

    If we `remember`, no action is fitted twice to the same observations, real or imagined.
    """
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(map(repr, ENGINES))}, not {engine!r}.")
    if (
        records.x.ndim != 2
        or not records.x.shape[:1] == records.action.shape == records.outcome.shape
    ):
        raise ValueError("Records need covariates of shape (n, d), n actions and n outcomes.")
    groups = [records.action == action for action in ACTIONS]
    if not all(map(np.any, groups)) or np.sum(groups) != len(records):
        raise ValueError(f"The records must have each of the actions {ACTIONS}, and no other.")
    source = np.full(len(records), SOURCES["record"])
    processes = (Process.fit(records.x[g], records.outcome[g], source[g], engine) for g in groups)
    return GPPosterior(records, tuple(processes), engine, {} if remember else None)


@dataclass(frozen=True, eq=False)
class Process:
    """One action's GP: its observations, and its hyperparameters `theta` in GPy's order.

    `objective` is what the fit minimised: the negative log posterior of `theta`.
    """

    x: Array
    y: Array
    source: Indices
    theta: Array
    objective: float

    @classmethod
    def fit(
        cls, x: Array, y: Array, source: Indices, engine: str, memory: Memory | None = None
    ) -> Self:
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise ValueError("Covariates, outcomes and answers must be finite numbers.")
        memory = {} if memory is None else memory
        key = engine, sha256(x.tobytes() + y.tobytes() + source.tobytes()).digest()
        if key not in memory:
            memory[key] = import_module(ENGINES[engine]).optimise(x, y, source)
        theta, objective = memory[key]
        if not np.isfinite(objective):
            raise ValueError("The covariates or outcomes are too large to fit: rescale them.")
        return cls(x, y, source, theta, objective)

    @property
    def variance(self) -> float:
        return self.theta[0]

    @cached_property
    def length_scales(self) -> Array:
        return self.theta[1 : -len(SOURCES)]

    @property
    def noise(self) -> Array:
        """The noise variances of the records and of the expert."""
        return self.theta[-len(SOURCES) :]

    def squared_distance(self, a: Array, b: Array) -> Array:
        """The kernel's own measure of nearness: (len(a), len(b))."""
        if not a.shape[1:] == b.shape[1:] == self.x.shape[1:]:
            raise ValueError(f"Give one row for each unit, with {self.x.shape[1]} covariates.")
        return cdist(a / self.length_scales, b / self.length_scales, "sqeuclidean")

    def kernel(self, a: Array, b: Array) -> Array:
        return self.variance * np.exp(self.squared_distance(a, b) / -2)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean and the variance of f at the rows of `x`, without noise."""
        prediction = self.at(x)
        return prediction.mean, prediction.variance

    def at(self, x: Array) -> "Prediction":
        learnt = self.kernel(x, self.x) @ self._whitener
        return Prediction(self, x, learnt @ self._whitened, learnt)

    @cached_property
    def _whitened(self) -> Array:
        return self.y @ self._whitener

    @cached_property
    def _whitener(self) -> Array:
        """The W for which W·Wᵀ inverts the covariance of the observations."""
        covariance = self.kernel(self.x, self.x) + np.diag(self.noise[self.source] + JITTER)
        return dtrtri(cholesky(covariance, check_finite=False))[0]


@dataclass(frozen=True, eq=False)
class Prediction:
    """One action's posterior of f at the rows of `x`, without noise.

    Its covariance is kernel(x, x) − R·Rᵀ, where R (rows, observations) is what was `learnt`.
    """

    process: Process
    x: Array
    mean: Array
    learnt: Array

    @property
    def variance(self) -> Array:
        prior = self.process.variance
        return np.maximum(prior - np.vecdot(self.learnt, self.learnt), _ROUNDING * prior)

    def covariance(self, other: "Prediction") -> Array:
        return self.process.kernel(self.x, other.x) - self.learnt @ other.learnt.T


@dataclass(frozen=True, eq=False)
class GPPosterior(GaussianPosterior):
    """Hyperparameters are held fixed while questions are scored, and refitted after an answer."""

    records: Records
    processes: tuple[Process, ...]
    engine: str = "numpy"
    memory: Memory | None = None

    @property
    def objective(self) -> float:
        return sum(process.objective for process in self.processes)

    def joint(self, candidates: Questions, about: Questions) -> Joint:
        answer_mean, answer_variance = np.empty((2, len(candidates)))
        mean, variance = np.zeros((2, len(about)))
        covariance = np.empty((len(candidates), len(about)))
        for action, weight in enumerate(about.contrast.T):
            process = self.processes[action]
            subject = process.at(about.x)
            mean += weight * subject.mean
            variance += weight**2 * subject.variance
            rows = np.flatnonzero(candidates.action == action)
            if len(rows):
                asked = process.at(candidates.x[rows])
                answer_mean[rows] = asked.mean
                answer_variance[rows] = asked.variance + process.noise[_source(candidates)] + JITTER
                covariance[rows] = weight * asked.covariance(subject)
        return Joint(answer_mean, answer_variance, mean, variance, covariance)

    def update(self, questions: Questions, answers: Array, *, refit: bool = True) -> Self:
        """Refit each action that has a new answer, from the same start as the first fit.

        A warm start would make the result depend on the order of the answers. Without `refit`,
        the hyperparameters stay as they are, which is what the look-ahead imagines.
        """
        answers = np.asarray(answers, dtype=float)
        if answers.shape != (len(questions),):
            raise ValueError(
                f"{len(questions)} questions need as many answers, not {answers.shape}."
            )
        processes = list(self.processes)
        for action in set(questions.action.tolist()):
            old, rows = processes[action], questions.action == action
            observed = (
                np.concatenate([old.x, questions.x[rows]]),
                np.concatenate([old.y, answers[rows]]),
                np.concatenate([old.source, np.full(rows.sum(), _source(questions))]),
            )
            processes[action] = (
                Process.fit(*observed, self.engine, self.memory)
                if refit
                else Process(*observed, old.theta, objective=np.nan)
            )
        is_record = questions.kind == "record"
        records = self.records.extended(questions, answers) if is_record else self.records
        return replace(self, records=records, processes=tuple(processes))


def _source(questions: Questions) -> int:
    if questions.kind not in SOURCES:
        raise ValueError("The paper's GP takes outcomes, not comparisons.")
    return SOURCES[questions.kind]
