"""Sums of rows by class, and scores that are linear in a row: the work of the two word models."""

import numpy as np

from chalklearn._core.checks import check_finite_table
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import linear_scores
from chalklearn._numerics.vectors import add_multiple, add_sparse_multiple
from chalklearn.naive_bayes._base import Labelled

_ENTRIES_PER_THREAD = 2**19


def class_sums(X: Checked, rows: Labelled, n_jobs: int | None) -> Matrix:
    """N[c, j] = Σ w_i x_ij over the rows of class c"""
    N, X_rows = np.zeros((rows.n_classes, X.shape[1])), as_rows(X)
    labels, weights = rows.labels.astype(np.int64), read_only(rows.weights)
    # A class is summed by one thread, in row order, so the number of threads changes no bit.
    n_groups = min(thread_count(n_jobs), len(N), X.size // _ENTRIES_PER_THREAD + 1)
    groups = [np.arange(len(N)) % n_groups == group for group in range(n_groups)]
    parallel_map(lambda chosen: _add_rows(X_rows, labels, weights, chosen, N), groups, n_jobs)
    if not np.isfinite(N).all():
        check_finite_table(X)
    return N


@kernel
def _add_rows(X: Rows, labels: Indices, w: Vector, is_chosen: Indices, N: Matrix) -> None:
    """N[y_i] += w_i x_i, for the rows of the chosen classes"""
    for i in range(len(labels)):
        if not is_chosen[labels[i]]:
            continue
        total = N[labels[i]]
        if X.is_sparse:
            start, stop = X.spans[i, 0], X.spans[i, 1]
            add_sparse_multiple(w[i], X.values[start:stop], X.columns[start:stop], total)
        else:
            add_multiple(w[i], X.dense[i], total)


def weighted_logs(X: Checked, logs: Matrix, n_jobs: int | None) -> Matrix:
    """Return Σ_j x_j logs[c, j] for each row and class c, where x ≥ 0 and 0 ln 0 = 0."""
    zeros = np.zeros(len(logs))
    sums = linear_scores(X, logs.T, zeros, n_jobs)
    if np.isfinite(sums).all():
        return sums
    check_finite_table(X)
    is_never = logs == -np.inf
    sums = linear_scores(X, np.where(is_never, 0, logs).T, zeros, n_jobs)
    # A column that no class has shown tells nothing about the class.
    is_never &= ~is_never.all(axis=0)
    sums[linear_scores(X, is_never.T.astype(np.float64), zeros, n_jobs) > 0] = -np.inf
    return sums
