"""The design matrix A = [X - origin, 1], dense or sparse, and its products a tile at a time.

Parameters Θ have a row for each column of A, and a column for each score. Without an intercept
the last column of A is 0. A tile is a few rows of A, which stay in the cache while they are used.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import sparse_affine
from chalklearn._numerics.tall_gram import add_gram
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple, dot, fill, scale, total
from chalklearn._solvers import matrix_vector

_ORIGIN_ROWS = 256
_ROWS_AHEAD = 8  # how far ahead a row is prefetched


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
            matrix_vector.prefetch_run(x, _ROWS_AHEAD * A.row_step, d)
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
    """Z <- A Θ for the rows from `first` on. Dense rows that it copies are left in `tile`."""
    if A.rows.is_sparse:
        sparse_affine(A.rows, first, Theta, Theta[len(A.origin)], Z)
    elif Z.shape[1] == 1 and min(A.row_step, A.column_step) == 1:
        values, theta, z = A.rows.values[first * A.row_step :], flat(Theta), flat(Z)
        fill(z, A.constant * theta[len(A.origin)])
        if A.column_step == 1:
            matrix_vector.rows_times(values, A.row_step, A.origin, theta, z)
        else:
            matrix_vector.columns_times(values, A.column_step, A.origin, theta, z)
    else:
        load_rows(A, first, tile[: len(Z)])
        if Z.shape[1] > 1:
            multiply(tile[: len(Z)], Theta, Z)
            return
        for i in range(len(Z)):
            Z[i, 0] = dot(tile[i], flat(Theta))


@kernel
def add_transposed_product(A: Design, first: int, tile: Matrix, D: Matrix, G: Matrix) -> None:
    """G += Aᵀ D, for the rows that `multiply_rows` has just read."""
    if A.rows.is_sparse:
        _add_sparse_rows(A, first, D, G)
    elif D.shape[1] == 1 and min(A.row_step, A.column_step) == 1:
        values, delta, g = A.rows.values[first * A.row_step :], flat(D), flat(G)
        g[len(A.origin)] += A.constant * total(delta)
        if A.column_step == 1:
            matrix_vector.add_rows(values, A.row_step, A.origin, delta, g)
        else:
            matrix_vector.add_by_columns(values, A.column_step, A.origin, delta, g)
    else:
        multiply_add(tile[: len(D)].T, D, G)


@kernel
def _add_sparse_rows(A: Design, first: int, D: Matrix, G: Matrix) -> None:
    for i in range(len(D)):
        start, stop = A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]
        values, columns = A.rows.values[start:stop], A.rows.columns[start:stop]
        if D.shape[1] == 1:
            add_sparse_multiple(D[i, 0], values, columns, flat(G))
        else:
            for p in range(len(values)):
                add_multiple(values[p], D[i], G[columns[p]])
    for k in range(D.shape[1]):
        G[len(A.origin), k] += A.constant * total(D[:, k])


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
def add_weighted_gram(A: Design, first: int, h: Vector, B: Matrix, G: Matrix) -> None:
    """G += Σ_i h_i a_i a_iᵀ on and above the diagonal, as Bᵀ B for a tile B of the rows √h_i a_i"""
    for top in range(0, len(h), len(B)):
        n = min(len(B), len(h) - top)
        load_rows(A, first + top, B[:n])
        for i in range(n):
            scale(np.sqrt(h[top + i]), B[i])
        add_gram(B[:n], G)


@kernel
def add_sparse_gram(A: Design, first: int, h: Vector, G: Matrix) -> None:
    """G += Σ_i h_i a_i a_iᵀ on and above the diagonal, from each pair of a sparse row's entries"""
    d = len(A.origin)
    for i in range(len(h)):
        start, stop = A.rows.spans[first + i, 0], A.rows.spans[first + i, 1]
        values, columns = A.rows.values[start:stop], A.rows.columns[start:stop]
        for p in range(len(values)):
            factor, row = h[i] * values[p], G[np.uint32(columns[p])]
            add_sparse_multiple(factor, values[p:], columns[p:], row)
            row[d] += factor * A.constant
        G[d, d] += h[i] * A.constant


@kernel
def mirror(G: Matrix) -> None:
    """Copy the entries above the diagonal to their places below it."""
    for j in range(len(G)):
        for k in range(j):
            G[j, k] = G[k, j]
