"""Root PEHE on our own draws of IHDP's surface B, with 672 children to fit and 75 to score."""

import ours
import peers
import release
from runner import SEED, Entrant, run

from dmal_utils.notebook.stored import OURS, RELEASE
from dmal_utils.simulation import problems

DRAWS = 50
ENTRANTS = {
    OURS: Entrant(ours.fitted, DRAWS),
    RELEASE: Entrant(release.fitted, DRAWS),
    "BCF": Entrant(peers.bcf, DRAWS, "stochtree"),
    "X-learner": Entrant(peers.x_learner, DRAWS, "econml"),
}


def measure(method, repetition, problem):
    drawn = problems.whole_ihdp(repetition, seed=SEED)
    effect, _ = method(drawn.records, drawn.targets, seed=repetition)
    return {"error": drawn.error(effect)}


if __name__ == "__main__":
    run(measure, ENTRANTS, problem=["IHDP B"])
