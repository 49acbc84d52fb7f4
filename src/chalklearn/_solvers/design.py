"""The design matrix A = [X - origin, 1], dense or sparse, and its products a tile at a time.

Parameters Θ have a row for each column of A, and a column for each score. Without an intercept
the last column of A is 0. A tile is a few rows of A, copied so that they stay in the cache.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics.moments import add_gram
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import sparse_affine
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple, copy, dot, fill, scale

_ORIGIN_ROWS = 256


class Design(NamedTuple):
    """A dense x_ij is rows.values[i * row_step + j * column_step], so no layout needs a copy."""

    rows: Rows
    row_step: int
    column_step: int
    origin: Vector  # a sparse X has had it subtracted already
    constant: float  # the value in the last column: 1 with an intercept, and otherwise 0

    def subsample(self, stride: int) -> "Design":
        """Return rows 0, stride, 2 stride, ..."""
        rows = self.rows._replace(spans=self.rows.spans[::stride].copy())
        return self._replace(rows=rows, row_step=self.row_step * stride)


def typical_row(X: Checked, weights: Vector) -> Vector:
    """Return a row near the mean, to subtract from X so that a large mean costs no precision.

    For a sparse X it is the first row, with zero in every column that has an empty entry. Only a
    column with no zeros can be far from zero for its spread, and so lose digits.
    """
    if sparse.issparse(X):
        origin, first = np.zeros(X.shape[1]), X.indices[: X.indptr[1]]
        if np.diff(X.indptr).min() > 0:
            is_full = np.bincount(X.indices, minlength=len(origin))[first] == X.shape[0]
            origin[first[is_full]] = X.data[: len(first)][is_full]
        return origin
    counted = np.flatnonzero(weights) if weights.any() and not weights.all() else range(len(X))
    sample = X[counted[:: len(counted) // _ORIGIN_ROWS + 1]].astype(np.float64)
    return np.asarray(sample[0] + (sample - sample[0]).mean(axis=0))


def sparse_minus(X: Checked, origin: Vector) -> Checked:
    """Return X - origin in float64. The origin is zero in any column that has an empty entry."""
    values = X.data - origin[X.indices] if origin.any() else X.data.astype(np.float64, copy=False)
    return sparse.csr_array((values, X.indices, X.indptr), X.shape)


def design_of(X: Checked, origin: Vector, has_intercept: bool) -> Design:
    """Return the design matrix of X. A dense X is not copied, whatever its layout."""
    if sparse.issparse(X):
        return Design(as_rows(sparse_minus(X, origin)), 0, 0, origin, float(has_intercept))
    order: Any = "F" if X.flags.f_contiguous and not X.flags.c_contiguous else "C"
    values = read_only(np.require(X, None, [order, "A"]).ravel(order))
    rows = as_rows(np.empty((0, X.shape[1]), X.dtype))._replace(values=values)
    row_step, column_step = (1, len(X)) if order == "F" else (X.shape[1], 1)
    return Design(rows, row_step, column_step, origin, float(has_intercept))


@kernel(exact=True)
def load_rows(A: Design, first: int, tile: Matrix) -> None:
    """tile <- the rows of A from `first` on"""
    d, values, origin = len(A.origin), A.rows.values, A.origin
    if A.rows.is_sparse:
        fill(flat(tile), 0.0)
        for i in range(len(tile)):
            for p in range(A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]):
                tile[i, A.rows.columns[p]] = values[p]
    elif A.column_step == 1:
        for i in range(len(tile)):
            x, a = values[(first + i) * A.row_step :], tile[i]
            for j in range(d):
                a[j] = x[j] - origin[j]
    else:
        for j in range(d):
            x = values[first * A.row_step + j * A.column_step :]
            for i in range(len(tile), 2 * len(tile), 8):  # the next tile's part of this column
                prefetch(x, i * A.row_step)
            for i in range(len(tile)):
                tile[i, j] = x[i * A.row_step] - origin[j]
    for i in range(len(tile)):
        tile[i, d] = A.constant


@kernel
def multiply_rows(A: Design, first: int, Theta: Matrix, tile: Matrix, Z: Matrix) -> None:
    """Z <- A Θ for the rows from `first` on. Dense rows are left in `tile`."""
    if A.rows.is_sparse:
        sparse_affine(A.rows, first, Theta, Theta[len(A.origin)], Z)
        return
    load_rows(A, first, tile[: len(Z)])
    if Z.shape[1] > 1:
        multiply(tile[: len(Z)], Theta, Z)
        return
    for i in range(len(Z)):
        Z[i, 0] = dot(tile[i], flat(Theta))


@kernel
def _add_rows(A: Design, following: int, c: Vector, tile: Matrix, g: Vector) -> None:
    """g += Σ_i c_i tile_i, four rows at a time. Meanwhile the rows that follow are fetched."""
    n, values = len(c) // 4 * 4, A.rows.values
    for i in range(0, n, 4):
        for row in range(following + i, following + i + 4):
            for j in range(0, len(g) if A.column_step == 1 else 0, 8):
                prefetch(values, row * A.row_step + j)
        a0, a1, a2, a3 = tile[i], tile[i + 1], tile[i + 2], tile[i + 3]
        c0, c1, c2, c3 = c[i], c[i + 1], c[i + 2], c[i + 3]
        for j in range(len(g)):
            g[j] += c0 * a0[j] + c1 * a1[j] + c2 * a2[j] + c3 * a3[j]
    for i in range(n, len(c)):
        add_multiple(c[i], tile[i], g)


@kernel
def add_transposed_product(A: Design, first: int, tile: Matrix, D: Matrix, G: Matrix) -> None:
    """G += Aᵀ D, for the rows that `multiply_rows` has just read."""
    if not A.rows.is_sparse:
        if D.shape[1] == 1:
            _add_rows(A, first + len(D), flat(D), tile, flat(G))
        else:
            multiply_add(tile[: len(D)].T, D, G)
        return
    for i in range(len(D)):
        start, stop = A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]
        values, columns = A.rows.values[start:stop], A.rows.columns[start:stop]
        if D.shape[1] == 1:
            add_sparse_multiple(D[i, 0], values, columns, flat(G))
        else:
            for p in range(len(values)):
                add_multiple(values[p], D[i], G[columns[p]])
        add_multiple(A.constant, D[i], G[len(A.origin)])


@kernel
def add_moments(A: Design, first: int, c: Vector, tile: Matrix, sums: Matrix) -> None:
    """sums[0, j] += Σ_i c_i a_ij and sums[1, j] += Σ_i c_i a_ij², for all but the last column"""
    of_values, of_squares = sums[0], sums[1]
    for i in range(len(c)):
        if c[i] == 0:
            continue
        if A.rows.is_sparse:
            for p in range(A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]):
                j, a = np.uint32(A.rows.columns[p]), A.rows.values[p]
                of_values[j] += c[i] * a
                of_squares[j] += c[i] * a * a
        else:
            load_rows(A, first + i, tile[:1])
            for k in range(len(of_values)):
                of_values[k] += c[i] * tile[0, k]
                of_squares[k] += c[i] * tile[0, k] * tile[0, k]


@kernel
def add_scaled_gram(A: Design, first: int, F: Matrix, tile: Matrix, B: Matrix, G: Matrix) -> None:
    """G += Bᵀ B, where row i of B is [F_i0 a_i, F_i1 a_i, ...]."""
    for top in range(0, len(F), len(B)):
        n = min(len(B), len(F) - top)
        load_rows(A, first + top, tile[:n])
        for i in range(n):
            parts = matrix_at(B[i], 0, F.shape[1], tile.shape[1])
            for k in range(len(parts)):
                copy(tile[i], parts[k])
                scale(F[top + i, k], parts[k])
        add_gram(B[:n], G)


@kernel
def add_sparse_gram(A: Design, first: int, f: Vector, G: Matrix) -> None:
    """G += Σ_i f_i² a_i a_iᵀ on and above the diagonal, from each pair of a sparse row's entries"""
    d = len(A.origin)
    for i in range(len(f)):
        start, stop = A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]
        values, columns, h = A.rows.values[start:stop], A.rows.columns[start:stop], f[i] * f[i]
        for p in range(len(values)):
            add_sparse_multiple(h * values[p], values[p:], columns[p:], G[columns[p]])
            G[columns[p], d] += h * values[p] * A.constant
        G[d, d] += h * A.constant
