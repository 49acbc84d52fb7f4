"""Rows of data, dense or sparse, behind one type, and the products that models take of them.

Algorithms are written once against `Rows`, and compiled once for both kinds.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Checked, Indices, Matrix, Real, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import affine, multiply, multiply_add
from chalklearn._numerics.vectors import add_multiple, copy, fill


class Rows(NamedTuple):
    """Row i is dense[i]. If sparse, it has values[p] in columns[p], for p in range(*spans[i])."""

    is_sparse: bool
    dense: Matrix
    values: Vector
    columns: Indices
    spans: Indices


def as_rows(X: Checked) -> Rows:
    """Wrap a checked array or CSR matrix. The values are not copied."""
    no_values = read_only(np.empty(0, X.dtype))
    if isinstance(X, np.ndarray):
        no_columns, no_spans = read_only(np.empty(0, np.int32)), np.empty((0, 2), np.int64)
        return Rows(False, read_only(X), no_values, no_columns, no_spans)
    values = read_only(np.ascontiguousarray(X.data))
    columns = read_only(np.ascontiguousarray(X.indices, np.int32))
    spans = np.empty((X.shape[0], 2), np.int64)
    spans[:, 0], spans[:, 1] = X.indptr[:-1], X.indptr[1:]
    return Rows(True, no_values.reshape(0, X.shape[1]), values, columns, spans)


def new_batch(X: Rows, n_rows: int) -> Rows:
    """Return a buffer for `gather` to put rows of X in. Sparse values are shared, not copied."""
    if X.is_sparse:
        return X._replace(dense=X.dense.copy(), spans=np.zeros((n_rows, 2), np.int64))
    return X._replace(dense=aligned_zeros((n_rows, X.dense.shape[1]), X.dense.dtype))


@kernel
def gather(X: Rows, chosen: Indices, batch: Rows, first: int) -> None:
    """batch[first + i] <- X[chosen[i]]"""
    for i in range(len(chosen)):
        if X.is_sparse:
            batch.spans[first + i, 0] = X.spans[chosen[i], 0]
            batch.spans[first + i, 1] = X.spans[chosen[i], 1]
        else:
            copy(X.dense[chosen[i]], batch.dense[first + i])


@kernel
def rows_affine(X: Rows, row: int, column: int, W: Matrix, b: Vector, Z: Matrix) -> None:
    """Z <- B W + b, where B = X[row : row + len(Z), column : column + len(W)]"""
    if not X.is_sparse:
        affine(X.dense[row : row + len(Z), column : column + len(W)], W, b, Z)
        return
    for i in range(len(Z)):
        copy(b, Z[i])
        for p in entries_between(X, row + i, column, column + len(W)):
            add_multiple(X.values[p], W[X.columns[p] - column], Z[i])


@kernel
def rows_transposed_times(X: Rows, row: int, column: int, D: Matrix, G: Matrix, add: bool) -> None:
    """G <- Bᵀ D (+ G with `add`), where B = X[row : row + len(D), column : column + len(G)]"""
    if not X.is_sparse:
        block = X.dense[row : row + len(D), column : column + len(G)]
        if add:
            multiply_add(block.T, D, G)
        else:
            multiply(block.T, D, G)
        return
    if not add:
        fill(flat(G), 0)
    for i in range(len(D)):
        for p in entries_between(X, row + i, column, column + len(G)):
            add_multiple(X.values[p], D[i], G[X.columns[p] - column])


@kernel
def add_row(X: Rows, row: int, column: int, a: Real, y: Vector) -> None:
    """y <- y + a x, where x = X[row, column : column + len(y)]"""
    if not X.is_sparse:
        add_multiple(a, X.dense[row][column : column + len(y)], y)
        return
    for p in entries_between(X, row, column, column + len(y)):
        y[X.columns[p] - column] += a * X.values[p]


@kernel
def entries_between(X: Rows, i: int, left: int, right: int) -> range:
    """Return the positions of row i's entries in the columns from `left` up to `right`."""
    start, stop = X.spans[i, 0], X.spans[i, 1]
    end = stop
    while start < end:  # binary search, since columns are sorted within a row
        middle = (start + end) >> 1
        start, end = (middle + 1, end) if X.columns[middle] < left else (start, middle)
    while end < stop and X.columns[end] < right:
        end += 1
    return range(start, end)
