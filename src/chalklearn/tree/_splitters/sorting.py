"""The training table, sorted once into a list of entries.

The list holds every cell except the zeros, in order of column and then of value, with the missing
values last. Any sublist is in order too, so a node passes its entries on to its children and
nothing is sorted again. A dense table and its sparse form give the same list.

An entry is one integer, rank * 2**32 + row. Its rank is the position in the list of the first entry
with the same column and value. The values themselves stay in X.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn.tree._fitted.matrix import FeatureMatrix, as_feature_matrix
from chalklearn.tree._splitters.spacing import SPACING, describe_spacing

_ENTRIES_PER_TASK = 2**14
_NOT_THE_SIGN, _INFINITY = 2**63 - 1, 0x7FF << 52  # among the bits of a float
_BYTES_PER_ENTRY = 24  # the entry, and the two copies that C4.5 makes


@dataclass
class SortedTable:
    """A column's entries start at `starts`, and its values are negative, positive, then missing."""

    entries: Indices
    starts: Indices  # [column], followed by the end of the last column
    first_positive: Indices
    first_missing: Indices
    n_entries_of_row: Indices
    spacing: Array  # [column]


def sort_table(X: Checked) -> SortedTable:
    """Sort each column of a table that may hold NaN, but no infinity."""
    if sparse.issparse(X):
        in_rows, X = X.count_nonzero(axis=1).astype(np.int32), sparse.csc_array(X)
        X.eliminate_zeros()
        starts = X.indptr.astype(np.int64)
    else:
        in_rows, starts = np.empty(len(X), np.int32), np.zeros(X.shape[1] + 1, np.int64)
        _count_nonzeros(as_feature_matrix(X), in_rows, starts[1:])
        starts = starts.cumsum()
    size = int(starts[-1])
    if max(size, X.shape[0]) >= 2**31:
        raise ValueError(f"X has {size:,} cells that are not zero, and the limit is 2**31 - 1.")
    require_memory(_BYTES_PER_ENTRY * size, "Sorting X", "Train on fewer rows or columns.")
    entries, spacing = np.empty(size, np.int64), np.zeros(X.shape[1], SPACING)
    table = SortedTable(entries, starts, starts[1:].copy(), starts[1:].copy(), in_rows, spacing)
    parallel_map(lambda columns: _sort_columns(X, *columns, table), _tasks(starts), None)
    return table


def _tasks(starts: Indices) -> list[tuple[int, int]]:
    """Group short columns together, so that each task is worth a thread."""
    if starts[-1] < _ENTRIES_PER_TASK:
        return [(0, len(starts) - 1)]
    firsts = np.flatnonzero(np.diff(starts[:-1] // _ENTRIES_PER_TASK, prepend=-1))
    return list(pairwise([*firsts.tolist(), len(starts) - 1]))


@kernel
def _count_nonzeros(X: FeatureMatrix, in_rows: Indices, in_columns: Indices) -> None:
    for i in range(len(in_rows)):
        singles, doubles, n = X.singles[i * X.n_features :], X.doubles[i * X.n_features :], 0
        for j in range(len(in_columns)):
            is_stored = singles[j] != 0 if len(singles) else doubles[j] != 0
            in_columns[j], n = in_columns[j] + is_stored, n + is_stored
        in_rows[i] = n


def _sort_columns(X: Checked, first: int, stop: int, table: SortedTable) -> None:
    """Fill in the table for the columns in range(first, stop). The sort is stable.

    NumPy sorts integers several times as fast as it finds the order of floats. So each cell gets
    one integer key, made of its column, the leading bits of its value, and its position.
    """
    starts, own = table.starts[first : stop + 1], slice(first, stop)
    entries, (cells, rows) = table.entries[starts[0] : starts[-1]], _cells_of(X, first, stop)
    cell_starts = starts - starts[0] if len(rows) else X.shape[0] * np.arange(len(starts))
    if not len(entries):
        return
    mask, values = 2 ** len(cells).bit_length() - 1, np.empty(len(entries))
    _write_keys(cells.view(np.int64), cell_starts, len(starts).bit_length(), mask, entries)
    entries.sort()
    is_unsorted = np.zeros(stop - first, bool)
    if _look_up(entries, mask, cells, starts, values, is_unsorted):
        for j in np.flatnonzero(is_unsorted):  # some values differ only in their later bits
            part = slice(starts[j] - starts[0], starts[j + 1] - starts[0])
            order = values[part].argsort(kind="stable")
            values[part], entries[part] = values[part][order], entries[part][order]
    ends = table.first_positive[own], table.first_missing[own]
    _write_entries(values, rows, X.shape[0], starts, entries, *ends, table.spacing[own])


def _cells_of(X: Checked, first: int, stop: int) -> tuple[Vector, Indices]:
    """Return the stored cells of some columns, one column after another, and any sparse rows."""
    if sparse.issparse(X):
        stored = slice(X.indptr[first], X.indptr[stop])
        return read_only(X.data[stored].astype(np.float64)), X.indices[stored].astype(np.int64)
    return read_only(np.array(X[:, first:stop].T, np.float64, order="C").ravel()), np.empty(
        0, np.int64
    )


@kernel
def _write_keys(
    bits: Indices, starts: Indices, column_width: int, mask: int, keys: Indices
) -> None:
    """Write the key of each float that is not zero. `mask` covers the bits of its position."""
    n, value_width = 0, 63 - column_width
    for j in range(len(starts) - 1):
        for p in range(starts[j], starts[j + 1]):
            size = bits[np.uint64(p)] & _NOT_THE_SIGN
            rising = (bits[np.uint64(p)] >> 63) ^ size if size <= _INFINITY else _INFINITY
            if n < len(keys):
                keys[np.uint64(n)] = (j << value_width) + (rising >> 64 - value_width & ~mask) + p
            n += size != 0


@kernel
def _look_up(
    keys: Indices, mask: int, cells: Vector, starts: Indices, values: Vector, is_unsorted: Array
) -> bool:
    """Replace each key by its position, and write its value. Return whether any is out of order.

    Infinity stands for NaN, because it equals itself.
    """
    is_any_unsorted = False
    for j in range(len(is_unsorted)):
        own, out = (
            keys[starts[j] - starts[0] : starts[j + 1] - starts[0]],
            values[starts[j] - starts[0] :],
        )
        previous, has_fallen = -np.inf, False
        for p in range(len(own)):
            own[p] &= mask
            x = cells[np.uint64(own[p])]
            out[p] = x = x if x < np.inf else np.inf
            previous, has_fallen = x, has_fallen | (x < previous)
        is_unsorted[j], is_any_unsorted = has_fallen, is_any_unsorted | has_fallen
    return is_any_unsorted


@kernel
def _write_entries(
    values: Vector, rows: Indices, n_rows: int, starts: Indices, entries: Indices,
    first_positive: Indices, first_missing: Indices, spacing: Array,
) -> None:  # fmt: skip
    """Replace the position of each sorted value's cell by its entry, and describe its column."""
    for j in range(len(spacing)):
        x = values[starts[j] - starts[0] : starts[j + 1] - starts[0]]
        own, start = entries[starts[j] - starts[0] :], starts[j]
        n_negative, n_known, rank, previous = 0, 0, 0, np.nan
        for p in range(len(x)):
            rank, previous = max(rank, p * (x[p] != previous)), x[p]
            own[p] = (start + rank) << 32 | (rows[own[p]] if len(rows) else own[p] - j * n_rows)
            n_negative, n_known = n_negative + (x[p] < 0), n_known + (x[p] < np.inf)
        first_positive[j], first_missing[j] = start + n_negative, start + n_known
        describe_spacing(x[:n_known], len(x) < n_rows, spacing[j])


def entries_with_weight(entries: Indices, weights: Vector) -> Indices:
    """Return a copy of the entries of the rows that have weight."""
    kept = np.empty(len(entries), np.int64)
    return kept[: _keep(entries, weights > 0, kept)]


@kernel
def _keep(entries: Indices, is_kept: Array, kept: Indices) -> int:
    n_kept = 0
    for p in range(len(entries)):
        kept[np.uint64(n_kept)] = entries[p]
        n_kept += is_kept[row_of(entries[p])]
    return n_kept


@kernel(inline=True)
def row_of(entry: int) -> int:
    return entry & 0xFFFFFFFF


@kernel(inline=True)
def rank_of(entry: int) -> int:
    return entry >> 32


@kernel
def first_at_least(ordered: Indices, start: int, wanted: int) -> int:
    """Return the first position from `start` on that holds `wanted` or more.

    This is an exponential search, which is quickest when the answer is near the start.
    """
    stop, step = start, 1
    while stop < len(ordered) and ordered[stop] < wanted:
        start, stop, step = stop + 1, stop + step, 2 * step
    stop = stop if stop < len(ordered) else len(ordered)
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if ordered[middle] < wanted else (start, middle)
    return start


@kernel(inline=True)
def first_of_rank(entries: Indices, start: int, rank: int) -> int:
    """Return the position of the first entry from `start` on that has this rank or a higher one."""
    return first_at_least(entries, start, rank << 32)


@kernel(inline=True)
def end_of_run(entries: Indices, at: int) -> int:
    """Return the position after the last entry that has the same value as entries[at]."""
    return first_of_rank(entries, at + 1, rank_of(entries[at]) + 1)
