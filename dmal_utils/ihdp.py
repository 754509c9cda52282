"""The IHDP benchmark: 747 real children, with outcomes simulated as in Hill (2011)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from dmal_utils.notebook.locations import DATA
from dmal_utils.questions import Array, Indices, Questions, Records

CONTINUOUS = ["bw", "b.head", "preterm", "birth.o", "nnhealth", "momage"]
EFFECT_AMONG_CONTROLS = 4.0
SCALINGS = ("raw", "centred", "standardised")


def table() -> pd.DataFrame:
    """The column `treat` and the 25 covariates, as recorded."""
    return pd.read_csv(DATA / "ihdp.csv")


@cache
def actions() -> Indices:
    """Who was treated: (747,)."""
    return _read_only(table()["treat"].to_numpy(dtype=np.intp))


@cache
def covariates() -> Array:
    """What a model sees, (747, 25): head size and mother's age logged, `CONTINUOUS` scaled."""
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


def surface_even(rng: np.random.Generator) -> Array:
    """Surface C, shifted so that treatment helps half of the children, and harms the rest."""
    means = surface_c(rng)
    effects = np.sort(np.diff(means)[:, 0])
    middle = len(effects) // 2
    return means - [0, effects[middle : middle + 2].mean()]  # between two, so that none is zero


SURFACES: dict[str, Callable[[np.random.Generator], Array]] = {
    "B": surface_b,
    "C": surface_c,
    "even": surface_even,
}


@dataclass(frozen=True, eq=False)
class Trial:
    """A decision about one `target` child (1, 25), whose true effect is `effect`.

    `answers` (n, 2) is what the simulated expert would say of each record under each action.
    `unseen` are the other children as they were treated, and `outcomes` (747, 2) are everyone's.
    """

    target: Array
    effect: float
    records: Records
    answers: Array
    unseen: Questions
    outcomes: Array

    def expert(self, questions: Questions) -> Array:
        """Answers are drawn in advance, so every criterion hears the same ones."""
        source = self.outcomes if questions.kind == "record" else self.answers
        return source[questions.unit, questions.action]

    def scaled(self, scaling: str) -> Self:
        """The same trial, with every outcome and answer on one of the `SCALINGS`.

        The mean and sd are those of all the records together, so no effect changes its sign.
        """
        if scaling not in SCALINGS:
            raise ValueError(f"scaling must be one of {', '.join(SCALINGS)}, not {scaling!r}.")
        recorded = self.records.outcome
        centre = 0.0 if scaling == "raw" else recorded.mean()
        unit = recorded.std() if scaling == "standardised" else 1.0
        return replace(
            self,
            effect=self.effect / unit,
            records=replace(self.records, outcome=(recorded - centre) / unit),
            answers=(self.answers - centre) / unit,
            outcomes=(self.outcomes - centre) / unit,
        )


def trial(
    means: Array, child: int, rng: np.random.Generator, *, n: int = 100, expert_sd: float = 0.1
) -> Trial:
    """Draw outcomes around `means`, and the records of `n` other children with both actions."""
    x, action = covariates(), actions()
    if not 2 <= n < len(x):
        raise ValueError(f"n must be from 2 to {len(x) - 1}, not {n}.")
    outcomes = rng.normal(means)
    others = rng.permutation(np.delete(np.arange(len(x)), child))
    while np.ptp(action[others[:n]]) == 0:
        rng.shuffle(others)
    seen, unseen = others[:n], others[n:]
    return Trial(
        target=x[[child]],
        effect=float(means[child, 1] - means[child, 0]),
        records=Records(x[seen], action[seen], outcomes[seen, action[seen]]),
        answers=rng.normal(outcomes[seen], expert_sd),
        unseen=Questions(unseen, x[unseen], action[unseen], "record"),
        outcomes=outcomes,
    )


def plan(*, targets: int, surfaces: int, surface: str, seed: int) -> list[tuple[int, int, Array]]:
    """(child, draw, mean outcomes) for `targets` children, spread over draws of the surface."""
    rng = np.random.default_rng(seed)
    children = rng.permutation(len(actions()))[:targets].tolist()
    means = [SURFACES[surface](rng) for _ in range(surfaces)]
    return [(child, i % surfaces, means[i % surfaces]) for i, child in enumerate(children)]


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
