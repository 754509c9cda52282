"""Real randomised trials from the `causaldata` wheel, as confounded tables with a fair judge.

Half of a trial is thinned, so that who was treated depends on the covariates. A model is fitted to
that, and judged on the untouched half (Yu et al., arXiv 2410.07021).
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import ours
import pandas as pd
import peers
from runner import SEED, Entrant, run
from scipy.special import expit
from scipy.stats import rankdata, zscore

from dmal_utils.notebook.stored import OURS
from dmal_utils.questions import Array, Records
from dmal_utils.simulation.problems import stream

CONFOUNDING = 1.5  # log odds of being treated, per standard deviation of the confounder
LEAST_CHANCE = 0.1  # of either arm in a block, or a few rows would decide the score
SPLITS = 8
ENTRANTS = {
    OURS: Entrant(ours.fitted, SPLITS),
    "BCF": Entrant(peers.bcf, SPLITS, "stochtree"),
    "X-learner": Entrant(peers.x_learner, SPLITS, "econml"),
}


class Source(NamedTuple):
    file: str
    treatment: str
    outcome: str
    covariates: str
    block: str | None = None  # within which the treatment was randomised


TRIALS = {
    "job training": Source(
        "nsw_mixtape/nsw_mixtape.dta",
        "treat",
        "re78",
        "age educ black hisp marr nodegree re74 re75",
    ),
    "HIV results": Source(
        "thornton_hiv/thornton_hiv.dta", "any", "got", "distvct age hiv2004", block="villnum"
    ),
    "legislators": Source(
        "black_politicians/black_politicians.csv",
        "treat_out",
        "responded",
        "leg_black totalpop medianhhincom black_medianhh white_medianhh blackpercent "
        "statessquireindex nonblacknonwhite urbanpercent leg_senator leg_democrat south",
    ),
    "insurance": Source(
        "social_insure/Cai_2015.csv",
        "intensive",
        "takeup_survey",
        "age agpop ricearea_2010 disaster_prob male default risk_averse literacy pre_takeup_rate",
    ),
}


@dataclass(frozen=True)
class Split:
    """Confounded `records`, and randomised `targets` whose `transformed` outcome has mean τ(x).

    `constant` is the one effect that a linear regression finds in the records.
    """

    records: Records
    targets: Array
    transformed: Array
    constant: float
    variance: float
    binary: bool

    def score(self, effect: Array) -> dict[str, float]:
        """Squared error beyond a constant's, as a share of the outcome's variance: under 0 is good.

        Beyond its own mean, an estimate is judged only on the variation that it claims.
        """
        return {
            "beyond_constant": self._loss(effect) - self._loss(self.constant),
            "beyond_own_mean": self._loss(effect) - self._loss(effect.mean()),
            "spread": float(effect.std() / np.sqrt(self.variance)),
        }

    def _loss(self, effect: Array | float) -> float:
        """The squared error, up to a term that no estimate changes."""
        return float(np.mean(effect**2 - 2 * effect * self.transformed) / self.variance)


def load(name: str) -> tuple[Records, Array]:
    """A trial's complete rows, and the chance that each had of being treated."""
    file, treatment, outcome, covariates, block = TRIALS[name]
    path = Path(find_spec("causaldata").origin).parent / file
    table = pd.read_stata(path) if path.suffix == ".dta" else pd.read_csv(path)
    columns = covariates.split()
    table = table.assign(block=table[block] if block else 0)
    table = table[[treatment, outcome, "block", *columns]].dropna().astype(float)
    table["chance"] = table.groupby("block")[treatment].transform("mean")
    table = table[table.chance.between(LEAST_CHANCE, 1 - LEAST_CHANCE)]
    x = table[[*columns, "chance"] if block else columns].to_numpy()
    records = Records(x, table[treatment].to_numpy(np.intp), table[outcome].to_numpy())
    return records, table.chance.to_numpy()


def draw(name: str, repetition: int, *, seed: int) -> Split:
    return split(*load(name), stream(name, repetition, seed))


def split(trial: Records, chance: Array, rng: np.random.Generator) -> Split:
    x, action, outcome = trial.x, trial.action, trial.outcome
    thinned, judged = np.array_split(rng.permutation(len(trial)), 2)
    linear = np.column_stack([np.ones(len(x)), zscore(x), action])

    def weights(rows):
        return np.linalg.lstsq(linear[rows], outcome[rows])[0]

    # The confounder is what predicts the outcome, so that ignoring it does harm.
    risk = zscore(rankdata(linear[:, :-1] @ weights(thinned)[:-1]))
    keep = expit(CONFOUNDING * risk * (2 * action - 1))
    kept = thinned[rng.uniform(size=len(thinned)) < keep[thinned]]

    # Taking off a prediction made from the other half removes noise, and adds no bias.
    expected = np.column_stack([linear[:, :-1], 1 - chance]) @ weights(thinned)
    transformed = (outcome - expected) * (action - chance) / (chance * (1 - chance))
    return Split(
        Records(x[kept], action[kept], outcome[kept]),
        x[judged],
        transformed[judged],
        constant=float(weights(kept)[-1]),
        variance=float(outcome.var()),
        binary=len(np.unique(outcome)) == 2,
    )


def measure(method, repetition, problem):
    drawn = draw(problem, repetition, seed=SEED)
    effect, _ = method(drawn.records, drawn.targets, binary=drawn.binary, seed=repetition)
    return drawn.score(effect)


if __name__ == "__main__":
    run(measure, ENTRANTS, problem=TRIALS)
