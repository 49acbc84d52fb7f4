"""The nearest-neighbour chain, which finds every merge in O(n²) time (Murtagh, 1983).

1. Start a chain at any cluster.
2. Add the cluster that is nearest to the chain's last, until the last two are each other's nearest.
3. Merge those two, and go on with the rest of the chain.

With these linkages, the union of two such clusters is never nearer to a third than both parts were.
So the rest of the chain stays valid, and the pair would have merged in the book's order too.
Sorting the merges by height gives that order.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.team import steps_per_call
from chalklearn._core.types import Indices, Vector
from chalklearn.cluster._hierarchy.dendrogram import Dendrogram, from_pairs
from chalklearn.cluster._hierarchy.metrics import Distances
from chalklearn.cluster._hierarchy.panels import least_of
from chalklearn.cluster._hierarchy.table import Table, cached_row, new_table, record_merge
from chalklearn.cluster._linkages import lance_williams

_WORK_PER_ENTRY = 300  # a read from memory, in multiply-adds


class _State(NamedTuple):
    linkage: int
    chain: Indices
    sizes: Vector
    pairs: Indices
    heights: Vector


class NearestNeighborChain:
    """Clusters with a table of the distances between them."""

    def __init__(self, d: Distances, linkage: int) -> None:
        self.n, self.n_merges, self._length = d.n, 0, 0
        self._table = new_table(d.n, d.condensed())
        chain, pairs = np.empty(d.n, np.int64), np.empty((d.n - 1, 2), np.int64)
        self._state = _State(linkage, chain, np.ones(d.n), pairs, np.empty(d.n - 1))

    def merge_nearest(self) -> None:
        stop = min(self.n_merges + steps_per_call(_WORK_PER_ENTRY * self.n), self.n - 1)
        self._length = _follow_chain(self._table, self._state, self._length, self.n_merges, stop)
        self.n_merges = stop

    def dendrogram(self) -> Dendrogram:
        return from_pairs(self.n, self._state.pairs, self._state.heights)


@kernel
def _follow_chain(table: Table, state: _State, length: int, first: int, stop: int) -> int:
    """Make the merges from `first` to `stop`, and return the length of the chain that is left."""
    chain = state.chain
    for m in range(first, stop):
        if length == 0:  # Step 1
            chain[0], length = table.clusters[0], 1
        while True:  # Step 2. In a tie the chain turns back, so that it cannot run in a circle.
            D = table.rows[cached_row(table, chain[length - 1])]
            least = least_of(D)
            if length > 1 and D[chain[length - 2]] == least:
                break
            chain[length] = _first_at_most(D, least)
            length += 1
        length -= 2  # Step 3
        p, q = min(chain[length], chain[length + 1]), max(chain[length], chain[length + 1])
        state.pairs[m, 0], state.pairs[m, 1], state.heights[m] = p, q, least
        _merge(table, state, p, q)
    return length


@kernel
def _merge(table: Table, state: _State, p: int, q: int) -> None:
    place_p, place_q, n = cached_row(table, p), cached_row(table, q), state.sizes
    lance_williams(state.linkage, p, q, table.rows[place_p], table.rows[place_q][: len(n)], n)
    n[q] += n[p]
    record_merge(table, place_p, place_q)


@kernel
def _first_at_most(values: Vector, limit: float) -> int:
    start = 0
    while not not_above(values, start, limit):
        start += 64
    return int(start + lowest_bit(not_above(values, start, limit)))
