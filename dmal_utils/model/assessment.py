"""What the answers show about each expert, and what they show without the records' help."""

from typing import NamedTuple

import numpy as np

from dmal_utils.inference.blocks import blocks
from dmal_utils.inference.weights import p_positive
from dmal_utils.model.experts.answers import Answers
from dmal_utils.model.experts.traits import AT_FACE_VALUE, NOISE, share_seen
from dmal_utils.model.experts.update import Update, Values
from dmal_utils.model.posterior import SampledPosterior
from dmal_utils.model.ranking import Mask, Ranking, leads
from dmal_utils.questions import Array, Questions

_UNITS = 100  # for each question of the form "this action instead of that one"
_NARROWED = 0.5**0.5  # of a standard deviation, once half of the variance is gone


class Assessment(NamedTuple):
    """Draws (S,) of how an expert would answer about the records, in the outcome's units.

    `error` is the root mean square error. `lean` (S, actions − 1) is how far the effect of each
    action over the control is overrated. `signal` is the share of the true effect that is seen.
    """

    error: Array
    lean: Array
    signal: Array


def assess(posterior: SampledPosterior, expert: str) -> Assessment:
    """By imagining each action for units that got the control, and the control for its units."""
    rng, squares, leans = np.random.default_rng(posterior.seed), [], []
    for action in range(1, posterior.records.actions):
        control = _errors(posterior, expert, asked=0, taken=action, rng=rng)
        treated = _errors(posterior, expert, asked=action, taken=0, rng=rng)
        squares.append((np.hstack([control, treated]) ** 2).mean(axis=1))
        leans.append((treated.mean(axis=1) - control.mean(axis=1)) / 2)
    signal = share_seen(posterior.experts.traits(expert))
    return Assessment(np.sqrt(np.mean(squares, axis=0)), np.transpose(leans), signal)


def _errors(
    posterior: SampledPosterior, expert: str, *, asked: int, taken: int, rng: np.random.Generator
) -> Array:
    """Draws (S, units) of the answer minus the truth."""
    records, scale, update = posterior.records, posterior.scale, posterior.experts
    units = rng.permutation(np.flatnonzero(records.action == taken))[:_UNITS]
    action = np.full(len(units), asked)
    subjects = scale.subjects(Questions(units, records.x[units], action, actions=records.actions))
    start, change = posterior.from_records.parts(subjects)
    perceived = update.perceived(expert, subjects, start, change)
    said = perceived + update.traits(expert)[:, [NOISE]] * rng.standard_normal(perceived.shape)
    return scale.outcome(said) - scale.outcome(update.moved(start + change))


def settled(
    posterior: SampledPosterior, in_gap: Mask, ranking: Ranking, lacking: Mask, tolerance: float
) -> Mask:
    """Which of these targets, all in a gap of the records, have a decision that rests on answers.

    It is within the tolerance, and the answers that are `in_gap` would make it so on their own,
    against every rival in contention that the records cannot compare it with, because they are
    `lacking` (targets, actions) one of the two. Nothing can rest on an expert who more probably
    than not fails to see the effect.
    """
    names = posterior.answers.expert
    sees = [
        name for name in set(names) if np.mean(share_seen(posterior.experts.traits(name)) > 0) > 0.5
    ]
    heeded, clear = np.isin(names, sees), ranking.within(tolerance)
    if not (in_gap[heeded].any() and clear.any()):
        return np.zeros_like(clear)
    decision = ranking.action[:, None] == np.arange(lacking.shape[1])
    untested = ranking.in_contention & ~decision & (lacking | lacking[decision][:, None])
    targets, rivals = np.nonzero(untested & clear[:, None])
    head_start = ranking.margin + ranking.costs[targets, rivals] - ranking.costs[decision][targets]
    update = _on_their_own(posterior, posterior.answers[heeded], in_gap[heeded])
    threats = np.zeros(len(targets))
    for rows in blocks(len(targets)):
        comparisons = ranking.against(targets[rows], rivals[rows])
        threats[rows] = _threats(posterior, update, comparisons, head_start[rows])
    return clear & (np.bincount(targets, threats, len(ranking)) <= tolerance)


def _on_their_own(posterior: SampledPosterior, answers: Answers, in_gap: Mask) -> Update:
    """What the answers that are `in_gap` say about effects in a gap of the records.

    The model's guesses about those are set aside. Each such effect gets a prior that is centred on
    0, and as wide as the guess is large. The records still say which of them go together, so an
    answer counts only for targets that are like its unit. The other answers serve only to measure
    the experts' errors.
    """
    start, change = posterior.from_records.parts(answers)
    change = np.where(in_gap, _without_guess(change), change)
    return Update(
        answers, start, change, trusted=posterior.trusted, seed=posterior.seed, person=AT_FACE_VALUE
    )


def _threats(
    posterior: SampledPosterior, update: Update, comparisons: Questions, head_start: Array
) -> Array:
    """The chance, by that `update`, that each action trails its rival by more than a `head_start`.

    That comes from the costs and the margin, in the outcome's units. It could decide the matter
    with no help from the answers, so they must also have narrowed the prior.
    """
    draws = posterior.from_records
    guess = draws.at(posterior.scale.encoder.columns(comparisons.x), comparisons.contrast)
    guess = guess + posterior.beyond_records(comparisons.x, comparisons.contrast)
    lead = update.moved(_without_guess(guess))
    if head_start.any():
        # Of the model's scale against the outcome's, here: 1 unless the outcome is binary.
        stretch = _size(posterior.experts.moved(guess)) / _size(leads(posterior, comparisons))
        head_start = head_start / posterior.scale.effect_unit * stretch
    unaided = (head_start > 0) & (lead.std(axis=0) > _NARROWED * _size(guess))
    return np.where(unaided, 1, 1 - p_positive(lead + head_start, draws.weights))


def _size(values: Values) -> Values:
    """The root mean square over the draws, and never 0."""
    return np.sqrt((values**2).mean(axis=0).clip(1e-20))


def _without_guess(values: Values) -> Values:
    """With mean 0, the same mean square and correlations, and no tie to any other draws."""
    deviations = values - values.mean(axis=0)
    widening = _size(values) / _size(deviations)
    return widening * np.random.default_rng(0).permutation(deviations)
