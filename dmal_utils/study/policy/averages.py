"""The mean effect of a group, draw by draw, and how it is put in a table and in words."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dmal_utils.inference.blocks import blocks
from dmal_utils.model import SampledPosterior
from dmal_utils.questions import Array
from dmal_utils.study.policy.effects import INTERVAL
from dmal_utils.study.reading.table import Mask
from dmal_utils.study.wording import Wording

MOSTLY = 0.5  # a group with a larger share of unsupported units is unsupported


def summed_effects(posterior: SampledPosterior, x: Array, weights: NDArray) -> Array:
    """Σ over targets of effect × weight, for `weights` (sums, targets): (actions, draws, sums).

    The sum is taken within each draw, so errors that the targets share do not average away.
    """
    used = np.flatnonzero(weights.any(axis=0))
    total = np.zeros(())
    for block in blocks(len(used)):
        rows = used[block]
        total = total + posterior.effects(x[rows]) @ weights[:, rows].T.astype(np.float32)
    return total


def mean_effects(posterior: SampledPosterior, x: Array, members: Mask) -> Array:
    """Draws of each group's mean effect, higher being better: (actions, draws, groups)."""
    return summed_effects(posterior, x, members) / members.sum(axis=1)


@dataclass(frozen=True)
class Interval:
    """An estimate, and the ends of its 95% interval."""

    middle: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Array) -> Self:
        return cls(float(draws.mean()), *np.quantile(draws, INTERVAL).tolist())

    def signed(self, sign: int) -> Self:
        return type(self)(sign * self.middle, *sorted((sign * self.low, sign * self.high)))

    def excludes(self, value: float) -> bool:
        return value < self.low or self.high < value

    def columns(self, name: str, prefix: str = "") -> dict[str, Any]:
        return {prefix + name: self.middle, f"{prefix}low": self.low, f"{prefix}high": self.high}

    def words(self, wording: Wording) -> str:
        """To the second digit of its width, such as "+1.5 kg (95% interval +0.2 to +2.8)"."""
        scale, unit = (100, "percentage points") if wording.outcomes else (1, wording.unit)
        width = scale * (self.high - self.low)
        decimals = 1 - int(np.floor(np.log10(width))) if width > 0 else 0
        middle, low, high = (
            f"{round(scale * each, decimals) + 0:+,.{max(decimals, 0)}f}"
            for each in (self.middle, self.low, self.high)
        )
        return f"{middle} {unit}".strip() + f" (95% interval {low} to {high})"


UNKNOWN = Interval(np.nan, np.nan, np.nan)


def status(gain: Interval, cost: float, unsupported: float) -> str:
    """Clear if the interval shows on which side of its `cost` an action's `gain` lies."""
    if unsupported > MOSTLY:
        return "unsupported"
    return "clear" if gain.excludes(cost) else "doubtful"
