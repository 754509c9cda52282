"""Fitting both actions of the paper's GP: our engine beside GPy, on one thread."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from dmal_utils import gp, ihdp
from dmal_utils.questions import Records

DATA_SETS = 30


def one_dimension(rng, n=50):
    x = rng.normal(size=n)
    action = rng.binomial(1, np.where(x <= 0, 0.2, 0.8))
    effect = rng.normal(0, 0.5) + rng.normal(0, 0.5) * x
    return Records(x[:, None], action, rng.normal(np.tanh(x / 2) + effect * action, 0.1))


def timed(work, inputs):
    """Mean CPU seconds and the results of `work` on each input, after one call to warm up."""
    work(inputs[0])
    start = time.process_time()
    results = [work(each) for each in inputs]
    return (time.process_time() - start) / len(inputs), results


def timed_fits(data_sets, engine):
    return timed(lambda records: gp.fit(records, engine=engine).objective, data_sets)


def main():
    rng = np.random.default_rng(1)
    problems = {"1 covariate, 50 rows": [one_dimension(rng) for _ in range(DATA_SETS)]}
    for surface in ihdp.SURFACES:
        tasks = ihdp.plan(targets=DATA_SETS, surfaces=DATA_SETS, surface=surface, seed=1)
        records = [ihdp.trial(means, child, rng).records for child, _, means in tasks]
        problems[f"25 covariates, 100 rows (IHDP {surface})"] = records
    for engine in gp.ENGINES:  # loads their BLAS libraries, so that the limit reaches them
        gp.fit(records[0], engine=engine)

    print("| work | ours | GPy | ratio | target | largest gap in the objective |")
    print("|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name, data_sets in problems.items():
            ours, our_objectives = timed_fits(data_sets, "numpy")
            theirs, their_objectives = timed_fits(data_sets, "gpy")
            gap = np.abs(np.subtract(our_objectives, their_objectives)).max()
            print(
                f"| fit, {name} | {ours * 1e3:.2f} ms | {theirs * 1e3:.0f} ms "
                f"| {theirs / ours:.0f} | 15 | {gap:.0e} over {DATA_SETS} data sets |"
            )


if __name__ == "__main__":
    main()
