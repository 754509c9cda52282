"""Who got which action, learnt by scikit-learn and handed back as plain arrays."""

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from dmal_utils.features import PropensityScore
from dmal_utils.questions import Array, Indices
from dmal_utils.study.checks.groups import against_the_rest, shares_of_cluster

_LOOSE = 10.0  # a prior variance that only keeps separated groups finite
_LEAST_SPREAD = 0.1  # of the log-odds
_WIDER = 2  # a linear score explains less than a logistic one
_DEPTH = 12
_EVIDENCE = 2  # log-likelihood that a split must gain beyond the luck of the best cut


def classifiers(
    z: Array, binned: Array, cuts: int, action: Indices, actions: int, clusters: Indices
) -> dict[str, NDArray]:
    """A logistic regression on `z`, and on `binned` a tree for each action against the rest.

    The trees' nodes are listed together. A leaf has a negative `column`.
    """
    got, weights = against_the_rest(action, actions).values(), shares_of_cluster(clusters)
    variance = np.mean([_prior_variance(z, each, clusters) for each in got])
    logistic = LogisticRegression(C=_WIDER * variance, max_iter=1000).fit(z, action, weights)
    implied = actions - len(logistic.coef_)  # of two actions, the first has log-odds of 0
    trees = [_significant_tree(binned, each, cuts, weights).tree_ for each in got]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum(sizes) - sizes
    children = np.hstack([(tree.children_left, tree.children_right) for tree in trees])
    return {
        "slopes": np.pad(logistic.coef_, [(implied, 0), (0, 0)]),
        "intercepts": np.pad(logistic.intercept_, (implied, 0)),
        "roots": roots,
        "children": (children + roots.repeat(sizes)).T,
        "column": np.hstack([tree.feature for tree in trees]),
        "threshold": np.hstack([tree.threshold for tree in trees]),
        "share": np.hstack([tree.value[:, 0, 1] for tree in trees]),
    }


def _prior_variance(z: Array, got: Indices, clusters: Indices) -> float:
    """Of a coefficient: it lets the log-odds spread as far as the left-out scores bear out.

    The score itself is linear in the action, which fits badly where one action is rare. It is
    of the clusters' means, so that a whole cluster is left out.
    """
    weights, own = shares_of_cluster(clusters), np.unique_inverse(clusters).inverse_indices
    means = np.array([np.bincount(own, weights * each) for each in (*z.T, got)], float).T
    left_out = PropensityScore.of(means[:, :-1], means[:, -1]).left_out
    slope = LogisticRegression(C=_LOOSE).fit(left_out[own, None], got, weights).coef_.item()
    spread = max(slope * left_out.std(), _LEAST_SPREAD)
    return float(spread**2 / max(means[:, :-1].var(axis=0).sum(), 1))


def _significant_tree(z: Array, got: Indices, cuts: int, weights: Array) -> DecisionTreeClassifier:
    """A tree for who got an action, with only the splits that chance would hardly explain."""
    bits_per_record = (np.log(cuts) + _EVIDENCE) / np.log(2) / weights.sum()
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=_DEPTH, min_impurity_decrease=bits_per_record, random_state=0
    ).fit(z, got, weights)
