"""Columns of a table, dense or sparse, behind one type."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple, dot, sparse_dot

_DENSE_ENOUGH = 0.08  # a share of the entries


class Columns(NamedTuple):
    """Column j has values[p] in rows[p], for p from starts[j] up to stops[j].

    Dense columns have every row in order, and need no `rows`.
    """

    values: Vector
    rows: Indices
    starts: Indices
    stops: Indices
    is_sparse: bool


def columns_of(X: Any, chosen: Indices) -> Columns:
    """Return some columns of a CSC matrix, or of an array in F order. No entry is copied."""
    if sparse.issparse(X):
        starts, stops = (X.indptr[chosen + shift].astype(np.int64) for shift in (0, 1))
        rows = X.indices.astype(np.int32, copy=False).view(np.uint32)
        return Columns(X.data, rows, starts, stops, True)
    starts = len(X) * chosen.astype(np.int64)
    return Columns(X.ravel("F"), np.empty(0, np.uint32), starts, starts + len(X), False)


def empty_like(A: Columns) -> Columns:
    """Return room for a copy of these columns, in which they lie side by side."""
    stops = np.cumsum(sizes := A.stops - A.starts)
    size = int(sizes.sum())
    rows = np.empty(size if A.is_sparse else 0, np.uint32)
    return Columns(np.empty(size), rows, stops - sizes, stops, A.is_sparse)


def dense_if_quicker(X: Any) -> Any:
    """Return X in the form in which the products of its columns take the least time."""
    is_dense_enough = sparse.issparse(X) and X.nnz > _DENSE_ENOUGH * X.shape[0] * X.shape[1]
    return X.toarray() if is_dense_enough else X


@kernel(inline=True)
def column_dot(A: Columns, j: int, r: Vector) -> float:
    """Σ_i a_ij r_i"""
    a = A.values[A.starts[j] : A.stops[j]]
    return sparse_dot(a, A.rows[A.starts[j] :], r) if A.is_sparse else dot(a, r)


@kernel
def add_column(A: Columns, j: int, factor: float, z: Vector) -> None:
    """z_i += factor a_ij"""
    a = A.values[A.starts[j] : A.stops[j]]
    if A.is_sparse:
        add_sparse_multiple(factor, a, A.rows[A.starts[j] :], z)
    else:
        add_multiple(factor, a, z)


@kernel
def add_combination(A: Columns, factors: Vector, z: Vector) -> None:
    """z += A factors"""
    for j in range(len(factors)):
        add_column(A, j, factors[j], z)
