"""Rank-normalised split R-hat and bulk effective sample size (Vehtari et al., 2021).

Draws are (chains, draws, variables), and each result has one value per variable.
"""

import numpy as np
from scipy import stats
from scipy.special import ndtri

from dmal_utils.questions import Array


def r_hat(draws: Array) -> Array:
    """Near 1 if the chains agree in both location and spread."""
    folded = np.abs(draws - np.median(draws, axis=(0, 1)))
    ratios = [np.divide(*_variances(_normal_halves(each))) for each in (draws, folded)]
    return np.sqrt(np.maximum(*ratios))


def effective_size(draws: Array) -> Array:
    """The number of independent draws that would be worth as much, by Geyer's monotone sum."""
    halves = _normal_halves(draws)
    chains, length = halves.shape[:2]
    total, within = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    pairs = correlation[: length - 1 : 2] + correlation[1::2]
    time = 2 * np.minimum.accumulate(pairs).clip(min=0).sum(axis=0) - 1
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))


def _normal_halves(draws: Array) -> Array:
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    ranks = stats.rankdata(halves.reshape(-1, halves.shape[2]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(halves.shape)


def _variances(halves: Array) -> tuple[Array, Array]:
    """The estimate of the whole variance, and the variance within a chain."""
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    return within * (1 - 1 / halves.shape[1]) + between, within
