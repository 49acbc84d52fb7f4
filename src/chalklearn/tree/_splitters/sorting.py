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
from chalklearn._core.memory import require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn.tree._splitters.spacing import SPACING, describe_spacing

_ENTRIES_PER_TASK = 2**14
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
        in_rows, X = X.count_nonzero(axis=1), sparse.csc_array(X)
        X.eliminate_zeros()
        in_columns = np.diff(X.indptr)
    else:
        in_columns, in_rows = np.count_nonzero(X, axis=0), np.count_nonzero(X, axis=1)
    starts = np.concatenate([[0], np.cumsum(in_columns, dtype=np.int64)])
    size, in_rows = int(starts[-1]), in_rows.astype(np.int32)
    if max(size, X.shape[0]) >= 2**31:
        raise ValueError(f"X has {size:,} cells that are not zero, and the limit is 2**31 - 1.")
    require_memory(_BYTES_PER_ENTRY * size, "Sorting X", "Train on fewer rows or columns.")
    entries, spacing = np.empty(size, np.int64), np.zeros(X.shape[1], SPACING)
    table = SortedTable(entries, starts, starts[1:].copy(), starts[1:].copy(), in_rows, spacing)
    parallel_map(lambda columns: _sort_columns(X, *columns, table), _tasks(starts), None)
    return table


def _tasks(starts: Indices) -> list[tuple[int, int]]:
    """Group short columns together, so that each task is worth a thread."""
    firsts = np.flatnonzero(np.diff(starts[:-1] // _ENTRIES_PER_TASK, prepend=-1))
    return list(pairwise([*firsts.tolist(), len(starts) - 1]))


def _sort_columns(X: Checked, first: int, stop: int, table: SortedTable) -> None:
    """Fill in the table for the columns in range(first, stop)."""
    offset = table.starts[first]
    starts = table.starts[first : stop + 1] - offset
    entries = table.entries[offset : table.starts[stop]]
    if not len(entries):
        return
    entries[:], values = _nonzero_cells(X, first, stop)
    np.fmin(values, np.inf, values)  # infinity stands for NaN, because it equals itself
    values = _sort_within_columns(values, entries, starts)
    entries += _ranks(values, starts, offset) << 32
    n_known = _count(values != np.inf, starts)
    table.first_positive[first:stop] = offset + starts[:-1] + _count(values < 0, starts)
    table.first_missing[first:stop] = offset + starts[:-1] + n_known
    describe_spacing(values, starts, n_known, X.shape[0], table.spacing[first:stop])


def _nonzero_cells(X: Checked, first: int, stop: int) -> tuple[Indices, Vector]:
    """Return the rows and the values of the cells that are not zero, column by column."""
    if sparse.issparse(X):
        stored = slice(X.indptr[first], X.indptr[stop])
        return X.indices[stored], X.data[stored].astype(np.float64)
    cells = np.ascontiguousarray(X[:, first:stop].T, np.float64).ravel()
    places = np.flatnonzero(cells != 0)
    return places if stop - first == 1 else places % len(X), cells.take(places)


def _sort_within_columns(values: Vector, rows: Indices, starts: Indices) -> Vector:
    """Return each column's values in order, and reorder the rows likewise. The sort is stable.

    NumPy sorts integers several times as fast as it finds the order of floats. So each cell gets
    one integer key, made of its column, the leading bits of its value, and its position.
    """
    n_columns, position_mask = len(starts) - 1, 2 ** len(values).bit_length() - 1
    value_width = 63 - n_columns.bit_length()
    keys = values.view(np.int64) >> 63
    keys &= 2**63 - 1
    keys ^= values.view(np.int64)  # the bits of a float, changed so that they rise with its value
    keys >>= 64 - value_width
    keys &= ~position_mask
    keys += (np.arange(n_columns) << value_width).repeat(starts[1:] - starts[:-1])
    keys += np.arange(len(values))
    keys.sort()
    keys &= position_mask
    values, rows[:] = values.take(keys), rows.take(keys)
    # Values that differ only in their later bits may still be out of order, but never by far.
    falls = np.flatnonzero(values[1:] < values[:-1]) + 1
    columns = starts.searchsorted(falls, "right") - 1
    for column in set(columns[falls != starts[columns]].tolist()):
        part = slice(starts[column], starts[column + 1])
        order = values[part].argsort(kind="stable")
        values[part] = values[part][order]
        rows[part] = rows[part][order]
    return values


def _ranks(values: Vector, starts: Indices, offset: int) -> Indices:
    ranks, is_repeat = np.arange(offset, offset + len(values)), np.zeros(len(values) + 1, bool)
    np.equal(values[1:], values[:-1], is_repeat[1:-1])
    is_repeat[starts] = False
    if is_repeat.any():
        ranks *= ~is_repeat[:-1]
        np.maximum.accumulate(ranks, out=ranks)
    return ranks


def _count(is_counted: Array, starts: Indices) -> Indices:
    before = np.flatnonzero(is_counted).searchsorted(starts)
    return np.asarray(before[1:] - before[:-1])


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
