"""The training table, sorted once into a list of entries.

The list holds every cell but the zeros, in order of column and then of value, with the missing
last. Any part of it is in order too, so a node hands its entries on to its children and nothing is
sorted again. A dense table and its sparse form give the same list.

An entry is one integer, level * 2**32 + row. Its level is the place of the first entry that has its
column and value.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Vector

_ENTRIES_PER_TASK = 2**15
_COLUMNS_PER_TASK = 2**15  # so that NumPy sorts their 16-bit numbers by radix
_BYTES_PER_ENTRY = 32  # its value, itself, and two working copies


class Levels(NamedTuple):
    """The value at each level, and where each column's levels lie."""

    values: Vector
    starts: Indices  # with the end of the last column
    first_positive: Indices
    first_missing: Indices


class SortedTable(NamedTuple):
    entries: Indices
    levels: Levels
    n_entries_of_row: Indices


def sort_table(X: Checked) -> SortedTable:
    """Sort each column of a float64 table that may hold NaN, but no infinity."""
    if sparse.issparse(X):
        X = sparse.csc_array(X)
        X.eliminate_zeros()
        in_columns, in_rows = X.count_nonzero(axis=0), X.count_nonzero(axis=1)
    else:
        in_columns, in_rows = np.count_nonzero(X, axis=0), np.count_nonzero(X, axis=1)
    starts = np.concatenate([[0], np.cumsum(in_columns, dtype=np.int64)])
    size = int(starts[-1])
    if max(size, X.shape[0]) >= 2**31:
        raise ValueError(f"X has {size:,} cells that are not zero, and the limit is 2**31 - 1.")
    require_memory(_BYTES_PER_ENTRY * size, "Sorting X", "Train on fewer rows or columns.")
    levels = Levels(np.empty(size), starts, starts[:-1].copy(), starts[1:].copy())
    table = SortedTable(np.empty(size, np.int64), levels, in_rows.astype(np.int32))
    parallel_map(lambda columns: _sort_columns(X, *columns, table), _tasks(starts), None)
    return table


def _tasks(starts: Indices) -> list[tuple[int, int]]:
    """Group short columns, so that each call to NumPy has enough to do."""
    n_columns = len(starts) - 1
    group = starts[:-1] // _ENTRIES_PER_TASK + np.arange(n_columns) // _COLUMNS_PER_TASK
    return list(pairwise([0, *(np.flatnonzero(np.diff(group)) + 1).tolist(), n_columns]))


def _sort_columns(X: Checked, first: int, last: int, table: SortedTable) -> None:
    levels = table.levels
    start, stop = levels.starts[first], levels.starts[last]
    rows, values = _cells(X, first, last)
    values = np.fmin(values, np.inf)  # NaN becomes infinity, which sorts last and equals itself
    columns = np.repeat(
        np.arange(last - first, dtype=np.uint16), np.diff(levels.starts[first : last + 1])
    )
    order = np.argsort(values)
    if last - first > 1:
        order = order[np.argsort(columns[order], kind="stable")]
    levels.values[start:stop], table.entries[start:stop] = values[order], rows[order]
    _add_levels(table, first, last)


def _cells(X: Checked, first: int, last: int) -> tuple[Indices, Vector]:
    """Return the rows and values of some columns' cells that are not zero, column by column."""
    if sparse.issparse(X):
        stored = slice(X.indptr[first], X.indptr[last])
        return X.indices[stored], X.data[stored]
    cells = X[:, first:last].T.ravel()
    places = np.flatnonzero(cells != 0)
    return places if last - first == 1 else places % len(X), cells[places]


@kernel
def _add_levels(table: SortedTable, first: int, last: int) -> None:
    """Turn the sorted rows of some columns into entries."""
    levels = table.levels
    for column in range(first, last):
        level = levels.starts[column]
        for at in range(levels.starts[column], levels.starts[column + 1]):
            level = level if levels.values[at] == levels.values[level] else at
            table.entries[at] += first_entry_of(level)
            levels.first_positive[column] += levels.values[at] < 0
            levels.first_missing[column] -= levels.values[at] == np.inf


@kernel(inline=True)
def row_of(entry: int) -> int:
    return entry & 0xFFFFFFFF


@kernel(inline=True)
def level_of(entry: int) -> int:
    return entry >> 32


@kernel(inline=True)
def first_entry_of(level: int) -> int:
    return level << 32


@kernel
def first_at_least(ordered: Indices, start: int, wanted: int) -> int:
    """Return the first place from `start` on that holds `wanted` or more. Near ones cost least."""
    stop, step = start, 1
    while stop < len(ordered) and ordered[stop] < wanted:
        start, stop, step = stop + 1, stop + step, 2 * step
    stop = min(stop, len(ordered))
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if ordered[middle] < wanted else (start, middle)
    return start


@kernel(inline=True)
def end_of_run(entries: Indices, at: int) -> int:
    """Return the place after the last entry that has the value of entries[at]."""
    return first_at_least(entries, at + 1, first_entry_of(level_of(entries[at]) + 1))
