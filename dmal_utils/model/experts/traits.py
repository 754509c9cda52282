"""The prior over an expert's traits. Each takes one of a few values, independently of the others.

Sizes are standard deviations on the model's scale. The *panel* stands for what all who are asked
have in common, such as the books that they learnt from: its lean and pattern add to each one's.
"""

import numpy as np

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

# The chance of each value.
PERSON = np.array(
    [
        [0.69, 0.08, 0.19, 0.03, 0.01],
        [0.90, 0.02, 0.03, 0.01, 0.04],
        [0.00, 0.64, 0.12, 0.20, 0.04],
        [0.00, 0.65, 0.14, 0.18, 0.03],
        [0.30, 0.30, 0.20, 0.15, 0.05],
        [0.70, 0.20, 0.07, 0.01, 0.02],
        [0.92, 0.00, 0.02, 0.00, 0.06],
    ]
)
_NONE = [1.0, 0, 0, 0, 0]
_SHARED_LEAN, _SHARED_PATTERN = [0.70, 0.00, 0.10, 0.17, 0.03], [0.75, 0.00, 0.10, 0.13, 0.02]
PANEL = np.array([_NONE, _NONE, _SHARED_LEAN, _SHARED_PATTERN, _NONE, _NONE, _NONE])
AT_FACE_VALUE = np.array([_NONE, *PERSON[1:RECALL], _NONE])  # a person who does see the effect
# A measurement or a simulator: the truth and some noise, though a value can still be mistyped.
TRUSTED = np.array([*4 * [_NONE], [0.5, 0.3, 0.11, 0.06, 0.03], [0.9, 0.1, 0, 0, 0], _NONE])


def share_seen(traits: Array) -> Array:
    """Of the true effect, for each row of `traits`."""
    return traits[:, SIGNAL] * (1 - traits[:, RECALL])


def from_prior(prior: Array, draws: int, rng: np.random.Generator) -> Array:
    """Values (draws, traits), in the prior's proportions as nearly as the draws allow."""
    ranks = (np.arange(draws) + 0.5) / draws
    levels = [rng.permutation(np.searchsorted(np.cumsum(chances), ranks)) for chances in prior]
    return VALUES[np.arange(len(VALUES)), np.transpose(levels)]
