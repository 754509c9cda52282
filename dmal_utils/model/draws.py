"""Draws of f from several chains, packed so that they can be evaluated anywhere."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from dmal_utils.model import linear
from dmal_utils.model.chain import State
from dmal_utils.model.columns import Columns
from dmal_utils.model.experts.answers import Subjects
from dmal_utils.model.gibbs import DRAWS_PER_STATE
from dmal_utils.model.terms import add_terms, row_loadings
from dmal_utils.questions import Array

_THINNING = 5


class Draws:
    """`DRAWS_PER_STATE` draws for each of the `states`, which are listed chain after chain."""

    def __init__(self, states: Sequence[State], knots: Array) -> None:
        self.states, self._knots = states, knots
        slopes = 2 * (len(knots) + 1)
        weights = [state.weights.astype(np.float32) for state in states]
        self._slopes = np.vstack([each[:slopes].T for each in weights])
        self._weights = np.ascontiguousarray(np.vstack([each[slopes:] for each in weights]))
        self._terms = np.frombuffer(
            bytearray().join(state.terms.tobytes() for state in states), states[0].terms.dtype
        )
        self._state = np.repeat(np.arange(len(states)), [len(state.terms) for state in states])

    def __len__(self) -> int:
        return len(self._slopes)

    @cached_property
    def weights(self) -> Array:
        """All equal, because answers move the draws and do not reweight them."""
        return np.full(len(self), 1 / len(self))

    @cached_property
    def thinned(self) -> Self:
        return type(self)(self.states[::_THINNING], self._knots)

    @cached_property
    def noise_variance(self) -> Array:
        """The records' noise under each action, on average."""
        return np.mean([state.noise_variance for state in self.states], axis=0)

    def parts(self, subjects: Subjects) -> tuple[Columns, Columns]:
        """start·f and change·f."""
        columns = subjects.columns.T
        return self.at(columns, subjects.start), self.at(columns, subjects.change)

    def at(self, columns: Columns, contrast: Array) -> Columns:
        """`contrast`·f at each row: (draws, rows)."""
        if not contrast.any():
            return np.zeros((len(self), len(contrast)), np.float32)
        values = self._slopes @ linear.design(columns, contrast)
        by_state = values.reshape(len(self.states), DRAWS_PER_STATE, len(contrast))
        columns = np.ascontiguousarray(columns)
        terms = self._terms, self._state, self._weights
        add_terms(by_state, *terms, columns, self._knots, row_loadings(contrast))
        return values
