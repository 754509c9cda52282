"""Rank-normalised split R-hat and bulk effective sample size (Vehtari et al., 2021).

Draws are (chains, draws, variables), and each result has one value per variable.
"""

import numpy as np
from scipy import stats
from scipy.special import ndtri

from dmal_utils.questions import Array


def r_hat(draws: Array) -> Array:
    """Near 1 if the chains agree in both location and spread."""
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    ratios = [np.divide(*_variances(_rank_normalised(each))) for each in (halves, folded)]
    return np.sqrt(np.maximum(*ratios))


def effective_size(draws: Array) -> Array:
    """The number of independent draws that would be worth as much. A constant is worth them all."""
    halves = _rank_normalised(_halves(draws))
    count = halves.shape[0] * halves.shape[1]
    varies = np.ptp(halves, axis=(0, 1)) != 0
    time = np.ones(len(varies))
    time[varies] = _autocorrelation_time(_autocorrelation(halves[:, :, varies]))
    return count / np.maximum(time, 1 / np.log10(count))


def _autocorrelation(halves: Array) -> Array:
    """Over all chains: (lags, variables)."""
    length = halves.shape[1]
    total, within = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    return correlation


def _autocorrelation_time(correlation: Array) -> Array:
    """2·Σ correlation − 1, by Geyer's initial monotone sequence, as in Stan and ArviZ.

    Lags are summed in pairs, each capped by the one before, up to the first that is not positive.
    That pair's even lag counts half, which steadies the estimate for antithetic chains.
    """
    lags = 2 * max((len(correlation) - 1) // 2, 1)
    even = correlation[:lags:2]
    pairs = even + correlation[1:lags:2]
    summed = np.minimum.accumulate(pairs[:-1]).clip(min=0)
    stop = np.count_nonzero(summed, axis=0), np.arange(pairs.shape[1])
    last_even = np.where(pairs[stop] < 0, even[stop].clip(min=0), even[stop])
    return 2 * summed.sum(axis=0) + last_even - 1


def _halves(draws: Array) -> Array:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _rank_normalised(draws: Array) -> Array:
    """Blom's normal scores."""
    ranks = stats.rankdata(draws.reshape(-1, draws.shape[2]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)


def _variances(halves: Array) -> tuple[Array, Array]:
    """The estimate of the whole variance, and the variance within a chain."""
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    return within * (1 - 1 / halves.shape[1]) + between, within
