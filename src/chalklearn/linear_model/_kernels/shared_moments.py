"""The local moments of many queries at once, as one matrix product.

Let P have a row for each training row, with the products v_a v_b of its values and of 1. Let W have
a row of weights for each query. Then W P has every query's Σ w, Σ w v and Σ w vᵀ v.

A covariance is then a difference, mean(vᵀ v) − mean(v)ᵀ mean(v), which loses digits if the weighted
rows vary little for their distance from the origin. Such a query is done again on its own.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.lanes import LANES, broadcast, load, store
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.vectors import dot
from chalklearn._numerics.wide_vectors import use_wide_vectors
from chalklearn.linear_model._kernels.local_moments import TrainingRows, local_moments

_TILE_ROWS, _TILE_PRODUCTS = 128, 96
_MIN_QUERIES, _MIN_IN_BLOCK, _N_TRIED = 48, 12, 6
_MIN_PIVOT = 1e-4  # a coordinate's variance that the others leave unexplained, over its mean square
_MIN_WEIGHT, _MIN_EXPONENT = 1e-100, -400.0  # smaller weights add nothing, and denormals are slow


def pays_to_share(
    rows: TrainingRows, Q: Matrix, d: int, k: float, left_out: Indices, block_size: int
) -> bool:
    """Return whether there are enough queries, and a sample of them mostly keeps its digits."""
    if len(Q) < _MIN_QUERIES or block_size < _MIN_IN_BLOCK:
        return False
    tried = np.arange(_N_TRIED) * len(Q) // _N_TRIED
    return bool(_by_product(rows, Q[tried], d, k, left_out[tried])[2].mean() >= 0.5)


def shared_moments(
    rows: TrainingRows, Q: Matrix, d: int, k: float, left_out: Indices
) -> tuple[Matrix, Array]:
    """Return what `local_moments` does."""
    means, covariances, is_precise = _by_product(rows, Q, d, k, left_out)
    if len(rest := np.flatnonzero(~is_precise)):
        means[rest], covariances[rest] = local_moments(rows, Q[rest], d, k, left_out[rest])
    return means, covariances


def _by_product(
    rows: TrainingRows, Q: Matrix, d: int, k: float, left_out: Indices
) -> tuple[Matrix, Array, Array]:
    """Return the means, the covariances of the d coordinates, and which queries' are precise."""
    width = len(rows.values)
    a, b = np.triu_indices(d + 1, 0, width + 1)  # 0 stands for the constant, and j + 1 for value j
    sums = aligned_zeros((len(Q), len(a)), np.float64)
    W, P = (aligned_zeros(n * _TILE_ROWS, np.float64) for n in (len(Q), _TILE_PRODUCTS))
    shift, pairs = float(rows.log_weights.max()), np.array([a, b], np.int64) - 1
    _add_products(rows.for_kernels(), Q, 0.5 / k / k, shift, left_out, pairs, W, P, sums)
    M = np.empty((len(Q), d + 1, width + 1))
    M[:, a, b] = sums / np.maximum(sums[:, :1], _MIN_WEIGHT)
    M[:, b[b <= d], a[b <= d]] = M[:, a[b <= d], b[b <= d]]
    means, is_precise = M[:, 0, 1:], sums[:, 0] > _MIN_WEIGHT
    _mark_small_pivots(M, np.empty((d + 1, d + 1)), is_precise)
    return means, M[:, 1:, 1:] - means[:, :d, None] * means[:, None, :], is_precise


@kernel
def _add_products(
    rows: TrainingRows, Q: Matrix, gamma: float, shift: float, left_out: Indices, pairs: Indices,
    for_W: Vector, for_P: Vector, sums: Matrix,
) -> None:  # fmt: skip
    """sums += W P, a tile of W and of P at a time"""
    n = len(rows.log_weights)
    for top in range(0, n, _TILE_ROWS):
        W = matrix_at(for_W, 0, len(Q), min(_TILE_ROWS, n - top))
        for i in range(len(Q)):
            _exponents(rows, top, Q[i], gamma, shift, W[i])
            if 0 <= left_out[i] - top < W.shape[1]:
                W[i, left_out[i] - top] = -np.inf
        _exponentiate(flat(W))
        for left in range(0, pairs.shape[1], _TILE_PRODUCTS):
            Pt = matrix_at(for_P, 0, min(_TILE_PRODUCTS, pairs.shape[1] - left), W.shape[1])
            for p in range(len(Pt)):
                _products(rows.values, top, pairs[0, left + p], pairs[1, left + p], Pt[p])
            multiply_add(W, Pt.T, sums[:, left : left + len(Pt)])


@kernel(exact=True, inline=True)
def _exponents(
    rows: TrainingRows, top: int, q: Vector, gamma: float, shift: float, out: Vector
) -> None:
    """out_t <- ln weight − shift − γ ‖x − q‖², for row top + t. Four vectors go at once."""
    for t in range(0, len(out), 4 * LANES):
        i = top + t
        s0 = s1 = s2 = s3 = broadcast(0.0)
        for j in range(len(q)):
            x, q_j = rows.positions[j], q[j]
            d0, d1 = load(x, i, 0.0) - q_j, load(x, i + LANES, 0.0) - q_j
            d2, d3 = load(x, i + 2 * LANES, 0.0) - q_j, load(x, i + 3 * LANES, 0.0) - q_j
            s0, s1, s2, s3 = s0 + d0 * d0, s1 + d1 * d1, s2 + d2 * d2, s3 + d3 * d3
        for squares in s0, s1, s2, s3:
            store(out, i - top, (load(rows.log_weights, i, 0.0) - shift) - gamma * squares)
            i += LANES


@kernel(exact=True)
def _exponentiate(x: Vector) -> None:
    use_wide_vectors()
    for t in range(len(x)):
        x[t] = exp(x[t]) if x[t] > _MIN_EXPONENT else 0.0


@kernel(inline=True)
def _products(V: Matrix, top: int, a: int, b: int, out: Vector) -> None:
    """out_t <- v_a v_b for row top + t, where v_(−1) = 1"""
    x, y = V[max(a, 0)][top:], V[max(b, 0)][top:]
    for t in range(len(out)):
        out[t] = (x[t] if a >= 0 else 1.0) * (y[t] if b >= 0 else 1.0)


@kernel
def _mark_small_pivots(M: Array, L: Matrix, is_precise: Array) -> None:
    """Factorise each matrix of mean products as L Lᵀ, by Cholesky. The pivots are the L_aa²."""
    for i in range(len(M)):
        for a in range(len(L)):
            for b in range(a):
                L[a, b] = (M[i, a, b] - dot(L[a][:b], L[b][:b])) / L[b, b]
            pivot = M[i, a, a] - dot(L[a][:a], L[a][:a])
            if not pivot > _MIN_PIVOT * M[i, a, a]:
                is_precise[i] = False
                break
            L[a, a] = np.sqrt(pivot)
