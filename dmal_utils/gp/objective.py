"""The objective of one action's GP, as GPy defines it, compiled by numba, and its minimum.

The hyperparameters θ are the signal variance, d length-scales, and the noise variances of the
records and of the expert. The optimiser moves u, where θ = softplus(u).
"""

import math

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from dmal_utils.compiled import compiled
from dmal_utils.gp.posterior import JITTER, PRIOR_RATE, PRIOR_SHAPE
from dmal_utils.questions import Array, Indices

_PRIOR_CONSTANT = PRIOR_SHAPE * math.log(PRIOR_RATE) - math.lgamma(PRIOR_SHAPE)
_FAST = {"reassoc", "contract"}  # lets sums use vector instructions, and keeps inf and NaN
_FAR = 120.0  # a squared distance past which the correlation, under 1e-26, is left at 0
_START = math.log(math.e - 1)  # the u at which θ is 1
_MOST_EVALUATIONS = 1000  # as in GPy
_ASTRAY = 1.0  # a fit that ends this far above the best value it met has lost its way


def optimise(x: Array, y: Array, source: Indices) -> tuple[Array, float]:
    """The best θ from a start at 1, and its objective. `source` is 1 for the expert's rows.

    The objective has several optima. With GPy's start and optimiser, we end in the same one.
    """
    # Fresh arrays of one type and layout, so that numba compiles only once.
    centred = np.array(x - x.mean(axis=0), dtype=float, order="C")
    data = centred, np.array(y, dtype=float), np.array(source, dtype=np.intp)
    known: dict[bytes, tuple[float, Array]] = {}

    # SciPy can split the value from the gradient itself, but that adds a tenth to a fit's time.
    def evaluated(free: Array) -> tuple[float, Array]:
        key = free.tobytes()
        if key not in known:
            known[key] = objective(free, data)
        return known[key]

    def descend(start: Array) -> tuple[Array, float]:
        return fmin_l_bfgs_b(
            lambda free: evaluated(free)[0],
            start,
            fprime=lambda free: evaluated(free)[1],
            maxfun=_MOST_EVALUATIONS,
        )[:2]

    free, value = descend(np.full(x.shape[1] + 3, _START))
    # After a step so long that it overflows, SciPy can stop there and call it convergence.
    best = min(known, key=lambda key: known[key][0])
    if not value <= known[best][0] + _ASTRAY:
        free, value = descend(np.frombuffer(best).copy())
    return _softplus(free), value


@compiled(fastmath=_FAST)
def objective(free: Array, data: tuple[Array, Array, Indices]) -> tuple[float, Array]:
    """−log marginal likelihood − Σ[log Gamma(θ) + log dθ/du], and its gradient in u."""
    x, y, source = data
    n, d = x.shape
    theta = _softplus(free)
    scaled = np.empty((n, d))
    for i in range(n):
        for k in range(d):
            scaled[i, k] = x[i, k] / theta[1 + k]
    kernel = _lower_kernel(scaled, theta[0])
    factor = kernel.copy()
    for i in range(n):
        factor[i, i] = theta[0] + theta[1 + d + source[i]] + JITTER
    precision, log_determinant = _invert(factor)
    weights = precision @ y
    value = (weights @ y + log_determinant + n * math.log(2 * math.pi)) / 2

    # The derivative in any θ is ½·Σᵢⱼ (K⁻¹ − weights·weightsᵀ)ᵢⱼ·dKᵢⱼ/dθ.
    gradient, pull = np.zeros(d + 3), np.zeros(n)
    for i in range(n):
        own = (precision[i, i] - weights[i] ** 2) / 2
        gradient[1 + d + source[i]] += own
        total = 0.0
        for j in range(i):
            kernel[i, j] *= precision[i, j] - weights[i] * weights[j]
            total += kernel[i, j]
            pull[j] += kernel[i, j]
        pull[i] += total
        gradient[0] += own + total / theta[0]
    # Σᵢⱼ wᵢⱼ·(xᵢ − xⱼ)², with the square expanded so that it is one matrix product.
    mixed = kernel @ scaled
    for i in range(n):
        for k in range(d):
            gradient[1 + k] += scaled[i, k] * (pull[i] * scaled[i, k] - 2 * mixed[i, k])
    for k in range(d):
        gradient[1 + k] /= theta[1 + k]

    for k in range(d + 3):
        slope = -math.expm1(-theta[k])
        prior = _PRIOR_CONSTANT + (PRIOR_SHAPE - 1) * math.log(theta[k]) - PRIOR_RATE * theta[k]
        value -= prior + math.log(slope)
        gradient[k] = (gradient[k] - (PRIOR_SHAPE - 1) / theta[k] + PRIOR_RATE) * slope + slope - 1
    return value, gradient


@compiled()
def _softplus(free: Array) -> Array:
    theta = np.empty(len(free))
    for k, u in enumerate(free):
        theta[k] = max(u, 0.0) + math.log1p(math.exp(-abs(u)))
    return theta


@compiled(fastmath=_FAST)
def _lower_kernel(scaled: Array, variance: float) -> Array:
    """The kernel below the diagonal, and zeros elsewhere."""
    products = scaled @ scaled.T
    kernel = np.zeros(products.shape)
    for i in range(len(scaled)):
        for j in range(i):
            squared = products[i, i] + products[j, j] - 2 * products[i, j]
            if squared < _FAR:
                kernel[i, j] = variance * math.exp(-max(squared, 0.0) / 2)
    return kernel


@compiled(fastmath=_FAST)
def _invert(matrix: Array) -> tuple[Array, float]:
    """The inverse and log-determinant of a lower triangle, which becomes its Cholesky factor L."""
    n = len(matrix)
    root = np.zeros((n, n))  # the transpose of L⁻¹
    log_determinant = 0.0
    for j in range(n):
        for i in range(j, n):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            if i == j:
                log_determinant += math.log(total)
                root[j, j] = 1 / math.sqrt(total)
            matrix[i, j] = total * root[j, j]
        row = matrix[j]
        for i in range(j):
            left, right = root[i, i:j], row[i:j]
            total = 0.0
            for k in range(len(left)):
                total -= left[k] * right[k]
            root[i, j] = total * root[j, j]
    return root @ root.T, log_determinant
