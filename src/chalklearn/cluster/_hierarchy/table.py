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

NOT_CACHED = -1
_CACHED_ROWS = 32
_AHEAD = 24  # entries of a column that are on their way from memory at once
_NOBODY = -1
_N_CLUSTERS, _N_USES, _LOADING, _EVICTED = range(4)


class Table(NamedTuple):
    """A cluster has the number of its last row. Its distance to itself or to a gap is infinite."""

    condensed: Vector
    clusters: Indices  # those that remain, in rising order, and then unused entries
    rows: Matrix  # the cache
    owners: Indices  # the cluster in each place of the cache
    last_uses: Indices
    is_changed: Array
    counts: Indices  # two counts, the place that is being loaded, and the cluster to write back


def new_table(n: int, condensed: Vector) -> Table:
    rows = aligned_zeros((_CACHED_ROWS, -(-n // 64) * 64), np.float64)
    rows[:, n:] = np.inf
    owners, last_uses = np.full(len(rows), _NOBODY), np.zeros(len(rows), np.int64)
    clusters, is_changed = np.arange(n + _AHEAD), np.zeros(len(rows), bool)
    counts = np.array([n, 0, NOT_CACHED, _NOBODY])
    return Table(condensed, clusters, rows, owners, last_uses, is_changed, counts)


@kernel(inline=True)
def first_in_use(table: Table) -> int:
    """Return a multiple of 64 before which no cluster remains. The early ones tend to go first."""
    return int(table.clusters[0] // 64 * 64)


@kernel(inline=True)
def find_row(table: Table, p: int) -> int:
    """Return the place of cluster p's row in the cache, or return NOT_CACHED and ask for it.

    It then takes the place that was used longest ago. Call `load_part` for each part, and then
    `finish_loading`.
    """
    table.counts[_N_USES] += 1
    oldest = 0
    for place in range(len(table.owners)):
        if table.owners[place] == p:
            table.last_uses[place] = table.counts[_N_USES]
            return place
        oldest = place if table.last_uses[place] < table.last_uses[oldest] else oldest
    evicted = table.owners[oldest] if table.is_changed[oldest] else _NOBODY
    if evicted != _NOBODY:  # one part reads this entry, perhaps before another has written it
        table.condensed[_start(max(p, evicted)) + min(p, evicted)] = table.rows[oldest, p]
    table.counts[_LOADING], table.counts[_EVICTED] = oldest, evicted
    table.owners[oldest], table.is_changed[oldest] = p, False
    table.last_uses[oldest] = table.counts[_N_USES]
    return NOT_CACHED


@kernel(inline=True)
def load_part(table: Table, part: int, n_parts: int) -> None:
    """Load one part of the row that was asked for. Threads may load its parts side by side."""
    n_clusters = table.counts[_N_CLUSTERS]
    place, evicted = table.counts[_LOADING], table.counts[_EVICTED]
    if place == NOT_CACHED:
        return
    first, stop = n_clusters * part // n_parts, n_clusters * (part + 1) // n_parts
    if evicted != _NOBODY:
        _copy(table, evicted, table.rows[place], first, stop, True)
    _copy(table, table.owners[place], table.rows[place], first, stop, False)


@kernel
def finish_loading(table: Table) -> None:
    place, table.counts[_LOADING] = table.counts[_LOADING], NOT_CACHED
    if place == NOT_CACHED:
        return
    p = table.owners[place]
    table.rows[place, p] = np.inf
    for other in range(len(table.owners)):
        if table.is_changed[other]:
            table.rows[place, table.owners[other]] = table.rows[other, p]


@kernel
def record_merge(table: Table, place_p: int, place_q: int) -> None:
    """Drop the cluster at `place_p`, once the row at `place_q` has become that of the union."""
    p, q = table.owners[place_p], table.owners[place_q]
    table.owners[place_p], table.last_uses[place_p], table.is_changed[place_p] = _NOBODY, 0, False
    table.is_changed[place_q] = True
    for place in range(len(table.owners)):
        table.rows[place, p] = np.inf
        if table.owners[place] != _NOBODY:
            table.rows[place, q] = table.rows[place_q, table.owners[place]]
    later = table.clusters[_position(table, p) : table.counts[_N_CLUSTERS]]
    for at in range(len(later) - 1):
        later[at] = later[at + 1]
    table.counts[_N_CLUSTERS] -= 1


@kernel(exact=True, inline=True)
def _copy(table: Table, p: int, row: Vector, first: int, stop: int, to_table: bool) -> None:
    """Copy p's distances to clusters[first:stop], from the table to the row or the other way."""
    position, own, column = _position(table, p), table.condensed[_start(p) :], table.condensed[p:]
    for k in table.clusters[first : min(position, stop)]:
        _copy_entry(own, k, row, k, to_table)
    for at in range(max(position + 1, first), stop):
        k = table.clusters[np.uint64(at)]
        prefetch(column, _start(table.clusters[np.uint64(at + _AHEAD)]))
        _copy_entry(column, _start(k), row, k, to_table)


@kernel(inline=True)
def _copy_entry(entries: Vector, at: int, row: Vector, k: int, to_table: bool) -> None:
    """An unsigned index spares the check for a negative one."""
    if to_table:
        entries[np.uint64(at)] = row[np.uint64(k)]
    else:
        row[np.uint64(k)] = entries[np.uint64(at)]


@kernel(inline=True)
def _start(i: int) -> int:
    """Return where row i of the lower triangle starts."""
    return i * (i - 1) >> 1


@kernel(inline=True)
def _position(table: Table, p: int) -> int:
    """Return where p lies among the clusters that remain, by bisection."""
    low, high = 0, table.counts[_N_CLUSTERS] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if table.clusters[middle] < p else (low, middle)
    return low
