"""The loss of a linear model, L(Θ) = Σ_i w_i ℓ(y_i, z_i), where row a_i has the scores z_i = a_i Θ.

By the chain rule, its derivatives follow from those of ℓ in z. With one score for each row,

    g = Aᵀ δ,            where δ_i = w_i ∂ℓ/∂z
    H = Aᵀ diag(h) A,    where h_i = w_i ∂²ℓ/∂z²

A subclass defines ℓ. This module sums over blocks of rows, on threads.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._numerics.vectors import dot
from chalklearn._solvers import design
from chalklearn._solvers.singleton_columns import Merged, merge_singletons

_BLOCK_WORK = 2**19  # multiplications: about a third of a millisecond
_MAX_BLOCKS = 64
TILE_ROWS = 96


@dataclass
class LinearLoss:
    """A subclass writes `add_gradient`. Its ℓ must be convex in z, and at least 0.

    The weights w sum to 1, so L is a mean. While the gradient is computed, each row saves in P what
    the Hessian will need. Ordinarily a row has one score, and saves ∂²ℓ/∂z². If the scores pass
    through a sigmoid or softmax, it saves the probabilities p, since the Hessian of ℓ is
    diag(p) - p pᵀ. Such a loss sets `is_softmax`, and overrides `curvatures` and `hessian`.
    """

    A: design.Design
    y: Array
    weights: Vector
    n_scores: int
    n_jobs: int | None
    is_softmax: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.n_rows, self.shape = len(self.y), (len(self.A.origin) + 1, self.n_scores)
        # The cost of a row, in dense entries. A sparse entry costs several.
        spans = self.A.rows.spans
        self._row_cost = 16 + float(3 * np.diff(spans).mean() if len(spans) else self.shape[0])
        self._block_sums, self._samples = np.empty(0), dict[int, Any]()

    @property
    def is_smooth(self) -> bool:
        """Whether ℓ is defined for every z, with a curvature that never jumps."""
        return True

    def add_gradient(self, rows: slice, Theta: Matrix, P: Matrix, G: Matrix) -> float:
        """For one block of rows: add Aᵀ δ to G, fill in their rows of P, and return Σ w ℓ."""
        raise NotImplementedError

    def curvatures(self, w: Matrix | float, P: Matrix) -> Matrix:
        """h_k = w ∂²ℓ/∂z_k², for each row and score"""
        return w * P

    def value_and_gradient(self, Theta: Matrix) -> tuple[float, Matrix, Matrix]:
        """Return L, g and P."""
        P = np.empty((self.n_rows, self.n_scores))

        def add(rows: slice, sums: Vector) -> None:
            sums[-1] = self.add_gradient(rows, Theta, P[rows], sums[:-1].reshape(self.shape))

        sums = self._sum(add, (Theta.size + 1,))
        return float(sums[-1]), sums[:-1].reshape(self.shape), P

    def hessian(self, P: Matrix, stride: int = 1) -> Matrix:
        """Return H, estimated from every stride-th row."""
        return self.hessian_blocks(P, stride)[0]

    def hessian_blocks(self, P: Matrix, stride: int = 1) -> list[Matrix]:
        """Return H_kk = Aᵀ diag(h_k) A for each score k, estimated from every stride-th row."""
        sample = self.subsample(stride)
        return list(map(sample.gram, self.curvatures(sample.weights[:, None], P[::stride]).T))

    def hessian_times(self, P: Matrix, V: Matrix) -> Matrix:
        """Return H V, without forming H."""

        def add(rows: slice, G: Matrix) -> None:
            given = self.weights[rows], P[rows], self.is_softmax, V
            _add_hessian_times(self.A, rows.start, *given, *self.workspace(), G)

        return self._sum(add, self.shape)

    def curvature_moments(self, P: Matrix) -> tuple[float, Matrix]:
        """Return Σ h and the `column_moments` under h, which is averaged over the scores."""
        h = self.weights * self.curvatures(1.0, P).mean(axis=1)
        return float(h.sum()), self.column_moments(h)

    def column_moments(self, c: Vector) -> Matrix:
        """Return Σ_i c_i a_ij and Σ_i c_i a_ij², for each column j but the intercept's."""

        def add(rows: slice, sums: Matrix) -> None:
            design.add_moments(self.A, rows.start, c[rows], np.empty((1, self.shape[0])), sums)

        return self._sum(add, (2, self.shape[0] - 1), passes=1)

    def gram(self, h: Vector) -> Matrix:
        """Return Aᵀ diag(h) A, for h >= 0."""
        width, h = self.shape[0], np.ascontiguousarray(h)
        by_pairs = self.A.rows.is_sparse and self._row_cost < 16 + 0.75 * width

        def add(rows: slice, G: Matrix) -> None:
            if by_pairs:
                return design.add_sparse_gram(self.A, rows.start, h[rows], G)
            tile = np.empty((TILE_ROWS, width))
            return design.add_weighted_gram(self.A, rows.start, h[rows], tile, G)

        passes = self._row_cost / 12 if by_pairs else 1 + width**2 / (8 * self._row_cost)
        design.mirror(G := self._sum(add, (width, width), passes))
        return G

    def scores(self, Theta: Matrix) -> Matrix:
        """Z = A Θ"""
        Z = np.empty((self.n_rows, self.n_scores))

        def fill(rows: slice, _: Vector) -> None:
            _multiply(self.A, rows.start, Theta, self.workspace()[0], Z[rows])

        self._sum(fill, (1,))
        return Z

    def least_size(self, is_penalised: bool) -> float:
        """Return the least size that a test of convergence, which is relative to f, gives to f.

        With no penalty f can tend to 0, and a test relative to f alone would never be met.
        """
        return 1e-300 if is_penalised else 1.0

    def subsample(self, stride: int) -> Self:
        """Return the loss of every stride-th row, weighted so that it estimates the whole."""
        if stride == 1:
            return self
        if stride not in self._samples:
            y, weights = self.y[::stride].copy(), self.weights[::stride] * stride
            self._samples = {
                stride: replace(self, A=self.A.subsample(stride), y=y, weights=weights)
            }
        return cast(Self, self._samples[stride])

    @cached_property
    def merged(self) -> Merged | None:
        """This loss on fewer columns, if many of its sparse columns have only one entry."""
        return merge_singletons(self) if self.A.rows.is_sparse else None

    def workspace(self) -> tuple[Matrix, Matrix, Matrix]:
        """Return buffers for a tile: a few rows of A that stay in the cache, their z, and δ."""
        tile = np.empty((0 if self.A.rows.is_sparse else TILE_ROWS, self.shape[0]))
        return tile, np.empty((TILE_ROWS, self.n_scores)), np.empty((TILE_ROWS, self.n_scores))

    def _sum(
        self, add: Callable[[slice, Array], None], shape: tuple[int, ...], passes: float = 0
    ) -> Array:
        """Add up a statistic over blocks of rows. The blocks do not depend on the threads.

        `passes` is its cost in passes over A, if that differs from the cost of a gradient.
        """
        n, size = self.n_rows, math.prod(shape)
        work = n * self._row_cost * (passes or 1 + self.n_scores / 4)
        if (most := min(_MAX_BLOCKS, work // max(_BLOCK_WORK, 12 * size), 2**24 // size)) < 2:
            add(slice(0, n), total := np.zeros(shape))
            return total
        n_blocks = 1 << int(most).bit_length() - 1  # a power of two
        if len(self._block_sums) < n_blocks * size:  # kept, since fresh memory is slow to touch
            self._block_sums = np.empty(n_blocks * size)
        sums = self._block_sums[: n_blocks * size].reshape(n_blocks, *shape)

        def sum_block(block: int) -> None:
            sums[block] = 0
            add(slice(block * n // n_blocks, (block + 1) * n // n_blocks), sums[block])

        parallel_map(sum_block, range(n_blocks), self.n_jobs)
        return np.asarray(sums.sum(axis=0))


@kernel
def _multiply(A: design.Design, first: int, Theta: Matrix, tile: Matrix, Z: Matrix) -> None:
    """Z <- A Θ, for the rows from `first` on"""
    for top in range(0, len(Z), TILE_ROWS):
        design.multiply_rows(A, first + top, Theta, tile, Z[top : top + TILE_ROWS])


@kernel
def _add_hessian_times(
    A: design.Design, first: int, w: Vector, P: Matrix, is_softmax: bool, V: Matrix,
    tile: Matrix, Z: Matrix, D: Matrix, G: Matrix,
) -> None:  # fmt: skip
    """G += H V, which is Aᵀ D for the D whose row d is w times the Hessian of ℓ times z = a V.

    So d = w P z for one ordinary score, and d_k = w p_k (z_k - p·z) after a sigmoid or softmax.
    """
    for top in range(0, len(w), len(Z)):
        n = min(len(Z), len(w) - top)
        design.multiply_rows(A, first + top, V, tile, Z[:n])
        for i in range(n):
            p = P[top + i]
            mean = dot(p, Z[i]) if is_softmax else 0.0
            for k in range(len(p)):
                D[i, k] = w[top + i] * p[k] * (Z[i, k] - mean)
        design.add_transposed_product(A, first + top, tile, D[:n], G)
