"""What the answers show about each expert, and what they show without the records' help."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmal_utils.inference import weights
from dmal_utils.inference.blocks import blocks
from dmal_utils.model.experts.answers import Answers
from dmal_utils.model.experts.traits import AT_FACE_VALUE, NOISE, SIGNAL
from dmal_utils.model.experts.update import Update, Values
from dmal_utils.model.posterior import SampledPosterior
from dmal_utils.questions import Array, Questions, comparisons

Mask = NDArray[np.bool_]

_UNITS = 100  # of each action, on which an expert is assessed


class Assessment(NamedTuple):
    """Draws (S,) of how an expert would answer about the records, in the outcome's units.

    `error` is the root mean square error. `lean` is how far the effect of action 1 is overrated.
    `signal` is the share of the true effect that is seen.
    """

    error: Array
    lean: Array
    signal: Array


def assess(posterior: SampledPosterior, expert: str) -> Assessment:
    records, scale, update = posterior.records, posterior.scale, posterior.experts
    rng = np.random.default_rng(posterior.seed)
    traits, errors = update.traits(expert), []
    for asked in (0, 1):
        units = rng.permutation(np.flatnonzero(records.action != asked))[:_UNITS]
        subjects = scale.subjects(Questions(units, records.x[units], np.full(len(units), asked)))
        start, change = posterior.from_records.parts(subjects)
        perceived = update.perceived(expert, subjects, start, change)
        said = perceived + traits[:, [NOISE]] * rng.standard_normal(perceived.shape)
        errors.append(scale.outcome(said) - scale.outcome(update.moved(start + change)))
    control, treated = (each.mean(axis=1) for each in errors)
    error = np.sqrt((np.hstack(errors) ** 2).mean(axis=1))
    return Assessment(error, (treated - control) / 2, traits[:, SIGNAL])


def settled(
    posterior: SampledPosterior, in_gap: Mask, targets: Array, p_positive: Array, tolerance: float
) -> Mask:
    """Which of these targets, all in a gap of the records, have a decision that rests on answers.

    It is within the tolerance, and the answers that are `in_gap` would make it so on their own.
    Nothing can rest on an expert who more probably than not fails to see the effect.
    """
    names = posterior.answers.expert
    sees = [
        name for name in set(names) if np.mean(posterior.experts.traits(name)[:, SIGNAL] > 0) > 0.5
    ]
    heeded = np.isin(names, sees)
    clear = np.minimum(p_positive, 1 - p_positive) <= tolerance
    if not (in_gap[heeded].any() and clear.any()):
        return np.zeros_like(clear)
    alone = _on_their_own(posterior, posterior.answers[heeded], in_gap[heeded], targets[clear])
    clear[clear] = np.abs(alone - (p_positive[clear] > 0.5)) <= tolerance
    return clear


def _on_their_own(
    posterior: SampledPosterior, answers: Answers, in_gap: Mask, targets: Array
) -> Array:
    """P(τ > 0) at targets in a gap of the records, by the answers that are `in_gap` too.

    The model's guesses about effects in the gap are set aside. Each such effect gets a prior that
    is centred on 0, and as wide as the guess is large. The records still say which of them go
    together, so an answer counts only for targets that are like its unit. The other answers serve
    only to measure the experts' errors.
    """
    draws = posterior.from_records
    start, change = draws.parts(answers)
    change = np.where(in_gap, _without_guess(change), change)
    update = Update(
        answers, start, change, trusted=posterior.trusted, seed=posterior.seed, person=AT_FACE_VALUE
    )
    chances = []
    for block in (targets[rows] for rows in blocks(len(targets))):
        effects = comparisons(block)
        values = draws.at(posterior.scale.encoder.columns(block), effects.contrast)
        moved = update.moved(
            _without_guess(values + posterior.beyond_records(block, effects.contrast))
        )
        chances.append(weights.p_positive(moved, draws.weights))
    return np.concatenate(chances)


def _without_guess(values: Values) -> Values:
    """With mean 0, the same mean square and correlations, and no tie to any other draws."""
    deviations = values - values.mean(axis=0)
    widening = np.sqrt((values**2).mean(axis=0) / (deviations**2).mean(axis=0).clip(1e-20))
    return widening * np.random.default_rng(0).permutation(deviations)
