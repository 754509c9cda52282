"""Each of the model's targets beside the stored results of the other scripts. It fits nothing."""

import numpy as np

from dmal_utils.notebook import stored
from dmal_utils.notebook.stored import OURS, PAIRWISE, RELEASE, paired


def ratio(rows, measure, other):
    means = paired(rows, measure, [OURS, other]).mean()
    return means[OURS] / means[other], f"{means[OURS]:.3g} against {means[other]:.3g}"


def acic(rows):
    yield "ACIC 2016, mean root PEHE", rows[rows.model == OURS].error.mean(), "", 0.30


def whole_ihdp(rows):
    yield "IHDP B, mean root PEHE over release 0.1.0's", *ratio(rows, "error", RELEASE), 0.6


def suite(rows):
    for outcome, some in rows.groupby("outcome"):
        for peer in sorted(set(some.model) - {OURS}):
            yield f"{outcome}, wrong decisions over {peer}'s", *ratio(some, "wrong", peer), 0.67
        means = some[some.model == OURS].groupby("problem")[["wrong", "estimated"]].mean()
        too_low = means.wrong - means.estimated
        yield f"{outcome}, most that an estimate is too low", too_low.max(), too_low.idxmax(), 0.05


def awkward(rows):
    for world, some in rows[rows.outcome == "no effect"].groupby("problem", sort=False):
        beside = f"{some.unsupported.mean():.2f} unsupported"
        yield f"no effect, share clear: {world}", some.clear.mean(), beside, 0.05


def three_actions(rows):
    for other in sorted(set(rows.model) - {OURS}):
        target = 1 if other == PAIRWISE else 0.67
        yield f"three actions, wrong decisions over {other}", *ratio(rows, "wrong", other), target


def trials(rows):
    for trial, some in rows.groupby("problem", sort=False):
        means = paired(some, "beyond_constant").mean()
        others = ", ".join(f"{peer} {value:.3f}" for peer, value in means.drop(OURS).items())
        yield f"real trial, squared error beyond a constant's: {trial}", means[OURS], others, 0


def fit_and_decide(rows):
    # Waiting for a busy machine is no part of a model's time.
    rows = rows.assign(seconds=np.minimum(rows.seconds, rows.cpu_seconds))
    for size, some in rows.groupby("problem", sort=False):
        times_faster = 2 if "covariates" in size else 3
        yield f"{size}, seconds over BCF's", *ratio(some, "seconds", "BCF"), 1 / times_faster
        errors = np.sqrt((paired(some, "monte_carlo_error", [OURS, "BCF"]) ** 2).mean())
        yield f"{size}, Monte Carlo error", errors[OURS], f"BCF {errors['BCF']:.3f}", 0.02


def largest_table(rows):
    for row in rows.itertuples():
        quality = f"{row.wrong:.3f} wrong, {row.estimated:.3f} estimated"
        yield f"{row.problem}, seconds", row.seconds, quality, 120
        yield f"{row.problem}, GiB", row.gibibytes, "", 4


BENCHMARKS = [
    acic,
    whole_ihdp,
    suite,
    awkward,
    three_actions,
    trials,
    fit_and_decide,
    largest_table,
]

if __name__ == "__main__":
    print("| measure | ours | | target, at most | met |\n|---|---|---|---|---|")
    for benchmark in BENCHMARKS:
        name = benchmark.__name__
        if not stored.path(name, OURS).exists():
            print(f"| benchmarks/{name}.py has not been run | | | | |")
            continue
        for text, value, beside, target in benchmark(stored.read(name)):
            met = "yes" if value <= target else "no"
            print(f"| {text} | {value:.3f} | {beside} | {target:.3g} | {met} |")
