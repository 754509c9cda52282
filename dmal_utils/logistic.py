"""The paper's logistic model: θ(x, a) = logit⁻¹(w₀·φ(x) + a·w₁·φ(x)), with w ~ N(0, 3²).

θ is the risk of an adverse event, the outcome 1. Higher f is better, so f = 1 − θ, and the effect
is τ(x) = θ(x, 0) − θ(x, 1).
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

from dmal_utils import stan
from dmal_utils.inference.draws import DrawsPosterior
from dmal_utils.inference.weights import effective_draws, normalised
from dmal_utils.questions import Array, Indices, Questions, Records, both_actions

CENTRES = np.array([-3.0, 0.0, 3.0])
TRUE_W = np.array([0.5, 1.5, 1.5, 1.0, -1.0, -3.0])  # of the simulated example
TARGETS = np.linspace(-4.5, 4.5, 9)[:, None]
PRIOR_SD = 3.0
REDRAW_BELOW = 0.1  # the effective sample size, as a share of the draws

_FREEDOM = 7  # of the Student-t proposal, whose tails are heavier than the posterior's


def design(x: Array, action: Indices) -> Array:
    """[φ(x), a·φ(x)] (n, 6) for x (n, 1), with the basis φ(x) = exp(−(x − centre)²)."""
    basis = np.exp(-((x - CENTRES) ** 2))
    return np.concatenate([basis, action[:, None] * basis], axis=1)


def risk(w: Array, x: Array, action: Indices) -> Array:
    """θ: (n,) for one weight vector `w` (6,), or (n, S) for draws (6, S)."""
    return expit(design(x, action) @ w)


def true_risks(x: Array) -> Array:
    """The simulated example's θ under each action: (n, 2)."""
    both = both_actions(x)
    return risk(TRUE_W, both.x, both.action).reshape(2, -1).T


def patients(n: int, rng: np.random.Generator, *, treated: str = "left") -> tuple[Array, Indices]:
    """The example's x (n, 1) and actions: all those "left" (or "right") of −1.5 are treated."""
    x = rng.uniform(-4.5, 4.5, (n, 1))
    return x, {"left": x < -1.5, "right": x > -1.5}[treated][:, 0].astype(np.intp)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Draws `w` (6, S) of the model's weights, hashed by identity."""

    w: Array


@lru_cache(maxsize=64)
def _risks(draws: Coefficients, x: tuple[float, ...], action: tuple[int, ...]) -> Array:
    """Remembered, because every step asks about the same candidates, and only weights change."""
    risks = risk(draws.w, np.array(x)[:, None], np.array(action))
    risks.flags.writeable = False
    return risks


@dataclass(frozen=True, eq=False)
class LogisticPosterior(DrawsPosterior):
    """Weighted draws, given what is `known`: the `records`, and the answers so far."""

    records: Records
    known: Records
    draws: Coefficients
    weights: Array
    seed: int
    redraws: int = 0
    diagnostics: dict[str, float] = field(default_factory=dict)

    def chances(self, questions: Questions) -> Array:
        if questions.kind == "comparison" or questions.x.shape[1:] != (1,):
            raise ValueError("The logistic model takes questions about outcomes, at one covariate.")
        x, action = questions.x[:, 0].tolist(), questions.action.tolist()
        return _risks(self.draws, tuple(x), tuple(action))

    def effects(self, targets: Array) -> Array:
        risks = self.chances(both_actions(targets))
        return risks[: len(targets)] - risks[len(targets) :]

    def update(self, questions: Questions, answers: Array) -> Self:
        """Reweight the draws, or draw afresh by importance sampling if too few would count."""
        answers = np.asarray(answers, dtype=float)
        _check(Records(questions.x, questions.action, answers))
        chances = self.chances(questions)
        weights = self.weights * np.where(answers[:, None], chances, 1 - chances).prod(axis=0)
        total = weights.sum()
        is_record = questions.kind == "record"
        records = self.records.extended(questions, answers) if is_record else self.records
        updated = replace(self, records=records, known=self.known.extended(questions, answers))
        if total > 0 and effective_draws(weights / total) > REDRAW_BELOW * len(weights):
            return replace(updated, weights=weights / total)
        draws, weights = _importance_sample(updated.known, len(weights), self.seed)
        return replace(updated, draws=draws, weights=weights, redraws=self.redraws + 1)


def fit(
    records: Records,
    *,
    sampler: Literal["stan", "importance"] = "stan",
    draws: int = 4000,
    seed: int = 0,
) -> LogisticPosterior:
    """The posterior, from four chains of Stan or by importance sampling."""
    _check(records)
    if sampler == "importance":
        return LogisticPosterior(records, records, *_importance_sample(records, draws, seed), seed)
    if sampler != "stan":
        raise ValueError(f"sampler must be 'stan' or 'importance', not {sampler!r}.")
    data = {
        "rows": len(records),
        "columns": 2 * len(CENTRES),
        "design": design(records.x, records.action),
        "adverse": records.outcome.astype(int),
        "prior_sd": PRIOR_SD,
    }
    sampled = stan.sample("logistic", data, seed=seed, draws=draws // 4, warmup=500)
    w = np.ascontiguousarray(sampled["w"].T)
    weights = np.full(w.shape[1], 1 / w.shape[1])
    diagnostics = sampled.diagnostics()
    return LogisticPosterior(
        records, records, Coefficients(w), weights, seed, diagnostics=diagnostics
    )


def _importance_sample(known: Records, draws: int, seed: int) -> tuple[Coefficients, Array]:
    """Draws and weights. The proposal starts at the Laplace fit, and a pilot corrects its skew."""
    rng = np.random.default_rng([seed, len(known)])
    signed = design(known.x, known.action) * (2 * known.outcome[:, None] - 1)

    def propose(mean: Array, scale: Array, size: int) -> tuple[Array, Array]:
        t = rng.standard_normal((len(mean), size)) * np.sqrt(
            _FREEDOM / rng.chisquare(_FREEDOM, size)
        )
        w = mean[:, None] + np.linalg.cholesky(scale) @ t
        log_proposal = -(_FREEDOM + len(mean)) / 2 * np.log1p((t**2).sum(axis=0) / _FREEDOM)
        return w, normalised(_log_posterior(w, signed) - log_proposal)

    pilot, weights = propose(*_laplace(signed), 1000)
    w, weights = propose(pilot @ weights, np.cov(pilot, aweights=weights), draws)
    return Coefficients(w), weights


def _log_posterior(w: Array, signed: Array) -> Array:
    """Up to a constant. `signed` is the design, negated in the rows whose outcome is 0."""
    z = signed @ w
    log_chance = np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))  # twice as fast as log_expit
    return log_chance.sum(axis=0) - (w**2).sum(axis=0) / (2 * PRIOR_SD**2)


def _laplace(signed: Array) -> tuple[Array, Array]:
    """The posterior's mode, and the inverse of its curvature there."""

    def curvature(w: Array) -> Array:
        chance = expit(signed @ w)
        return (signed.T * chance * (1 - chance)) @ signed + np.eye(len(w)) / PRIOR_SD**2

    mode = optimize.minimize(
        lambda w: -_log_posterior(w, signed),
        np.zeros(signed.shape[1]),
        jac=lambda w: w / PRIOR_SD**2 - expit(-signed @ w) @ signed,
        hess=curvature,
        method="trust-exact",
    ).x
    return mode, linalg.inv(curvature(mode))


def _check(records: Records) -> None:
    if records.x.shape != (len(records), 1) or not np.isfinite(records.x).all():
        raise ValueError("The logistic model needs x of shape (rows, 1), with no missing values.")
    outcome = records.outcome
    if outcome.shape != (len(records),) or not ((outcome == 0) | (outcome == 1)).all():
        raise ValueError("The logistic model needs one outcome per row, each 0 or 1.")
