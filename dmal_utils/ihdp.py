"""The IHDP benchmark: 747 real children, with outcomes simulated as in Hill (2011)."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from dmal_utils.locations import DATA
from dmal_utils.questions import Array, Indices

CONTINUOUS = ["bw", "b.head", "preterm", "birth.o", "nnhealth", "momage"]
EFFECT_AMONG_CONTROLS = 4.0


def table() -> pd.DataFrame:
    """The column `treat` and the 25 covariates, as recorded."""
    return pd.read_csv(DATA / "ihdp.csv")


@cache
def actions() -> Indices:
    """Who was treated: (747,)."""
    return _read_only(table()["treat"].to_numpy(dtype=np.intp))


@cache
def covariates() -> Array:
    """What a model sees, (747, 25): log head size and mother's age, continuous ones standardised."""
    children = table()
    children[["b.head", "momage"]] = np.log(children[["b.head", "momage"]])
    return _read_only(_standardised(children))


def surface_b(rng: np.random.Generator) -> Array:
    """Mean outcomes (747, 2): exp(e) untreated and e + shift treated, for a linear e."""
    x = _hills_covariates()
    beta = rng.choice([0, 0.1, 0.2, 0.3, 0.4], 1 + x.shape[1], p=[0.6, 0.1, 0.1, 0.1, 0.1])
    linear = beta[0] + (x + 0.5) @ beta[1:]
    return _shifted(np.column_stack([np.exp(linear), linear]))


def surface_c(rng: np.random.Generator) -> Array:
    """Mean outcomes (747, 2): an independent sparse quadratic for each action."""
    terms = quadratic_terms()
    linear = 1 + _hills_covariates().shape[1]
    main = rng.choice([0, 1, 2], (linear, 2), p=[0.6, 0.3, 0.1])
    rest = rng.choice([0, 0.5, 1], (terms.shape[1] - linear, 2), p=[0.8, 0.15, 0.05])
    return _shifted(terms @ np.vstack([main, rest]))


SURFACES: dict[str, Callable[[np.random.Generator], Array]] = {"B": surface_b, "C": surface_c}


@cache
def quadratic_terms() -> Array:
    """Intercept, main effects, squares and products, less those that earlier ones span."""
    x = _hills_covariates()
    products = [first * second for first, second in combinations(x.T, 2)]
    columns = [np.ones(len(x)), *x.T, *x.T[: len(CONTINUOUS)] ** 2, *products]
    kept: list[Array] = []
    basis = np.empty((len(columns), len(x)))
    for column in columns:
        spanned = basis[: len(kept)]
        residual = column - (spanned @ column) @ spanned
        if np.linalg.norm(residual) > 1e-6:
            basis[len(kept)] = residual / np.linalg.norm(residual)
            kept.append(column)
    return _read_only(np.column_stack(kept))


@cache
def _hills_covariates() -> Array:
    children = table()
    children["first"] += 1
    return _standardised(children)


def _standardised(children: pd.DataFrame) -> Array:
    continuous = children[CONTINUOUS]
    children[CONTINUOUS] = (continuous - continuous.mean()) / continuous.std()
    return np.ascontiguousarray(children.drop(columns="treat"), dtype=float)


def _shifted(means: Array) -> Array:
    effect = np.diff(means[actions() == 0]).mean()
    return means + [0, EFFECT_AMONG_CONTROLS - effect]


def _read_only(cached: np.ndarray) -> np.ndarray:
    cached.flags.writeable = False
    return cached
