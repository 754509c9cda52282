"""Given the terms and the noise, the model is a Bayesian linear regression y = X·w + noise.

Scale each row by the root of its precision, and let Λ be the weights' prior precision. All that a
step needs is then in one *bordered* matrix, and in its Cholesky factor:

    [ A    b ]   [ L    0 ] [ L    0 ]ᵀ          A = XᵀX + Λ,  b = Xᵀy
    [ bᵀ   c ] = [ uᵀ   r ] [ uᵀ   r ]           u = L⁻¹b,     r² = c − uᵀu

- The weights' posterior is N(A⁻¹b, A⁻¹), so L⁻ᵀ(u + standard normals) is a draw.
- The log evidence is ½·log|Λ| − Σ log Lᵢᵢ − r²/2, plus a constant that depends on c alone.

The border makes one product and one factorisation do it all, with no pass over the rows for b and
no solve for u. Any c above uᵀu will do.
"""

import numpy as np

from dmal_utils.compiled import compiled
from dmal_utils.model.algebra import products, solve_triangular, submatrix
from dmal_utils.model.columns import Columns
from dmal_utils.model.terms import SIZE_FACTORS, Terms
from dmal_utils.questions import Array

# XᵀX is taken in single precision, which is twice as fast. Raising its diagonal by this share
# outweighs the rounding error, so that A stays positive definite.
_RIDGE = 3e-5


@compiled()
def bordered_precision(design: Columns, terms: Terms) -> tuple[Array, Array]:
    """The bordered matrix of `design` = [linear part; terms; y], and the terms' prior precisions.

    The linear part's prior is left out, because its scales are sampled next.
    """
    bordered, prior_precision = products(design), np.empty(len(terms))
    linear = len(bordered) - len(terms) - 1
    for j in range(linear):
        bordered[j, j] *= 1 + _RIDGE
    for k in range(len(terms)):
        j = linear + k
        prior_sd = np.exp(terms[k]["log_size"]) * SIZE_FACTORS[terms[k]["form"]]
        prior_precision[k] = prior_sd**-2 + _RIDGE * bordered[j, j]
        bordered[j, j] += prior_precision[k]
    bordered[-1, -1] = 2 * bordered[-1, -1] + 1  # c = yᵀy could round to under uᵀu
    return bordered, prior_precision


@compiled()
def integrated_out(bordered: Array, leading: Array) -> Array:
    """The bordered matrix of the other weights, without the first, whose precision is `leading`.

    Integrating Gaussian variables out leaves the Schur complement of their block.
    """
    first, rest = np.arange(len(leading)), np.arange(len(leading), len(bordered))
    across = submatrix(bordered, first, rest)
    solve_triangular(np.linalg.cholesky(leading), across, False)
    return submatrix(bordered, rest, rest) - across.T @ across


@compiled()
def log_evidence(factor: Array) -> float:
    """−Σ log Lᵢᵢ − r²/2, from the bordered matrix's Cholesky factor."""
    total = -(factor[-1, -1] ** 2) / 2
    for i in range(len(factor) - 1):
        total -= np.log(factor[i, i])
    return total


@compiled()
def draw_weights(factor: Array, draws: int, rng: np.random.Generator) -> Array:
    """L⁻ᵀ(u ± standard normals): (weights, draws). Antithetic pairs cancel much of the error."""
    weights = np.empty((len(factor) - 1, draws))
    for j in range(len(weights)):
        for draw in range(0, draws, 2):
            noise = rng.standard_normal()
            weights[j, draw], weights[j, draw + 1] = factor[-1, j] + noise, factor[-1, j] - noise
    solve_triangular(factor, weights, True)
    return weights
