"""What an answer says about f, when it is not known how good the expert is.

On the standardised scale, the expert perceives

    signal·(the truth) + anchoring·(what the record suggests) + optimism + noise,

and reports that value, or its sign. Her type is one row of a grid, with a posterior of its own.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from dmal_utils.model.columns import Columns
from dmal_utils.model.noise import with_sign
from dmal_utils.questions import Array


def _types() -> Array:
    noises = {0.04: 0.35, 0.08: 0.3, 0.16: 0.17, 0.32: 0.1, 0.64: 0.05, 1.3: 0.03}
    anchorings = {0.0: 0.96, 0.4: 0.02, 0.7: 0.02}
    # Optimism about each action: none, or the same about both, or about one alone.
    leanings = {(0.0, 0.0): 0.91} | {
        (size * first, size * second): 0.005
        for size, (first, second) in product(
            [-1, -0.5, -0.2, 0.2, 0.5, 1], [(1, 1), (1, 0), (0, 1)]
        )
    }
    informed = [
        (1 - anchoring, anchoring, *lean, noise, 0.97 * a * b * c)
        for (noise, a), (anchoring, b), (lean, c) in product(
            noises.items(), anchorings.items(), leanings.items()
        )
    ]
    guessing = [(0, 0, 0, 0, noise, 0.005) for noise in (0.5, 1, 1.5, 3, 30)]
    return np.array([*informed, *guessing, (0, 1, 0, 0, 0.1, 0.005)])


_TYPES = _types()
SIGNAL, ANCHORING, OPTIMISM, NOISE = _TYPES[:, 0], _TYPES[:, 1], _TYPES[:, 2:4], _TYPES[:, 4]
LOG_PRIOR = np.log(_TYPES[:, 5])


@dataclass(frozen=True)
class Answers:
    """Answers about `contrast`·f at `columns`. Where `sign_only`, `value` is −1 or 1.

    `scatter` is variance that even a perfect expert's answer has, as a yes or no outcome does.
    """

    columns: Columns  # (answers, columns)
    contrast: Array
    value: Array
    sign_only: NDArray[np.bool_]
    anchor: Array
    scatter: Array

    def __len__(self) -> int:
        return len(self.value)

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(
            *(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        )

    @cached_property
    def offset(self) -> Array:
        """What each type of expert adds to each answer: (types, answers)."""
        return np.outer(ANCHORING, self.anchor) + OPTIMISM @ self.contrast.T

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(np.add.outer(NOISE**2, self.scatter))

    @cached_property
    def _quadratic(self) -> tuple[Array, Array]:
        """The log-likelihood of the values: its weights on (truth, truth²), and its constant."""
        precision, gap = np.where(self.sign_only, 0, self.sd**-2), self.value - self.offset
        weights = [SIGNAL[:, None] * precision * gap, -(SIGNAL[:, None] ** 2) * precision / 2]
        constant = -(precision * gap**2 / 2 + ~self.sign_only * np.log(self.sd)).sum(axis=1)
        return np.hstack(weights), constant[:, None]

    def log_likelihood(self, truth: Array) -> Array:
        """Of all the answers, for each type and each draw of the `truth` (draws, answers)."""
        weights, constant = self._quadratic
        total = weights @ np.hstack([truth, truth**2]).T + constant
        signs = np.flatnonzero(self.sign_only)
        at_once = max(1, 4000 // len(truth))
        for start in range(0, len(signs), at_once):
            some = signs[start : start + at_once]
            perceived = SIGNAL[:, None, None] * truth[:, some] + self.offset[:, None, some]
            total += log_ndtr(perceived * (self.value[some] / self.sd[:, None, some])).sum(axis=2)
        return total

    def perceived(self, truth: Array, kind: int, rng: np.random.Generator) -> Array:
        """The values themselves, and for each sign a draw of the value behind it."""
        sd = self.sd[kind]
        mean = (SIGNAL[kind] * truth + self.offset[kind]) / sd
        return np.where(self.sign_only, sd * with_sign(mean, np.sign(self.value), rng), self.value)

    def log_evidence(self, perceived: Array, mean: Array, root: Array) -> Array:
        """Of each type, when the truth is N(mean, root·rootᵀ) and so is integrated out."""
        total = np.empty(len(NOISE))
        gaps = perceived - self.offset - np.outer(SIGNAL, mean)
        # One decomposition serves all types, unless `scatter` differs between the answers.
        shared = np.ptp(self.scatter) == 0
        for kinds in [slice(None)] if shared else [noise == NOISE for noise in np.unique(NOISE)]:
            sd = self.sd[kinds]
            basis, singular, _ = np.linalg.svd(root / sd[0, :, None], full_matrices=False)
            extra = np.outer(SIGNAL[kinds] * sd[0, 0] / sd[:, 0], singular) ** 2
            whitened = gaps[kinds] / sd
            along = (np.log1p(extra) - (whitened @ basis) ** 2 * extra / (1 + extra)).sum(axis=1)
            total[kinds] = -(along + (whitened**2 + 2 * np.log(sd)).sum(axis=1)) / 2
        return total


def draw_type(log_likelihood: Array, rng: np.random.Generator) -> int:
    return int(np.argmax(LOG_PRIOR + log_likelihood + rng.gumbel(size=len(LOG_PRIOR))))
