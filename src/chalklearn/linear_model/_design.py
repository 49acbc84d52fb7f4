"""The design matrix A = [X - origin, 1], dense or sparse, and its products a tile at a time.

Parameters Θ have a row for each column of A, and a column for each score. Without an intercept
the last column of A is 0.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import sparse_affine
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple, dot, fill
from chalklearn.linear_model._base import origin_of_full_columns, sparse_minus

_ORIGIN_ROWS = 256


class Design(NamedTuple):
    """A dense x_ij is rows.values[i * row_step + j * column_step], so no layout needs a copy."""

    rows: Rows
    row_step: int
    column_step: int
    origin: Vector  # a sparse X has had it subtracted already
    constant: float

    def every(self, stride: int) -> "Design":
        """Return rows 0, stride, 2 stride, ..."""
        rows = self.rows._replace(spans=self.rows.spans[::stride].copy())
        return self._replace(rows=rows, row_step=self.row_step * stride)


def typical_row(X: Checked, weights: Vector) -> Vector:
    """Return an origin to measure from, so that an offset in X costs no digits."""
    if sparse.issparse(X):
        return origin_of_full_columns(X)
    counted = np.flatnonzero(weights) if weights.any() and not weights.all() else range(len(X))
    sample = X[counted[:: len(counted) // _ORIGIN_ROWS + 1]].astype(np.float64)
    return np.asarray(sample[0] + (sample - sample[0]).mean(axis=0))


def design_of(X: Checked, origin: Vector, has_intercept: bool) -> Design:
    if sparse.issparse(X):
        return Design(as_rows(sparse_minus(X, origin)), 0, 0, origin, float(has_intercept))
    order: Literal["C", "F"] = "F" if X.flags.f_contiguous and not X.flags.c_contiguous else "C"
    values = read_only(np.require(X, None, [order, "A"]).ravel(order))
    rows = as_rows(np.empty((0, X.shape[1]), X.dtype))._replace(values=values)
    row_step, column_step = (1, len(X)) if order == "F" else (X.shape[1], 1)
    return Design(rows, row_step, column_step, origin, float(has_intercept))


@kernel(exact=True)
def load(X: Design, first: int, A: Matrix) -> None:
    """A <- the rows from `first` on"""
    d, values, origin = len(X.origin), X.rows.values, X.origin
    if X.rows.is_sparse:
        fill(flat(A), 0.0)
        for i in range(len(A)):
            for p in range(X.rows.spans[first + i, 0], X.rows.spans[first + i, 1]):
                A[i, X.rows.columns[p]] = values[p]
    elif X.column_step == 1:
        for i in range(len(A)):
            x, a = values[(first + i) * X.row_step :], A[i]
            for j in range(d):
                a[j] = x[j] - origin[j]
    else:
        for j in range(d):
            x = values[first * X.row_step + j * X.column_step :]
            for i in range(len(A)):
                A[i, j] = x[i * X.row_step] - origin[j]
    for i in range(len(A)):
        A[i, d] = X.constant


@kernel
def times(X: Design, first: int, Theta: Matrix, tile: Matrix, Z: Matrix) -> None:
    """Z <- A Θ for the rows from `first` on. Dense rows are left in `tile`."""
    if X.rows.is_sparse:
        sparse_affine(X.rows, first, Theta, Theta[len(X.origin)], Z)
        return
    A = tile[: len(Z)]
    load(X, first, A)
    if Z.shape[1] > 1:
        multiply(A, Theta, Z)
        return
    for i in range(len(A)):
        Z[i, 0] = dot(A[i], flat(Theta))


@kernel
def add_transposed_times(X: Design, first: int, tile: Matrix, D: Matrix, G: Matrix) -> None:
    """G += Aᵀ D, for the rows that `times` has just read."""
    if not X.rows.is_sparse:
        multiply_add(tile[: len(D)].T, D, G)
        return
    for i in range(len(D)):
        start, stop = X.rows.spans[first + i, 0], X.rows.spans[first + i, 1]
        values, columns = X.rows.values[start:stop], X.rows.columns[start:stop]
        if D.shape[1] == 1:
            add_sparse_multiple(D[i, 0], values, columns, flat(G))
        else:
            for p in range(len(values)):
                add_multiple(values[p], D[i], G[columns[p]])
        add_multiple(X.constant, D[i], G[len(X.origin)])


@kernel
def add_powers(X: Design, first: int, c: Vector, tile: Matrix, sums: Matrix) -> None:
    """sums[0, j] += Σ_i c_i a_ij and sums[1, j] += Σ_i c_i a_ij², over X's own columns"""
    linear, square = sums[0], sums[1]
    for i in range(len(c)):
        if X.rows.is_sparse:
            for p in range(X.rows.spans[first + i, 0], X.rows.spans[first + i, 1]):
                j, a = np.uint32(X.rows.columns[p]), X.rows.values[p]
                linear[j] += c[i] * a
                square[j] += c[i] * a * a
        else:
            load(X, first + i, tile[:1])
            for k in range(len(linear)):
                linear[k] += c[i] * tile[0, k]
                square[k] += c[i] * tile[0, k] * tile[0, k]
