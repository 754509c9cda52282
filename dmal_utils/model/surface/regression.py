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
from dmal_utils.model.surface.algebra import solve_triangular, submatrix
from dmal_utils.model.surface.terms import SIZE_FACTORS, Terms
from dmal_utils.questions import Array


@compiled()
def add_term_priors(bordered: Array, terms: Terms) -> Array:
    """Add Λ for the last weights, which are those of `terms`, and return its diagonal."""
    precision, first = np.empty(len(terms)), len(bordered) - 1 - len(terms)
    for k in range(len(terms)):
        precision[k] = np.exp(-2 * terms[k]["log_size"]) / SIZE_FACTORS[terms[k]["form"]] ** 2
        bordered[first + k, first + k] += precision[k]
    return precision


@compiled()
def integrated_out(bordered: Array, factor: Array, leading: int) -> Array:
    """The bordered matrix without the `leading` weights, whose precision `factor` starts with.

    Integrating Gaussian variables out leaves the Schur complement of their block.
    """
    rest = np.arange(leading, len(bordered))
    across = submatrix(bordered, np.arange(leading), rest)
    solve_triangular(factor, across, False)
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
