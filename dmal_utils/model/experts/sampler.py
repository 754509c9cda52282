"""The posterior of the experts' traits, and of which answers are slips.

With f Gaussian and the traits given, the n perceived values are jointly Gaussian, because b, d and
f integrate out. A value that was not reported exactly (a comparison's, or a slip's) is latent. The
chain alternates two moves:

- Given the traits, each answer in turn is redrawn as a slip or not, with its latent value.
- The traits are changed by Metropolis moves. Latent values would hold them in place, so each moves
  along, and keeps its quantile given the answers before it (as in the GHK simulator). What is left
  to compare is the product of each answer's likelihood given those before it. A move that
  changes no trait redraws quantiles instead, which shifts correlated latent values together.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmal_utils.compiled import compiled
from dmal_utils.model.experts.traits import (
    ANCHORING,
    LEAN,
    NOISE,
    PATTERN,
    RECALL,
    RECALL_NOISE,
    SIGNAL,
    SLIP,
    VALUES,
)
from dmal_utils.questions import Array, Indices

PANEL = 0  # its row among the sources; the experts follow
_CHANGED = 0.3  # the chance that a move redraws any one trait
_TINY = 1e-300


class Evidence(NamedTuple):
    """`mean` (2n,) and `covariance` are those of start·f and then change·f, before the answers.

    `lean` and `pattern` (n, n) are the covariances of b and d at size 1. `shares` and `chances`
    stack each source's `Prior`, and `source` indexes them. The rest are as in `Answers`.
    """

    mean: Array
    covariance: Array
    lean: Array
    pattern: Array
    shares: Array
    chances: Array
    source: Indices
    can_anchor: Array
    outcome: Array
    recalled: Array
    value: Array
    side: Array
    variance: Array
    log_slip: Array


@compiled()
def sample(
    evidence: Evidence, states: int, warm_up: int, moves: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """For each state: the traits, the perceived values, their precision matrix, and the slips."""
    n, (sources, _, count, _) = len(evidence.value), evidence.chances.shape
    traits, perceiveds = np.empty((states, sources, count)), np.empty((states, n))
    precisions, slips = np.empty((states, n, n)), np.empty((states, n))

    # Start from a noisy expert whose answers are all slips, so that a wild one sways no other.
    levels = np.empty((sources, count), np.intp)
    for source in range(sources):
        for trait in range(count):
            levels[source, trait] = np.argmax(evidence.chances[source, -1, trait])
        levels[source, NOISE] = np.flatnonzero(evidence.chances[source, -1, NOISE])[-1]
    mean, factor = _perception(evidence, levels)
    perceived, slipped = mean.copy(), np.ones(n, np.bool_)

    for state in range(-warm_up, states):
        root = np.linalg.inv(factor)
        precision = root.T @ root
        _redraw_answers(evidence, levels, mean, precision, perceived, slipped, rng)
        if state >= 0:
            for source in range(sources):
                for trait in range(count):
                    traits[state, source, trait] = VALUES[trait, levels[source, trait]]
            for i in range(n):
                perceiveds[state, i], slips[state, i] = perceived[i], slipped[i]
                for j in range(n):
                    precisions[state, i, j] = precision[i, j]

        quantile = np.empty(n)
        now = _walk(evidence, levels, mean, factor, slipped, perceived, quantile, False)
        for _ in range(moves):
            new_levels, log_prior_ratio = _propose(evidence, levels, rng)
            new_mean, new_factor, new_quantile, moved = mean, factor, quantile, perceived.copy()
            if (new_levels == levels).all():
                new_quantile = _refreshed(quantile, slipped, rng)
            else:
                new_mean, new_factor = _perception(evidence, new_levels)
            new = _walk(
                evidence, new_levels, new_mean, new_factor, slipped, moved, new_quantile, True
            )
            if math.log(rng.random()) < log_prior_ratio + new - now:
                levels, mean, factor, quantile = new_levels, new_mean, new_factor, new_quantile
                perceived, now = moved, new
    return traits, perceiveds, precisions, slips


@compiled(fastmath=True)
def _perception(evidence: Evidence, levels: Indices) -> tuple[Array, np.ndarray]:
    """The mean of the perceived values, and the Cholesky factor of their covariance."""
    n, f = len(evidence.value), evidence.covariance
    mean, covariance = np.empty(n), np.empty((n, n))
    on_start, on_change = np.empty(n), np.empty(n)
    shared_lean = VALUES[LEAN, levels[PANEL, LEAN]] ** 2
    shared_pattern = VALUES[PATTERN, levels[PANEL, PATTERN]] ** 2
    for i in range(n):
        own = levels[evidence.source[i]]
        judged = 1 - VALUES[RECALL, own[RECALL]]
        anchoring = judged * VALUES[ANCHORING, own[ANCHORING]] * evidence.can_anchor[i]
        on_start[i], on_change[i] = judged - anchoring, judged * VALUES[SIGNAL, own[SIGNAL]]
        mean[i] = on_start[i] * evidence.mean[i] + on_change[i] * evidence.mean[n + i]
        mean[i] += anchoring * evidence.outcome[i] + (1 - judged) * evidence.recalled[i]
        own_lean, own_pattern = VALUES[LEAN, own[LEAN]] ** 2, VALUES[PATTERN, own[PATTERN]] ** 2
        for j in range(i + 1):
            same = evidence.source[i] == evidence.source[j]
            covariance[i, j] = covariance[j, i] = (
                on_start[i] * (on_start[j] * f[i, j] + on_change[j] * f[i, n + j])
                + on_change[i] * (on_start[j] * f[n + i, j] + on_change[j] * f[n + i, n + j])
                + (shared_lean + same * own_lean) * evidence.lean[i, j]
                + (shared_pattern + same * own_pattern) * evidence.pattern[i, j]
            )
        covariance[i, i] += VALUES[NOISE, own[NOISE]] ** 2 + evidence.variance[i]
        covariance[i, i] += ((1 - judged) * RECALL_NOISE) ** 2
    return mean, np.linalg.cholesky(covariance)


@compiled()
def _redraw_answers(
    evidence: Evidence,
    levels: Indices,
    mean: Array,
    precision: Array,
    perceived: Array,
    slipped: NDArray[np.bool_],
    rng: np.random.Generator,
) -> None:
    """Gibbs moves on `slipped` and `perceived`, in place."""
    for i in range(len(mean)):
        pull = 0.0
        for j in range(len(mean)):
            pull += precision[i, j] * (perceived[j] - mean[j])
        centre, sd = perceived[i] - pull / precision[i, i], precision[i, i] ** -0.5
        z, side = (evidence.value[i] - centre) / sd, evidence.side[i]
        chance = VALUES[SLIP, levels[evidence.source[i], SLIP]]
        log_odds = math.log(chance / (1 - chance)) + evidence.log_slip[i]
        log_odds -= _log_likelihood(z, sd, side)
        slipped[i] = rng.random() * (1 + math.exp(-log_odds)) < 1
        if slipped[i]:
            perceived[i] = centre + sd * rng.standard_normal()
        elif side:
            perceived[i] = centre + sd * _beyond(z, side, rng.random())
        else:
            perceived[i] = evidence.value[i]


@compiled()
def _walk(
    evidence: Evidence,
    levels: Indices,
    mean: Array,
    factor: Array,
    slipped: NDArray[np.bool_],
    perceived: Array,
    quantile: Array,
    from_quantiles: bool,
) -> float:
    """The log-likelihood of each answer given those before it, summed.

    On the way, latent `perceived` values are set from their `quantile`, or the other way round.
    For a slip, which has no bound, the standard score serves as the quantile. Quantiles have the
    same distribution under any traits, so no Jacobian is left over. Nor is `log_slip` needed, since
    these moves do not change it.
    """
    scores, total = np.empty(len(mean)), 0.0
    for i in range(len(mean)):
        centre, sd, side = mean[i], factor[i, i], evidence.side[i]
        for j in range(i):
            centre += factor[i, j] * scores[j]
        z, chance = (
            (evidence.value[i] - centre) / sd,
            VALUES[SLIP, levels[evidence.source[i], SLIP]],
        )
        total += (
            math.log(chance) if slipped[i] else math.log1p(-chance) + _log_likelihood(z, sd, side)
        )
        if from_quantiles and (slipped[i] or side):
            score = quantile[i] if slipped[i] else _beyond(z, side, quantile[i])
            perceived[i] = centre + sd * score
        scores[i] = (perceived[i] - centre) / sd
        if not from_quantiles and (slipped[i] or side):
            quantile[i] = scores[i] if slipped[i] else _tail(side * scores[i]) / _tail(side * z)
    return total


@compiled()
def _propose(
    evidence: Evidence, levels: Indices, rng: np.random.Generator
) -> tuple[Indices, float]:
    """Other values for a few traits of one expert and the panel, and the log prior ratio.

    Every possible value is as likely as any other, so the move is symmetric.
    """
    proposal, ratio = levels.copy(), 1.0
    for source in (PANEL, 1 + int(rng.random() * (len(levels) - 1))):
        shares, chances = evidence.shares[source], evidence.chances[source]
        for trait in range(levels.shape[1]):
            new = int(rng.random() * chances.shape[2])
            if rng.random() < _CHANGED and chances[:, trait, new].any():
                proposal[source, trait] = new
        ratio *= _chance(shares, chances, proposal[source])
        ratio /= _chance(shares, chances, levels[source])
    return proposal, math.log(ratio)


@compiled()
def _chance(shares: Array, chances: Array, levels: Indices) -> float:
    """Of one source's traits, under its prior."""
    total = 0.0
    for kind in range(len(shares)):
        chance = shares[kind]
        for trait in range(len(levels)):
            chance *= chances[kind, trait, levels[trait]]
        total += chance
    return total


@compiled()
def _refreshed(quantile: Array, slipped: NDArray[np.bool_], rng: np.random.Generator) -> Array:
    """With a random share of them drawn afresh."""
    fresh, share = quantile.copy(), rng.random()
    for i in range(len(fresh)):
        if rng.random() < share:
            fresh[i] = rng.standard_normal() if slipped[i] else rng.random()
    return fresh


@compiled()
def _log_likelihood(z: float, sd: float, side: float) -> float:
    """Of a normal variable lying at the standard score `z`, or on that `side` of it."""
    if side:
        return math.log(_tail(side * z))
    return -(z * z + math.log(2 * math.pi * sd * sd)) / 2


@compiled()
def _tail(z: float) -> float:
    return max(math.erfc(z / math.sqrt(2)) / 2, _TINY)


@compiled()
def _beyond(z: float, side: float, share: float) -> float:
    """The standard score on that `side` of `z` past which lies this `share` of the tail."""
    tail = min(max(share * _tail(side * z), _TINY), 1 - 1e-16)
    # numba has no normal quantile function. Newton's method on the log of the smaller tail.
    log_smaller = math.log(min(tail, 1 - tail))
    score = math.sqrt(max(-2 * log_smaller - math.log(1 - 4 * math.pi * log_smaller), 0.0))
    for _ in range(4):
        now = _tail(score)
        score += (
            (math.log(now) - log_smaller) * now * math.sqrt(2 * math.pi) * math.exp(score**2 / 2)
        )
    return side * (score if tail < 0.5 else -score)
