"""Products with A = X − c for a dense X, where the row c is subtracted from every row.

A is never stored. Each block of X is centred as it is read, before anything is multiplied, so a
large c costs no digits. The blocks depend on the shapes alone, and so do the sums.
"""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_copy, aligned_zeros, read_only, row_blocks
from chalklearn._core.threads import parallel_map, single_threaded_blas
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.moments import Comoments, comoments_of, dense_block
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._solvers.design import typical_row

_TASK_ENTRIES = 2**19
_MIN_BLAS_COLUMNS = 64  # up to this many in a result, our own product is quicker
_BLAS_ROWS, _GRAM_ROWS, _TILE_ROWS = 512, 2048, 24


def centred(X: Checked, centre: Vector, dtype: Any = np.float64) -> Matrix:
    """Return X − c as a new dense array."""
    return _centred_with_sums(X, centre, dtype)[0]


def _centred_with_sums(X: Checked, centre: Vector, dtype: Any) -> tuple[Matrix, Vector]:
    A, sums = np.empty(X.shape, dtype), np.zeros(X.shape[1])
    _subtract(dense_block(X, slice(None)), read_only(centre), A, sums)
    return A, sums


@kernel(exact=True)
def _subtract(X: Matrix, c: Vector, A: Matrix, sums: Vector) -> None:
    """A_ij <- X_ij − c_j, and sums_j += A_ij"""
    for i in range(len(X)):
        x, a = X[i], A[i]
        for j in range(len(x)):
            difference = x[j] - c[j]
            a[j] = difference
            sums[j] += difference


def times(X: Matrix, centre: Vector, W: Matrix, n_jobs: int | None) -> Matrix:
    """Return A W in W's type. NaN or infinity in X makes some of the result NaN or infinite."""
    Z = np.empty((len(X), W.shape[1]), W.dtype)
    if W.shape[1] > _MIN_BLAS_COLUMNS:
        with single_threaded_blas():
            blocks = _even_blocks(X.shape, _BLAS_ROWS)
            parallel_map(lambda b: _blas_product(X[b], centre, W, Z[b]), blocks, n_jobs)
        return Z
    c, W = read_only(centre), read_only(aligned_copy(W, W.dtype))

    def fill(rows: slice) -> None:
        tile = np.empty((min(_TILE_ROWS, len(X)), X.shape[1]), W.dtype)
        _product(dense_block(X, rows), c, W, tile, Z[rows])

    parallel_map(fill, _tasks(X.shape, _TILE_ROWS), n_jobs)
    return Z


def _blas_product(X: Matrix, centre: Vector, W: Matrix, Z: Matrix) -> None:
    A, sums = _centred_with_sums(X, centre, W.dtype)
    np.matmul(A, W, out=Z)
    if not np.isfinite(sums).all():  # which BLAS may have skipped, if it met a zero in W
        Z[:] = np.nan


@kernel
def _product(X: Matrix, c: Vector, W: Matrix, tile: Matrix, Z: Matrix) -> None:
    """Z <- A W, a tile of rows at a time"""
    for top in range(0, len(X), len(tile)):
        A = tile[: len(X) - top]
        _centre_rows(X[top:], c, A)
        multiply(A, W, Z[top : top + len(A)])


@kernel(exact=True)
def _centre_rows(X: Matrix, c: Vector, A: Matrix) -> None:
    """A_ij <- X_ij − c_j, for as many rows as A has"""
    for i in range(len(A)):
        x, a = X[i], A[i]
        for j in range(len(x)):
            a[j] = x[j] - c[j]


def transposed_times(X: Matrix, centre: Vector, U: Matrix, n_jobs: int | None) -> Matrix:
    """Return Aᵀ U in U's type."""
    Z = np.empty((X.shape[1], U.shape[1]), U.dtype)

    def fill(columns: slice) -> None:
        np.matmul(centred(X[:, columns], centre[columns], U.dtype).T, U, out=Z[columns])

    parallel_map(fill, _tasks(X.shape[::-1], 128), n_jobs)
    return Z


def normal_product(X: Matrix, centre: Vector, Q: Matrix, n_jobs: int | None) -> Matrix:
    """Return Q Aᵀ A for a few rows Q, in one pass over X."""
    columns = aligned_copy(Q.T, np.float64)

    def of_block(rows: slice) -> Matrix:
        tile, Z = aligned_zeros((_TILE_ROWS, X.shape[1]), np.float64), aligned_zeros(Q.shape, float)
        Y = aligned_zeros((_TILE_ROWS, len(Q)), np.float64)
        _add_normal_product(dense_block(X, rows), read_only(centre), columns, tile, Y, Z)
        return Z

    return merged(of_block, _tasks(X.shape, max(len(X) // 16, 8 * _TILE_ROWS)), n_jobs)


@kernel
def _add_normal_product(
    X: Matrix, c: Vector, columns: Matrix, tile: Matrix, buffer: Matrix, Z: Matrix
) -> None:
    """Z += (A Qᵀ)ᵀ A, a tile of rows at a time, so that the second product reads the cache."""
    for top in range(0, len(X), len(tile)):
        A, Y = tile[: len(X) - top], buffer[: len(X) - top]
        _centre_rows(X[top:], c, A)
        multiply(A, columns, Y)
        multiply_add(Y.T, A, Z)


def symmetric_product(G: Matrix, Q: Matrix, n_jobs: int | None) -> Matrix:
    """Return Q G for a few rows Q. BLAS would spend half of its time on copying G."""
    columns, Z = aligned_copy(Q.T, np.float64), np.empty(Q.shape[::-1])
    parallel_map(lambda rows: multiply(G[rows], columns, Z[rows]), _tasks(G.shape, 1024), n_jobs)
    return Z.T


def comoments(X: Matrix, dtype: Any, n_jobs: int | None) -> Comoments:
    """Return the means and the scatter matrix. Each block's product is taken in `dtype`.

    For an origin o near the mean, and δ = mean − o, the scatter is (X − o)ᵀ (X − o) − n δᵀ δ.
    """
    n, d = X.shape
    if d <= _MIN_BLAS_COLUMNS:
        return comoments_of(X, None, n_jobs)
    origin = typical_row(X, np.ones(n))

    def of_block(rows: slice) -> tuple[Matrix, Vector]:
        A, sums = _centred_with_sums(X[rows], origin, dtype)
        return (A.T @ A).astype(np.float64, copy=False), sums

    G, sums = merged(of_block, _gram_blocks(n, d), n_jobs, _grams_at_once(d))
    G -= np.outer(root := sums / np.sqrt(n), root)
    return Comoments(float(n), origin, sums / n, G)


def gram_of_rows(X: Matrix, centre: Vector, dtype: Any, n_jobs: int | None) -> Matrix:
    """Return A Aᵀ. Each block's product is taken in `dtype`."""

    def of_block(columns: slice) -> Matrix:
        A = centred(X[:, columns], centre[columns], dtype)
        return np.asarray(A @ A.T, np.float64)

    return merged(of_block, _gram_blocks(*X.shape[::-1]), n_jobs, _grams_at_once(len(X)))


def _tasks(shape: tuple[int, ...], least_rows: int) -> list[slice]:
    return _even_blocks(shape, max(_TASK_ENTRIES // shape[1], least_rows))


def _gram_blocks(n: int, d: int) -> list[slice]:
    is_worth_two_threads = n * d * d > 2**26
    return _even_blocks((n, d), min(_GRAM_ROWS, n - 1) if is_worth_two_threads else _GRAM_ROWS)


def _even_blocks(shape: tuple[int, ...], most_rows: int) -> list[slice]:
    """Cut the rows into one block, or an even number of equal ones."""
    n = shape[0]
    n_blocks = 1 if n <= most_rows else 2 * -(-n // (2 * most_rows))
    return row_blocks(n, 8 * shape[1], -(-n // n_blocks))


def _grams_at_once(size: int) -> int:
    return int(np.clip(2**24 // size**2, 2, 32))
