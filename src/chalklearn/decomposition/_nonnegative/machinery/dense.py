"""Sums over every entry of X, in tiles that stay in the cache. Sparse rows are filled in."""

from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Real, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rows import Rows, add_row
from chalklearn._numerics.vectors import add_multiple, copy, fill
from chalklearn.decomposition._nonnegative.objective import divergence, split_derivative

TILE_HEIGHT, TILE_WIDTH = 48, 256
_TERMS = 2048  # that are summed in one run: a longer one would lose float32's digits


class Tiles(NamedTuple):
    """Buffers for a tile of X, the same tile of Y = A Bᵀ, and its product with B."""

    x: Matrix
    y: Matrix
    product: Matrix


@kernel
def products(X: Rows, B: Matrix, N: Matrix, buffer: Matrix) -> None:
    """N <- X B"""
    multiply(X.dense[:, :_TERMS], B[:_TERMS], N)
    for j in range(_TERMS, len(B), _TERMS):
        _add_product(X.dense[:, j : j + _TERMS], B[j : j + _TERMS], N, buffer)


@kernel
def gram(B: Matrix, G: Matrix, buffer: Matrix) -> None:
    """G <- Bᵀ B"""
    fill(flat(G), 0)
    for j in range(0, len(B), _TERMS):
        _add_product(B[j : j + _TERMS].T, B[j : j + _TERMS], G, buffer)


@kernel
def totals(B: Matrix, sums: Vector) -> None:
    """sums += Σ_j b_j, over B's rows"""
    for j in range(len(B)):
        for t in range(len(sums)):
            sums[t] += B[j, t]


@kernel
def gradient_parts(
    X: Rows, A: Matrix, B: Matrix, Bt: Matrix, beta: float, least: Real,
    N: Matrix, D: Matrix, tiles: Tiles,
) -> None:  # fmt: skip
    """N += (X ∘ Y^(β−2)) B, and unless β = 1, D += Y^(β−1) B"""
    for i in range(0, len(A), TILE_HEIGHT):
        for j in range(0, len(B), TILE_WIDTH):
            x, y = _tile(X, A, Bt, i, j, tiles)
            split_derivative(flat(x), flat(y), beta, least)
            part, buffer = B[j : j + TILE_WIDTH], tiles.product[: len(x)]
            _add_product(x, part, N[i : i + TILE_HEIGHT], buffer)
            if beta != 1:
                _add_product(y, part, D[i : i + TILE_HEIGHT], buffer)


@kernel
def divergences(
    X: Rows, A: Matrix, Bt: Matrix, beta: float, least: Real, result: Vector, tiles: Tiles
) -> None:
    """result_i += Σ_j d_β(x_ij, y_ij)"""
    for i in range(0, len(A), TILE_HEIGHT):
        for j in range(0, Bt.shape[1], TILE_WIDTH):
            x, y = _tile(X, A, Bt, i, j, tiles)
            for r in range(len(x)):
                result[i + r] += divergence(x[r], y[r], beta, least)


@kernel
def _tile(X: Rows, A: Matrix, Bt: Matrix, i: int, j: int, tiles: Tiles) -> tuple[Matrix, Matrix]:
    """Return the tiles of X and of Y whose first entry is (i, j)."""
    height, width = min(len(A) - i, TILE_HEIGHT), min(Bt.shape[1] - j, TILE_WIDTH)
    x, y = matrix_at(flat(tiles.x), 0, height, width), matrix_at(flat(tiles.y), 0, height, width)
    for r in range(height):
        if X.is_sparse:
            fill(x[r], 0)
            add_row(X, i + r, j, 1.0, x[r])
        else:
            copy(X.dense[i + r][j : j + width], x[r])
    multiply(A[i : i + height], Bt[:, j : j + width], y)
    return x, y


@kernel
def _add_product(A: Matrix, B: Matrix, C: Matrix, buffer: Matrix) -> None:
    """C += A B, with the product summed apart from C"""
    multiply(A, B, buffer)
    add_multiple(1, flat(buffer), flat(C))
