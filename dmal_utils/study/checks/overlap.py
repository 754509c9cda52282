"""Where similar units hardly ever got one of the actions.

There the effect rests on the model's assumptions and not on a comparison, so this is judged apart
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
from dmal_utils.study.reading.table import Mask

RARE = 0.05  # "hardly ever", unless an action is that rare everywhere
FAR = 1.0  # standard deviations past the records' range, where no unit is similar
_OF_ITS_SHARE = 0.25  # an action that is rare everywhere must be this much rarer still
_RECORDS_WORTH = 25  # but the threshold never falls below the share of this many records
_SAMPLE = 20_000
_NEIGHBOURS_AMONG = 2_000
_EXPECTED_NEARBY = 2.5  # neighbours with an action, if it were just not rare
_FIRST_LOOK = 10  # neighbours, among which most units already find both actions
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
        shares = np.bincount(records.action, minlength=2) / n
        self._rare = np.minimum(RARE, np.maximum(_OF_ITS_SHARE * shares, _RECORDS_WORTH / n))

        sample = np.random.default_rng(0).permutation(n)
        one_of_each = np.unique(records.action[sample], return_index=True)[1]
        sample = sample[np.union1d(one_of_each, np.arange(min(n, _SAMPLE)))]
        x, action = x[sample], records.action[sample]
        self._features = Features.of(x, categorical)
        z = self._encoded(x)
        self._logistic = _ridge_logistic(z, action)
        ranks = np.linspace(0, 1, _BINS, endpoint=False)
        self._cuts = [np.unique(np.quantile(each, ranks, method="lower")) for each in z.T]
        self._tree = _significant_tree(self._binned(z), action, sum(map(len, self._cuts)))
        self._nearby_action = action[:_NEIGHBOURS_AMONG]
        self._nearby = NearestNeighbors(algorithm="brute").fit(z[:_NEIGHBOURS_AMONG])

    def propensity(self, x: Array) -> Array:
        """The chance of being treated, by ridge logistic regression."""
        return np.concatenate([self._logistic.predict_proba(z)[:, 1] for z in self._blocks(x)])

    def unsupported(self, x: Array) -> Mask:
        outside = ((x < self._low) | (x > self._high)).any(axis=1)
        return outside | np.concatenate([self._lacks_an_action(z) for z in self._blocks(x)])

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

    def _lacks_an_action(self, z: Array) -> Mask:
        chances = np.minimum(
            self._logistic.predict_proba(z), self._tree.predict_proba(self._binned(z))
        )
        lacking = (chances < self._rare).any(axis=1)
        lacking[~lacking] = self._lonely(z[~lacking])
        return lacking

    def _lonely(self, z: Array) -> Mask:
        """Whether so many of the nearest records lack an action that it must be rare there."""
        needed = np.ceil(_EXPECTED_NEARBY / self._rare).astype(int)
        judged = [
            each
            for each in np.unique(self._nearby_action)
            if needed[each] < len(self._nearby_action)
        ]
        lonely = np.zeros(len(z), bool)
        if not (len(z) and judged):
            return lonely
        closest = self._nearby_action[self._nearby.kneighbors(z, _FIRST_LOOK)[1]]
        for action in judged:
            unseen = np.flatnonzero((closest != action).all(axis=1))
            if len(unseen):
                distance, which = self._nearby.kneighbors(z[unseen], needed[action] + 1)
                # Of many equal records the search returns only some, which would prove nothing.
                tied = distance[:, -1] - distance[:, 0] < _TIE
                lonely[unseen] |= (self._nearby_action[which] != action).all(axis=1) & ~tied
        return lonely


def _ridge_logistic(z: Array, action: Indices) -> LogisticRegression:
    """The penalty lets the log-odds spread as far as the records' left-out scores bear out.

    The score itself is linear in the action, which fits badly where one action is rare.
    """
    left_out = PropensityScore.of(z, action).left_out[:, None]
    slope = LogisticRegression(C=_LOOSE).fit(left_out, action).coef_.item()
    prior_variance = max(slope * left_out.std(), _LEAST_SPREAD) ** 2 / max(z.var(axis=0).sum(), 1)
    return LogisticRegression(C=_WIDER * prior_variance, max_iter=1000).fit(z, action)


def _significant_tree(z: Array, action: Indices, cuts: int) -> DecisionTreeClassifier:
    """A tree for the action, with only the splits that chance would hardly explain."""
    bits_per_record = (np.log(cuts) + _EVIDENCE) / np.log(2) / len(z)
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=_DEPTH, min_impurity_decrease=bits_per_record, random_state=0
    ).fit(z, action)
