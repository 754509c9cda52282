"""Wrong decisions among three actions: one fit of our model, its fits to pairs, and EconML."""

import numpy as np
import ours
import peers
from runner import SEED, Entrant, run

from dmal_utils import model
from dmal_utils.notebook.stored import OURS, PAIRWISE
from dmal_utils.simulation import three_actions

DATA_SETS = 8


def jointly(choice, seed):
    effects = model.fit(choice.records, seed=seed).effects(choice.targets)
    return three_actions.most_probably_best(effects)


def by_pairs(choice, seed):
    return choice.by_pairs(lambda records, x: ours.fitted(records, x, seed=seed)[0])


def greatest_effect(peer):
    def method(choice, seed):
        effects, _ = peer(choice.records, choice.targets, seed=seed)
        return np.insert(effects, 0, 0, axis=1).argmax(axis=1)

    return method


ENTRANTS = {
    OURS: Entrant(jointly, DATA_SETS),
    PAIRWISE: Entrant(by_pairs, DATA_SETS),
    "Causal forest": Entrant(greatest_effect(peers.causal_forest), DATA_SETS, "econml"),
    "X-learner": Entrant(greatest_effect(peers.x_learner), DATA_SETS, "econml"),
}


def measure(method, repetition, problem):
    choice = three_actions.draw(problem, repetition, seed=SEED)
    return choice.score(method(choice, repetition))


if __name__ == "__main__":
    run(measure, ENTRANTS, usual=[OURS, PAIRWISE], problem=three_actions.PROBLEMS)
