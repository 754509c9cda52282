"""Covariates that all but determine the outcome or the treatment, and so may not belong."""

from itertools import combinations

import numpy as np

from dmal_utils.questions import Array, Indices
from dmal_utils.study.checks.groups import against_the_rest, alike_within, without_copies
from dmal_utils.study.reading.cohort import Cohort
from dmal_utils.study.reading.covariates import Number
from dmal_utils.study.reading.table import Column

DETERMINES = 0.9  # share of variance that one covariate explains
DETERMINE_TOGETHER = 0.999
_BY_CLUSTER = 0.8  # the correlation within clusters from which knowing one all but determines it
_SAMPLE = 20_000
_MOST_PAIRS = 30  # whose difference is tried
_ALIKE = 0.5  # the correlation of two covariates whose difference may mean something
_PROMISING = 0.5  # the share that a linear score explains, before a logistic one is fitted
_SETTLED = 0.01  # the share of exceptions, where being missing settles the outcome
_EXPECTED_EXCEPTIONS = 15  # had it nothing to do with the outcome
_MATTERS = 0.1  # a standardised weight, against the largest or against the outcome's spread
_FEWEST = 12  # records; among fewer, anything can fit


def leaks(cohort: Cohort) -> list[str]:
    records = cohort.records
    if len(records) < _FEWEST:
        return []
    sample = np.random.default_rng(0).permutation(len(records))[:_SAMPLE]
    x, outcome = records.x[sample], records.outcome[sample]
    features, coded = cohort.covariates.features, cohort.covariates.categorical
    names = [name for name, _ in features]
    found = [
        f"The covariate {name!r} numbers the rows. If it is an id, leave it out."
        for name, values in zip(names, cohort.everyone.x.T, strict=False)
        if np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all()
    ]
    advice = {
        "outcome": "If it was measured after the treatment, leave it out: it hides the effect.",
        "treatment": "Unless it really decided who was treated, leave it out.",
    }
    got = np.array(list(against_the_rest(records.action, records.actions).values()), float)
    for role, name, values in (
        ("outcome", cohort.outcome.name, records.outcome[None]),
        ("treatment", cohort.actions.name, got),
    ):
        kept = np.isin(sample, _independent(cohort, values))
        y, judged = values[:, sample[kept]], names if kept.sum() >= _FEWEST else []
        shares = {each: _explained(x[kept, j], y, coded[j]) for j, each in enumerate(judged)}
        for_one = ", for one action" * (role == "treatment" and len(got) > 1)
        culprits = [each for each, share in shares.items() if share >= DETERMINES]
        found += [
            f"The covariate {each!r} all but determines the {role} {name!r} "
            f"({shares[each]:.0%} of its variance{for_one}). {advice[role]}"
            for each in culprits
        ]
        if role == "outcome":
            innocent = np.array([name not in culprits for name in names] + [False])
            if together := _together(cohort, sample, innocent & ~coded):
                found.append(
                    f"The covariates {', '.join(map(repr, together))} together all but determine "
                    f"the outcome {name!r}. Leave out any that was measured after the treatment."
                )
            found += [
                f"Whether the covariate {column.name!r} is missing all but settles the outcome "
                f"{name!r}. {advice[role]}"
                for column in (cohort.column(each.name) for each in cohort.columns)
                if not {column.name, f"{column.name} is missing"} & set(culprits)
                and _settles(_gaps(column)[cohort.rows[sample]], outcome, bool(cohort.outcome.pair))
            ]
    return found


def _independent(cohort: Cohort, values: Array) -> Indices:
    """The records that are separate evidence on `values`: one of a cluster that shares them."""
    clusters = cohort.clusters
    if clusters is None or not alike_within(clusters, values, _BY_CLUSTER):
        return without_copies(cohort)
    shuffled = np.random.default_rng(0).permutation(len(clusters))
    return shuffled[np.unique(clusters[shuffled], return_index=True)[1]]


def _gaps(column: Column) -> np.ndarray:
    return column.absent if column.holds_numbers else column.blank


def _settles(missing: np.ndarray, y: Array, two_valued: bool) -> bool:
    """One side is enough: of those with no date of death, nobody died within a month."""
    if not missing.any() or missing.all():
        return False
    if not two_valued:
        return _explained(1.0 * missing, y, True) >= DETERMINES
    return any(
        exceptions[side].mean() <= _SETTLED
        and side.sum() * exceptions.mean() >= _EXPECTED_EXCEPTIONS
        for side in (missing, ~missing)
        for exceptions in (y == 0, y == 1)
    )


def _together(cohort: Cohort, sample: np.ndarray, among: np.ndarray) -> list[str]:
    """The numeric covariates that determine the outcome jointly, of the features `among`."""
    x, y = cohort.records.x[sample][:, among], cohort.records.outcome[sample]
    features = [each for each, kept in zip(cohort.covariates.features, among, strict=False) if kept]
    if len(features) < 2 or len(y) < 2 * len(features) + _FEWEST or not y.std():
        return []
    if not cohort.outcome.pair:
        return [features[j][0] for j in np.flatnonzero(_exact_formula(x, y))]
    given = {
        name: cohort.column(name).values[cohort.rows[sample]]
        for name, part in features
        if isinstance(part, Number) and name == part.name and not part.two_valued
    }
    return _telling_differences(given, y) or [features[j][0] for j in _separating(x, y)]


def _telling_differences(given: dict[str, Array], y: Array) -> list[str]:
    """Pairs whose difference determines y, as the days from admission to the last contact do."""
    if len(given) < 2:
        return []
    names, values = list(given), np.array(list(given.values()))
    centred = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    correlation = unit @ unit.T
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -correlation[pair])
    found = set()
    for i, j in pairs[:_MOST_PAIRS]:
        difference = values[i] - values[j]
        known = ~np.isnan(difference)
        if correlation[i, j] < _ALIKE or not known.any():
            continue
        # A date that never came is as good as a late one, and either of the two may be the later.
        fills = (np.nanmin(difference) - 1, np.nanmax(difference) + 1)[: 1 if known.all() else 2]
        if (
            max(_explained(np.where(known, difference, fill), y, False) for fill in fills)
            >= DETERMINES
        ):
            found |= {names[i], names[j]}
    return sorted(found)


def _separating(x: Array, y: Array) -> np.ndarray:
    """The columns of a logistic regression that determines y in records that it has not seen."""
    z = _standardised(x)
    if (
        _explained(z @ np.linalg.lstsq(z.T @ z, z.T @ y)[0], y, False) < _PROMISING
        or min(y.sum(), (1 - y).sum()) < _FEWEST
    ):
        return np.array([], int)
    from sklearn.linear_model import LogisticRegression  # slow to load, and seldom needed
    from sklearn.model_selection import cross_val_predict

    model = LogisticRegression(C=100, max_iter=1000)
    chances = cross_val_predict(model, z, y, method="predict_proba")[:, 1]
    if 1 - np.mean((y - chances) ** 2) / y.var() < DETERMINES:
        return np.array([], int)
    weights = np.abs(model.fit(z, y).coef_[0])
    return np.flatnonzero(weights > _MATTERS * weights.max())


def _standardised(x: Array) -> Array:
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)


def _explained(x: Array, y: Array, categorical: bool) -> float:
    """The most of y's variance that x explains: by its levels, a line, a step or a curve.

    If y has several rows, it is that of the best explained.
    """
    y, n = np.atleast_2d(y), len(x)
    y = (y - y.mean(axis=1, keepdims=True))[np.ptp(y, axis=1) > 0]
    if not (len(y) and np.ptp(x)):
        return 0.0
    y /= np.linalg.norm(y, axis=1, keepdims=True)
    if categorical:
        return 1 - min(_left_out_error(x.astype(np.intp), each) for each in y)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[:, order]
    line = ((y @ _standardised(x)) ** 2).max() / n
    below = np.flatnonzero(np.diff(x)) + 1
    step = (np.cumsum(y, axis=1)[:, below - 1] ** 2 * n / (below * (n - below))).max()
    bins = np.searchsorted(x, x) * min(n // 5, 100) // n
    return max(line, step, 1 - min(_left_out_error(bins, each) for each in y))


def _left_out_error(groups: np.ndarray, y: Array) -> float:
    """Of predicting each y by the mean of the others in its group."""
    others = np.bincount(groups)[groups] - 1
    predicted = (np.bincount(groups, y)[groups] - y) / np.maximum(others, 1)
    return float(((y - predicted) ** 2).sum())


def _exact_formula(x: Array, y: Array) -> np.ndarray:
    """The columns that y is a linear function of, as a change is of "after" and "before"."""
    z, y = _standardised(x), _standardised(y)
    weights = np.linalg.lstsq(z.T @ z, z.T @ y)[0]
    return (np.abs(weights) > _MATTERS) & (1 - np.var(y - z @ weights) >= DETERMINE_TOGETHER)
