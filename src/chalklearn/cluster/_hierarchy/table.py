"""The condensed table of distances between clusters, and a cache of its whole rows.

The table holds each pair once, so part of a cluster's row runs down a column, where every entry
costs a trip to memory. A row in use is therefore copied out. It is written back only when its place
in the cache is needed, and by then most clusters have merged again. Until then, the cache's entry
for a pair overrides the table's.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.vectors import fill

_CACHED_ROWS = 32
_AHEAD = 24  # entries of a column that are on their way from memory at once
_FREE = -1


class Table(NamedTuple):
    """A cluster has the number of its last row. Its distance is infinite to itself or to none."""

    condensed: Vector
    clusters: Indices  # those that remain, in rising order, and then unused entries
    rows: Matrix  # the cache
    owners: Indices  # the cluster in each place of the cache
    last_uses: Indices
    is_changed: Array
    counts: Indices  # of the clusters that remain, and of the uses of the cache


def new_table(n: int, condensed: Vector) -> Table:
    rows = aligned_zeros((_CACHED_ROWS, -(-n // 64) * 64), np.float64)
    owners, last_uses = np.full(len(rows), _FREE), np.zeros(len(rows), np.int64)
    clusters, is_changed = np.arange(n + _AHEAD), np.zeros(len(rows), bool)
    return Table(condensed, clusters, rows, owners, last_uses, is_changed, np.array([n, 0]))


@kernel
def cached_row(table: Table, p: int) -> int:
    """Return the place in the cache of cluster p's row. It may replace the one used longest ago."""
    place = 0
    for other in range(len(table.owners)):
        if table.owners[other] == p:
            place = other
            break
        if table.last_uses[other] < table.last_uses[place]:
            place = other
    if table.owners[place] != p:
        if table.is_changed[place]:
            _write_back(table, table.owners[place], table.rows[place])
        _read(table, p, table.rows[place])
        table.owners[place], table.is_changed[place] = p, False
        for other in range(len(table.owners)):
            if table.is_changed[other]:
                table.rows[place, table.owners[other]] = table.rows[other, p]
    table.counts[1] += 1
    table.last_uses[place] = table.counts[1]
    return place


@kernel
def record_merge(table: Table, place_p: int, place_q: int) -> None:
    """Drop the cluster at `place_p`, once the row at `place_q` has become that of the union."""
    p, q = table.owners[place_p], table.owners[place_q]
    table.owners[place_p], table.last_uses[place_p], table.is_changed[place_p] = _FREE, 0, False
    table.is_changed[place_q] = True
    for place in range(len(table.owners)):
        if table.owners[place] != _FREE:
            table.rows[place, p] = np.inf
            table.rows[place, q] = table.rows[place_q, table.owners[place]]
    later = table.clusters[_position(table, p) : table.counts[0]]
    for at in range(len(later) - 1):
        later[at] = later[at + 1]
    table.counts[0] -= 1


@kernel(exact=True)
def _read(table: Table, p: int, row: Vector) -> None:
    fill(row, np.inf)
    position, own = _position(table, p), table.condensed[_start(p) :]
    for k in table.clusters[:position]:
        row[np.uint64(k)] = own[np.uint64(k)]
    later, column = table.clusters[position + 1 :], table.condensed[p:]
    for at in range(table.counts[0] - position - 1):
        prefetch(column, _start(later[at + _AHEAD]))
        row[np.uint64(later[at])] = column[np.uint64(_start(later[at]))]


@kernel(exact=True)
def _write_back(table: Table, p: int, row: Vector) -> None:
    position, own = _position(table, p), table.condensed[_start(p) :]
    for k in table.clusters[:position]:
        own[np.uint64(k)] = row[np.uint64(k)]
    later, column = table.clusters[position + 1 :], table.condensed[p:]
    for at in range(table.counts[0] - position - 1):
        prefetch(column, _start(later[at + _AHEAD]))
        column[np.uint64(_start(later[at]))] = row[np.uint64(later[at])]


@kernel(inline=True)
def _start(i: int) -> int:
    """Return where row i of the lower triangle starts."""
    return i * (i - 1) >> 1


@kernel
def _position(table: Table, p: int) -> int:
    """Return where p lies among the clusters that remain, by bisection."""
    low, high = 0, table.counts[0] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table.clusters[middle] < p else (low, middle)
    return low
