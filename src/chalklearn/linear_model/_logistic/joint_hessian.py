"""The Hessian of the multinomial loss in the parameters of all the classes at once.

In its scores, a row's loss has the Hessian diag(p) - p pᵀ. Since the p_k sum to 1, that equals
Σ_(k<l) p_k p_l (e_k - e_l) (e_k - e_l)ᵀ, where e_k is the kth unit vector.

1. For each pair of classes k < l, sum G_kl = Σ_i w_i p_ik p_il a_i a_iᵀ.
2. The block of H that joins two classes is H_kl = -G_kl, and a class's own is H_kk = Σ_l G_kl.

Each G_kl is symmetric, so this takes half the products that one triangle of H would.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.products import multiply_add
from chalklearn._solvers.design import Design, load_rows
from chalklearn._solvers.loss import TILE_ROWS


def add_pair_grams(A: Design, first: int, w: Vector, P: Matrix, G: Matrix) -> None:
    """Take step 1 for the rows from `first` on. A row of G holds one G_kl's upper triangle."""
    tile, Q = np.empty((2, TILE_ROWS, len(A.origin) + 1))
    _add_pair_grams(A, first, w, P, tile, np.empty((TILE_ROWS, len(G))), flat(Q), G)


def joint_hessian(G: Matrix, width: int, K: int) -> Matrix:
    """Take step 2. The rows of H are in the order of Θ.ravel()."""
    _spread_pairs(G, H := np.zeros((width, K, width, K)))
    return H.reshape(width * K, width * K)


@kernel
def _add_pair_grams(
    A: Design, first: int, w: Vector, P: Matrix, tile: Matrix, F: Matrix, buffer: Vector, G: Matrix
) -> None:
    """G += Fᵀ Q, where row i of F has each w_i p_ik p_il, and row i of Q has each a_ij a_im."""
    K, width = P.shape[1], tile.shape[1]
    for top in range(0, len(w), len(tile)):
        n = min(len(tile), len(w) - top)
        load_rows(A, first + top, tile[:n])
        for i in range(n):
            p, pair = P[top + i], 0
            for k in range(K):
                for other in range(k + 1, K):
                    F[i, pair], pair = w[top + i] * p[k] * p[other], pair + 1
        left = 0
        for j in range(width):  # the part of Q for one j stays in the cache
            Q = matrix_at(buffer, 0, n, width - j)
            for i in range(n):
                a, q, a_j = tile[i][j:], Q[i], tile[i, j]
                for m in range(len(a)):
                    q[m] = a_j * a[m]
            multiply_add(F[:n].T, Q, G[:, left : left + width - j])
            left += width - j


@kernel
def _spread_pairs(G: Matrix, H: Array) -> None:
    """H[j, k, m, l] is the entry for coefficient j of class k and coefficient m of class l."""
    width, K, entry = len(H), H.shape[1], 0
    for j in range(width):
        for m in range(j, width):
            pair = 0
            for k in range(K):
                for other in range(k + 1, K):
                    g, pair = G[pair, entry], pair + 1
                    H[j, k, m, other] = H[j, other, m, k] = -g
                    H[m, k, j, other] = H[m, other, j, k] = -g
                    H[j, k, m, k] += g
                    H[j, other, m, other] += g
                H[m, k, j, k] = H[j, k, m, k]
            entry += 1
