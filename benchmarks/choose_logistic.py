"""Choosing one question for the logistic model: reweighting, against a Stan refit per answer."""

import time
from dataclasses import replace
from statistics import median

import numpy as np

from dmal_utils import logistic
from dmal_utils.criteria import decision_error
from dmal_utils.loop import choose
from dmal_utils.questions import Records, counterfactuals

TARGET = logistic.TARGETS[[7]]


def errors_by_refit(posterior, candidates):
    """E[γ̂′] for each candidate, as the authors compute it."""
    errors = np.zeros(len(candidates))
    for c, yes in enumerate(posterior.chances(candidates) @ posterior.weights):
        for answer, chance in enumerate([1 - yes, yes]):
            known = posterior.update(candidates[c], np.array([answer])).known
            errors[c] += chance * logistic.fit(known, seed=2 * c + answer).effect(TARGET).type_s[0]
    return errors


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def main():
    rng = np.random.default_rng(0)
    x, action = logistic.patients(30, rng)
    adverse = rng.binomial(1, logistic.risk(logistic.TRUE_W, x, action))
    records = Records(x, action, adverse.astype(float))
    posterior, candidates = logistic.fit(records), counterfactuals(records)

    def ours(posterior):
        return timed(choose, posterior, candidates, TARGET, criterion=decision_error, rng=rng)

    # New `Coefficients` have no risks remembered, as for the first question after a fit.
    first = [
        ours(replace(posterior, draws=logistic.Coefficients(posterior.draws.w))) for _ in range(50)
    ]
    later = [ours(posterior) for _ in range(50)]
    peer, refitted = timed(errors_by_refit, posterior, candidates)
    reweighted = posterior.lookahead(candidates, TARGET).expected_type_s()[:, 0]
    quality = (
        f"expected errors differ by {np.abs(reweighted - refitted).mean():.3f} on average; "
        f"by the refits, our choice leaves {refitted[first[0][1]]:.3f}, their best "
        f"{refitted.min():.3f} and a random one {refitted.mean():.3f}"
    )
    print("| work | ours | peer | ratio | target | quality |\n|---|---|---|---|---|---|")
    for work, runs, note in (("the first", first, quality), ("a later", later, "the same scores")):
        seconds = median(seconds for seconds, _ in runs)
        print(
            f"| choose {work} question, logistic | {1000 * seconds:.2f} ms "
            f"| {2 * len(candidates)} Stan refits, {peer:.1f} s | {peer / seconds:,.0f} | 10,000 "
            f"| {note} |"
        )


if __name__ == "__main__":
    main()
