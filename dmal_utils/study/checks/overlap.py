"""Where similar units hardly ever got an action.

There its effect rests on the model's assumptions and not on a comparison, so this is judged apart
from the model. "Similar" is tried in three senses, and one is enough: the same propensity score
(which copes with many covariates), the same leaf of a tree (thresholds and single levels), and
nearness (any shape, among few covariates). Each is learnt on a sample of bounded size.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from dmal_utils.features import Features, PropensityScore
from dmal_utils.questions import Array, Indices, Records
from dmal_utils.study.checks.groups import against_the_rest
from dmal_utils.study.reading.table import Mask

RARE = 0.1  # "hardly ever" is this much of an even share: 5% for one of two actions
FAR = 1.0  # standard deviations past the records' range, where no unit is similar
_OF_ITS_SHARE = 0.25  # an action that is rare everywhere must be this much rarer still
_RECORDS_WORTH = 25  # but the threshold never falls below the share of this many records
_SAMPLE = 20_000
_NEIGHBOURS_AMONG = 2_000
_EXPECTED_NEARBY = 2.5  # neighbours with an action, if it were just not rare
_FIRST_LOOK = 5  # neighbours for each action, among which most units already find them all
_LOOSE = 10.0  # a prior variance that only keeps separated groups finite
_LEAST_SPREAD = 0.1  # of the log-odds
_WIDER = 2  # a linear score explains less than a logistic one
_TIE = 1e-3  # distances that differ by less are equal
_DEPTH = 12
_BINS = 65
_EVIDENCE = 2  # log-likelihood that a split must gain beyond the luck of the best cut
_BLOCK = 20_000


class Overlap:
    def __init__(self, records: Records, categorical: Mask) -> None:
        x, n = records.x, len(records)
        margin = np.where(categorical, 0, FAR * x.std(axis=0))
        self._low, self._high = x.min(axis=0) - margin, x.max(axis=0) + margin
        actions = records.actions
        shares = np.bincount(records.action, minlength=actions) / n
        least = np.maximum(_OF_ITS_SHARE * shares, _RECORDS_WORTH / n)
        self._rare = np.minimum(RARE / actions, least)

        sample = np.random.default_rng(0).permutation(n)
        one_of_each = np.unique(records.action[sample], return_index=True)[1]
        sample = sample[np.union1d(one_of_each, np.arange(min(n, _SAMPLE)))]
        x, action = x[sample], records.action[sample]
        self._features = Features.of(x, categorical)
        z = self._encoded(x)
        got = against_the_rest(action, actions).values()
        variance = np.mean([_prior_variance(z, each) for each in got])
        self._logistic = LogisticRegression(C=_WIDER * variance, max_iter=1000).fit(z, action)
        ranks = np.linspace(0, 1, _BINS, endpoint=False)
        self._cuts = [np.unique(np.quantile(each, ranks, method="lower")) for each in z.T]
        binned, cuts = self._binned(z), sum(map(len, self._cuts))
        self._trees = [_significant_tree(binned, each, cuts) for each in got]
        self._nearby_action = action[:_NEIGHBOURS_AMONG]
        self._nearby = NearestNeighbors(algorithm="brute").fit(z[:_NEIGHBOURS_AMONG])

    def propensity(self, x: Array) -> Array:
        """The chance of each action (units, actions), by ridge logistic regression."""
        return np.concatenate([self._logistic.predict_proba(z) for z in self._blocks(x)])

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
        return (self._encoded(x[start : start + _BLOCK]) for start in range(0, len(x), _BLOCK))

    def _lacking(self, z: Array) -> Mask:
        binned = self._binned(z)
        leaves = np.hstack([tree.predict_proba(binned) for tree in self._trees])
        leaves = leaves if len(self._trees) == 1 else leaves[:, 1::2]
        lacking = np.minimum(self._logistic.predict_proba(z), leaves) < self._rare
        return lacking | self._lonely(z, undecided=~lacking)

    def _lonely(self, z: Array, undecided: Mask) -> Mask:
        """Whether so many of the nearest records lack an action that it must be rare there."""
        needed = np.ceil(_EXPECTED_NEARBY / self._rare).astype(int)
        judged = [
            each
            for each in np.unique(self._nearby_action)
            if needed[each] < len(self._nearby_action)
        ]
        lonely = np.zeros_like(undecided)
        if not judged:
            return lonely
        closest = self._nearby_action[self._nearby.kneighbors(z, _FIRST_LOOK * len(needed))[1]]
        for action in judged:
            unseen = np.flatnonzero(undecided[:, action] & (closest != action).all(axis=1))
            if len(unseen):
                distance, which = self._nearby.kneighbors(z[unseen], needed[action] + 1)
                # Of many equal records the search returns only some, which would prove nothing.
                tied = distance[:, -1] - distance[:, 0] < _TIE
                lonely[unseen, action] = (self._nearby_action[which] != action).all(axis=1) & ~tied
        return lonely


def _prior_variance(z: Array, got: Indices) -> float:
    """Of a coefficient: it lets the log-odds spread as far as the left-out scores bear out.

    The score itself is linear in the action, which fits badly where one action is rare.
    """
    left_out = PropensityScore.of(z, got).left_out[:, None]
    slope = LogisticRegression(C=_LOOSE).fit(left_out, got).coef_.item()
    return max(slope * left_out.std(), _LEAST_SPREAD) ** 2 / max(z.var(axis=0).sum(), 1)


def _significant_tree(z: Array, got: Indices, cuts: int) -> DecisionTreeClassifier:
    """A tree for who got an action, with only the splits that chance would hardly explain."""
    bits_per_record = (np.log(cuts) + _EVIDENCE) / np.log(2) / len(z)
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=_DEPTH, min_impurity_decrease=bits_per_record, random_state=0
    ).fit(z, got)
