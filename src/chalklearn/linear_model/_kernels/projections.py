"""The three matrix products of leave-one-out, on a tile of rows that stays in the cache."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.products import multiply
from chalklearn._numerics.streaming import prefetch_ahead
from chalklearn._numerics.tall_gram import centre_row
from chalklearn._numerics.tiles import TILE_ROWS


class Projections(NamedTuple):
    """With U = (X − mean) to_U, the products are E = U to_E and H = U² to_H."""

    mean: Vector
    to_U: Matrix
    to_E: Matrix
    to_H: Matrix


class Tile(NamedTuple):
    centred: Matrix
    U: Matrix
    E: Matrix
    H: Matrix


def new_projections(mean: Vector, *matrices: Matrix) -> Projections:
    """Pad each matrix with columns of zeros, so that its rows start on cache lines."""
    padded = _aligned_matrices([M.shape for M in matrices])
    for M, copy in zip(matrices, padded, strict=True):
        copy[:, : M.shape[1]] = M
    return Projections(mean, *padded)


def new_tile(P: Projections) -> Tile:
    height = TILE_ROWS * (8 if P.to_U.size < 2**16 else 32)  # more, if to_U must come from memory
    return Tile(*_aligned_matrices([(height, M.shape[-1]) for M in P]))


def _aligned_matrices(shapes: list[tuple[int, ...]]) -> list[Matrix]:
    shapes = [(n, -(-width // LANES) * LANES) for n, width in shapes]
    buffer, matrices = aligned_zeros(sum(n * width for n, width in shapes), np.float64), []
    for n, width in shapes:
        matrices.append(buffer[: n * width].reshape(n, width))
        buffer = buffer[n * width :]
    return matrices


@kernel
def project(X: Matrix, top: int, P: Projections, tile: Tile) -> int:
    """Fill the tile for the rows of X from `top` on, and return how many those are."""
    n, d, rank = min(len(tile.U), len(X) - top), len(P.mean), len(P.to_E)
    for i in range(n):
        prefetch_ahead(X, top + i, 1)
        centre_row(X[top + i], P.mean, 1.0, tile.centred[i])
    multiply(tile.centred[:n, :d], P.to_U, tile.U[:n])
    multiply(tile.U[:n, :rank], P.to_E, tile.E[:n])
    for i in range(n):
        u = tile.U[i]
        for j in range(rank):
            u[j] *= u[j]
    multiply(tile.U[:n, :rank], P.to_H, tile.H[:n])
    return n
