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
from chalklearn._core.team import (
    Member,
    claim_task,
    claimed_task,
    run_as_team,
    steps_per_call,
    team_size,
)
from chalklearn._core.types import Indices, Vector
from chalklearn.cluster._hierarchy.dendrogram import Dendrogram, from_pairs
from chalklearn.cluster._hierarchy.metrics import Distances
from chalklearn.cluster._hierarchy.panels import least_of
from chalklearn.cluster._hierarchy.table import (
    NOT_CACHED,
    Table,
    find_row,
    finish_loading,
    first_in_use,
    load_part,
    new_table,
    record_merge,
)
from chalklearn.cluster._linkages import lance_williams

_WORK_PER_ENTRY = 150  # a read from memory, in multiply-adds
_PARTS_PER_THREAD = 3
_LENGTH, _N_MERGES = range(2)


class _State(NamedTuple):
    linkage: int
    chain: Indices
    sizes: Vector
    pairs: Indices
    heights: Vector
    counts: Indices  # the chain's length, and the number of merges


class NearestNeighborChain:
    """Clusters with a table of the distances between them."""

    def __init__(self, d: Distances, linkage: int) -> None:
        self.n, self.n_merges, self._table = d.n, 0, new_table(d.n, d.condensed())
        chain, pairs = np.empty(d.n, np.int64), np.empty((d.n - 1, 2), np.int64)
        counts = np.zeros(2, np.int64)
        self._state = _State(linkage, chain, np.ones(d.n), pairs, np.empty(d.n - 1), counts)

    def merge_nearest(self) -> None:
        n_left = self.n - self.n_merges
        n_loads = min(steps_per_call(_WORK_PER_ENTRY * self.n), 3 * n_left)
        size = team_size(_WORK_PER_ENTRY * n_left, n_loads, None)
        run_as_team(_load_and_follow, size, self._table, self._state, n_loads)
        self.n_merges = int(self._state.counts[_N_MERGES])

    def dendrogram(self) -> Dendrogram:
        return from_pairs(self.n, self._state.pairs, self._state.heights)


@kernel
def _load_and_follow(member: Member, table: Table, state: _State, n_loads: int) -> None:
    """One thread follows the chain. All of them load each row that it asks for."""
    n_parts = 1 if len(member.claimed) == 1 else _PARTS_PER_THREAD * len(member.claimed)
    for _ in range(n_loads):
        while claim_task(member, 1):
            finish_loading(table)
            _follow_chain(table, state)
        while claim_task(member, n_parts):
            load_part(table, claimed_task(member), n_parts)


@kernel
def _follow_chain(table: Table, state: _State) -> None:
    """Take the steps until a row is needed that the cache lacks."""
    chain, counts = state.chain, state.counts
    while counts[_N_MERGES] < len(state.heights):
        if counts[_LENGTH] == 0:  # Step 1
            chain[0], counts[_LENGTH] = table.clusters[0], 1
        last = counts[_LENGTH] - 1
        place = find_row(table, chain[last])
        if place == NOT_CACHED:
            return
        first = first_in_use(table)
        D = table.rows[place][first:]
        least = least_of(D)
        # In a tie the chain turns back, so that it cannot run in a circle.
        if last == 0 or D[chain[last - 1] - first] > least:  # Step 2
            chain[last + 1], counts[_LENGTH] = first + _first_at_most(D, least), last + 2
        elif find_row(table, chain[last - 1]) == NOT_CACHED:
            return
        else:  # Step 3
            p, q = min(chain[last - 1], chain[last]), max(chain[last - 1], chain[last])
            _merge(table, state, p, q)
            counts[_LENGTH] -= 2


@kernel
def _merge(table: Table, state: _State, p: int, q: int) -> None:
    place_p, place_q, m = find_row(table, p), find_row(table, q), state.counts[_N_MERGES]
    state.pairs[m, 0], state.pairs[m, 1], state.heights[m] = p, q, table.rows[place_p, q]
    first, n = first_in_use(table), len(state.sizes)
    D_p, D_q = table.rows[place_p][first:n], table.rows[place_q][first:n]
    lance_williams(state.linkage, p - first, q - first, D_p, D_q, state.sizes[first:])
    state.sizes[q] += state.sizes[p]
    record_merge(table, place_p, place_q)
    state.counts[_N_MERGES] += 1


@kernel
def _first_at_most(values: Vector, limit: float) -> int:
    start = 0
    while not not_above(values, start, limit):
        start += 64
    return int(start + lowest_bit(not_above(values, start, limit)))
