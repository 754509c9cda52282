"""Draws of f from several chains, packed so that they can be evaluated anywhere, and stored."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dmal_utils.model.chain import State
from dmal_utils.model.experts.answers import Subjects
from dmal_utils.model.likelihoods.likelihood import Link
from dmal_utils.model.surface.gibbs import DRAWS_PER_STATE
from dmal_utils.model.surface.terms import Columns, Terms, add_terms, joined, loadings
from dmal_utils.questions import Array, Indices

CHAINS, CHAINS_PER_TEAM = 8, 2
_THINNING = 4


@dataclass(frozen=True, eq=False)
class Draws:
    """`DRAWS_PER_STATE` draws for each state. The states are listed chain after chain.

    `slopes` are (states, draws, linear weights). Each of the `terms` belongs to one `state`, and
    has `term_weights` (terms, draws). `noise_variance` is the records' under each action.
    """

    slopes: Columns
    terms: Terms
    state: Indices
    term_weights: Columns
    log_scale: Array
    noise_variance: Array
    knots: Array
    link: Link

    @classmethod
    def of(cls, states: Sequence[State], knots: Array, link: Link) -> Self:
        linear = len(states[0].weights) - len(states[0].terms)
        return cls(
            np.array([state.weights[:linear].T for state in states], np.float32, order="C"),
            joined(state.terms for state in states),
            np.repeat(np.arange(len(states)), [len(state.terms) for state in states]),
            np.ascontiguousarray(np.vstack([each.weights[linear:] for each in states]), np.float32),
            np.array([state.log_scale for state in states]),
            np.mean([state.noise_variance for state in states], axis=0),
            knots,
            link,
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        *parts, link = (np.array(arrays[field.name]) for field in fields(cls))
        return cls(*parts, Link(*link.tolist()))  # type: ignore[call-arg, arg-type]

    def arrays(self) -> dict[str, NDArray]:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain | {"link": np.array(astuple(self.link))}

    def __len__(self) -> int:
        return len(self.slopes) * DRAWS_PER_STATE

    @cached_property
    def weights(self) -> Array:
        """All equal, because answers move the draws and do not reweight them."""
        return np.full(len(self), 1 / len(self))

    @cached_property
    def thinned(self) -> Self:
        kept = self.state % _THINNING == 0
        return replace(
            self,
            slopes=self.slopes[::_THINNING].copy(),
            terms=self.terms[kept],
            state=self.state[kept] // _THINNING,
            term_weights=self.term_weights[kept],
            log_scale=self.log_scale[::_THINNING],
        )

    def last_states(self) -> list[State]:
        """Of each chain, for another to go on from."""
        states, per_chain = [], len(self.slopes) // CHAINS
        for index in range(per_chain - 1, len(self.slopes), per_chain):
            own = self.state == index
            weights = np.vstack([self.slopes[index].T, self.term_weights[own]], dtype=float)
            start = self.terms[own], self.log_scale[index], np.ascontiguousarray(weights)
            states.append(State(*start, self.noise_variance))
        return states

    def parts(self, subjects: Subjects) -> tuple[Columns, Columns]:
        """What the questions start from, and the change that they ask about."""
        columns = subjects.columns.T
        return self.at(columns, subjects.start), self.at(columns, subjects.change)

    def at(self, columns: Columns, contrast: Array) -> Columns:
        """`contrast` (rows, actions) times the actions' standardised means: (draws, rows)."""
        if not (self.link.rate and contrast.any()):
            return self._f(columns, contrast)
        # Each row's contrast is taken apart, from its largest entry down, until nothing is left.
        rows, action = np.arange(len(contrast)), np.abs(contrast).argmax(axis=1)
        one = np.eye(contrast.shape[1])[action]
        share = contrast[rows, action]
        first = share.astype(np.float32) * self.link(self._f(columns, one))
        return first + self.at(columns, contrast - share[:, None] * one)

    def _f(self, columns: Columns, contrast: Array) -> Columns:
        values = np.zeros((len(self), len(contrast)), np.float32)
        if not contrast.any():
            return values
        columns = np.ascontiguousarray(columns)
        design = np.vstack([np.ones_like(columns[:1]), columns])
        slopes = self.slopes.reshape(len(self), contrast.shape[1], len(design))
        used = np.flatnonzero(contrast.any(axis=0))
        design = np.vstack([design * contrast[:, action].astype(np.float32) for action in used])
        np.matmul(slopes[:, used].reshape(len(self), -1), design, out=values)
        at_rows = np.ascontiguousarray(loadings(contrast.shape[1]) @ contrast.T, np.float32)
        by_state = values.reshape(len(self.slopes), DRAWS_PER_STATE, len(contrast))
        add_terms(by_state, self.terms, self.state, self.term_weights, columns, self.knots, at_rows)
        return values


def monte_carlo_error(values: NDArray) -> Array:
    """The standard error of the mean of `values` (draws, quantities).

    It is the larger of two estimates. That from the teams of chains is unbiased, because they are
    independent, but rests on few of them. That from the chains is steadier, but can be too low.
    """
    chains = values.reshape(CHAINS, -1, values.shape[1]).mean(axis=1, dtype=np.float32)
    teams = chains.reshape(-1, CHAINS_PER_TEAM, values.shape[1]).mean(axis=1)
    variances = [means.var(axis=0, ddof=1) / len(means) for means in (chains, teams)]
    return np.sqrt(np.maximum(*variances), dtype=float)
