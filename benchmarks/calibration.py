"""Simulation-based calibration of the whole sampler. Each quantity's rank should be uniform."""

import pandas as pd
from scipy.stats import kstest

from dmal_utils.notebook.repetitions import repeat
from dmal_utils.simulation.calibration import ranks

TABLES = 60
CASES = {"continuous, two actions": (False, 2), "binary, three actions": (True, 3)}


def one_table(case, rng):
    binary, actions = CASES[case]
    for quantity, rank in ranks(rng, binary=binary, actions=actions).items():
        yield {"case": case, "quantity": quantity, "rank": rank}


def summary(rank):
    outside = ((rank - 0.5).abs() > 0.45).mean()
    measures = {"mean rank": rank.mean(), "outside the 90% interval": outside}
    return pd.Series(measures | {"p, uniform": kstest(rank, "uniform").pvalue})


if __name__ == "__main__":
    rows = repeat(one_table, list(CASES) * TABLES, seed=0, workers=2)
    print(rows.groupby(["case", "quantity"], sort=False)["rank"].apply(summary).unstack().round(3))
