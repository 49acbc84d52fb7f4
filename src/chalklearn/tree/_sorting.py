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
from chalklearn.tree._radix import MOST_DIGITS, sort_floats

_ENTRIES_PER_TASK = 2**15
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
    levels = Levels(np.empty(size), starts, *np.empty((2, X.shape[1]), np.int64))
    table = SortedTable(np.empty(size, np.int64), levels, in_rows.astype(np.int32))
    parallel_map(lambda columns: _sort_group(X, *columns, table), _tasks(starts), None)
    return table


def _tasks(starts: Indices) -> list[tuple[int, int]]:
    """Group short columns, so that each task is worth a thread."""
    firsts = np.flatnonzero(np.diff(starts[:-1] // _ENTRIES_PER_TASK, prepend=-1))
    return list(pairwise([*firsts.tolist(), len(starts) - 1]))


def _sort_group(X: Checked, first: int, last: int, table: SortedTable) -> None:
    levels = table.levels
    places = slice(levels.starts[first], levels.starts[last])
    table.entries[places], values = _cells(X, first, last)
    np.fmin(values, np.inf, levels.values[places])  # infinity stands for NaN: it equals itself
    spare, counts = np.empty((2, len(values)), np.int64), np.empty(MOST_DIGITS, np.int64)
    _sort_columns(table, levels.values.view(np.int64), first, last, spare, counts)


def _cells(X: Checked, first: int, last: int) -> tuple[Indices, Vector]:
    """Return the rows and values of some columns' cells that are not zero, column by column."""
    if sparse.issparse(X):
        stored = slice(X.indptr[first], X.indptr[last])
        return X.indices[stored], X.data[stored]
    cells = X[:, first:last].T.ravel()
    places = np.flatnonzero(cells != 0)
    return places if last - first == 1 else places % len(X), cells.take(places)


@kernel
def _sort_columns(
    table: SortedTable, bits: Indices, first: int, last: int, spare: Indices, counts: Indices
) -> None:
    """Sort the rows of some columns by their values, and turn them into entries."""
    levels = table.levels
    for column in range(first, last):
        start, stop = levels.starts[column], levels.starts[column + 1]
        sort_floats(bits[start:stop], table.entries[start:stop], spare, counts)
        level, n_negative, n_missing = start, 0, 0
        for at in range(start, stop):
            level = level if bits[at] == bits[level] else at
            table.entries[at] += first_entry_of(level)
            n_negative += levels.values[at] < 0
            n_missing += levels.values[at] == np.inf
        levels.first_positive[column] = start + n_negative
        levels.first_missing[column] = stop - n_missing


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
