"""Sums along the rows of a block X ≈ Y = A Bᵀ, dense or sparse. Y is never held whole."""

from functools import cached_property

import numpy as np

from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.decomposition._nonnegative.machinery import dense, stored
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.objective import least_value


class FixedFactor:
    """B, with what is derived from it once for all the blocks."""

    def __init__(self, B: Matrix) -> None:
        self.B, self.least = B, least_value(B.dtype)

    @cached_property
    def gram(self) -> Matrix:
        """Bᵀ B"""
        G = np.empty((self.B.shape[1], self.B.shape[1]), self.B.dtype)
        dense.gram(self.B, G, np.empty_like(G))
        return G

    @cached_property
    def totals(self) -> Vector:
        """Σ_j b_j, over B's rows, in float64"""
        dense.totals(self.B, sums := np.zeros(self.B.shape[1]))
        return sums

    @cached_property
    def transposed(self) -> Matrix:
        return np.ascontiguousarray(self.B.T)

    def products(self, X: Rows) -> Matrix:
        """X B"""
        N = np.empty((len(X.spans if X.is_sparse else X.dense), self.B.shape[1]), self.B.dtype)
        if X.is_sparse:
            stored.products(X, self.B, N)
        else:
            dense.products(X, self.B, N, np.empty_like(N))
        return N

    def gradient_parts(self, X: Rows, A: Matrix, beta: float) -> tuple[Matrix, Matrix]:
        """Return (X ∘ Y^(β−2)) B and Y^(β−1) B."""
        N, D = np.zeros(A.shape, A.dtype), np.zeros(A.shape, A.dtype)
        if X.is_sparse and beta == 1:
            stored.ratio_products(X, A, self.B, self.least, N, np.empty(len(self.B)))
        else:
            B, Bt = self.B, self.transposed
            dense.gradient_parts(X, A, B, Bt, beta, self.least, N, D, self._tiles(A))
        if beta == 1:
            D[:] = self.totals
        return N, D

    def divergences(self, X: Rows, A: Matrix, beta: float) -> Vector:
        """Σ_j d_β(x_ij, y_ij), for each row i"""
        result = np.zeros(len(A))
        if not X.is_sparse or beta not in (1, 2):
            dense.divergences(X, A, self.transposed, beta, self.least, result, self._tiles(A))
        elif beta == 2:
            stored.squared_errors(X, A, self.gram, self.products(X), result)
        else:
            stored.kullback_leiblers(
                X, A, self.B, self.totals, self.least, result, np.empty(len(self.B))
            )
        return result

    def _tiles(self, A: Matrix) -> dense.Tiles:
        height, width = min(len(A), dense.TILE_HEIGHT), min(len(self.B), dense.TILE_WIDTH)
        new = aligned_zeros if height * width > 4096 else np.empty  # aligning takes 3 µs
        x, y = new((height, width), A.dtype), new((height, width), A.dtype)
        return dense.Tiles(x, y, np.empty((height, A.shape[1]), A.dtype))


def divergences(X: Blocks, A: Matrix, B: FixedFactor, beta: float) -> Vector:
    """Σ_j d_β(x_ij, y_ij), for each row i of all the blocks"""
    return np.concatenate(X.map(lambda rows, block: B.divergences(block, A[rows], beta)))


def products(X: Blocks, B: FixedFactor) -> Matrix:
    """X B, for all the blocks"""
    return np.concatenate(X.map(lambda _, block: B.products(block)))
