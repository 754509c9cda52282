"""Trusted values join the chains, as rows of known noise.

Moving the draws (experts/update.py) can only reshuffle the terms that the chains have found.
Precise values can also reveal terms that the records left hidden, so the chains run again.
"""

import numpy as np

from dmal_utils.model.chain import Layout, Measurements
from dmal_utils.model.draws import Draws
from dmal_utils.model.experts.update import Update
from dmal_utils.model.likelihoods.likelihood import Likelihood
from dmal_utils.model.sampler import Sample, progress_bar, sample

_FEWEST_NEW, _SHARE_NEW = 3, 0.5


def are_due(new: int, measured: int) -> bool:
    """Whether enough values are `new` to run the chains, so that most answers need not wait."""
    return new >= max(_FEWEST_NEW, _SHARE_NEW * measured)


def resampled(likelihood: Likelihood, draws: Draws, values: Update, *, effort: int) -> Sample:
    """Chains that go on from `draws`, given the records and `values`.

    The noise of the values, and which are slips, are taken as `values` estimates them.
    """
    kept = values.answers[values.slip_chances < 0.5]
    kept = kept[kept.canonical_order()]
    noise = np.array([values.noise(expert) for expert in kept.expert.tolist()])
    of_f = draws.link.inverse(kept.value + kept.emphasis, np.sqrt(noise**2 + kept.variance))
    action = (kept.start + kept.change).argmax(axis=1)
    layout = Layout.of(likelihood.data, Measurements(kept.columns.T, action, *of_f))
    seed = np.random.SeedSequence([values.seed, len(kept)])
    return sample(
        layout, likelihood, draws.last_states(), seed, effort=effort, bar=progress_bar(False)
    )
