"""The prior over an expert's traits, each of which takes one of a few values.

Faults come together, so a source is either *sound* or *fallible*, and its traits are independent
only given that. Sizes are standard deviations on the model's scale. The *panel* stands for what all
who are asked have in common, such as the books that they learnt from: its lean and pattern add to
each one's.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dmal_utils.questions import Array

SIGNAL, ANCHORING, LEAN, PATTERN, NOISE, SLIP, RECALL = range(7)  # ρ, κ, sd(b), sd(d), …, λ

VALUES = np.array(
    [
        [1.00, 0.50, 0.00, 2.00, -1.0],
        [0.00, 0.25, 0.50, 0.75, 1.00],
        [0.00, 0.05, 0.15, 0.40, 1.00],
        [0.00, 0.05, 0.15, 0.40, 1.00],
        [0.03, 0.08, 0.20, 0.50, 1.30],
        [0.01, 0.03, 0.10, 0.30, 0.95],
        [0.00, 0.25, 0.50, 0.75, 1.00],
    ]
)

# Nobody knows which records an expert has in mind, so recall comes with this much more noise. Or
# else precise answers that happen to lie near the closest records would pass for recalled.
RECALL_NOISE = 0.25


class Prior(NamedTuple):
    """The `shares` of sound and fallible sources, and the `chances` (2, traits, values) in each."""

    shares: Array
    chances: Array


def _prior(share_sound: float, sound: ArrayLike, fallible: ArrayLike) -> Prior:
    return Prior(np.array([share_sound, 1 - share_sound]), np.array([sound, fallible]))


_FIRST = [1.0, 0, 0, 0, 0]
_SOUND = [
    _FIRST,
    _FIRST,
    [0.00, 0.90, 0.10, 0.00, 0.00],
    [0.00, 0.85, 0.15, 0.00, 0.00],
    [0.35, 0.35, 0.30, 0.00, 0.00],
    [0.60, 0.30, 0.10, 0.00, 0.00],
    _FIRST,
]
_FALLIBLE = [
    [0.46, 0.12, 0.36, 0.04, 0.02],
    [0.84, 0.03, 0.05, 0.02, 0.06],
    [0.00, 0.38, 0.18, 0.36, 0.08],
    [0.00, 0.42, 0.19, 0.33, 0.06],
    [0.25, 0.25, 0.20, 0.20, 0.10],
    [0.65, 0.20, 0.09, 0.02, 0.04],
    [0.87, 0.00, 0.03, 0.00, 0.10],
]
PERSON = _prior(0.45, _SOUND, _FALLIBLE)
AT_FACE_VALUE = _prior(0.45, _SOUND, [_FIRST, *_FALLIBLE[1:RECALL], _FIRST])  # sees the effect

_SHARED_LEAN, _SHARED_PATTERN = [0.25, 0.00, 0.25, 0.43, 0.07], [0.35, 0.00, 0.25, 0.35, 0.05]
PANEL = _prior(0.7, 7 * [_FIRST], [_FIRST, _FIRST, _SHARED_LEAN, _SHARED_PATTERN, *3 * [_FIRST]])

# A measurement or a simulator: the truth and some noise, though a value can still be mistyped.
_MEASURED = [*4 * [_FIRST], [0.5, 0.3, 0.11, 0.06, 0.03], [0.9, 0.1, 0, 0, 0], _FIRST]
TRUSTED = _prior(1.0, _MEASURED, _MEASURED)


def share_seen(traits: Array) -> Array:
    """Of the true effect, for each row of `traits`."""
    return traits[:, SIGNAL] * (1 - traits[:, RECALL])


def from_prior(prior: Prior, draws: int, rng: np.random.Generator) -> Array:
    """Values (draws, traits), in the prior's proportions as nearly as the draws allow."""
    sound = round(prior.shares[0] * draws)
    levels = [
        [rng.permutation(np.searchsorted(np.cumsum(each), _ranks(count))) for each in chances]
        for count, chances in zip((sound, draws - sound), prior.chances, strict=True)
    ]
    return VALUES[np.arange(len(VALUES)), rng.permutation(np.hstack(levels).T)]


def _ranks(count: int) -> Array:
    return (np.arange(count) + 0.5) / count
