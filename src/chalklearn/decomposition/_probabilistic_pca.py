"""PCA as a Gaussian model (Tipping and Bishop 1999), and its dimension (Minka 2000).

The model has variance λ_j along each of the k components v_j, and σ² in every other direction:

    C = Σ_j λ_j v_jᵀ v_j + σ² (I − Σ_j v_jᵀ v_j)

Any power of C has the same form, with that power of each λ_j and of σ².
"""

import numpy as np
from scipy.special import gammaln

from chalklearn._core.types import Matrix, Vector


def with_eigenvalues(V: Matrix, along: Vector, elsewhere: float) -> Matrix:
    """Return the matrix with eigenvalues `along` the rows of V, and one for other directions."""
    C = V.T * along @ V
    if len(V) < V.shape[1]:
        C += elsewhere * (np.eye(V.shape[1]) - V.T @ V)
    return np.asarray(C)


def log_densities(A: Matrix, V: Matrix, variances: Vector, noise: float) -> Vector:
    """log N(a | 0, C) for each centred row a, from its scores z = a Vᵀ and its residual a − z V:

    −½ (Σ z_j² / λ_j + ‖a − z V‖² / σ² + Σ log λ_j + (d − k) log σ² + d log 2π)
    """
    (k, d), Z = V.shape, A @ V.T
    terms = np.square(Z) @ (1 / variances) + np.log(variances).sum() + d * np.log(2 * np.pi)
    if k < d:
        residuals = A - Z @ V
        terms += np.einsum("ij,ij->i", residuals, residuals) / noise + (d - k) * np.log(noise)
    return np.asarray(-terms / 2)


def log_evidence(eigenvalues: Vector, n: int) -> Vector:
    """Return Laplace's approximation to log p(data | k), for k = 1, ..., d − 1.

    With σ² the mean of the last d − k eigenvalues, and m = d k − k (k + 1) / 2 free parameters in
    the directions,

        p(data | k) ≈ p(U) (Π_(j≤k) λ_j)^(−n/2) σ^(−n (d − k)) (2π)^((m + k)/2) |A|^(−1/2) n^(−k/2)
        p(U) = 2^(−k) Π_(i≤k) Γ((d − i + 1) / 2) π^(−(d − i + 1) / 2)
        |A| = Π_(i≤k) Π_(j>i) n (1 / λ'_j − 1 / λ'_i) (λ_i − λ_j)

    where λ'_j is λ_j for j ≤ k, and σ² after that.
    """
    lam, d = eigenvalues / eigenvalues[0], len(eigenvalues)
    k = np.arange(1, d)
    noise, m = np.cumsum(lam[::-1])[::-1][1:] / (d - k), d * k - k * (k + 1) / 2
    log_prior = np.cumsum(gammaln(half := (d - k + 1) / 2) - half * np.log(np.pi) - np.log(2))
    log_likelihood = -n / 2 * (np.cumsum(np.log(lam[:-1])) + (d - k) * np.log(noise))
    # The three kinds of factor in |A|. Each k adds some to the first two.
    gaps = np.cumsum([_log_gaps(lam[i], lam[i + 1 :]) for i in range(d - 1)])
    among_kept = np.cumsum([_log_gaps(1 / lam[j], 1 / lam[:j]) for j in range(d - 1)])
    to_noise = (d - k) * [_log_gaps(1 / noise[j], 1 / lam[: j + 1]) for j in range(d - 1)]
    log_A = m * np.log(n) + gaps + among_kept + to_noise
    constants = (m + k) * np.log(2 * np.pi) - k * np.log(n)
    return np.asarray(log_prior + log_likelihood + (constants - log_A) / 2)


def _log_gaps(larger: float, smaller: Vector) -> float:
    """Σ log(larger − smaller). Equal values are taken to differ by a rounding error."""
    return float(np.log(np.maximum(larger - smaller, 1e-16 * larger)).sum())
