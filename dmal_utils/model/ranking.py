"""Which action is the best for each target, and how surely, counted from the joint draws."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dmal_utils.inference.blocks import blocks
from dmal_utils.inference.weights import least_probability
from dmal_utils.model.posterior import SampledPosterior
from dmal_utils.questions import Array, Indices, Questions

Mask = NDArray[np.bool_]

IN_CONTENTION = 0.01  # the chance of being best from which an action is a serious rival


@dataclass(frozen=True)
class Ranking:
    """K actions for the T targets `x` (T, d). The other arrays are (T, K), or (T,) at the end.

    An action is best in a draw if its outcome less its cost is the highest. It is a `threat` if it
    is best, and beats the decision by more than the `margin`.
    """

    margin: float
    x: Array
    costs: Array
    order: Indices  # the most probably best action, then the rest from the best on average down
    p_best: Array
    threat: Array  # the chance of that
    effect: Array  # the mean outcome minus the control's, before costs
    effect_sd: Array
    type_s_error: Array
    regret: Array

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Mask | Indices | slice) -> Self:
        _, *arrays = (getattr(self, each.name) for each in fields(self))
        return type(self)(self.margin, *(each[rows] for each in arrays))

    @property
    def action(self) -> Indices:
        return self.order[:, 0]

    @property
    def best_treatment(self) -> Indices:
        """The first in order but for the control."""
        return np.where(self.action == 0, self.order[:, 1], self.action)

    @property
    def type_s(self) -> Array:
        return self.threat.sum(axis=1)

    @property
    def in_contention(self) -> Mask:
        """The first two actions, and any other with a real chance of being best."""
        contends = self.p_best >= IN_CONTENTION
        np.put_along_axis(contends, self.order[:, :2], True, axis=1)
        return contends

    @property
    def doubt_between(self) -> Array:
        """The expected number of decisions that should be the other of two actions: (K, K)."""
        one_way = np.eye(self.order.shape[1])[self.action].T @ self.threat
        return one_way + one_way.T

    def within(self, tolerance: float) -> Mask:
        """Whether the Type S error is that small, even with its Monte Carlo error added."""
        return self.type_s + self.type_s_error <= tolerance

    def against(self, targets: Indices, rivals: Indices) -> Questions:
        """The comparison of the decision with a rival, for each of the `targets`."""
        x, action, actions = self.x[targets], self.action[targets], self.order.shape[1]
        return Questions(targets, x, action, "comparison", versus=rivals, actions=actions)


def rank(
    posterior: SampledPosterior, x: Array, costs: Array | None = None, margin: float = 0.0
) -> Ranking:
    """`costs` (targets, actions) and `margin` are in the outcome's units."""
    if costs is None:
        costs = np.zeros((len(x), posterior.records.actions))
    parts = [_counted(posterior, x[rows], costs[rows], margin) for rows in blocks(len(x))]
    return Ranking(margin, x, costs, *map(np.concatenate, zip(*parts, strict=True)))


def leads(posterior: SampledPosterior, comparisons: Questions) -> NDArray:
    """Draws of each `action`'s outcome minus that of its `versus`: (draws, comparisons).

    They are in `posterior.scale.effect_unit`s, so that no choice of units can round them away.
    """
    effects, each = posterior.effects(comparisons.x), np.arange(len(comparisons))
    ahead = effects[comparisons.action, :, each] - effects[comparisons.versus, :, each]
    return (ahead.T / posterior.scale.effect_unit).astype(np.float32)


def _counted(
    posterior: SampledPosterior, x: Array, costs: Array, margin: float
) -> tuple[NDArray, ...]:
    """A `Ranking`'s arrays from `order` on. Until they are returned, actions come first."""
    effects = posterior.effects(x)
    mean, sd = _mean_and_sd(effects, posterior.scale.effect_unit)

    # Over the cheapest action, so that a prohibitive cost cannot round the others' away.
    extra = costs.T - costs.min(axis=1)
    net = effects - extra[:, None].astype(effects.dtype) if extra.any() else effects
    top = net.max(axis=0)
    best = net == top
    wins = _count(best)
    chosen = np.lexsort((extra - mean, -wins), axis=0)[0] == np.arange(len(net))[:, None]
    # The rest go by their means, because a few stray wins would vary with the seed.
    order = np.lexsort((extra - mean, ~chosen), axis=0)

    beats = best & ~chosen[:, None]
    if margin:
        beats &= ((net < top - margin) & chosen[:, None]).any(axis=0)
    total = wins.sum(axis=0)  # more than the draws if some are tied, which is then a doubt
    floor = least_probability(posterior.draws.weights) / (len(net) - 1)
    threat = np.maximum(_count(beats) / total, floor) * ~chosen
    error = posterior.monte_carlo_error(beats.any(axis=0))
    regret = (top.mean(axis=0) - ((mean - extra) * chosen).sum(axis=0)).clip(min=0)
    regret *= (wins * ~chosen).any(axis=0)  # or else rounding alone is left
    return order.T, (wins / total).T, threat.T, mean.T, sd.T, error, regret


def _mean_and_sd(effects: NDArray, unit: float) -> Array:
    """Squared in units of a typical outcome, which single precision can always hold."""
    mean, sd = both = np.zeros((2, len(effects), effects.shape[2]))
    for action, draws in enumerate(effects[1:], start=1):
        mean[action] = centre = draws.mean(axis=0)
        deviations = draws - centre
        deviations /= unit
        sd[action] = unit * np.sqrt(np.einsum("st,st->t", deviations, deviations) / len(draws))
    return both


def _count(events: Mask) -> NDArray[np.int32]:
    """Over the draws. As bytes, which NumPy adds faster than truth values."""
    return events.view(np.uint8).sum(axis=1, dtype=np.int32)
