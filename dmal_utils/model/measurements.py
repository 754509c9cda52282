"""Trusted values join the chains, as rows of known noise.

Moving the draws (experts/update.py) can only reshuffle the terms that the chains have found.
Precise values can also reveal terms that the records left hidden, so the chains run again.
"""

from dataclasses import replace

import numpy as np

from dmal_utils.model.chain import Data, Measurements
from dmal_utils.model.draws import Draws
from dmal_utils.model.experts.update import Update
from dmal_utils.model.sampler import STATES_PER_CHAIN, Schedule, sample

AT_ONCE = 3  # so that most answers need not wait for the chains


def resampled(data: Data, draws: Draws, values: Update, *, new: int, effort: int) -> Draws:
    """Chains that go on from `draws`, given the records and `values`, of which some are `new`.

    The noise of the values, and which are slips, are taken as `values` estimates them.
    """
    kept = values.answers[values.slip_chances < 0.5]
    kept = kept[kept.canonical_order()]
    noise = np.array([values.noise(expert) for expert in kept.expert.tolist()])
    sd = np.sqrt(noise**2 + kept.variance)
    value = kept.value + kept.emphasis
    measurements = Measurements(kept.columns.T, kept.start + kept.change, value, sd)
    data = replace(data, measurements=measurements)
    schedule = Schedule.resumed(effort) if new <= AT_ONCE else Schedule.afresh(data, effort)
    last_states = draws.states[STATES_PER_CHAIN - 1 :: STATES_PER_CHAIN]
    return sample(data, last_states, schedule, np.random.SeedSequence([values.seed, len(kept)]))
