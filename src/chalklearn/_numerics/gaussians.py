"""Gaussian densities, for mixtures and hidden Markov models.

    ln N(x | μ, Σ) = ln det W - ‖W (x - μ)‖² / 2 - d ln(2π) / 2,    where Wᵀ W = Σ⁻¹

W is the whitening matrix, and d is the number of features. The difference x - μ is taken first, so
a large common offset costs no digits. Data comes transposed: the row x_t is X[:, t].
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.plain_input import is_finite
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.lanes import LANES, broadcast, load, store
from chalklearn._numerics.products import multiply
from chalklearn._numerics.short_vectors import load_whole, store_whole
from chalklearn._numerics.tiles import TILE_ROWS
from chalklearn._numerics.vectors import fill, total

TILE = 128  # columns of X at a time, so that they stay in the first-level cache


class Gaussians(NamedTuple):
    means: Matrix  # (k, d)
    whiteners: Array  # W: (k, d, d) and lower triangular, or only the diagonals: (k, d)

    def log_densities(self, X: Matrix) -> Matrix:
        """Return ln N(x_t | μ_k, Σ_k) at [k, t]."""
        W, result = self.whiteners, self.squared_distances(X)
        _to_log_densities(result, np.log(W if W.ndim == 2 else W.diagonal(0, 1, 2), order="C"))
        return result

    def squared_distances(self, X: Matrix) -> Matrix:
        """Return ‖W_k (x_t - μ_k)‖² at [k, t]."""
        result = np.empty((len(self.means), X.shape[1]))
        if self.whiteners.ndim == 2:
            _diagonal_distances(X, self.means, self.whiteners, result)
        else:
            _full_distances(X, self.means, self.whiteners, result, new_tiles(X, 3))
        return result


def new_gaussians(means: Matrix, whiteners: Array) -> Gaussians:
    """Copy the arrays into the one layout that kernels are compiled for."""
    return Gaussians(*(np.array(part, np.float64, order="C") for part in (means, whiteners)))


def whiteners_of(covariances: Array, error: str) -> Array:
    """W = L⁻¹, where L Lᵀ = Σ. If Σ_k is not positive definite, raise the error with its {k}."""
    if covariances.ndim == 2:
        if not are_variances(covariances):
            raise ValueError(error.format(k=list(map(are_variances, covariances)).index(False)))
        return np.asarray(covariances**-0.5)
    whiteners = np.empty(covariances.shape)
    for k, covariance in enumerate(covariances):
        factor, fails = lapack.dpotrf(covariance, lower=True)
        if fails or not is_finite(factor):
            raise ValueError(error.format(k=k))
        whiteners[k] = lapack.dtrtri(factor, lower=True)[0]
    return whiteners


def are_variances(values: Array) -> bool:
    return is_finite(values) and not np.count_nonzero(values <= 0)


def new_tiles(X: Matrix, n: int = 2) -> Matrix:
    """Return a buffer for n tiles of X."""
    return aligned_zeros((n, len(X) * TILE), np.float64)


@kernel(exact=True, inline=True)
def tiles_at(X: Matrix, start: int, buffer: Matrix) -> tuple[Matrix, Matrix]:
    """Return two matrices in the buffer, each shaped like X[:, start : start + TILE]."""
    width = min(TILE, X.shape[1] - start)
    return matrix_at(buffer[0], 0, len(X), width), matrix_at(buffer[1], 0, len(X), width)


@kernel(exact=True, inline=True)
def _copy_tile(X: Matrix, start: int, tile: Matrix) -> None:
    """tile[:, t] = x_start+t, or 0 past the end of X"""
    for j in range(len(X)):
        for t in range(0, tile.shape[1], LANES):
            store_whole(tile[j], t, load(X[j], start + t, 0.0))


@kernel(exact=True)
def _full_distances(X: Matrix, means: Matrix, W: Array, result: Matrix, buffer: Matrix) -> None:
    """‖W_k (x_t - μ_k)‖²"""
    d = len(X)
    for start in range(0, X.shape[1], TILE):
        width = -(-min(TILE, X.shape[1] - start) // LANES) * LANES
        tile = matrix_at(buffer[0], 0, d, width)
        D, Z = matrix_at(buffer[1], 0, d, width), matrix_at(buffer[2], 0, d, width)
        _copy_tile(X, start, tile)
        for k in range(len(means)):
            for j in range(d):
                x, centre, difference = tile[j], means[k, j], D[j]
                for t in range(0, width, LANES):
                    store_whole(difference, t, load_whole(x, t) - centre)
            for a in range(0, d, TILE_ROWS):  # Z = W D, without most of W's zeros
                b = a + TILE_ROWS
                multiply(W[k][a:b, :b], D[:b], Z[a:b])
            for t in range(0, width, LANES):
                squares = broadcast(0.0)
                for j in range(d):
                    z = load_whole(Z[j], t)
                    squares += z * z
                store(result[k], start + t, squares)


@kernel(exact=True)
def _diagonal_distances(X: Matrix, means: Matrix, w: Matrix, result: Matrix) -> None:
    """Σ_j (w_kj (x_tj - μ_kj))²"""
    for start in range(0, X.shape[1], 2 * TILE):
        for k in range(len(means)):
            sums = result[k][start : start + 2 * TILE]
            fill(sums, 0.0)
            for j in range(len(X)):
                _add_squares(X[j][start:], means[k, j], w[k, j], sums)


@kernel(exact=True, inline=True)
def _add_squares(x: Vector, centre: float, w: float, sums: Vector) -> None:
    """sums_t += (w (x_t - centre))²"""
    for t in range(len(sums)):
        z = w * (x[t] - centre)
        sums[t] += z * z


@kernel
def _to_log_densities(distances: Matrix, log_diagonals: Matrix) -> None:
    """Σ_j ln W_jj - d ln(2π) / 2 - distance² / 2, or minus infinity if the distance overflowed"""
    for k in range(len(distances)):
        row, logs = distances[k], log_diagonals[k]
        constant = total(logs) - len(logs) * math.log(2 * math.pi) / 2
        for t in range(len(row)):
            row[t] = constant - row[t] / 2 if row[t] < np.inf else -np.inf
