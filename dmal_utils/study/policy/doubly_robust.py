"""Averages from the records alone, by augmented inverse-probability weighting.

With μₐ(x) the expected outcome of action a, and πₐ(x) the chance that a row got a and has an
outcome, a row's score for a is

    ψₐ = μₐ(x) + 1[got a, has an outcome] · (y − μₐ(x)) / πₐ(x).

Its mean is the mean outcome had everyone got a, if either μ or π is right. Higher is better.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import stats

from dmal_utils.copies import are_copies, repeats
from dmal_utils.questions import Array, Indices
from dmal_utils.study.beliefs import Beliefs
from dmal_utils.study.policy.averages import UNKNOWN, Interval
from dmal_utils.study.policy.effects import INTERVAL
from dmal_utils.study.policy.learners import cross_fitted, encoded, folds
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.table import Mask, Table

FEWEST = 5  # records with each action, for any estimate
_LEAST_CHANCE = 0.02  # as a fraction of the action's share of all rows
_FEWEST_TO_RESEMBLE = 30  # targets

_KNOWN: WeakKeyDictionary[Beliefs, "Scores"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Scores:
    """One entry for each row of the records' table, in an order that its layout cannot change.

    `rows` are their positions in the table, with the records first. `action` is −1 and `outcome`
    NaN where there is none. `expected` is μ, `seen` is π, and `taken` is the chance of an action,
    with an outcome or without: each is (actions, rows).
    """

    rows: Indices
    action: Indices
    outcome: Array
    clusters: Indices
    expected: Array
    seen: Array
    taken: Array

    @cached_property
    def observed(self) -> Mask:
        """Whose outcome under each action is on record: (actions, rows)."""
        return (self.action == np.arange(len(self.expected))[:, None]) & ~np.isnan(self.outcome)

    @cached_property
    def values(self) -> Array:
        """ψ: (actions, rows)."""
        return self.expected + np.where(self.observed, self.outcome - self.expected, 0) / self.seen

    def effect(self, action: int, share: Array, like: Array) -> Interval:
        """The mean of `action` minus the control, over the rows in proportion to their `share`.

        The residuals are weighted by `like`, which is the share that a row's covariates lead one
        to expect. Each action's weights are scaled to sum to 1.
        """
        compared = self.observed[[action, 0]] & (like > 0)
        if compared.sum(axis=1).min() < FEWEST:
            return UNKNOWN
        weights = compared * like / self.seen[[action, 0]]
        weights = np.vstack([share, weights]) / np.append(share.sum(), weights.sum(axis=1))[:, None]
        residual = np.nan_to_num(self.outcome - self.expected[[action, 0]])
        terms = np.array([self.expected[action] - self.expected[0], residual[0], -residual[1]])
        return weighted_means(terms, weights, self.clusters)


def weighted_means(terms: Array, weights: Array, clusters: Indices) -> Interval:
    """The sum of some weighted means (means, rows), with a cluster-robust Student's t interval.

    Its degrees of freedom come from the least effective number of clusters, by Kish's formula.
    """
    means = (weights * terms).sum(axis=1)
    influence = np.bincount(clusters, (weights * (terms - means[:, None])).sum(axis=0))
    effective = min(1 / np.sum(np.bincount(clusters, each) ** 2) for each in weights)
    if effective < 2:
        return UNKNOWN
    error = np.sqrt(np.sum(influence**2) * effective / (effective - 1))
    ends = means.sum() + error * stats.t.ppf(INTERVAL, effective - 1)
    return Interval(float(means.sum()), *ends.tolist())


def scores_of(beliefs: Beliefs) -> Scores:
    """Computed once for a study."""
    if beliefs not in _KNOWN:
        _KNOWN[beliefs] = _cross_fit(beliefs.cohort, beliefs.seed)
    return _KNOWN[beliefs]


def actions_in(cohort: Cohort, table: Table) -> Indices:
    """The action that each row of a table got, or −1 where it does not say."""
    name = cohort.actions.name
    if len(table.matches(name)) != 1:
        return np.full(len(table), -1)
    codes, cells = cohort.covariates.cleared(table.column(name), name).texts.factorize()
    found = [cohort.actions.find(cell) for cell in cells]
    return np.array([-1 if each is None else each for each in found])[codes]


def resemblance(cohort: Cohort, x: Array, among: Mask, scores: Scores, seed: int) -> Array:
    """Weights that make the rows `among` the scores resemble other targets, at `x`.

    They are the odds that a unit with such covariates is a target and not a record.
    """
    weights, own = np.zeros(len(among)), cohort.everyone.x[scores.rows[among]]
    if min(len(x), len(own)) >= _FEWEST_TO_RESEMBLE:
        both = np.vstack([own, x[np.lexsort(x.T)]])
        is_target = np.arange(len(both)) >= len(own)
        # A target that is also a record must share its fold, or each would count against the other.
        same = np.unique(both, axis=0, return_inverse=True)[1]
        fold = folds(is_target.astype(int), same, seed)
        z = encoded(both, cohort.covariates.categorical)
        chance = cross_fitted(z, is_target, np.ones(len(z), bool), fold)[~is_target]
        weights[among] = chance / _floored(1 - chance)
    return weights


def _cross_fit(cohort: Cohort, seed: int) -> Scores:
    records, x, got = cohort.records, cohort.everyone.x, actions_in(cohort, cohort.table)
    got[cohort.rows] = records.action
    rest = np.flatnonzero(cohort.places < 0)
    rows = np.append(cohort.rows, rest[np.lexsort((*x[rest].T, got[rest]))])
    action, outcome = got[rows], np.append(records.outcome, np.full(len(rest), np.nan))
    clusters = _clusters(cohort, rows, action)
    z, fold = encoded(x[rows], cohort.covariates.categorical), folds(action, clusters, seed)

    everyone, has_outcome = np.ones(len(rows), bool), ~np.isnan(outcome)
    response = outcome == 1 if cohort.outcome.pair else outcome
    each = [action == code for code in range(records.actions)]
    expected = [cross_fitted(z, response, among & has_outcome, fold) for among in each]
    # Of two actions that leave no third case, one's chance gives the other's.
    complementary = len(each) == 2 and (action >= 0).all()
    taken = [cross_fitted(z, among, everyone, fold) for among in each[int(complementary) :]]
    taken = [1 - taken[0], *taken] if complementary else taken
    seen = np.array(taken) * [cross_fitted(z, has_outcome, among, fold) for among in each]
    chances = (_floored(np.array(chance)) for chance in (seen, taken))
    return Scores(rows, action, outcome, clusters, np.array(expected), *chances)


def _clusters(cohort: Cohort, rows: Indices, action: Indices) -> Indices:
    """A row alone is numbered by its covariates, so that its outcome has no say in its fold."""
    x, records = cohort.everyone.x[rows], cohort.records
    clusters = np.argsort(np.lexsort((*x.T, action)))
    if cohort.cluster and cohort.clusters is not None:
        column = cohort.column(cohort.cluster.name)
        named = column.levels(column.absent)[0][rows]  # also of the rows without an outcome
        clusters = np.where(named < 0, clusters, len(x) + named)
    elif are_copies(records):
        clusters[: len(records)] = len(x) + np.cumsum(~repeats(records))
    return clusters


def _floored(chances: Array) -> Array:
    """So that no single row decides an average."""
    return np.maximum(chances, _LEAST_CHANCE * chances.mean(axis=-1, keepdims=True))
