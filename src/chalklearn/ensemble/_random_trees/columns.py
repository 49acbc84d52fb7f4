"""X by columns. The best split needs only the order of the values, and a random one their size."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Integer
from chalklearn.tree._support.ensembles import (
    as_feature_matrix,
    binary_search,
    rank_of,
    row_of,
    sort_table,
)

_CELLS_PER_TASK = 2**17
_ROWS_IN_A_LINE = 16  # a node with over 1 / 16 of the rows uses each column's cache lines well
_SEARCH_COST = 16  # of a binary search for one row, in stored cells that could be read instead


class Columns(NamedTuple):
    """Column j is cells[starts[j] : starts[j + 1]]. If X is sparse, the zeros are left out."""

    cells: Array  # int32 ranks or float64 values
    by_row: Array  # the same, row after row, if X is dense
    starts: Indices
    rows: Indices  # of the cells, if X is sparse
    is_sparse: bool
    missing: Array  # [column]: what stands for a missing value. It is above every other cell.
    n_categories: Indices  # [column], and 0 for numbers


def value_columns(X: Checked, n_categories: Indices) -> Columns:
    require_memory(16 * X.size, "Copying X by columns", "Train on fewer rows or columns.")
    if sparse.issparse(X):
        X = _without_stored_zeros(X)
    cells = np.array(X.data if sparse.issparse(X) else X.T, np.float64, order="C").ravel()
    columns = _columns(X, cells, np.full(X.shape[1], np.inf), n_categories)
    is_missing = np.isnan(cells)
    cells[is_missing] = np.inf
    if not (columns.is_sparse or is_missing.any()) and X.dtype == np.float64:
        return columns._replace(by_row=as_feature_matrix(X).doubles)
    return _with_copy_by_row(columns)


def ranked_columns(X: Checked, n_categories: Indices, n_jobs: int | None) -> Columns:
    """Number each column's distinct values in order. Zero has the rank 0, and a category its code.

    The ranks lie close together, so that a radix sort has few digits to go through.
    """
    require_memory(8 * X.size, "Ranking X", "Train on fewer rows or columns.")
    X = _without_stored_zeros(X) if sparse.issparse(X) else X
    missing = np.empty(X.shape[1], np.int32)
    columns = _columns(X, np.zeros(X.size, np.int32), missing, n_categories)

    def rank(span: tuple[int, int]) -> None:
        first, stop = span
        table = sort_table(X[:, first:stop])
        ends = table.starts, table.first_positive, table.first_missing
        _write_ranks(table.entries, *ends, first, columns)

    firsts = np.flatnonzero(np.diff(columns.starts[:-1] // _CELLS_PER_TASK, prepend=-1))
    parallel_map(rank, list(pairwise([*firsts.tolist(), X.shape[1]])), n_jobs)
    for j in np.flatnonzero(n_categories):
        missing[j] = n_categories[j]
        columns.cells[columns.starts[j] : columns.starts[j + 1]] = np.fmin(X[:, j], missing[j])
    return _with_copy_by_row(columns)


def _with_copy_by_row(columns: Columns) -> Columns:
    if columns.is_sparse:
        return columns
    return columns._replace(
        by_row=read_only(columns.cells.reshape(len(columns.missing), -1).T.ravel())
    )


def _without_stored_zeros(X: Checked) -> Any:
    X = sparse.csc_array(X)
    X.eliminate_zeros()
    return X


def _columns(X: Any, cells: Array, missing: Array, n_categories: Indices) -> Columns:
    if sparse.issparse(X):
        starts, rows = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False)
    else:
        starts, rows = len(X) * np.arange(X.shape[1] + 1), np.empty(0, np.int32)
    return Columns(
        cells, read_only(cells[:0]), starts, rows, sparse.issparse(X), missing, n_categories
    )


@kernel
def _write_ranks(
    entries: Indices, starts: Indices, first_positive: Indices, first_missing: Indices,
    first_column: int, columns: Columns,
) -> None:  # fmt: skip
    """Count away from zero, down through the negative entries and then up through the others."""
    for j in range(len(first_positive)):
        start, stop = columns.starts[first_column + j], columns.starts[first_column + j + 1]
        for step in (-1, 1):
            at, end = first_positive[j], starts[j + 1]
            if step < 0:
                at, end = at - 1, starts[j] - 1
            rank, previous = 0, -1
            for p in range(at, end, step):
                rank += step * (rank_of(entries[p]) != previous)
                previous, row = rank_of(entries[p]), row_of(entries[p])
                if columns.is_sparse:
                    columns.cells[binary_search(columns.rows, start, stop, row)] = rank
                else:
                    columns.cells[start + row] = rank
            columns.missing[first_column + j] = rank + (first_missing[j] == starts[j + 1])


@kernel(inline=True)
def gather(
    columns: Columns, j: int, rows: Indices, place_of_row: Indices, x: Array, places: Indices
) -> int:
    """Copy these rows' stored cells of column j to x, and return how many there are.

    x[p] belongs to rows[places[p]]. A dense X leaves `places` as it is, which must be 0, 1, 2, ...
    For a sparse one, `place_of_row` must be right for these rows, and may hold anything for others.
    """
    start, stop = columns.starts[j], columns.starts[j + 1]
    cells, n = columns.cells[start:stop], 0
    if not columns.is_sparse and len(rows) * _ROWS_IN_A_LINE < len(cells):
        spaced, d = columns.by_row[j:], np.uint64(len(columns.missing))
        for i in range(len(rows)):
            x[i] = spaced[rows[i] * d]
        return len(rows)
    if not columns.is_sparse:
        for i in range(len(rows)):
            x[i] = cells[rows[i]]
        return len(rows)
    stored = columns.rows[start:stop]
    if len(stored) < _SEARCH_COST * len(rows):
        for p in range(len(stored)):
            place: Integer = min(np.int64(place_of_row[stored[p]]), len(rows) - 1)
            x[n], places[n] = cells[p], place
            n += rows[place] == stored[p]
        return n
    for i in range(len(rows)):
        found = binary_search(stored, 0, len(stored), np.int64(rows[i]))
        if found >= 0:
            x[n], places[n], n = cells[found], i, n + 1
    return n
