"""Covariates that all but determine the outcome or the treatment, and so may not belong."""

import numpy as np

from dmal_utils.questions import Array
from dmal_utils.study.reading.cohort import Cohort

DETERMINES = 0.9  # share of variance that one covariate explains
DETERMINE_TOGETHER = 0.999
_SAMPLE = 20_000
_FEWEST = 12  # records; among fewer, anything can fit


def leaks(cohort: Cohort) -> list[str]:
    records = cohort.records
    if len(records) < _FEWEST:
        return []
    sample = np.random.default_rng(0).permutation(len(records))[:_SAMPLE]
    x, action, outcome = records.x[sample], records.action[sample], records.outcome[sample]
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
    for role, name, y in (
        ("outcome", cohort.outcome.name, outcome),
        ("treatment", cohort.actions.name, action.astype(float)),
    ):
        shares = {each: _explained(x[:, j], y, coded[j]) for j, each in enumerate(names)}
        culprits = [each for each, share in shares.items() if share >= DETERMINES]
        found += [
            f"The covariate {each!r} all but determines the {role} {name!r} "
            f"({shares[each]:.0%} of its variance). {advice[role]}"
            for each in culprits
        ]
        if role == "outcome" and not culprits:
            numeric = np.flatnonzero(~coded[:-1])
            together = [repr(names[j]) for j in numeric[_exact_formula(x[:, numeric], y)]]
            if together:
                found.append(
                    f"The covariates {', '.join(together)} together all but determine the outcome "
                    f"{name!r}. Leave out any that was measured after the treatment."
                )
    return found


def _explained(x: Array, y: Array, categorical: bool) -> float:
    """The most of y's variance that x explains: by its levels, a line, a step or a curve."""
    y = y - y.mean()
    total, n = y @ y, len(y)
    if not (total and np.ptp(x)):
        return 0.0
    if categorical:
        return 1 - _left_out_error(x.astype(np.intp), y) / total
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    line = np.corrcoef(x, y)[0, 1] ** 2
    below = np.flatnonzero(np.diff(x)) + 1
    step = (np.cumsum(y)[below - 1] ** 2 * n / (below * (n - below))).max() / total
    bins = np.searchsorted(x, x) * min(n // 5, 100) // n
    return max(line, step, 1 - _left_out_error(bins, y) / total)


def _left_out_error(groups: np.ndarray, y: Array) -> float:
    """Of predicting each y by the mean of the others in its group."""
    others = np.bincount(groups)[groups] - 1
    predicted = (np.bincount(groups, y)[groups] - y) / np.maximum(others, 1)
    return float(((y - predicted) ** 2).sum())


def _exact_formula(x: Array, y: Array) -> np.ndarray:
    """The columns that y is a linear function of, as a change is of "after" and "before"."""
    if len(y) < 2 * x.shape[1] + _FEWEST or not x.size or not y.std():
        return np.zeros(x.shape[1], bool)
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)
    y = (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(z.T @ z, z.T @ y)[0]
    return (np.abs(weights) > 0.1) & (1 - np.var(y - z @ weights) >= DETERMINE_TOGETHER)
