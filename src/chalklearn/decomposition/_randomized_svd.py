"""The randomised SVD of Halko, Martinsson and Tropp (2011), which stops after a fixed effort.

1. Multiply A by a random matrix Ω of k + p columns. Those of Y = A Ω lean towards A's leading left
   singular vectors.
2. Repeat Y <- A Aᵀ Y a total of q times, which makes them lean further.
3. Take an orthonormal basis Q of Y's columns, and the SVD of the small matrix Qᵀ A.

The singular values come out too low, by as much as a few percent where they fall slowly.
"""

from collections.abc import Callable

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core.memory import require_memory
from chalklearn._core.types import Matrix, Seed, Vector
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._linear_algebra.dense import serial_blas


def randomized_svd(A: DataMatrix, k: int, p: int, q: int, seed: Seed) -> tuple[Vector, Matrix]:
    """Return the k largest singular values and Vᵀ. A wide A is transposed first."""
    n, d = A.shape
    require_memory(24.0 * (k + p) * max(n, d), "The randomised SVD", "Lower n_oversamples.")
    forward: Callable[[Matrix], Matrix] = A.times if n >= d else A.transposed_times
    back: Callable[[Matrix], Matrix] = A.transposed_times if n >= d else A.times
    omega = check_random_state(seed).normal(size=(min(n, d), k + p))[:, : min(n, d)]
    q = 0 if k + p >= min(n, d) else q  # a square Ω already gives all of A's range
    with serial_blas(A.shape):
        Y = forward(omega.astype(A.quickest_type))  # step 1
        for _ in range(q):  # step 2, with the columns kept apart so that rounding loses none
            Y = forward(_orthonormal(back(_orthonormal(Y))))
    Q = _orthonormal(_orthonormal(Y))  # step 3
    left, s, right = np.linalg.svd(back(Q).astype(np.float64), full_matrices=False)
    return s[:k], left.T[:k] if n >= d else right[:k] @ Q.T


def _orthonormal(Y: Matrix) -> Matrix:
    """Return a nearly orthonormal basis of Y's columns. A second call makes it exact."""
    G = Y.T @ Y
    if np.isfinite(G).all():
        squares, directions = np.linalg.eigh(G)
        if squares[0] > 100 * np.finfo(Y.dtype).eps * squares[-1] + np.finfo(Y.dtype).tiny ** 0.5:
            return np.asarray(Y @ (directions / np.sqrt(squares)))
    return np.linalg.qr(Y)[0]
