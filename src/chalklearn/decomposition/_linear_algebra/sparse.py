"""Products with A = X − c for a sparse X, where the row c is subtracted from every row.

A would be dense, so c is taken out of each product afterwards: A W = X W − c W.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_copy, aligned_zeros, read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.lanes import LANES, load, store
from chalklearn._numerics.merging import merged
from chalklearn._numerics.moments import Moments
from chalklearn._numerics.rows import Rows, as_rows

_TASK_WORK = 2**21  # multiplications


def in_float64(X: Checked) -> Checked:
    return sparse.csr_array((X.data.astype(np.float64, copy=False), X.indices, X.indptr), X.shape)


def column_moments(X: Checked) -> Moments:
    """Return the moments of a float64 X, by merging those of its stored values and its zeros."""
    stored, zeros = Moments(*np.zeros((4, X.shape[1]))), np.zeros(X.shape[1])
    _add_stored_moments(as_rows(X), stored)
    return stored.merge(Moments(X.shape[0] - stored.weight, zeros, zeros, zeros))


@kernel(exact=True)
def _add_stored_moments(X: Rows, m: Moments) -> None:
    """Welford's update for each value x: δ = x − mean, mean += δ / n, S += δ (x − mean)."""
    for p in range(X.spans[-1, 1]):
        j = np.uint32(X.columns[p])
        if m.weight[j] == 0:
            m.origin[j] = X.values[p]
        x = X.values[p] - m.origin[j]
        delta = x - m.offset[j]
        m.weight[j] += 1
        m.offset[j] += delta / m.weight[j]
        m.scatter[j] += delta * (x - m.offset[j])


def nearly_centred(X: Checked, moments: Moments) -> tuple[Checked, Vector]:
    """Centre the columns whose mean is far from zero, and return the means that are left.

    Those columns would lose digits to X W − c W. They have few zeros, so few entries are added.
    """
    n, mean = X.shape[0], moments.mean
    is_far = np.abs(mean) > 3 * np.sqrt(moments.scatter / n)
    if not is_far.any():
        return X, mean
    shift = sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array((mean * is_far)[None])
    shifted = X - shift
    shifted.sort_indices()
    return shifted, np.where(is_far, moments.offset - (mean - moments.origin), mean)


def times(X: Checked, centre: Vector, W: Matrix, n_jobs: int | None) -> Matrix:
    """Return A W, for X and W in float64. A row's entries may be in any order."""
    rows, Z = as_rows(X), np.empty((X.shape[0], W.shape[1]))
    start = -np.einsum("j,jk->k", centre, W) if centre.any() else np.zeros(W.shape[1])
    W, tasks = (
        read_only(np.ascontiguousarray(W)),
        _tasks(X, X.nnz * max(len(start), LANES) // _TASK_WORK),
    )
    parallel_map(lambda task: _product(rows, task.start, W, start, Z[task]), tasks, n_jobs)
    return Z


@kernel(exact=True)
def _product(X: Rows, first: int, W: Matrix, start: Vector, Z: Matrix) -> None:
    """Z_i <- start + x W, where x is row first + i of X"""
    for i in range(len(Z)):
        for j in range(0, Z.shape[1], LANES):
            store(Z[i], j, _plus_row_times(load(start, j, 0.0), X, first + i, W, j))


@kernel(exact=True, inline=True)
def _plus_row_times(y: Vector, X: Rows, i: int, W: Matrix, j: int) -> Vector:
    """y + x W[:, j : j + 8], where x is row i of X"""
    span = slice(X.spans[i, 0], X.spans[i, 1])
    values, columns = X.values[span], X.columns[span]
    for p in range(len(values)):
        y += values[p] * load(W[np.uint32(columns[p])], j, 0.0)
    return y


class NormalProduct:
    """The map from rows Q to Q Aᵀ A, which takes one pass over X for every eight of them."""

    def __init__(self, X: Checked, centre: Vector, n_jobs: int | None) -> None:
        self.rows, self.centre, self.n_jobs = as_rows(X), centre, n_jobs
        # Each task fills a result of its own, which must cost little beside its products.
        n_tasks = min(4 * LANES * X.nnz // _TASK_WORK, X.nnz // (8 * X.shape[1]), 16)
        self.tasks = _tasks(X, n_tasks)

    def __call__(self, Q: Matrix) -> Matrix:
        return np.vstack([self._of_eight(Q[i : i + LANES]) for i in range(0, len(Q), LANES)])

    def _of_eight(self, Q: Matrix) -> Matrix:
        columns, start = read_only(aligned_copy(Q.T, np.float64)), -(Q @ self.centre)

        def of_block(task: slice) -> Matrix:
            Z = aligned_zeros(columns.shape, np.float64)
            _add_normal_product(self.rows, task.start, task.stop, columns, start, Z)
            return Z

        # c is either zero or the mean. If it is the mean then A's columns sum to 0, so AᵀA = XᵀA.
        return merged(of_block, self.tasks, self.n_jobs).T


@kernel(exact=True)
def _add_normal_product(
    X: Rows, first: int, last: int, Q: Matrix, start: Vector, Z: Matrix
) -> None:
    """For each row x, y = start + x Q and Z += xᵀ y. Q has at most eight columns."""
    for i in range(first, last):
        y = _plus_row_times(load(start, 0, 0.0), X, i, Q, 0)
        span = slice(X.spans[i, 0], X.spans[i, 1])
        values, columns = X.values[span], X.columns[span]
        for p in range(len(values)):
            z = Z[np.uint32(columns[p])]
            store(z, 0, load(z, 0, 0.0) + values[p] * y)


def _tasks(X: Checked, about: int) -> list[slice]:
    """Cut the rows into one block, or an even number with equal shares of the entries."""
    cuts = np.searchsorted(X.indptr, np.linspace(0, X.nnz, about // 2 * 2 + 1)[1:-1])
    return [slice(a, b) for a, b in pairwise([0, *cuts.tolist(), X.shape[0]])]
