"""Simulated experts: good ones, and people who go wrong in ways that their answers share.

An expert's *beliefs* are an expected outcome for each recorded unit and action (units, actions), in
standard deviations of the outcome, or in probits if it is binary. Answers are beliefs plus noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from dmal_utils.loop import Expert
from dmal_utils.questions import Array, Indices, Questions
from dmal_utils.simulation.problems import Problem

GOOD_NOISE = 0.05
ERROR = 0.5  # the size of every other fault


@dataclass(frozen=True)
class Scene:
    """A problem's records on the beliefs' scale, with the `truth` (units, actions)."""

    z: Array
    action: Indices
    outcome: Array
    truth: Array
    to_outcome: Callable[[Array], Array]

    @classmethod
    def of(cls, problem: Problem, *, binary: bool) -> Self:
        records = problem.records
        z = (records.x - records.x.mean(axis=0)) / records.x.std(axis=0).clip(min=1e-12)
        if binary:
            truth = ndtri(problem.mean.clip(1e-6, 1 - 1e-6))
            return cls(z, records.action, 2 * records.outcome - 1, truth, ndtr)
        centre, sd = records.outcome.mean(), records.outcome.std()
        outcome, truth = (records.outcome - centre) / sd, (problem.mean - centre) / sd
        return cls(z, records.action, outcome, truth, lambda belief: centre + sd * belief)

    @property
    def effect(self) -> Array:
        return self.truth[:, 1] - self.truth[:, 0]

    def with_effect(self, effect: Array | float) -> Array:
        """The beliefs of one who starts from the true outcome under the action taken."""
        start = self.truth[np.arange(len(self.action)), self.action]
        return start[:, None] + np.reshape(effect, (-1, 1)) * ([0, 1] - self.action[:, None])

    def expert(self, beliefs: Array, rng: Generator) -> Expert:
        """One who gives these beliefs, and the same answer whenever the question is the same."""
        said = beliefs + GOOD_NOISE * rng.normal(size=beliefs.shape)

        def answer(questions: Questions) -> Array:
            value = np.vecdot(said[questions.unit], questions.contrast)
            return 1.0 * (value > 0) if questions.kind == "comparison" else self.to_outcome(value)

        return answer


def good(scene: Scene, rng: Generator) -> Array:
    """The truth."""
    return scene.truth


def noisy(scene: Scene, rng: Generator) -> Array:
    """The truth, with a fresh error in each answer."""
    return rng.normal(scene.truth, ERROR)


def optimist(scene: Scene, rng: Generator) -> Array:
    """Sees the true effect, and adds to it."""
    return scene.with_effect(scene.effect + ERROR)


def enthusiast(scene: Scene, rng: Generator) -> Array:
    """Believes that the treatment adds the same for everyone."""
    return scene.with_effect(ERROR)


def sceptic(scene: Scene, rng: Generator) -> Array:
    """Believes that the treatment does nothing."""
    return scene.with_effect(0)


def mistaken(scene: Scene, rng: Generator) -> Array:
    """Has a wrong theory: the truth plus a linear function of the covariates."""
    error = scene.z @ rng.normal(size=(scene.z.shape[1], 2))
    return scene.truth + ERROR * error / error.std(axis=0)


def anchored(scene: Scene, rng: Generator) -> Array:
    """Stops halfway between what happened and the truth."""
    return (scene.truth + scene.outcome[:, None]) / 2


def school(scene: Scene, rng: Generator) -> Array:
    """A wrong theory and too much hope, for a whole panel to share."""
    return mistaken(scene, rng) + optimist(scene, rng) - scene.truth


def guesser(scene: Scene, rng: Generator) -> Array:
    """Gives the outcome of a record drawn at random."""
    return rng.choice(scene.outcome, scene.truth.shape)


def naive(scene: Scene, rng: Generator) -> Array:
    """Takes the raw gap between the treated and the rest for everyone's effect."""
    treated = scene.action == 1
    return scene.with_effect(scene.outcome[treated].mean() - scene.outcome[~treated].mean())


def anecdotal(scene: Scene, rng: Generator) -> Array:
    """Recalls the three most similar records that got the action."""
    squares = np.vecdot(scene.z, scene.z)
    distance = squares - 2 * scene.z @ scene.z.T
    groups = [scene.action == action for action in (0, 1)]
    recalled = [scene.outcome[got][np.argsort(distance[:, got])[:, :3]] for got in groups]
    return np.column_stack([each.mean(axis=1) for each in recalled])


def half_wrong(scene: Scene, rng: Generator) -> Array:
    """Has the effect the wrong way round for the units above a covariate's median."""
    covariate = rng.choice(scene.z.T)
    return scene.with_effect(np.where(covariate > np.median(covariate), -1, 1) * scene.effect)


def all_or_nothing(scene: Scene, rng: Generator) -> Array:
    """Thinks only "helps a lot" or "harms a lot", and is right about which for three in four."""
    right = np.where(rng.random(len(scene.action)) < 0.75, 1, -1)
    return scene.with_effect(right * np.sign(scene.effect) * 2 * ERROR)


def blind_spot(scene: Scene, rng: Generator) -> Array:
    """Is right wherever an action is common, and too hopeful where it is rarely seen."""
    design = np.column_stack([np.ones(len(scene.z)), scene.z])
    chance = design @ np.linalg.lstsq(design, scene.action)[0]
    return scene.truth + 2 * ERROR * (np.column_stack([1 - chance, chance]) < 0.3)


def stereotyper(scene: Scene, rng: Generator) -> Array:
    """Sees two types of unit, by one covariate, and doubles each type's average effect."""
    covariate = rng.choice(scene.z.T)
    high = covariate > covariate.mean()
    averages = np.bincount(high, scene.effect) / np.bincount(high)
    return scene.with_effect(2 * averages[high.astype(int)])


def loss_averse(scene: Scene, rng: Generator) -> Array:
    """Doubles harms and halves benefits, and takes a small benefit for a harm."""
    return scene.with_effect(np.minimum(2 * scene.effect, scene.effect / 2) - ERROR / 4)


# The default model can express the first group's errors, and its prior was tuned on them.
IN_THE_MODEL = [good, noisy, optimist, enthusiast, sceptic, mistaken, anchored, school, anecdotal]
OUTSIDE_THE_MODEL = [
    guesser,
    naive,
    half_wrong,
    all_or_nothing,
    blind_spot,
    stereotyper,
    loss_averse,
]
