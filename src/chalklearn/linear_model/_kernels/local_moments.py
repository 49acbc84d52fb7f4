"""Weighted means and covariances around each query, with the weights exp(-d² / 2k²)."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.gram import add_row_products, scaled_differences
from chalklearn._numerics.lanes import LANES, broadcast, load, store
from chalklearn._numerics.short_vectors import largest
from chalklearn._numerics.vectors import dot, squared_norm

_TILE_ROWS = 256


class TrainingRows(NamedTuple):
    """The training rows, stored by columns so that loops over the rows vectorise."""

    positions: Matrix  # where distances are measured
    values: Matrix  # whitened coordinates u, and under them the residuals r
    log_weights: Vector

    def for_kernels(self) -> "TrainingRows":
        return TrainingRows(*map(read_only, self))  # as they are in a memory-mapped model


def local_moments(
    rows: TrainingRows, Q: Matrix, d: int, k: float, left_out: Indices
) -> tuple[Matrix, Array]:
    """Return each query's weighted means of the values, and their covariances with the first d."""
    (width, n), rows = rows.values.shape, rows.for_kernels()
    means, covariances = np.zeros((len(Q), width)), np.zeros((len(Q), width, width))
    buffers = aligned_zeros(n, np.float64), aligned_zeros(width * _TILE_ROWS, np.float64)
    _local_moments(rows, Q, 0.5 / k / k, left_out, *buffers, means, covariances)
    return means, covariances[:, :d]


@kernel
def _local_moments(
    rows: TrainingRows, Q: Matrix, gamma: float, left_out: Indices,
    roots: Vector, buffer: Vector, means: Matrix, covariances: Matrix,
) -> None:  # fmt: skip
    for i in range(len(Q)):
        heaviest = root_weights(rows, Q[i], gamma, left_out[i], roots)
        _weighted_moments(rows.values, roots, heaviest, buffer, means[i], covariances[i])


@kernel(exact=True)
def root_weights(rows: TrainingRows, q: Vector, gamma: float, left_out: int, roots: Vector) -> int:
    """roots_i <- √w_i, for w_i = exp(-γ ‖x_i - q‖²) times the row's own weight, over the largest.

    Dividing in the exponent keeps a far query's weights from underflowing. Returns the row that
    has the largest weight.
    """
    for i in range(0, len(roots), LANES):
        squares = broadcast(0.0)
        for j in range(len(q)):
            difference = load(rows.positions[j], i, 0.0) - q[j]
            squares += difference * difference
        store(roots, i, load(rows.log_weights, i, 0.0) - gamma * squares)
    if left_out >= 0:
        roots[left_out] = -np.inf
    top, heaviest = largest(roots), -1
    for i in range(len(roots)):
        exponent = roots[i] - top
        heaviest = max(heaviest, i if exponent == 0 else -1)
        roots[i] = exp(exponent / 2) if exponent > -300 else 0.0  # denormals are slow
    return heaviest


@kernel
def _weighted_moments(
    V: Matrix, roots: Vector, origin: int, buffer: Vector, m: Vector, C: Matrix
) -> None:
    """m = Σ w v / Σ w and C = Σ w (v - m)ᵀ (v - m) / Σ w, summed about a nearby row's values."""
    for top in range(0, len(roots), _TILE_ROWS):
        part = roots[top : top + _TILE_ROWS]
        D = matrix_at(buffer, 0, len(V), len(part))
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
