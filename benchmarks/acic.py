"""Root PEHE on the ten ACIC 2016 tables of the `causallib` wheel, split as CausalPFN's authors do.

Nothing in our model may be tuned to these tables: they are its one outside test with a known truth.
"""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import ours
import pandas as pd
import peers
from runner import Entrant, run

from dmal_utils.notebook.stored import OURS
from dmal_utils.questions import Records

TABLES, FIRST_SEED, FITTED_SHARE = 10, 42, 0.9


def with_indicators(peer):
    """The peers take a column for each level of a category."""

    def method(records, targets, *, categorical, seed):
        both = pd.DataFrame(np.vstack([records.x, targets]))
        x = pd.get_dummies(both, columns=np.flatnonzero(categorical)).to_numpy(float)
        n = len(records)
        return peer(Records(x[:n], records.action, records.outcome), x[n:], seed=seed)

    return method


ENTRANTS = {
    OURS: Entrant(ours.fitted, TABLES),
    "BCF": Entrant(with_indicators(peers.bcf), TABLES, "stochtree"),
    "X-learner": Entrant(with_indicators(peers.x_learner), TABLES, "econml"),
}


def load(number):
    """The records, the targets, their true effects, and which covariates are categories."""
    folder = Path(find_spec("causallib").origin).parent / "datasets/data/acic_challenge_2016"
    covariates = pd.read_csv(folder / "x.csv")
    words = covariates.select_dtypes(exclude="number").columns
    covariates[words] = covariates[words].apply(lambda column: pd.factorize(column, sort=True)[0])
    x, table = covariates.to_numpy(float), pd.read_csv(folder / f"zymu_{number + 1}.csv")
    action, outcome = table.z.to_numpy(np.intp), np.where(table.z == 1, table.y1, table.y0)
    order = np.random.default_rng(FIRST_SEED + number).permutation(len(x))
    fitted, scored = np.split(order, [int(FITTED_SHARE * len(x))])
    records = Records(x[fitted], action[fitted], outcome[fitted])
    effect = (table.mu1 - table.mu0).to_numpy()
    return records, x[scored], effect[scored], covariates.columns.isin(words)


def measure(method, repetition, problem):
    records, targets, truth, categorical = load(repetition)
    effect, _ = method(records, targets, categorical=categorical, seed=repetition)
    return {"error": np.sqrt(np.mean((effect - truth) ** 2))}


if __name__ == "__main__":
    run(measure, ENTRANTS, problem=["ACIC 2016"])
