"""Where similar units hardly ever got an action.

There its effect rests on the model's assumptions and not on a comparison, so this is judged apart
from the model. "Similar" is tried in three senses, and one is enough: the same propensity score
(which copes with many covariates), the same leaf of a tree (thresholds and single levels), and
nearness (any shape, among few covariates). Each is learnt on a sample of bounded size.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from dmal_utils.features import Features
from dmal_utils.inference.blocks import blocks
from dmal_utils.questions import Array, Indices, Records
from dmal_utils.study.checks.groups import (
    against_the_rest,
    alike_within,
    shares_of_cluster,
    without_copies,
)
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.table import Mask

RARE = 0.1  # "hardly ever" is this much of an even share: 5% for one of two actions
FAR = 1.0  # standard deviations past the records' range, where no unit is similar
_OF_ITS_SHARE = 0.25  # an action that is rare everywhere must be this much rarer still
_RECORDS_WORTH = 25  # but the threshold never falls below the share of this many records
_BY_CLUSTER = 0.5  # the correlation within clusters from which they, not records, got the action
_SAMPLE = 20_000
_NEIGHBOURS_AMONG = 2_000
_EXPECTED_NEARBY = 2.5  # neighbours with an action, if it were just not rare
_TIE = 1e-3  # squared distances that differ by less are equal
_BINS = 65
_BLOCK = 20_000
_UNITS_AT_ONCE = 128  # so that their distances stay in the processor's cache


def separate_choices(cohort: Cohort) -> tuple[Records, Indices | None]:
    """The records without their copies, and their clusters if those mostly share an action."""
    records, clusters = cohort.records, cohort.clusters
    if clusters is None:
        return records.subset(without_copies(cohort)), None
    got = np.array(list(against_the_rest(records.action, records.actions).values()))
    return records, clusters if alike_within(clusters, got, _BY_CLUSTER) else None


class Overlap:
    """Each of the `clusters` counts as one record, in which its own have equal parts.

    `stored` is what the same call's `stored()` gave. It spares loading scikit-learn.
    """

    def __init__(
        self,
        records: Records,
        categorical: Mask,
        *,
        clusters: Indices | None = None,
        stored: Mapping[str, NDArray] | None = None,
    ) -> None:
        x, actions = records.x, records.actions
        clusters = np.arange(len(x)) if clusters is None else clusters
        margin = np.where(categorical, 0, FAR * x.std(axis=0))
        self._low, self._high = x.min(axis=0) - margin, x.max(axis=0) + margin
        counts = np.bincount(records.action, shares_of_cluster(clusters), minlength=actions)
        least = np.maximum(_OF_ITS_SHARE * counts, _RECORDS_WORTH) / counts.sum()
        self._rare = np.minimum(RARE / actions, least)

        sample = np.random.default_rng(0).permutation(len(x))
        one_of_each = np.unique(records.action[sample], return_index=True)[1]
        sample = sample[np.union1d(one_of_each, np.arange(min(len(x), _SAMPLE)))]
        x, action, clusters = x[sample], records.action[sample], clusters[sample]
        self._features = Features.of(x, categorical)
        z = self._encoded(x)
        ranks = np.linspace(0, 1, _BINS, endpoint=False)
        self._cuts = [np.unique(np.quantile(each, ranks, method="lower")) for each in z.T]
        self._nearby, self._nearby_action = z[:_NEIGHBOURS_AMONG], action[:_NEIGHBOURS_AMONG]
        self._nearby_weight = shares_of_cluster(clusters[:_NEIGHBOURS_AMONG]).astype(np.float32)
        if stored is None:
            from dmal_utils.study.checks.classifiers import classifiers

            cuts = sum(map(len, self._cuts))
            stored = classifiers(z, self._binned(z), cuts, action, actions, clusters)
        self._learnt = dict(stored)

    def stored(self) -> dict[str, NDArray]:
        return self._learnt

    def propensity(self, x: Array) -> Array:
        """The chance of each action (units, actions), by ridge logistic regression."""
        return np.concatenate([self._propensity(z) for z in self._blocks(x)])

    def lacking(self, x: Array) -> Mask:
        """(units, actions). Outside the records' range, every action is lacking."""
        outside = ((x < self._low) | (x > self._high)).any(axis=1, keepdims=True)
        return outside | np.concatenate([self._lacking(z) for z in self._blocks(x)])

    def unsupported(self, x: Array) -> Mask:
        """Where any action is lacking."""
        return np.asarray(self.lacking(x).any(axis=1))

    def _encoded(self, x: Array) -> Array:
        """Standardised, except that any two levels, however rare, lie two units apart."""
        features = self._features
        spread = np.sqrt(2) * np.nan_to_num(features.sd, posinf=0)
        return features.standardised(x, margin=FAR) * np.where(features.is_indicator, spread, 1)

    def _binned(self, z: Array) -> Array:
        """With every cut to choose from, a leaf that lacks an action would spread too far."""
        return np.column_stack(
            [np.searchsorted(*each) for each in zip(self._cuts, z.T, strict=True)]
        )

    def _blocks(self, x: Array) -> Iterator[Array]:
        return (self._encoded(x[rows]) for rows in blocks(len(x), _BLOCK))

    def _propensity(self, z: Array) -> Array:
        return softmax(z @ self._learnt["slopes"].T + self._learnt["intercepts"], axis=1)

    def _leaf_shares(self, z: Array) -> Array:
        """Each action's share of the records in a unit's leaf: (units, actions)."""
        binned, units, trees = self._binned(z), np.arange(len(z))[:, None], self._learnt
        node = np.tile(trees["roots"], (len(z), 1))
        while (inner := trees["column"][node] >= 0).any():
            right = binned[units, trees["column"][node].clip(0)] > trees["threshold"][node]
            node = np.where(inner, trees["children"][node, 1 * right], node)
        shares = trees["share"][node]
        return shares if shares.shape[1] > 1 else np.hstack([1 - shares, shares])

    def _lacking(self, z: Array) -> Mask:
        lacking = np.minimum(self._propensity(z), self._leaf_shares(z)) < self._rare
        return lacking | self._lonely(z)

    def _lonely(self, z: Array) -> Mask:
        """Whether so many records are nearer than any with an action that it must be rare there."""
        needed = np.ceil(_EXPECTED_NEARBY / self._rare)
        order = np.argsort(self._nearby_action)
        actions, starts = np.unique(self._nearby_action[order], return_index=True)
        # |z − r|² less |z|², which is the same for every record r, is one product.
        records, weights = self._nearby[order], self._nearby_weight[order]
        records = np.vstack([-2 * records.T, (records**2).sum(axis=1)], dtype=np.float32)
        units = np.hstack([z, np.ones((len(z), 1))], dtype=np.float32)
        lonely = np.zeros((len(z), len(needed)), bool)
        for rows in blocks(len(z), _UNITS_AT_ONCE):
            distances = units[rows] @ records
            nearest = np.minimum.reduceat(distances, starts, axis=1) - _TIE
            for action, reach in zip(actions, nearest.T, strict=True):
                lonely[rows, action] = (distances < reach[:, None]) @ weights > needed[action]
        return lonely
