"""Predictions for each row by models that never saw it, nor any row of its cluster.

They share nothing with the default model, so that what is built on them is a second opinion.
"""

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from threadpoolctl import threadpool_limits

from dmal_utils.features import Features
from dmal_utils.questions import Array, Indices
from dmal_utils.study.reading.table import Mask

_FOLDS, _FOLDS_IF_LARGE, _LARGE = 5, 2, 10_000
_MARGIN = 1.0  # standard deviations past the range, at which a feature is held
_LOG_ODDS_VARIANCE = 10.0  # a priori, shared among the features
_PENALTIES = np.logspace(-2, 5, 15)
_TREES = {"max_depth": 3, "l2_regularization": 1.0, "early_stopping": False, "random_state": 0}
_FEWEST_FOR_LINEAR, _FEWEST_FOR_TREES = 5, 100  # rows to learn from


def encoded(x: Array, categorical: Mask) -> Array:
    return Features.of(x, categorical).standardised(x, margin=_MARGIN)


def deal(action: Indices, clusters: Indices, parts: int, rng: np.random.Generator) -> Indices:
    """Each row's part. Whole clusters are dealt out in turn, so each part gets of each action."""
    _, cluster, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(sizes)), np.bincount(cluster, action) / sizes))
    return (np.argsort(order) % parts)[cluster]


def folds(action: Indices, clusters: Indices, seed: int) -> Indices:
    parts = _FOLDS if len(action) <= _LARGE else _FOLDS_IF_LARGE
    return deal(action, clusters, parts, np.random.default_rng(seed))


def cross_fitted(z: Array, response: Array | Mask, known: Mask, fold: Indices) -> Array:
    """The expected response of every row, learnt from the `known` rows of the other folds.

    It blends a constant, a ridge regression and boosted trees, by how well each predicts the rows
    that it did not see. A response of True and False gives a chance.
    """
    each = np.empty((len(z), 3))
    with threadpool_limits(1):  # these fits are too small to gain from threads
        for part in np.unique(fold):
            others = known & (fold != part)
            taught = others if others.any() else known
            each[fold == part] = _predictions(z[taught], response[taught], z[fold == part])
    # With weights that sum to 1, the blend's error is the same blend of the learners' errors.
    errors = each[known] - response[known, None]
    errors /= np.linalg.norm(errors) or 1
    weights = nnls(np.vstack([errors, np.ones(3)]), np.append(np.zeros(len(errors)), 1))[0]
    return each @ (weights / weights.sum())


def _predictions(z: Array, response: Array | Mask, new: Array) -> Array:
    constant = np.full(len(new), response.mean())
    if len(z) < _FEWEST_FOR_LINEAR or (response == response[0]).all():
        return np.column_stack([constant] * 3)
    learn = _chances if response.dtype == bool else _means
    return np.column_stack([constant, *learn(z, response, new)])


def _chances(z: Array, happened: Array | Mask, new: Array) -> tuple[Array, Array]:
    ridge = LogisticRegression(C=_LOG_ODDS_VARIANCE / z.shape[1], max_iter=1000).fit(z, happened)
    linear = ridge.predict_proba(new)[:, 1]
    if len(z) < _FEWEST_FOR_TREES:
        return linear, linear
    seen, unseen = (np.column_stack([each, ridge.decision_function(each)]) for each in (z, new))
    trees = HistGradientBoostingClassifier(**_TREES).fit(seen, happened)
    return linear, trees.predict_proba(unseen)[:, 1]


def _means(z: Array, response: Array | Mask, new: Array) -> tuple[Array, Array]:
    centre, sd = response.mean(), response.std()
    standard = (response - centre) / sd
    ridge = RidgeCV(_PENALTIES).fit(z, standard)
    linear = boosted = ridge.predict(new)
    if len(z) >= _FEWEST_FOR_TREES:
        trees = HistGradientBoostingRegressor(**_TREES).fit(z, standard - ridge.predict(z))
        boosted = linear + trees.predict(new)
    return centre + sd * linear, centre + sd * boosted
