"""X with each value replaced by the number of its bin."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Integer, Matrix, Vector
from chalklearn.ensemble._histogram_trees.edges import Bins
from chalklearn.tree._support.ensembles import find_bins

_CELLS_PER_TASK, _TILE_ROWS = 2**18, 256


class Binned(NamedTuple):
    """A dense X is kept twice, in one byte for each cell, or two if a column has over 255 bins.

    A sparse X lists its stored cells' bins.
    """

    starts: Indices  # of each column's bins in a histogram
    by_row: Matrix  # [row, column], which suits a node with few of the rows
    by_column: Matrix  # [column, row], which suits one with many, and partitioning
    row_starts: Indices  # empty if X is dense
    stored_bins: Indices  # as positions in a histogram, and in order within each row
    zero_bins: Indices  # [column]: the position of the bin that the other cells are in


def binned(X: Checked, bins: Bins) -> Binned:
    (n, d), none = X.shape, np.empty(0, np.uint32)
    if bins.starts[-1] >= 2**32 or n >= 2**31:
        raise ValueError(f"X has shape {X.shape}, which is too large. The limit is 2**31 - 1 rows.")
    if sparse.issparse(X):
        stored, zeros = np.empty(X.nnz, np.uint32), np.empty(d, np.uint32)
        _bin_cells(np.zeros(d), np.arange(d), bins, zeros)
        _bin_cells(X.data.astype(np.float64), X.indices.astype(np.int64), bins, stored)
        no_bytes = np.empty((0, 0), np.uint8)
        return Binned(bins.starts, no_bytes, no_bytes, X.indptr.astype(np.int64), stored, zeros)
    kind = np.uint8 if np.diff(bins.starts).max() <= 256 else np.uint16
    by_row, by_column = np.empty((n, d), kind), np.empty((d, n), kind)

    def fill_in(rows: slice) -> None:
        block = read_only(np.ascontiguousarray(X[rows], np.float64))
        _bin_rows(block, rows.start, bins, by_row, by_column)

    parallel_map(fill_in, row_blocks(n, 0, _CELLS_PER_TASK // d + 1), None)
    return Binned(bins.starts, by_row, by_column, np.empty(0, np.int64), none, none)


@kernel
def _bin_rows(X: Matrix, first: int, bins: Bins, by_row: Matrix, by_column: Matrix) -> None:
    for top in range(0, len(X), _TILE_ROWS):
        tile, rows = X[top : top + _TILE_ROWS], by_row[first + top :]
        for j in range(X.shape[1]):
            edges, column = (
                bins.edges[bins.starts[j] : bins.starts[j + 1]],
                by_column[j, first + top :],
            )
            find_bins(tile, j, edges[: len(edges) - 2], len(edges) - 1, column)
            for i in range(len(tile)):
                rows[i, j] = column[i]


@kernel
def _bin_cells(x: Vector, columns: Indices, bins: Bins, out: Indices) -> None:
    for p in range(len(x)):
        found, missing = bins.starts[columns[p]], bins.starts[columns[p] + 1] - 1
        n_remaining = missing - found
        while n_remaining > 1:
            found += n_remaining // 2 * (bins.edges[found + n_remaining // 2 - 1] < x[p])
            n_remaining -= n_remaining // 2
        out[p] = found if x[p] == x[p] else missing


@kernel(inline=True)
def first_stored_from(X: Binned, row: Integer, position: int) -> int:
    """Return where a sparse row's stored bins reach this position of a histogram."""
    start, stop = X.row_starts[row], X.row_starts[row + 1]
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if X.stored_bins[middle] < position else (start, middle)
    return int(start)
