"""The logistic model's loss and its derivatives, each a sum over blocks of rows.

With two classes there is one score z = a·θ, and P(y = 1) = σ(z). With more there is a score for
each, and p = softmax(z). Row weights w sum to 1, so the loss is a mean.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.elementary import sigmoid, softplus
from chalklearn._numerics.moments import add_gram, mirrored
from chalklearn._numerics.softmax import softmax
from chalklearn._numerics.vectors import copy, dot, scale
from chalklearn.linear_model._design import (
    Design,
    add_powers,
    add_transposed_times,
    load,
    times,
)

_BLOCK_WORK = 2**19  # multiplications: about a third of a millisecond
_MOST_BLOCKS = 64
_TILE_ROWS = 96


class Range(NamedTuple):
    least: float
    most: float

    def merge(self, other: "Range") -> "Range":
        return Range(min(self.least, other.least), max(self.most, other.most))


class Likelihood:
    """Rows with their class numbers and weights. P is what `loss_and_gradient` says of each."""

    def __init__(
        self, X: Design, labels: Indices, weights: Vector, n_classes: int, n_jobs: int | None
    ) -> None:
        self.X, self.labels, self.weights, self.n_jobs = X, labels, weights, n_jobs
        self.origin, self.constant, self.is_sparse = X.origin, X.constant, X.rows.is_sparse
        self.n_rows, self.n_classes = len(labels), n_classes
        self.shape = len(X.origin) + 1, n_classes if n_classes > 2 else 1
        self._parts = np.empty(0)

    def every(self, stride: int) -> "Likelihood":
        """Return a sample of the rows, which stands for them all."""
        if stride == 1:
            return self
        labels, weights = self.labels[::stride].copy(), self.weights[::stride] * stride
        return Likelihood(self.X.every(stride), labels, weights, self.n_classes, self.n_jobs)

    def class_shares(self) -> Vector:
        return np.bincount(self.labels, self.weights, self.n_classes)

    def loss_and_gradient(self, Theta: Matrix) -> tuple[float, Matrix, Matrix]:
        """Return Σ w loss, Aᵀ w (p - y), and P."""
        P = np.empty((len(self.labels), self.shape[1]))

        def add(rows: slice, sums: Vector) -> None:
            given = self.labels[rows], self.weights[rows], Theta, *self._scratch(), P[rows]
            sums[-1] = _add_gradient(self.X, rows.start, *given, sums[:-1].reshape(self.shape))

        sums = self._sum(add, (Theta.size + 1,))
        return float(sums[-1]), sums[:-1].reshape(self.shape), P

    def hessian_times(self, P: Matrix, V: Matrix) -> Matrix:
        """Return H V, without forming H."""

        def add(rows: slice, G: Matrix) -> None:
            given = self.weights[rows], P[rows], V, *self._scratch()
            _add_hessian_times(self.X, rows.start, *given, G)

        return self._sum(add, self.shape)

    def hessian_blocks(self, P: Matrix, stride: int = 1) -> list[Matrix]:
        """Return H_kk = Aᵀ diag(w p_k (1 - p_k)) A for each score k, from every stride-th row."""
        if stride > 1:
            return self.every(stride).hessian_blocks(P[::stride])
        roots = np.sqrt(self.weights[:, None] * P * (1 - P))
        return [self._gram(roots[:, [k]]) for k in range(self.shape[1])]

    def hessian(self, P: Matrix, stride: int = 1) -> Matrix:
        """Return H, in the order of Θ.ravel(). Between two scores it is -Aᵀ diag(w p_k p_l) A."""
        if stride > 1:
            return self.every(stride).hessian(P[::stride])
        blocks, (width, K) = self.hessian_blocks(P), self.shape
        if K == 1:
            return blocks[0]
        H = -self._gram(np.sqrt(self.weights[:, None]) * P).reshape(K, width, K, width)
        H[range(K), :, range(K)] = blocks
        return H.transpose(1, 0, 3, 2).reshape(K * width, K * width)

    def curvature_sums(self, P: Matrix) -> tuple[float, Matrix]:
        """Return Σ c and the `column_sums`, for c = w times the mean of p_k (1 - p_k)."""
        c = self.weights * (P * (1 - P)).mean(axis=1)
        return float(c.sum()), self.column_sums(c)

    def column_sums(self, c: Vector) -> Matrix:
        """Return Σ c x and Σ c x² for each column."""

        def add(rows: slice, sums: Matrix) -> None:
            add_powers(self.X, rows.start, c[rows], np.empty((1, self.shape[0])), sums)

        return self._sum(add, (2, self.shape[0] - 1), work=1)

    def margin_range(self, Theta: Matrix) -> Range:
        margins = self._margins(Theta)
        return Range(margins.min(initial=np.inf), margins.max(initial=-np.inf))

    def _margins(self, Theta: Matrix) -> Matrix:
        """Return z_y - z_k: by how much each weighted row's own class outscores each other one."""
        Z, tile = np.empty((len(self.labels), self.shape[1])), self._scratch()[0]
        _all_scores(self.X, Theta, tile, Z)
        if self.shape[1] == 1:
            return np.asarray(np.where(self.labels[:, None], Z, -Z)[self.weights > 0])
        is_own = self.labels[:, None] == np.arange(self.shape[1])
        others = Z[~is_own].reshape(len(Z), -1)
        return np.asarray((Z[is_own][:, None] - others)[self.weights > 0])

    def _gram(self, factors: Matrix) -> Matrix:
        width, factors = self.shape[0] * factors.shape[1], np.ascontiguousarray(factors)

        def add(rows: slice, G: Matrix) -> None:
            tile, B = np.empty((_TILE_ROWS, self.shape[0])), np.empty((_TILE_ROWS, width))
            _add_scaled_gram(self.X, rows.start, factors[rows], tile, B, G)

        return mirrored(self._sum(add, (width, width), work=width**2 / (8 * self._row_size)))

    def _scratch(self) -> tuple[Matrix, Matrix, Matrix]:
        tile = np.empty((0 if self.X.rows.is_sparse else _TILE_ROWS, self.shape[0]))
        return tile, np.empty((_TILE_ROWS, self.shape[1])), np.empty((_TILE_ROWS, self.shape[1]))

    @cached_property
    def _row_size(self) -> float:
        """Return the cost of a row, in dense entries. A sparse entry costs several."""
        spans = self.X.rows.spans
        return 16 + float(3 * np.diff(spans).mean() if len(spans) else self.shape[0])

    def _sum(
        self, add: Callable[[slice, Array], None], shape: tuple[int, ...], work: float | None = None
    ) -> Array:
        """Add up a statistic over blocks of rows, which depend on the shapes alone."""
        n, size = len(self.labels), math.prod(shape)
        total = n * self._row_size * (work or 1 + self.shape[1] / 4)
        most = min(_MOST_BLOCKS, total // max(_BLOCK_WORK, 12 * size), 2**24 // size)
        n_blocks = 1 << max(int(most).bit_length() - 1, 0)
        if len(self._parts) < n_blocks * size:  # kept, since fresh memory is slow to touch
            self._parts = np.empty(n_blocks * size)
        parts = self._parts[: n_blocks * size].reshape(n_blocks, *shape)

        def fill_part(block: int) -> None:
            parts[block] = 0
            add(slice(block * n // n_blocks, (block + 1) * n // n_blocks), parts[block])

        parallel_map(fill_part, range(n_blocks), self.n_jobs)
        return np.asarray(sum(parts[1:], parts[0]) if n_blocks > 1 else parts[0].copy())


@kernel
def binary_loss(z: Vector, y: Indices, w: Vector, q: Vector, delta: Vector) -> float:
    """Return Σ w ln(1 + e^-m), for margins m = ±z. q = σ(-m) is the wrong class's probability.

    δ = w ∂loss/∂z = w (σ(z) - y) = ∓ w q
    """
    loss = 0.0
    for i in range(len(z)):
        sign = 1.0 if y[i] else -1.0
        loss += w[i] * softplus(-sign * z[i])
        q[i] = sigmoid(-sign * z[i])
        delta[i] = -sign * w[i] * q[i]
    return loss


@kernel
def multinomial_loss(Z: Matrix, y: Indices, w: Vector, P: Matrix, D: Matrix) -> float:
    """Return -Σ w ln p_y.

    δ_k = w ∂loss/∂z_k = w (p_k - [k = y])
    """
    softmax(Z, P)
    loss = 0.0
    for i in range(len(Z)):
        others = 0.0  # 1 - p_y, summed so that it keeps its digits when it is tiny
        for k in range(Z.shape[1]):
            D[i, k] = w[i] * P[i, k]
            others += P[i, k] if k != y[i] else 0.0
        D[i, y[i]] = -w[i] * others
        loss += w[i] * (others + others * others / 2 if others < 1e-6 else -Z[i, y[i]])
    return loss


@kernel
def loss_of(Z: Matrix, y: Indices, w: Vector, P: Matrix, D: Matrix) -> float:
    if Z.shape[1] == 1:
        return binary_loss(flat(Z), y, w, flat(P), flat(D))
    return multinomial_loss(Z, y, w, P, D)


@kernel
def _add_gradient(
    X: Design, first: int, y: Indices, w: Vector, Theta: Matrix,
    tile: Matrix, Z: Matrix, D: Matrix, P: Matrix, G: Matrix,
) -> float:  # fmt: skip
    """G += Aᵀ δ, reading each row once for both its score and its share of the gradient."""
    loss = 0.0
    for top in range(0, len(y), len(Z)):
        n = min(len(Z), len(y) - top)
        times(X, first + top, Theta, tile, Z[:n])
        loss += loss_of(Z[:n], y[top:], w[top:], P[top : top + n], D[:n])
        add_transposed_times(X, first + top, tile, D[:n], G)
    return loss


@kernel
def _add_hessian_times(
    X: Design, first: int, w: Vector, P: Matrix, V: Matrix,
    tile: Matrix, Z: Matrix, D: Matrix, G: Matrix,
) -> None:  # fmt: skip
    """G += Aᵀ δ, where z = a V and δ_k = w p_k (z_k - p·z). With one score, δ = w q (1 - q) z."""
    for top in range(0, len(w), len(Z)):
        n = min(len(Z), len(w) - top)
        times(X, first + top, V, tile, Z[:n])
        for i in range(n):
            p, mean = P[top + i], dot(P[top + i], Z[i])
            for k in range(len(p)):
                D[i, k] = w[top + i] * p[k] * (Z[i, k] - mean)
        add_transposed_times(X, first + top, tile, D[:n], G)


@kernel
def _add_scaled_gram(X: Design, first: int, F: Matrix, tile: Matrix, B: Matrix, G: Matrix) -> None:
    """G += Bᵀ B, where row i of B is [F_i0 a_i, F_i1 a_i, ...]."""
    for top in range(0, len(F), len(B)):
        n = min(len(B), len(F) - top)
        load(X, first + top, tile[:n])
        for i in range(n):
            parts = matrix_at(B[i], 0, F.shape[1], tile.shape[1])
            for k in range(len(parts)):
                copy(tile[i], parts[k])
                scale(F[top + i, k], parts[k])
        add_gram(B[:n], G)


@kernel
def _all_scores(X: Design, Theta: Matrix, tile: Matrix, Z: Matrix) -> None:
    for top in range(0, len(Z), _TILE_ROWS):
        times(X, top, Theta, tile, Z[top : top + _TILE_ROWS])
