"""The sum, or the mean and scatter, of each feature over the rows of each class."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.moments import Moments, merge_blocks, moments_by_group, moments_of
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.streaming import dense_block, prefetch_row
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple

_ENTRIES_PER_THREAD = 2**19
_CACHED_SUMS = 2**16


class Targets(NamedTuple):
    """The class number y_i and the weight w_i of each training row."""

    y: Indices
    w: Vector
    n_classes: int


def class_sums(X: Checked, targets: Targets, n_jobs: int | None) -> Matrix:
    """Return N[c, j] = Σ w_i x_ij, summed over the rows of class c."""
    N, rows = np.zeros((targets.n_classes, X.shape[1])), as_rows(X)
    y, w = targets.y.astype(np.int64), read_only(targets.w)
    # One thread sums a class, in row order, so the number of threads changes no bit of the result.
    n_groups = min(thread_count(n_jobs), len(N), X.size // _ENTRIES_PER_THREAD + 1)

    def add_group(group: int) -> None:
        chosen = np.flatnonzero((np.arange(len(N)) % n_groups == group).take(y))
        if N.size > _CACHED_SUMS:  # then take the classes in turn, so that one's sums stay cached
            chosen = chosen[y[chosen].astype(np.min_scalar_type(len(N))).argsort(kind="stable")]
        _add_rows(rows, y, w, chosen, N)

    parallel_map(add_group, range(n_groups), n_jobs)
    if not np.isfinite(N).all():
        check_finite_table(X)
    return N


@kernel
def _add_rows(X: Rows, y: Indices, w: Vector, chosen: Indices, N: Matrix) -> None:
    """N[y_i] += w_i x_i, for the chosen rows"""
    for t in range(len(chosen)):
        i = chosen[t]
        prefetch_row(X, chosen, t)
        if X.is_sparse:
            start, stop = X.spans[i, 0], X.spans[i, 1]
            add_sparse_multiple(w[i], X.values[start:stop], X.columns[start:stop], N[y[i]])
        else:
            add_multiple(w[i], X.dense[i], N[y[i]])


def class_moments(X: Checked, targets: Targets, n_jobs: int | None, *, skip_nan: bool) -> Moments:
    """Return the weight, mean and scatter of each feature, with a row for each class."""
    y, w, n_classes = targets.y.astype(np.int64), read_only(targets.w), targets.n_classes
    if sparse.issparse(X):
        fields = np.zeros((4, n_classes, X.shape[1]))
        for c in np.flatnonzero(np.bincount(y)):
            rows = np.flatnonzero(y == c)
            fields[:, c] = moments_of(X[rows], w[rows], 1)
        return Moments(*fields)

    def of_block(block: slice) -> Moments:
        return moments_by_group(dense_block(X, block), w[block], y[block], n_classes, skip_nan)

    return merge_blocks(of_block, X.shape, n_jobs, least_rows=256 * n_classes)
