"""The authors' own way of scoring questions on the GP: refits, kept to the nearest candidates."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import log_ndtr, roots_hermitenorm

from dmal_utils.criteria import decision_error, decision_kl
from dmal_utils.gp.posterior import GPPosterior
from dmal_utils.inference.lookahead import bernoulli_entropy
from dmal_utils.questions import Array, Questions

GPCriterion = Callable[[GPPosterior, Questions, Array], Array]
# What an answer gained each target, from the posteriors before and after it.
Gain = Callable[[GPPosterior, GPPosterior, Array], Array]

_NODES, _WEIGHTS = roots_hermitenorm(32)


def decision_aware(
    *,
    lookahead: str = "fixed",
    explore: bool = False,
    k: int | None = None,
    engine: str = "gpy",
    least_weight: float = 0.0,
) -> GPCriterion:
    """Decision error, or decision KL if we `explore`, for the `k` nearest candidates or for all.

    The "fixed" look-ahead holds the hyperparameters. The authors' "refit" has `engine` find them
    again for each of 32 imagined answers, less those whose weight is under `least_weight`.
    """
    fixed, gain = (decision_kl, divergence) if explore else (decision_error, fall_in_error)
    lookaheads: dict[str, GPCriterion] = {
        "fixed": fixed,
        "refit": partial(refitted, gain=gain, engine=engine, least_weight=least_weight),
    }
    if lookahead not in lookaheads:
        raise ValueError(f"lookahead must be 'fixed' or 'refit', not {lookahead!r}.")
    return lookaheads[lookahead] if k is None else among_nearest(lookaheads[lookahead], k)


def fall_in_error(before: GPPosterior, after: GPPosterior, targets: Array) -> Array:
    """γ̂ − γ̂′: an answer that raises the doubt counts as a loss."""
    return before.effect(targets).type_s - after.effect(targets).type_s


def divergence(before: GPPosterior, after: GPPosterior, targets: Array) -> Array:
    """KL(Bernoulli(γ̂) ‖ Bernoulli(γ̂′)): an answer that raises the doubt counts as a gain too."""
    now, then = before.effect(targets).type_s, after.effect(targets)
    z = np.abs(then.mean) / then.sd
    return -now * log_ndtr(-z) - (1 - now) * log_ndtr(z) - bernoulli_entropy(now)


def fall_in_entropy(before: GPPosterior, after: GPPosterior, targets: Array) -> Array:
    """Σₐ ½·log(varianceₐ / varianceₐ′) of a target's outcomes: targeted information gain."""
    old, new = (
        np.log([process.at(targets).variance for process in posterior.processes])
        for posterior in (before, after)
    )
    return (old - new).sum(axis=0) / 2


def refitted(
    posterior: GPPosterior,
    candidates: Questions,
    targets: Array,
    *,
    gain: Gain,
    engine: str,
    least_weight: float,
) -> Array:
    """E[gain], by Gauss–Hermite quadrature over the answer with a refit at each node."""
    posterior = GPPosterior(posterior.records, posterior.processes, engine, posterior.memory)
    kept = _WEIGHTS / _WEIGHTS.sum() >= least_weight
    standard, weights = _NODES[kept], _WEIGHTS[kept]
    joint = posterior.joint(candidates, candidates[:0])
    imagined = joint.answer_mean[:, None] + np.sqrt(joint.answer_variance)[:, None] * standard
    gains = np.empty(imagined.shape)
    for (row, node), answer in np.ndenumerate(imagined):
        after = posterior.update(candidates[row], np.array([answer]))
        gains[row, node] = gain(posterior, after, targets).mean()
    return gains @ weights / weights.sum()


def among_nearest(criterion: GPCriterion, k: int) -> GPCriterion:
    """`criterion` for the `k` nearest candidates and any that tie with them; −∞ for the rest."""
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")

    def restricted(posterior: GPPosterior, candidates: Questions, targets: Array) -> Array:
        near = nearness(posterior, candidates, targets)
        kept = near >= np.sort(near)[-k:][0] - 1e-9
        scores = np.full(len(candidates), -np.inf)
        scores[kept] = criterion(posterior, candidates[kept], targets)
        return scores

    return restricted


def nearness(posterior: GPPosterior, candidates: Questions, targets: Array) -> Array:
    """The log kernel between each candidate and its nearest target, for the asked action."""
    by_action = [
        np.log(process.variance) - process.squared_distance(candidates.x, targets).min(axis=1) / 2
        for process in posterior.processes
    ]
    return np.choose(candidates.action, by_action)
