"""Block conjugate gradients, which solves A x = b for several b at once (O'Leary, 1980).

One pass over a dense graph multiplies a direction for each right-hand side. Plain conjugate
gradients moves each x along its own direction. Here each x moves along all of them. A graph of k
clusters has k small eigenvalues, and a block of k directions finds those together, in a few passes.

The rows of X, R, Z and P are the solutions, residuals, preconditioned residuals and directions.

1. Start from X = 0, with R = B and P = Z = R D⁻¹, where D is the diagonal of A.
2. Make the rows of P orthonormal, and drop any that depend on the others (Ji and Li, 2017).
3. Take the best step within their span:  X <- X + α P  and  R <- R - α P A,
   where α = R Pᵀ (P A Pᵀ)⁻¹.
4. Make the next directions conjugate to these:  P <- Z - Z A Pᵀ (P A Pᵀ)⁻¹ P. Return to step 2.
"""

from collections.abc import Callable, Iterator

import numpy as np

from chalklearn._core.types import Matrix, Vector

_DEPENDENT = 1e-14  # an eigenvalue below this share of the largest is rounding


def block_conjugate_gradients(
    times: Callable[[Matrix], Matrix], B: Matrix, diagonal: Vector
) -> Iterator[tuple[Matrix, Matrix, Vector]]:
    """Yield X = 0 and then each iterate, with its R, given times(P) = P A.

    The third item is the sum of the sizes of each x's steps. It stands for max |x| in a bound on
    the rounding of x A, which then covers the drift of R too. The next iteration overwrites all.
    """
    X, R, sizes = np.zeros_like(B), B.copy(), np.zeros(len(B))  # Step 1
    yield X, R, sizes
    P = R / diagonal
    while len(P := _orthonormal(P, diagonal)):  # Step 2
        PA = times(P)
        root = _inverse_root(PA @ P.T)
        inverse = root.T @ root
        alpha = R @ P.T @ inverse  # Step 3
        X += alpha @ P
        R -= alpha @ PA
        sizes += np.abs(alpha) @ np.abs(P).max(axis=1)
        yield X, R, sizes
        Z = R / diagonal
        P = Z - Z @ PA.T @ inverse @ P  # Step 4


def _orthonormal(P: Matrix, weights: Vector) -> Matrix:
    """Return rows with the span of P's, which are orthonormal in Σ_i weights_i u_i v_i."""
    largest = np.abs(P).max(axis=1, keepdims=True)
    P = P / np.where(largest > 0, largest, 1)  # so that no square underflows
    return np.asarray(_inverse_root((P * weights) @ P.T) @ P)


def _inverse_root(G: Matrix) -> Matrix:
    """Return a T with T G Tᵀ = I, which has a row for each clearly positive eigenvalue of G."""
    if not np.isfinite(G).all():
        return G[:0]
    lengths = np.sqrt(np.where(G.diagonal() > 0, G.diagonal(), np.inf))
    values, vectors = np.linalg.eigh(G / lengths / lengths[:, None])
    is_kept = values > _DEPENDENT * values[-1]
    return np.asarray((vectors[:, is_kept] / np.sqrt(values[is_kept])).T / lengths)
