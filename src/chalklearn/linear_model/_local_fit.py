"""A weighted least squares fit around each query, with weights exp(-d² / 2k²).

What is fitted locally is the residual of the ordinary least squares fit. That changes no
prediction, and gives a meaning to the slope along which the weighted rows do not vary: it is 0
for the residuals, and so the global slope for y.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.vectors import dot, fill, total

_TILE_ROWS = 256
_BLOCK_WORK = 2**24
_FLAT = 1e-10  # a direction with less than this share of the local variance has none


class Neighbourhood(NamedTuple):
    """The training rows, stored by columns so that loops over the rows vectorise."""

    positions: Matrix  # where distances are measured
    values: Matrix  # uncorrelated coordinates u, and under them the residuals r
    log_weights: Vector


def local_residuals(
    rows: Neighbourhood, Q: Matrix, U: Matrix, k: float, skipped: Indices, n_jobs: int | None
) -> Matrix:
    """Return the residuals fitted at positions Q, coordinates U. Query i leaves out skipped[i]."""
    (width, n), rank = rows.values.shape, U.shape[1]

    def of_block(block: slice) -> Matrix:
        size = block.stop - block.start
        means, covariances = np.zeros((size, width)), np.zeros((size, width, width))
        scratch = np.empty(n), np.empty((width + 1, _TILE_ROWS))
        _local_moments(rows, Q[block], 0.5 / k / k, skipped[block], *scratch, means, covariances)
        return _extrapolate(U[block] - means[:, :rank], means[:, rank:], covariances[:, :rank])

    most = _BLOCK_WORK // (n * (width**2 // 2 + len(rows.positions) + 20)) + 1
    return np.concatenate(parallel_map(of_block, row_blocks(len(Q), 32 * width**2, most), n_jobs))


def influences(rows: Neighbourhood, q: Vector, u: Vector, k: float) -> tuple[Vector, Vector]:
    """Return each row's share w_i of the weight at one query, and its factor l_i in Σ l_i r_i.

    The fit is linear in the residuals, so l_i is the fit to a 1 in row i and 0 in the others.
    """
    w = np.empty(len(rows.log_weights))
    heaviest = _weigh(rows, q, 0.5 / k / k, -1, w)
    w /= w.sum()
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
    w: Vector, tile: Matrix, means: Matrix, covariances: Matrix,
) -> None:  # fmt: skip
    for i in range(len(Q)):
        heaviest = _weigh(rows, Q[i], gamma, skipped[i], w)
        _weighted_moments(rows.values, w, heaviest, tile, means[i], covariances[i])


@kernel(exact=True)
def _weigh(rows: Neighbourhood, q: Vector, gamma: float, skipped: int, w: Vector) -> int:
    """w_i <- exp(-γ ‖x_i - q‖²) times the row's own weight, relative to the heaviest row's.

    Dividing in the exponent keeps a far query's weights from underflowing. Returns that row.
    """
    fill(w, 0.0)
    for j in range(len(q)):
        x = rows.positions[j]
        for i in range(len(w)):
            w[i] += (x[i] - q[j]) * (x[i] - q[j])
    for i in range(len(w)):
        w[i] = rows.log_weights[i] - gamma * w[i]
    if skipped >= 0:
        w[skipped] = -np.inf
    heaviest, largest = 0, w[0]
    for i in range(len(w)):
        if w[i] > largest:
            heaviest, largest = i, w[i]
    for i in range(len(w)):
        w[i] = exp(w[i] - largest) if w[i] - largest > -300 else 0.0  # denormals are slow
    return heaviest


@kernel
def _weighted_moments(
    V: Matrix, w: Vector, origin: int, tile: Matrix, m: Vector, C: Matrix
) -> None:
    """m = Σ w v / Σ w and C = Σ w (v - m)ᵀ (v - m) / Σ w, summed about a nearby row's values."""
    for top in range(0, len(w), _TILE_ROWS):
        weights = w[top : top + _TILE_ROWS]
        weighted = tile[len(V)][: len(weights)]
        for a in range(len(V)):
            _deviations(V[a][top:], V[a, origin], weights, tile[a], weighted)
            m[a] += total(weighted)
            for b in range(a + 1):
                C[a, b] += dot(weighted, tile[b])
    weight = total(w)
    for a in range(len(V)):
        m[a] /= weight
        for b in range(a + 1):
            C[a, b] = C[b, a] = C[a, b] / weight - m[a] * m[b]
    for a in range(len(V)):
        m[a] += V[a, origin]


@kernel(exact=True)
def _deviations(v: Vector, origin: float, w: Vector, plain: Vector, weighted: Vector) -> None:
    for i in range(len(w)):
        plain[i] = v[i] - origin
        weighted[i] = w[i] * plain[i]
