"""`Study` in the awkward worlds: how often a decision is clear, with and without an effect."""

import ours
from runner import SEED, Entrant, run

from dmal_utils.notebook.stored import OURS
from dmal_utils.simulation import awkward

ENTRANTS = {OURS: Entrant(ours.study_of, {"no effect": 10, "effect": 3})}


def measure(study_of, repetition, outcome, problem):
    drawn = awkward.draw(problem, repetition, seed=SEED, effect=outcome == "effect")
    genuine = ["rows"] if problem == "copies" else []  # or `Study` refuses them
    study = study_of(drawn.records, cluster=drawn.cluster, genuine=genuine, seed=repetition)
    decisions = study.decide(ours.table(drawn.targets))
    clear = (decisions.status == "clear").to_numpy()
    scores = {
        "clear": clear.mean(),
        "unsupported": (decisions.status == "unsupported").mean(),
        "estimated": decisions.type_s.mean(),
    }
    if outcome == "no effect":
        return scores
    wrong = decisions.action.to_numpy() != (drawn.effect > 0)
    return scores | {
        "wrong": wrong.mean(),
        "clear_but_wrong": (clear & wrong).mean(),
        "error": drawn.error(decisions.effect.to_numpy()),
        "error_of_zero": drawn.error(0 * drawn.effect),
    }


if __name__ == "__main__":
    run(measure, ENTRANTS, outcome=["no effect", "effect"], problem=awkward.WORLDS)
