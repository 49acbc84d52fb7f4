"""X Xᵀ p for a wide sparse X, as Σ_j c_j (c_j·p) over its columns c_j.

That reads the matrix once where X (Xᵀ p) reads it twice, and touches only vectors of one entry a
row, which stay in the cache.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.rows import Rows, entries_between
from chalklearn._numerics.vectors import add_sparse_multiple, sparse_dot

_MIN_ENTRIES, _MAX_BLOCKS = 2**18, 32


def n_blocks_for(n_entries: int, n_sums: int) -> int:
    """Return a power of two. A block has sums of its own, so it needs more entries than those."""
    most = min(n_entries // max(2 * n_sums, _MIN_ENTRIES), _MAX_BLOCKS)
    return 1 << max(most.bit_length() - 1, 0)


class _Columns(NamedTuple):
    """Column j has values[p] in rows[p], for p in range(starts[j], starts[j + 1])."""

    values: Vector
    rows: Indices
    starts: Indices
    diagonal: Vector  # Σ c cᵀ of the columns with one entry, as most words have. They are left out.


class RowProducts:
    """The matrix X Xᵀ, applied to vectors without being formed."""

    def __init__(self, X: Rows, n_jobs: int | None) -> None:
        _count_entries(X, lengths := np.zeros(X.dense.shape[1], np.int64))
        ends, self._n_jobs = lengths.cumsum(), n_jobs
        n_blocks = n_blocks_for(int(ends[-1]), len(X.spans))
        inner = np.searchsorted(ends, ends[-1] * np.arange(1, n_blocks) // n_blocks).tolist()
        edges = [0, *inner, len(lengths)]
        self._blocks = parallel_map(
            lambda k: _columns_from(X, edges[k], lengths[edges[k] : edges[k + 1]]),
            range(n_blocks),
            n_jobs,
        )

    def times(self, p: Vector) -> Vector:
        def of_block(block: _Columns) -> Vector:
            sums = block.diagonal * p
            _add_projections(block.values, block.rows, block.starts, read_only(p), sums)
            return sums

        return merged(of_block, self._blocks, self._n_jobs)


def _columns_from(X: Rows, left: int, lengths: Indices) -> _Columns:
    """Copy the columns from `left` on. Sorted by length, they make the loops' ends predictable."""
    order = np.argsort(np.minimum(lengths, 255).astype(np.uint8), kind="stable")
    starts, places = np.append(0, lengths[order].cumsum()), np.empty(len(lengths), np.int64)
    places[order] = starts[:-1]
    values, rows = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
    _copy_entries(X, left, places, values, rows)
    starts = starts[np.count_nonzero(lengths <= 1) :]
    diagonal = np.bincount(rows[: starts[0]], np.square(values[: starts[0]]), len(X.spans))
    return _Columns(values, rows, starts, diagonal)


@kernel
def _count_entries(X: Rows, lengths: Indices) -> None:
    for p in range(X.spans[-1, 1]):
        lengths[np.uint32(X.columns[p])] += 1


@kernel
def _copy_entries(X: Rows, left: int, places: Indices, values: Vector, rows: Indices) -> None:
    """Write each entry of column left + j at places[j], and advance that."""
    for i in range(len(X.spans)):
        for p in entries_between(X, i, left, left + len(places)):
            j = X.columns[p] - left
            values[places[j]], rows[places[j]] = X.values[p], i
            places[j] += 1


@kernel
def _add_projections(
    values: Vector, rows: Indices, starts: Indices, p: Vector, sums: Vector
) -> None:
    """sums += Σ_j c_j (c_j·p)"""
    for j in range(len(starts) - 1):
        c, positions = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        add_sparse_multiple(sparse_dot(c, positions, p), c, positions, sums)
