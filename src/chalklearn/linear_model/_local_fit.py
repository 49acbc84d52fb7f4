"""A weighted least squares fit around each query, with weights exp(-d² / 2k²).

What is fitted locally is the residual of the ordinary least squares fit. That changes no
prediction, and gives a meaning to the slope along which the weighted rows do not vary: it is 0
for the residuals, and so the global slope for y.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.gram import add_row_products, scaled_differences
from chalklearn._numerics.lanes import LANES, load, spread, store
from chalklearn._numerics.short_vectors import largest
from chalklearn._numerics.vectors import dot, squared_norm

_TILE_ROWS = 256
_BLOCK_WORK = 2**24
_FLAT = 1e-10  # a direction with less than this share of the local variance has none


class Neighbourhood(NamedTuple):
    """The training rows, stored by columns so that loops over the rows vectorise."""

    positions: Matrix  # where distances are measured
    values: Matrix  # uncorrelated coordinates u, and under them the residuals r
    log_weights: Vector

    def for_kernels(self) -> "Neighbourhood":
        return Neighbourhood(*map(read_only, self))  # as they are in a memory-mapped model


def local_residuals(
    rows: Neighbourhood, Q: Matrix, U: Matrix, k: float, skipped: Indices, n_jobs: int | None
) -> Matrix:
    """Return the residuals fitted at positions Q, coordinates U. Query i leaves out skipped[i]."""
    (width, n), rank, rows = rows.values.shape, U.shape[1], rows.for_kernels()

    def of_block(block: slice) -> Matrix:
        size = block.stop - block.start
        means, covariances = np.zeros((size, width)), np.zeros((size, width, width))
        scratch = aligned_zeros(n, np.float64), aligned_zeros(width * _TILE_ROWS, np.float64)
        _local_moments(rows, Q[block], 0.5 / k / k, skipped[block], *scratch, means, covariances)
        return _extrapolate(U[block] - means[:, :rank], means[:, rank:], covariances[:, :rank])

    most = _BLOCK_WORK // (n * (width**2 // 2 + len(rows.positions) + 20)) + 1
    return np.concatenate(parallel_map(of_block, row_blocks(len(Q), 32 * width**2, most), n_jobs))


def influences(rows: Neighbourhood, q: Vector, u: Vector, k: float) -> tuple[Vector, Vector]:
    """Return each row's share w_i of the weight at one query, and its factor l_i in Σ l_i r_i.

    The fit is linear in the residuals, so l_i is the fit to a 1 in row i and 0 in the others.
    """
    roots = np.empty(len(rows.log_weights))
    heaviest = _weigh(rows.for_kernels(), q, 0.5 / k / k, -1, roots)
    w = roots**2 / (roots @ roots)
    origin = rows.values[: len(u), heaviest]
    D = rows.values[: len(u)].T - origin
    mean = w @ D
    weighted = w * (D - mean).T
    covariances = np.hstack([weighted @ (D - mean), weighted])
    return w, _extrapolate((u - origin - mean)[None], w[None], covariances[None])[0]


def _extrapolate(offsets: Matrix, mean: Matrix, covariances: Matrix) -> Matrix:
    """mean(r) + (u - mean(u)) cov(u, u)⁻¹ cov(u, r), with no slope along a flat direction"""
    rank = offsets.shape[1]
    C = covariances[:, :, :rank]
    size = np.trace(C, axis1=1, axis2=2) + np.square(offsets).sum(axis=1)
    size = np.where(size > 1e-200, size, 1)[:, None, None]
    damped = C / size + _FLAT * np.eye(rank)
    # The second solve takes the damping back out of the directions that did not need it.
    slopes = np.linalg.solve(damped, covariances[:, :, rank:] / size)
    slopes += np.linalg.solve(damped, _FLAT * slopes)
    return np.asarray(mean + np.einsum("ij,ijk->ik", offsets, slopes))


@kernel
def _local_moments(
    rows: Neighbourhood, Q: Matrix, gamma: float, skipped: Indices,
    roots: Vector, room: Vector, means: Matrix, covariances: Matrix,
) -> None:  # fmt: skip
    for i in range(len(Q)):
        heaviest = _weigh(rows, Q[i], gamma, skipped[i], roots)
        _weighted_moments(rows.values, roots, heaviest, room, means[i], covariances[i])


@kernel(exact=True)
def _weigh(rows: Neighbourhood, q: Vector, gamma: float, skipped: int, roots: Vector) -> int:
    """roots_i <- √w_i, for w_i = exp(-γ ‖x_i - q‖²) times the row's own weight, over the largest.

    Dividing in the exponent keeps a far query's weights from underflowing. Returns the heaviest.
    """
    for i in range(0, len(roots), LANES):
        squares = spread(0.0)
        for j in range(len(q)):
            difference = load(rows.positions[j], i, 0.0) - q[j]
            squares += difference * difference
        store(roots, i, load(rows.log_weights, i, 0.0) - gamma * squares)
    if skipped >= 0:
        roots[skipped] = -np.inf
    top, heaviest = largest(roots), -1
    for i in range(len(roots)):
        exponent = roots[i] - top
        heaviest = max(heaviest, i if exponent == 0 else -1)
        roots[i] = exp(exponent / 2) if exponent > -300 else 0.0  # denormals are slow
    return heaviest


@kernel
def _weighted_moments(
    V: Matrix, roots: Vector, origin: int, room: Vector, m: Vector, C: Matrix
) -> None:
    """m = Σ w v / Σ w and C = Σ w (v - m)ᵀ (v - m) / Σ w, summed about a nearby row's values."""
    for top in range(0, len(roots), _TILE_ROWS):
        part = roots[top : top + _TILE_ROWS]
        D = matrix_at(room, 0, len(V), len(part))
        for a in range(len(V)):
            scaled_differences(V[a][top:], V[a, origin], part, D[a])
            m[a] += dot(part, D[a])
        add_row_products(D, C)
    weight = squared_norm(roots)
    for a in range(len(V)):
        m[a] /= weight
        for b in range(a + 1):
            C[a, b] = C[b, a] = C[a, b] / weight - m[a] * m[b]
    for a in range(len(V)):
        m[a] += V[a, origin]
