"""Where similar units hardly ever got one of the actions.

There the effect rests on the model's assumptions and not on a comparison, so this is judged apart
from the model. "Similar" is tried in three senses, and one is enough: the same propensity score
(which copes with many covariates), the same leaf of a tree (thresholds and single levels), and
nearness (any shape, among few covariates). Each is learnt on a sample of bounded size.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import entr, expit

from dmal_utils.questions import Array, Records
from dmal_utils.study.reading.table import Mask

RARE = 0.05  # "hardly ever", unless an action is that rare everywhere
FAR = 1.0  # standard deviations past the records' range, where no unit is similar
_SAMPLE = 20_000
_NEIGHBOURS_AMONG = 2_000
_INDICATORS = 200
_BLOCK = 4_096

Path = list[tuple[int, float, bool]]  # (feature, threshold, whether above it) from the tree's root


class Overlap:
    def __init__(self, records: Records, categorical: Mask) -> None:
        x, n = records.x, len(records)
        self._categorical = categorical
        margin = np.where(categorical, 0, FAR * x.std(axis=0))
        self._low, self._high = x.min(axis=0) - margin, x.max(axis=0) + margin
        shares = np.bincount(records.action, minlength=2) / n
        self._rare = np.minimum(RARE, np.maximum(shares / 4, 25 / n))

        sample = np.random.default_rng(0).permutation(n)[:_SAMPLE]
        x, self._action = x[sample], records.action[sample]
        levels = [
            (rows, column, level)
            for column in np.flatnonzero(categorical)
            for level, rows in zip(*np.unique_counts(x[:, column]), strict=True)
        ]
        commonest = np.array(sorted(levels, reverse=True)[:_INDICATORS]).reshape(-1, 3)
        self._columns, self._levels = commonest[:, 1].astype(np.intp), commonest[:, 2]
        numeric = x[:, ~categorical]
        self._mean = numeric.mean(axis=0)
        self._sd = np.where(np.ptp(numeric, axis=0) > 0, numeric.std(axis=0), np.inf)
        z = self._features(x)
        self._reference = z[:_NEIGHBOURS_AMONG].astype(np.float32)
        self._weights = _logistic(z, self._action)
        self._lopsided = list(self._lopsided_leaves(z))

    def propensity(self, x: Array) -> Array:
        """The chance of being treated, by ridge logistic regression."""
        return np.concatenate([self._propensity(self._features(each)) for each in _blocks(x)])

    def unsupported(self, x: Array) -> Mask:
        return np.concatenate([self._unsupported(each) for each in _blocks(x)])

    def _unsupported(self, x: Array) -> Mask:
        z = self._features(x)
        p = self._propensity(z)
        flags = ((x < self._low) | (x > self._high)).any(axis=1)
        flags |= (1 - p < self._rare[0]) | (p < self._rare[1]) | self._lonely(z)
        for path in self._lopsided:
            flags |= np.all([(z[:, j] > cut) == above for j, cut, above in path], axis=0)
        return flags

    def _features(self, x: Array) -> Array:
        numeric = ((x[:, ~self._categorical] - self._mean) / self._sd).clip(-1e3, 1e3)
        return np.hstack([numeric, np.sqrt(2) * (x[:, self._columns] == self._levels)])

    def _propensity(self, z: Array) -> Array:
        return expit(self._weights[0] + z @ self._weights[1:])

    def _lonely(self, z: Array) -> Mask:
        """Whether so many of the nearest records lack an action that it must be rare there."""
        distance = (self._reference**2).sum(axis=1) - 2 * z.astype(np.float32) @ self._reference.T
        lonely = np.zeros(len(z), bool)
        for action, rare in enumerate(self._rare):
            got = self._action[:_NEIGHBOURS_AMONG] == action
            if got.any():
                nearest = distance[:, got].min(axis=1, keepdims=True)
                lonely |= np.count_nonzero(distance < nearest - 1e-3, axis=1) >= 2.5 / rare
        return lonely

    def _lopsided_leaves(self, z: Array) -> Iterator[Path]:
        """Grow a tree for the action, with only the splits that chance would hardly explain."""
        ranks = np.linspace(0, 1, 66)[:-1]
        cuts = [np.unique(np.quantile(column, ranks, method="lower")) for column in z.T]
        bins = np.array([np.searchsorted(*each) for each in zip(cuts, z.T, strict=True)], np.int8)
        needed = np.log(sum(map(len, cuts))) + 2
        nodes: list[tuple[Path, np.ndarray]] = [([], np.arange(len(z)))]
        while nodes:
            path, rows = nodes.pop()
            action = self._action[rows]
            gains = np.array([_split_gains(each[rows], action) for each in bins])
            feature, cut = map(int, np.unravel_index(gains.argmax(), gains.shape))
            if gains[feature, cut] > needed and len(path) < 12:
                above = bins[feature, rows] > cut
                for side in (False, True):
                    nodes.append(
                        ([*path, (feature, cuts[feature][cut], side)], rows[above == side])
                    )
            elif (np.bincount(action, minlength=2) < self._rare * len(rows)).any():
                yield path


def _blocks(x: Array) -> list[Array]:
    return [x[start : start + _BLOCK] for start in range(0, len(x), _BLOCK)]


def _split_gains(bins: np.ndarray, action: np.ndarray) -> Array:
    """The gain in log-likelihood from a split after each bin."""
    below = np.bincount(bins + 66 * action, minlength=132).reshape(2, 66).cumsum(axis=1)

    def loss(counts: np.ndarray) -> Array:
        return entr(counts).sum(axis=0) - entr(counts.sum(axis=0))

    return loss(below[:, -1:]) - loss(below) - loss(below[:, -1:] - below)


def _logistic(z: Array, action: np.ndarray) -> Array:
    """The intercept and weights, with the ridge penalty that has the most (Laplace) evidence."""
    design = np.column_stack([np.ones(len(z)), z])
    sign = 2.0 * action - 1
    weights, fits = np.zeros(design.shape[1]), []
    for strength in (300, 30, 3, 0.3):
        penalty = np.array([0.01] + [strength] * z.shape[1])

        def cost(w: Array, penalty: Array = penalty) -> float:
            return np.logaddexp(0, -sign * (design @ w)).sum() + penalty @ w**2 / 2

        for _ in range(30):
            p = expit(design @ weights)
            scaled = design * np.sqrt(p * (1 - p))[:, None]
            hessian = scaled.T @ scaled + np.diag(penalty)
            step = np.linalg.solve(hessian, design.T @ (action - p) - penalty * weights)
            weights = min((weights + step / 4**k for k in range(4)), key=cost)
            if step @ hessian @ step < 1e-2:
                break
        volume = (np.linalg.slogdet(hessian)[1] - np.log(penalty).sum()) / 2
        fits.append((cost(weights) + volume, weights))
    return min(fits, key=lambda fit: fit[0])[1]
