"""Wrong decisions on the suite of notebook 07, which also reads each P(τ > 0) of our fits."""

import ours
import peers
from runner import SEED, Entrant, run

from dmal_utils.notebook import stored
from dmal_utils.notebook.stored import OURS
from dmal_utils.simulation import problems

ENTRANTS = {
    OURS: Entrant(ours.fitted, {"continuous": 8, "binary": 10}),
    "BCF": Entrant(peers.bcf, {"continuous": 20, "binary": 10}, "stochtree"),
    "Causal forest": Entrant(peers.causal_forest, {"continuous": 20, "binary": 10}, "econml"),
    "BART": Entrant(peers.bart, 2, "bartz"),
    "X-learner": Entrant(peers.x_learner, 4, "econml"),
}


def measure(method, repetition, outcome, problem):
    drawn = problems.draw(problem, repetition, seed=SEED, binary=outcome == "binary")
    effect, p_positive = method(drawn.records, drawn.targets, binary=drawn.binary, seed=repetition)
    if p_positive is None:
        return {"wrong": drawn.score(1.0 * (effect > 0))["wrong"]}
    each = {"p_positive": stored.packed(p_positive)} if method is ours.fitted else {}
    return drawn.score(p_positive) | each


if __name__ == "__main__":
    run(measure, ENTRANTS, outcome=["continuous", "binary"], problem=problems.SUITE)
