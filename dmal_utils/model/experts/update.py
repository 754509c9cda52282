"""Moving draws of f so that they agree with the answers, by Matheron's rule.

Each draw gets a posterior sample of the traits, and errors b and d from their prior. It then
imagines the answers. Any quantity u of that draw becomes

    u + cov(u, perceived)·cov(perceived)⁻¹·(perceived − imagined)

This is exact if f is Gaussian, and otherwise uses only the draws' covariance. Answers that tell
nothing leave the draws as they are, and no record is read again. There are S draws and n answers.

One departure from Bayes' rule is a safeguard. If ρ ≤ 0, an answer about action k is really about
the action taken, and so is evidence for the *opposite* of what the expert says. That reading may
cancel the plain one, but never outweigh it: a flaw in the model of the records would otherwise turn
a truthful expert's answers into confident and wrong decisions.
"""

import math
from collections.abc import Collection
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from dmal_utils.model.experts import sampler, traits
from dmal_utils.model.experts.answers import Answers, Subjects
from dmal_utils.model.experts.traits import (
    ANCHORING,
    LEAN,
    NOISE,
    PATTERN,
    RECALL,
    SIGNAL,
    SLIP,
    Prior,
)
from dmal_utils.questions import Array

Values = NDArray[np.float32]  # (S, quantities)

# The sampler's cost grows with n³, but many answers leave little doubt about the traits.
# Up to that many answers: the states to keep, and the most moves between two of them.
_EFFORT = {50: (256, 500), 100: (128, 400), 200: (64, 320), 400: (32, 160), np.inf: (8, 75)}
_WARM_UP, _MOVES_PER_EXPERT = 20, 10


class Update:
    """`start` and `change` are the draws (S, n) of each answer's start·f and change·f.

    `person` is the prior of every expert who is not `trusted`.
    """

    def __init__(
        self,
        answers: Answers,
        start: Values,
        change: Values,
        *,
        trusted: Collection[str],
        seed: int,
        person: Prior = traits.PERSON,
    ) -> None:
        order = answers.canonical_order()
        self._entered = np.argsort(order)
        self._sorted, self._start, self._change = answers[order], start[:, order], change[:, order]
        self.answers, self.seed, self._trusted, self._draws = answers, seed, trusted, len(start)
        self._person = person
        self._experts = sorted(set(answers.expert.tolist()))
        self._source = 1 + np.searchsorted(self._experts, self._sorted.expert)
        self._known_errors: dict[str, Values] = {}

        subjects = np.hstack([self._start, self._change], dtype=float)
        mean = subjects.mean(axis=0)
        deviations = subjects - mean
        self._deviations = deviations.astype(np.float32)
        self._basis = self._error_basis(self._sorted)
        self._basis[np.isin(self._sorted.expert, list(trusted))] = 0
        self._leans = answers.lean_basis().shape[1]
        self._traits, self._perceived, self._precision, self._slips = self._sample_traits(
            mean, deviations.T @ deviations / self._draws
        )
        # The two draws of an antithetic pair share a state, so that their errors still cancel.
        self._state = np.arange(self._draws) // 2 % len(self._traits)

    @property
    def slip_chances(self) -> Array:
        """For each answer, in the order given."""
        return self._slips.mean(axis=0)[self._entered]

    def traits(self, expert: str) -> Array:
        """Each draw's values (S, traits). Those of one who has not answered follow the prior."""
        if expert in self._experts:
            return self._traits[self._state, self._source_of(expert)]
        drawn = traits.from_prior(self._prior(expert), self._draws // 2, self._rng())
        return np.repeat(drawn, 2, axis=0)

    def noise(self, expert: str) -> float:
        """The geometric mean of its posterior, which a small chance of much noise cannot swamp."""
        return float(np.exp(np.log(self.traits(expert)[:, NOISE]).mean()))

    def heeded(self, expert: str) -> float:
        """The chance that the expert's next answer counts."""
        own = self.traits(expert)
        return float(np.mean((1 - own[:, SLIP]) * ~_set_aside(own[:, SIGNAL])))

    def moved(self, values: Values) -> Values:
        """Draws of any linear quantities of f, given the answers."""
        if not len(self._sorted) or not values.any():
            return values
        covariance = self._deviations.T @ values / self._draws
        return values + self._pull_on_subjects @ covariance

    def perceived(self, expert: str, subjects: Subjects, start: Values, change: Values) -> Values:
        """Draws of the expert's answers, without noise. `start` and `change` are not yet moved."""
        start, change = self.moved(start), self.moved(change)
        own = self.traits(expert).astype(np.float32).T[:, :, None]
        # What is recalled tells nothing new, so for a look ahead any likely value will do.
        seen = _seen(subjects, start, change, start.mean(axis=0) + change.mean(axis=0), own)
        if expert not in self._trusted:
            seen += self._errors(expert, subjects)
        return seen

    def _errors(self, expert: str, subjects: Subjects) -> Values:
        """Draws of what b and d add to the expert's answers, with the panel's part."""
        if expert not in self._known_errors:
            own = self._error_weights(self._source_of(expert), self.traits(expert))
            panel = self._error_weights(sampler.PANEL, self._traits[self._state, sampler.PANEL])
            self._known_errors[expert] = own + panel
        return self._known_errors[expert] @ self._error_basis(subjects).T

    def _sample_traits(self, mean: Array, covariance: Array) -> tuple[Array, Array, Array, Array]:
        answers, n = self._sorted, len(self._sorted)
        states, most_moves = next(effort for most, effort in _EFFORT.items() if n <= most)
        states = math.gcd(states, self._draws // 2)  # so that each serves as many pairs of draws
        if not n:
            panel = traits.from_prior(traits.PANEL, states, self._rng())[:, None]
            return panel, np.empty((states, 0)), np.empty((states, 0, 0)), np.empty((states, 0))
        lean, pattern = np.split(self._basis.astype(float), [self._leans], axis=1)
        priors = [traits.PANEL, *map(self._prior, self._experts)]
        evidence = sampler.Evidence(
            mean,
            covariance,
            lean @ lean.T,
            pattern @ pattern.T,
            np.array([prior.shares for prior in priors]),
            np.array([prior.chances for prior in priors]),
            self._source,
            answers.can_anchor,
            answers.outcome,
            answers.recalled,
            answers.value,
            answers.side,
            answers.variance,
            answers.log_slip,
        )
        moves = min(_MOVES_PER_EXPERT * len(self._experts), most_moves)
        return sampler.sample(evidence, states, _WARM_UP, moves, self._rng())

    @cached_property
    def _traits_by_answer(self) -> Array:
        """(traits, S, n)."""
        return self._traits[:, self._source].transpose(2, 0, 1)[:, self._state]

    @cached_property
    def _gap(self) -> Values:
        """perceived − imagined, for each draw.

        A slip's perceived value was drawn given all the others, so it adds no information.
        """
        answers, own = self._sorted, self._traits_by_answer
        imagined = _seen(answers, self._start, self._change, answers.recalled, own)
        for source in range(self._traits.shape[1]):
            sizes = self._sizes(self._traits[self._state, source])
            rows = self._rows_of(source)
            imagined[:, rows] += (sizes * self._prior_weights(source)) @ self._basis[rows].T
        noise = antithetic_normals((self.seed, 0), self._draws, len(answers))
        variance = own[NOISE] ** 2 + (own[RECALL] * traits.RECALL_NOISE) ** 2 + answers.variance
        imagined += np.sqrt(variance) * noise
        perceived = self._perceived + (1 - self._slips) * answers.emphasis
        return (perceived[self._state] - imagined).astype(np.float32)

    @cached_property
    def _pull(self) -> Values:
        """cov(perceived)⁻¹·(perceived − imagined), for each draw."""
        return _by_state(self._gap, self._precision) if len(self._sorted) else self._start

    @cached_property
    def _pull_on_subjects(self) -> Values:
        """The same without the answers that are set aside, as weights on start·f and change·f."""
        signal = self._traits[:, :, SIGNAL]
        aside = np.column_stack([_set_aside(each) for each in signal.T])[:, self._source]
        precision = self._precision.copy()
        for state in np.flatnonzero(aside.any(axis=1)):
            # Dropping variables from a precision matrix leaves the Schur complement of their block.
            whole, rows = precision[state], aside[state]
            whole -= whole[:, rows] @ np.linalg.solve(whole[np.ix_(rows, rows)], whole[rows])
        own, pull = self._traits_by_answer, _by_state(self._gap, precision)
        pull *= 1 - own[RECALL]
        on_start = 1 - own[ANCHORING] * self._sorted.can_anchor
        return np.hstack([on_start * pull, own[SIGNAL] * pull], dtype=np.float32)

    def _error_weights(self, source: int, traits: Array) -> Values:
        """The weights of a source's b and d, moved by the same rule as f."""
        sizes, rows = self._sizes(traits), self._rows_of(source)
        pulled = self._pull[:, rows] @ self._basis[rows]
        return sizes * (self._prior_weights(source) + sizes * pulled)

    def _prior_weights(self, source: int) -> Values:
        return antithetic_normals((self.seed, 1 + source), self._draws, self._basis.shape[1])

    def _sizes(self, traits: Array) -> Values:
        counts = [self._leans, self._basis.shape[1] - self._leans]
        return np.repeat(traits[:, [LEAN, PATTERN]].astype(np.float32), counts, axis=1)

    def _rows_of(self, source: int) -> NDArray[np.bool_]:
        return (self._source == source) | (source == sampler.PANEL)

    def _source_of(self, expert: str) -> int:
        return 1 + [*self._experts, expert].index(expert)

    def _prior(self, expert: str) -> Prior:
        return traits.TRUSTED if expert in self._trusted else self._person

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self._experts)])

    @staticmethod
    def _error_basis(subjects: Subjects) -> Values:
        return np.hstack([subjects.lean_basis(), subjects.pattern_basis()], dtype=np.float32)


def _seen(
    subjects: Subjects, start: Values, change: Values, recalled: np.ndarray, own: np.ndarray
) -> Values:
    """(1 − λ)·((1 − κ)·start + κ·outcome + ρ·change) + λ·recalled, by one's `own` traits."""
    seen = subjects.outcome.astype(np.float32) - start
    # In place, because these arrays are large.
    seen *= subjects.can_anchor.astype(np.float32)
    seen *= own[ANCHORING]
    seen += start
    seen += own[SIGNAL] * change
    seen -= recalled
    seen *= 1 - own[RECALL]
    seen += recalled
    return seen


def _set_aside(signal: Array) -> NDArray[np.bool_]:
    """Of the samples with ρ ≤ 0, those by which they outnumber the others."""
    blind = signal <= 0
    return blind & (np.cumsum(blind) > np.count_nonzero(~blind))


def _by_state(values: Values, matrices: Array) -> Values:
    """Each draw times its state's matrix. Pairs of draws go round the states in turn."""
    rounds = values.reshape(-1, len(matrices), 2, values.shape[1])
    return (rounds @ matrices).reshape(values.shape).astype(np.float32)


@lru_cache(maxsize=8)
def antithetic_normals(seed: tuple[int, ...], draws: int, count: int) -> Values:
    """Remembered, because every update of a study needs the same ones."""
    half = np.random.default_rng(seed).standard_normal((draws // 2, count), np.float32)
    normals = np.stack([half, -half], axis=1).reshape(draws, count)
    normals.flags.writeable = False
    return normals
