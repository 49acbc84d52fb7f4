"""Products with A = X − c for a dense X, where the row c is subtracted from every row.

A is never stored. Each block of X is centred as it is read, before anything is multiplied, so a
large c costs no digits. The blocks depend on the shapes alone, and so do the sums.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_copy, aligned_zeros, read_only, row_blocks
from chalklearn._core.threads import parallel_map, single_threaded_blas
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.streaming import dense_block

_TASK_ENTRIES = 2**19
MIN_BLAS_COLUMNS = 64  # up to this many in a result, our own product is quicker
_BLAS_ROWS, _TILE_ROWS = 512, 24


def serial_blas(shape: tuple[int, ...]) -> AbstractContextManager[None]:
    """Keep BLAS off the cores that our threads use, unless that would take longer than the work."""
    is_tiny = shape[0] * shape[1] <= (2**17 if shape[1] <= MIN_BLAS_COLUMNS else 2**12)
    return nullcontext() if is_tiny else single_threaded_blas()


def centred(X: Checked, centre: Vector, dtype: Any = np.float64) -> Matrix:
    """Return X − c as a new dense array."""
    return centred_with_sums(X, centre, dtype)[0]


def centred_with_sums(X: Checked, centre: Vector, dtype: Any) -> tuple[Matrix, Vector]:
    """Return X − c, and the sum of each of its columns."""
    if _is_column_major(X):  # as a data frame is. BLAS takes either layout, so this one is kept.
        A = np.subtract(X, centre, out=np.empty(X.shape, dtype, "F"), casting="same_kind")
        return A, A.sum(axis=0).astype(np.float64)
    A, sums = np.empty(X.shape, dtype), np.zeros(X.shape[1])
    _subtract(dense_block(X, slice(None)), read_only(centre), A, sums)
    return A, sums


def _is_column_major(X: Checked) -> bool:
    return isinstance(X, np.ndarray) and X.strides[0] == X.itemsize < X.strides[1]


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
    if W.shape[1] > MIN_BLAS_COLUMNS or (_is_column_major(X) and X.size > _TASK_ENTRIES):
        with single_threaded_blas():
            blocks = even_blocks(X.shape, max(_BLAS_ROWS, 2**17 // X.shape[1]))
            parallel_map(lambda b: _blas_product(X[b], centre, W, Z[b]), blocks, n_jobs)
        return Z
    c, W = read_only(centre), read_only(aligned_copy(W, W.dtype))

    def fill(rows: slice) -> None:
        tile = np.empty((min(_TILE_ROWS, len(X)), X.shape[1]), W.dtype)
        _product(dense_block(X, rows), c, W, tile, Z[rows])

    parallel_map(fill, _tasks(X.shape, _TILE_ROWS), n_jobs)
    return Z


def _blas_product(X: Matrix, centre: Vector, W: Matrix, Z: Matrix) -> None:
    A, sums = centred_with_sums(X, centre, W.dtype)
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

    with serial_blas(X.shape):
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


def _tasks(shape: tuple[int, ...], least_rows: int) -> list[slice]:
    return even_blocks(shape, max(_TASK_ENTRIES // shape[1], least_rows))


def even_blocks(shape: tuple[int, ...], most_rows: int) -> list[slice]:
    """Cut the rows into one block, or an even number of equal ones."""
    n = shape[0]
    n_blocks = 1 if n <= most_rows else 2 * -(-n // (2 * most_rows))
    return row_blocks(n, 8 * shape[1], -(-n // n_blocks))
