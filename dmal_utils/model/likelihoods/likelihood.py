"""What a chain needs from a likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dmal_utils.model.columns import with_sizes
from dmal_utils.model.surface.terms import Columns
from dmal_utils.questions import Array, Indices


@dataclass(frozen=True, eq=False)
class Data:
    """The records, sorted by action. `outcome` is standardised, or −1 or 1 if it is binary."""

    columns: Columns
    action: Indices
    actions: int
    outcome: Array
    cluster: Indices | None = None

    def __len__(self) -> int:
        return len(self.action)

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.action, minlength=self.actions)

    @cached_property
    def features(self) -> Columns:
        """What residuals are tested against."""
        return with_sizes(self.columns)

    def by_action(self, values: Array) -> Array:
        """The sum over each action's records."""
        return np.asarray(np.bincount(self.action, values, self.actions), float)


class Noise(NamedTuple):
    """Given this, each record is `response` ~ N(f, 1/`precision`). `variance` goes by action."""

    response: Array
    precision: Array
    variance: Array


class Marginals(NamedTuple):
    """The posterior mean and variance of f at each record, over all chains' recent steps."""

    mean: Array
    variance: Array

    def around(self) -> Array:
        """Two values of each f, with that mean and variance: (2, records)."""
        sd = np.sqrt(self.variance)
        return np.array([self.mean - sd, self.mean + sd])


@dataclass(frozen=True)
class Link:
    """From f to the standardised mean outcome, or the probit of a chance: floor·(1 − exp(rate·f)).

    The mean never passes its `floor`, and rate·f is held under `cap`. At rate 0 it is f itself.
    """

    floor: float = 0.0
    rate: float = 0.0
    cap: float = 0.0

    def __call__(self, f: NDArray) -> NDArray:
        return -self.floor * np.expm1(np.minimum(self.rate * f, self.cap)) if self.rate else f

    @property
    def slope(self) -> float:
        """At the mean outcome."""
        return abs(self.floor * self.rate) or 1.0

    def inverse(self, value: Array, sd: Array) -> tuple[Array, Array]:
        """Roughly what a measured mean, with its `sd`, says of f."""
        if not self.rate:
            return value, sd
        ratio = np.maximum(1 - value / self.floor, sd / abs(self.floor))
        return np.log(ratio) / self.rate, sd / abs(self.floor * self.rate * ratio)


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """Immutable, and shared by the chains. Between their rounds it is fitted to what they found."""

    data: Data

    @property
    def link(self) -> Link:
        return Link()

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def noise(self, f: Array, variance: Array, rng: np.random.Generator) -> Noise:
        """A draw given f, and the `variance` of the draw before."""

    def log_ratios(self, f: NDArray) -> Array | None:
        """The log-likelihood less that under `noise`, for each draw of f, or None if equal."""
        return None

    def to_mean(
        self, f: Array, noise: Noise, shared: Array | None, rng: np.random.Generator
    ) -> tuple[float, Array | float]:
        """The factor and each action's shift that make f about the mean outcome of a new unit.

        `shared` is the part of each record's f that belongs to its cluster.
        """
        return 1.0, 0.0

    def centred_on(self, marginals: Marginals) -> "Likelihood":
        """The same, with any approximation made where the posterior now lies."""
        return self

    def fitted_to(self, marginals: Marginals) -> "Likelihood":
        """With the form of noise that the residuals call for."""
        return self
