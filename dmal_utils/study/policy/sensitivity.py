"""How strong a hidden confounder must be to overturn an effect (Cinelli and Hazlett, 2020).

Take the variance of the treatment and of the outcome that the covariates leave. A confounder that
explains the shares R²_d and R²_y of those biases a regression's effect by at most

    √(R²_y · R²_d / (1 − R²_d)) · sd(outcome's residual) / sd(treatment's residual).

The root is its bias factor. Its strength is the one share that, as both, gives the same factor.
"""

from dataclasses import dataclass

import numpy as np

from dmal_utils.inference.blocks import blocks
from dmal_utils.questions import Array, Indices, Records
from dmal_utils.study.policy.additive import Additive, inverse

_FEWEST_DEGREES = 20  # of freedom, in the residuals
_LARGEST_SHARE = 0.99
_BLOCK = 10_000


@dataclass(frozen=True)
class Confounding:
    """The strength `needed` to overturn an effect, and that of the `strongest` covariate."""

    needed: float = np.nan
    measured: float = np.nan
    strongest: str = ""


def strength(bias_factor: float) -> float:
    """The share s with s / √(1 − s) = `bias_factor`: the paper's robustness value."""
    return float(2 * bias_factor / (bias_factor + np.sqrt(bias_factor**2 + 4)))


def bias_factor_like(treatment: float, outcome: float) -> float:
    """That of a confounder as strong as a covariate, whose partial f² = R² / (1 − R²) are given."""
    of_treatment = min(treatment, _LARGEST_SHARE)
    of_outcome = min(outcome * (1 + of_treatment) / (1 - of_treatment), 1)
    return float(np.sqrt(of_outcome * of_treatment / (1 - of_treatment)))


def confounding(
    records: Records, basis: Additive, weights: Array, *, action: int, effect: float
) -> Confounding:
    """For a bias as large as `effect`, among the records with `action` or the control."""
    rows = np.flatnonzero((weights > 0) & np.isin(records.action, (0, action)))
    if len(np.unique(records.action[rows])) < 2 or not np.ptp(records.outcome[rows]):
        return Confounding()
    outcome, weights = records.outcome[rows], weights[rows] / weights[rows].mean()
    ends = np.column_stack([records.action[rows] > 0, (outcome - outcome.mean()) / outcome.std()])
    gram = np.zeros(())
    for block in blocks(len(rows), _BLOCK):
        design = np.column_stack([basis.design(records.x[rows[block]]), ends[block]])
        gram = gram + design.T @ (weights[block, None] * design)
    size = weights.sum() ** 2 / (weights**2).sum()  # Kish's effective number of rows
    of_treatment, of_outcome = _Regression(gram[:-1, :-1], size), _Regression(gram, size)
    if of_outcome.degrees < _FEWEST_DEGREES:
        return Confounding()
    factors = {
        name: bias_factor_like(of_treatment.f_squared(columns), of_outcome.f_squared(columns))
        for name, columns in basis.columns.items()
    }
    strongest = max(factors, key=factors.__getitem__, default="")
    scale = outcome.std() * np.sqrt(of_outcome.unexplained / of_treatment.unexplained)
    measured = strength(factors.get(strongest, 0))
    return Confounding(strength(abs(effect) / scale), measured, strongest if measured else "")


class _Regression:
    """Of a design's last column on the others, from its XᵀX."""

    def __init__(self, gram: Array, size: float) -> None:
        self._inverse = inverse(gram[:-1, :-1])
        self._slopes = self._inverse @ gram[:-1, -1]
        self._ranks = np.einsum("ij,ji->i", self._inverse, gram[:-1, :-1])  # 1 for a free column
        self.unexplained = gram[-1, -1] - self._slopes @ gram[:-1, -1]
        self.degrees = size - self._ranks.sum()

    def f_squared(self, columns: Indices) -> float:
        """By what fraction the residual variance grows without `columns`, beyond chance."""
        slopes, block = self._slopes[columns], self._inverse[np.ix_(columns, columns)]
        growth = slopes @ np.linalg.solve(block, slopes) / self.unexplained
        return max(float(growth - self._ranks[columns].sum() / self.degrees), 0.0)
