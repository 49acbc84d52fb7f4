"""The Gram matrices AᵀA and A Aᵀ of a dense, centred table, summed over blocks on threads."""

from functools import partial
from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.gram import add_row_products
from chalklearn._numerics.merging import merged
from chalklearn._numerics.moments import Comoments, comoments_of
from chalklearn._numerics.vectors import total
from chalklearn._solvers.design import typical_row
from chalklearn.decomposition._linear_algebra import dense

_BLOCK_ROWS, _BLOCK_ENTRIES, _TILE_ROWS = 2048, 2**18, 256
_FEW_ENTRIES = 2**12
_MAX_WORK = 2**33  # multiplications in one call of BLAS


def comoments(X: Matrix, dtype: Any, n_jobs: int | None) -> Comoments:
    """Return the means and the scatter matrix. BLAS takes each block's product in `dtype`.

    For an origin o near the mean, and δ = mean − o, the scatter is (X − o)ᵀ (X − o) − n δᵀ δ.
    """
    n, d = X.shape
    is_narrow = d <= dense.MIN_BLAS_COLUMNS
    if is_narrow and not (X.flags.fnc and X.flags.aligned and X.size > _BLOCK_ENTRIES):
        return comoments_of(X, None, n_jobs) if X.size > _FEW_ENTRIES else _comoments_at_once(X)
    origin = typical_row(X, np.broadcast_to(1.0, n))
    of_block = partial(_sums_by_columns if is_narrow else _sums_by_blas, X, origin, dtype)
    with dense.serial_blas(X.shape):
        G, sums = merged(of_block, _blocks(n, d), n_jobs, _at_once(d))
    G -= np.outer(root := sums / np.sqrt(n), root)
    return Comoments(float(n), origin, sums / n, G)


def gram_of_rows(X: Matrix, centre: Vector, dtype: Any, n_jobs: int | None) -> Matrix:
    """Return A Aᵀ. Each block's product is taken in `dtype`."""

    def of_block(columns: slice) -> Matrix:
        A = dense.centred(X[:, columns], centre[columns], dtype)
        return np.asarray(A @ A.T, np.float64)

    with dense.serial_blas(X.shape):
        return merged(of_block, _blocks(*X.shape[::-1]), n_jobs, _at_once(len(X)))


def _comoments_at_once(X: Matrix) -> Comoments:
    """For a table so small that dividing it into blocks would be most of the work."""
    origin = X[0].astype(np.float64)
    A = np.subtract(X, origin, order="C")
    A -= (offset := A.sum(axis=0) / len(A))
    return Comoments(float(len(A)), origin, offset, A.T @ A)


def _sums_by_blas(X: Matrix, origin: Vector, dtype: Any, rows: slice) -> tuple[Matrix, Vector]:
    A, sums = dense.centred_with_sums(X[rows], origin, dtype)
    return np.asarray(A.T @ A, np.float64), sums


def _sums_by_columns(X: Matrix, origin: Vector, _: Any, rows: slice) -> tuple[Matrix, Vector]:
    """The same for a few columns that each lie together in memory, as in a data frame."""
    d = len(origin)
    G, sums, buffer = np.zeros((d, d)), np.zeros(d), aligned_zeros(d * _TILE_ROWS, np.float64)
    _add_column_sums(read_only(X.T), rows.start, rows.stop, origin, buffer, G, sums)
    return G, sums


@kernel(exact=True)
def _add_column_sums(
    columns: Matrix, first: int, last: int, origin: Vector, buffer: Vector, G: Matrix, sums: Vector
) -> None:
    """G += D Dᵀ and sums += D's row sums, where D = (X[first:last] − o)ᵀ, a tile at a time"""
    for top in range(first, last, _TILE_ROWS):
        D = matrix_at(buffer, 0, len(columns), min(_TILE_ROWS, last - top))
        for j in range(len(D)):
            x, deviations = columns[j][top:], D[j]
            for t in range(len(deviations)):
                deviations[t] = x[t] - origin[j]
            sums[j] += total(deviations)
        add_row_products(D, G)


def _blocks(n: int, d: int) -> list[slice]:
    """Each block costs a d x d sum, so wide ones are long, as far as threads and Ctrl-C allow."""
    most_rows = max(_BLOCK_ROWS, _BLOCK_ENTRIES // d, min(10 * d, n // 8, _MAX_WORK // d**2))
    is_worth_two_threads = n * d * d > 2**26
    return dense.even_blocks((n, d), min(most_rows, n - 1) if is_worth_two_threads else most_rows)


def _at_once(size: int) -> int:
    """Return how many blocks' Gram matrices to hold at a time."""
    return int(np.clip(2**24 // size**2, 2, 32))
