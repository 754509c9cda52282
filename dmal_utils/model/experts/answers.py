"""Questions and answers on the model's scale: standardised outcomes, or probits."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri

from dmal_utils.model.columns import IMBALANCE_COLUMNS
from dmal_utils.questions import Array, Questions

# "100%" is judged as if it were 90%, and then counts as this many probits more: about 98%. Judged
# at its face value it would be so surprising as to be discounted, and count for less than 90%.
# For a common event, 90% rises until its opposite is this share of its rate in the records.
_CERTAIN, _PAST_CERTAIN, _SHARE_OF_RATE = 0.9, 0.75, 0.5
_LEAST_CHANCE = 1e-4
# A slip could be any outcome. An extreme probability is more often meant than mistyped.
_OUTCOME_SLIP_SCALE, _PROBIT_SLIP_SD = 2.0, 0.7
_WILDEST = 1e6

# How the variance of d divides: a constant, slopes, bends, and how unusual the action is.
_CONSTANT, _SLOPES, _BENDS, _PROPENSITY = np.sqrt([0.2, 0.45, 0.25, 0.1])
_STATUS_QUO = 0.5  # the size of a lean towards whatever was done, beside one towards an action


@dataclass(frozen=True)
class Subjects:
    """What n questions ask about: `start`·f + `change`·f at `columns` (n, columns).

    For an outcome, `start` is the action on record, and `change` leads from it to the one asked
    about. A comparison is all change. `taken` is the action on record and `outcome` what followed.
    """

    columns: NDArray[np.float32]
    start: Array
    change: Array
    taken: Array
    outcome: Array

    @property
    def can_anchor(self) -> Array:
        """1 where the question starts from an outcome on record, and else 0."""
        return np.vecdot(self.start, self.taken)

    def lean_basis(self) -> Array:
        """b(k) − b(a) is these (n, weights) times independent weights of the lean's size."""
        status_quo = _STATUS_QUO * np.vecdot(self.change, self.taken)
        return np.column_stack([self.change / np.sqrt(2), status_quo])

    def pattern_basis(self) -> Array:
        """Likewise for d, with weights of its own for each action."""
        z = self.columns[:, :-IMBALANCE_COLUMNS].clip(-3, 3)
        each = z.shape[1] ** -0.5
        bends = (np.abs(z) - 0.8) / 0.6  # standardised, for a normal z
        ones, propensity = np.ones((len(z), 1)), z[:, -1:]
        parts = (
            _CONSTANT * ones,
            _SLOPES * each * z,
            _BENDS * each * bends,
            _PROPENSITY * propensity,
        )
        basis = np.hstack(parts, dtype=np.float32)
        return np.hstack([basis * share[:, None] for share in (self.start + self.change).T])


@dataclass(frozen=True)
class Answers(Subjects):
    """The perceived value is `value`, or only known to lie on one `side` of it (±1, else 0).

    `variance` is what an answer has on top of its expert's noise. `log_slip` is its log-likelihood
    if it is a slip. `emphasis` is added to the value once the answer has been judged. `recalled`
    is what the most similar records would give as the answer.
    """

    recalled: Array
    expert: NDArray[np.str_]
    value: Array
    side: Array
    variance: Array
    log_slip: Array
    emphasis: Array

    @classmethod
    def of(
        cls,
        subjects: Subjects,
        recalled: Array,
        questions: Questions,
        given: Array,
        *,
        rate: float | None,
    ) -> Self:
        """`given` is one number for each question, or two: the ends of a range.

        `rate` is the share of ones in the records if the outcome is binary, and else None.
        """
        low, high = np.sort(given).T if given.ndim == 2 else (given, given)
        yes_or_no = np.isin(low, (0, 1)) & (given.ndim == 1)
        if questions.kind == "comparison":
            if not yes_or_no.all():
                raise ValueError("The answer to a comparison must be 0 or 1.")
            reading = _signs(low, variance=0.0)
        elif rate is not None:
            if (low < 0).any() or (high > 1).any():
                raise ValueError("An answer about a binary outcome must lie from 0 to 1.")
            # An outcome is one toss of the coin: the sign of f plus the probit's unit noise.
            tossed = _signs(low, variance=1.0)
            reading = np.where(yes_or_no, tossed, _probabilities(low, high, rate))
        else:
            reading = _outcomes(low.clip(-_WILDEST, _WILDEST), high.clip(-_WILDEST, _WILDEST))
        parts: list = [
            *vars(subjects).values(),
            recalled,
            np.full(len(low), questions.expert),
            *reading,
        ]
        return cls(*parts)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return type(self)(*map(np.concatenate, pairs))

    def canonical_order(self) -> NDArray[np.intp]:
        """One that the order of entry cannot change, so that neither can any random draw."""
        keys = np.column_stack([self.columns, self.start, self.change, self.outcome])
        return np.lexsort(
            (self.emphasis, self.variance, self.side, self.value, *keys.T, self.expert)
        )


def _outcomes(low: Array, high: Array) -> Array:
    """A range is its middle ± one standard deviation: people's ranges miss about that often."""
    middle, variance = (low + high) / 2, ((high - low) / 2) ** 2
    scale = np.sqrt(_OUTCOME_SLIP_SCALE**2 + variance)  # or a wide range would look like a slip
    log_slip = np.log(scale / np.pi / (scale**2 + middle**2))  # Cauchy
    return np.array([middle, 0 * middle, variance, log_slip, 0 * middle])


def _probabilities(low: Array, high: Array, rate: float) -> Array:
    """A range that reaches 0 or 1 has an infinite probit, so it is only a bound."""
    always, never = low == 1, high == 0
    certain = (
        max(_CERTAIN, 1 - _SHARE_OF_RATE * (1 - rate)),
        min(1 - _CERTAIN, _SHARE_OF_RATE * rate),
    )
    low, high = (np.select([always, never], certain, end) for end in (low, high))
    side = 1.0 * (high == 1) - (low == 0)
    ends = [np.where(side < 0, high, low), np.where(side > 0, low, high)]
    middle, _, variance, _, _ = _outcomes(*ndtri(np.clip(ends, _LEAST_CHANCE, 1 - _LEAST_CHANCE)))
    sd = np.sqrt(_PROBIT_SLIP_SD**2 + variance)
    z = middle / sd
    log_density = -(z**2 + np.log(2 * np.pi * sd**2)) / 2
    log_slip = np.where(side, log_ndtr(-side * z), log_density)
    return np.array([middle, side, variance, log_slip, _PAST_CERTAIN * (1.0 * always - never)])


def _signs(yes: Array, *, variance: float) -> Array:
    ones = np.ones(len(yes))
    return np.array([0 * ones, 2 * yes - 1, variance * ones, np.log(0.5) * ones, 0 * ones])
