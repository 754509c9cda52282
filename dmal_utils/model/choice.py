"""Which likelihood the records call for: above all, whether an outcome's causes add or multiply.

The choice is a function of the records alone, so that two seeds never fit different models.
"""

import numpy as np
from tqdm.auto import tqdm

from dmal_utils.model.chain import Layout
from dmal_utils.model.likelihoods.additive import Gaussian
from dmal_utils.model.likelihoods.likelihood import Data, Likelihood
from dmal_utils.model.likelihoods.multiplicative import Multiplicative
from dmal_utils.model.likelihoods.probit import Probit
from dmal_utils.model.population import Population
from dmal_utils.model.scale import Scale
from dmal_utils.questions import Array

_FEWEST_RECORDS = 40
_CLEARLY_SKEWED, _SKEWED = 1.0, 0.3
_LONE_OUTLIER = (
    0.9  # one record's share of the summed distances from the floor: no skew, but a slip
)
_WIDE_NOISE = 0.5  # its sd, as a share of the mean's distance from the floor
_NEAR_ZERO, _FAR_FROM_ZERO = 0.3, 5.0  # the mean's distance, in standard deviations
_CLEARLY_BETTER, _RATIO_ERROR = 1.05, 1.5  # a ratio of errors, and its margin times √records
_PILOT_CHAINS, _PILOT_STEPS = 2, 30


def chosen(scale: Scale, layout: Layout, bar: tqdm) -> Likelihood:
    """Skewed noise that is wide beside the distance to a floor cannot be additive.

    Otherwise, if the outcome is skewed away from 0, a short fit of each kind shows whether the
    multiplicative one predicts clearly better.
    """
    data, zero = scale.data, -scale.centre / scale.unit
    if scale.binary:
        return Probit.of(data)
    additive = Gaussian(data)
    centred = data.outcome - (data.by_action(data.outcome) / data.counts.clip(1))[data.action]
    if len(data) < _FEWEST_RECORDS or centred.std() < 1e-6:
        return additive
    skewness = np.mean(centred**3) / centred.std() ** 3
    floor = data.outcome.min() if skewness > 0 else data.outcome.max()
    if np.abs(data.outcome - floor).max() > _LONE_OUTLIER * len(data) * abs(floor):
        return additive
    if abs(skewness) > _CLEARLY_SKEWED and _noise_sd(data) > _WIDE_NOISE * abs(floor):
        return Multiplicative.of(data, floor)
    if -np.sign(zero) * skewness > _SKEWED and _NEAR_ZERO < abs(zero) < _FAR_FROM_ZERO:
        other = Multiplicative.of(data, zero)
        ratio = _prediction_error(additive, layout, bar) / _prediction_error(other, layout, bar)
        if ratio > _CLEARLY_BETTER + _RATIO_ERROR / np.sqrt(len(data)):
            return other
    return additive


def _noise_sd(data: Data) -> float:
    """Around a linear fit."""
    design = np.vstack([np.eye(data.actions)[:, data.action], data.columns])
    weights, _, rank, _ = np.linalg.lstsq(design @ design.T, design @ data.outcome, rcond=1e-9)
    residual: Array = data.outcome - weights @ design
    return float(np.sqrt(residual @ residual / max(len(data) - rank, 1)))


def _prediction_error(likelihood: Likelihood, layout: Layout, bar: tqdm) -> float:
    """Mallows's estimate for new records: the squared residuals, plus twice the fit's variance."""
    starts, seed = [layout.flat()] * _PILOT_CHAINS, np.random.SeedSequence(0)
    pilot = Population(layout, likelihood, starts, seed, bar.update)
    pilot.run_to(_PILOT_STEPS)
    assert pilot.marginals
    means = likelihood.link(pilot.marginals.around())
    return float(
        np.mean((likelihood.data.outcome - means.mean(axis=0)) ** 2 + 2 * means.var(axis=0))
    )
