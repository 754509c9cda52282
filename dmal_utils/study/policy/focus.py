"""The doubts that questions are scored on, as choices between two actions.

A target's Type S error is the sum of its rivals' threats. Each rival makes one *contest* with the
decision: given that one of the two is best, which is it? That is the paper's choice between two
actions, and it counts as much as the chance that one of them is best. With two actions this is
exact. With more, it leaves out that an answer can move several contests at once.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from dmal_utils.inference.batch import Contests
from dmal_utils.inference.lookahead import ContinuousLookahead
from dmal_utils.inference.weights import least_probability, moments
from dmal_utils.model import SampledPosterior
from dmal_utils.model.ranking import Ranking, leads, rank
from dmal_utils.questions import Array, Indices


@dataclass(frozen=True, eq=False)
class Focus:
    """One contest for each of `targets` (positions in the `ranking`) and its rival.

    `weights` turn a mean over these into the mean over all targets of the sum over all rivals.
    """

    posterior: SampledPosterior
    ranking: Ranking
    targets: Indices
    rivals: Indices
    weights: Array

    @classmethod
    def on(cls, posterior: SampledPosterior, ranking: Ranking, most: int) -> Self:
        """Evenly spaced along the summed threats, so a doubtful contest is more often taken."""
        order = np.lexsort((*ranking.x.T, ranking.type_s.round(4)))
        rivals = ranking.order[order, 1:].T.ravel()
        targets = np.resize(order, len(rivals))
        weights = np.full(len(rivals), len(rivals) / len(ranking))
        if len(rivals) > most:
            threats = ranking.threat[targets, rivals]
            summed = np.cumsum(threats)
            spots = (np.arange(most) + 0.5) * summed[-1] / most
            taken, times = np.unique_counts(np.searchsorted(summed, spots))
            weights = times / most * ranking.type_s.mean() / threats[taken] * len(taken)
            targets, rivals = targets[taken], rivals[taken]
        return cls(posterior, ranking, targets, rivals, weights)

    @cached_property
    def x(self) -> Array:
        return self.ranking.x[self.targets]

    def contests(self, posterior: SampledPosterior, x: Array) -> Contests:
        """A criterion may look at other targets than ours. Each takes the nearest one's costs."""
        if posterior is self.posterior and np.array_equal(x, self.x):
            return self._contests
        costs = self.ranking.costs[KDTree(self.ranking.x).query(x)[1]]
        ranking = rank(posterior, x, costs, self.ranking.margin)
        return Focus.on(posterior, ranking, ranking.order.size)._contests

    def expected_type_s(self, ahead: ContinuousLookahead) -> tuple[float, float]:
        """The targets' mean and worst after the one candidate of `ahead`."""
        saved = (ahead.type_s - ahead.expected_type_s()[0]) * self._either_is_best
        targets, which = np.unique(self.targets, return_inverse=True)
        share_saved = np.bincount(which, saved) / np.bincount(which, self._threats)
        type_s = self.ranking.type_s
        worst = np.max(type_s[targets] * (1 - share_saved))
        return float(type_s.mean() - np.mean(saved * self.weights)), float(worst)

    @property
    def _threats(self) -> Array:
        return self.ranking.threat[self.targets, self.rivals]

    @cached_property
    def _either_is_best(self) -> Array:
        p_best = self.ranking.p_best[self.targets]
        return p_best.max(axis=1) + p_best[np.arange(len(p_best)), self.rivals]

    @cached_property
    def _contests(self) -> Contests:
        """Each lead is taken as a Gaussian with the chances that the draws give it."""
        ranking, weights = self.ranking, self.posterior.draws.weights
        comparisons = ranking.against(self.targets, self.rivals)
        _, variance, deviations = moments(leads(self.posterior, comparisons), weights)
        sd, threats, either = np.sqrt(variance), self._threats, self._either_is_best
        z = -ndtri(np.maximum(ranking.p_best[self.targets, self.rivals], threats) / either)
        margin = -ndtri(threats / either) - z
        # Past the draws' reach, the margin's own size tells a tie from a near miss.
        unseen = threats <= least_probability(weights)
        margin = np.maximum(margin, unseen * ranking.margin / self.posterior.scale.effect_unit / sd)
        # Only the sign matters if all is free, and the model's own scale shows that best.
        by_sign = not (ranking.margin or ranking.costs.any())
        lead = comparisons if by_sign else deviations
        return Contests(lead, z, margin, sd, self.weights * either)
