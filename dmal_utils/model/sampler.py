"""How long the chains run: until they agree on the decisions, or reach a cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from dmal_utils.model.chain import Layout, State
from dmal_utils.model.draws import Draws, monte_carlo_error
from dmal_utils.model.likelihoods.likelihood import Data, Likelihood
from dmal_utils.model.population import Population, blas

TARGET_ERROR = 0.02  # of the chance that the decision is right, as a root mean square over records
_AIM = 0.95  # of that, because a run tends to stop just when its error is underestimated
# Where nearly every decision is in doubt, so few states would leave too much error however far
# apart they lay. So a long run keeps twice as many, unless the table makes that dear to work with.
_STATES_PER_CHAIN, _LONG_RUN, _MOST_ROWS_TO_DOUBLE = 64, 400, 3_000
_FEWEST_STEPS = 85  # so that as many states remain after the warm-up
# The cap on one chain's steps, and on those times the rows times the cost of a row, which is its
# columns plus `_TERM_COLUMNS`. It counts work and not seconds, so that a seed fixes the result.
MOST_STEPS, _MOST_WORK, _TERM_COLUMNS = 1_500, 2e9, 60
_CHECKED_RECORDS = 400


@dataclass(frozen=True, eq=False)
class Sample:
    """The `draws`, their Monte Carlo `error`, each chain's `steps`, and how the data were read."""

    draws: Draws
    error: float
    steps: int
    description: str
    counted: int  # records, without their copies

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        facts = (arrays[name].item() for name in ("error", "steps", "description", "counted"))
        return cls(Draws.from_arrays(arrays), *facts)

    def arrays(self) -> dict[str, NDArray]:
        facts = {name: np.array(value) for name, value in vars(self).items() if name != "draws"}
        return self.draws.arrays() | facts


def progress_bar(shown: bool) -> tqdm:
    return tqdm(desc="Fitting the model", unit=" steps", delay=2, leave=False, disable=not shown)


def sample(
    layout: Layout,
    likelihood: Likelihood,
    starts: Sequence[State],
    seed: np.random.SeedSequence,
    *,
    effort: int,
    bar: tqdm,
) -> Sample:
    """Run one chain from each start. `effort` multiplies the steps, least and most."""
    data, population = likelihood.data, Population(layout, likelihood, starts, seed, bar.update)
    work = len(data) * (len(data.columns) + _TERM_COLUMNS)
    cap = effort * min(MOST_STEPS, _MOST_WORK / work)
    population.run_to(effort * _FEWEST_STEPS)
    while True:
        doubled = population.steps > _LONG_RUN and len(data) <= _MOST_ROWS_TO_DOUBLE
        states = population.states(_STATES_PER_CHAIN * (1 + doubled))
        draws = Draws.of(states, layout.rows.knots, population.likelihood.link)
        error = _error(draws, data)
        if error <= _AIM * TARGET_ERROR or population.steps >= cap:
            description = population.likelihood.description
            return Sample(draws, error, population.steps, description, len(data))
        bar.set_postfix_str(f"Monte Carlo error {error:.3f}", refresh=False)
        population.run_round()


def _error(draws: Draws, data: Data) -> float:
    checked = np.linspace(0, len(data) - 1, min(len(data), _CHECKED_RECORDS)).astype(np.intp)
    each, columns = np.eye(data.actions), data.columns[:, checked]
    with blas().limit(limits=1):
        effects = np.array(
            [draws.at(columns, np.tile(one - each[0], (len(checked), 1))) for one in each]
        )
    best = effects == effects.max(axis=0)
    decision = best.sum(axis=1).argmax(axis=0)
    errors = monte_carlo_error(best[decision, :, np.arange(len(checked))].T)
    return float(np.sqrt(np.mean(errors**2)))
