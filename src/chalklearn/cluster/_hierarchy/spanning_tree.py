"""Single linkage, whose merges are the edges of a minimum spanning tree (Gower and Ross, 1969).

Prim's algorithm grows that tree, and keeps one number for each row:

1. Start the tree at row 0.
2. For each row outside it, lower its distance to the tree to its distance to the newest row.
3. Add the outside row that is nearest to the tree, and go back to step 2.

Rows join cluster by cluster, so an edge may be drawn from the row before in place of its true end.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.team import steps_per_call
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.cluster._hierarchy import panels
from chalklearn.cluster._hierarchy.dendrogram import Dendrogram, from_pairs
from chalklearn.cluster._hierarchy.metrics import CompiledDistances, Distances, OtherDistances
from chalklearn.cluster._hierarchy.panels import (
    WIDTH,
    distance_from,
    least_of,
    lower_to_sums,
    pair_sum,
)

_ENTRIES_IN_CACHE = 2**18
_N_NEIGHBORS = 10
_WORK_PER_TASK = 1e7  # about a millisecond
_SAME_DISTANCE = 1 + 2e-14  # sums that differ by more than this factor give different distances


class _Tree(NamedTuple):
    order: Indices  # the rows, as they joined
    heights: Vector  # the distance at which each joined
    outside: Indices  # the rows that have not, in no order, and then unused entries
    places: Indices  # each row's position in `outside`, or -1
    to_tree: Vector  # for each of `outside`, its least distance, or sum of `panels`, so far


class SpanningTree:
    """Prim's algorithm for any metric."""

    def __init__(self, d: Distances, keep_sides: bool) -> None:
        self.d, self.n, self.n_merges, self._keep_sides = d, d.n, 0, keep_sides
        to_tree = aligned_zeros(d.n + 64, np.float64)
        to_tree[:] = np.inf
        order, outside = np.zeros(d.n, np.int64), np.arange(1, d.n)  # Step 1
        self._tree = _Tree(order, np.empty(d.n - 1), outside, np.arange(-1, d.n - 1), to_tree)

    def merge_nearest(self) -> None:
        tree, m = self._tree, self.n_merges
        to_tree = tree.to_tree[: self._n_outside()]
        np.minimum(to_tree, self._from_row(tree.order[m : m + 1]), out=to_tree)  # Step 2
        self._fill_gap(_add_nearest(tree, panels.MANHATTAN, m))  # whose sums are distances already
        self.n_merges += 1

    def _from_row(self, row: Indices) -> Vector:
        return self.d.between(row, self._tree.outside[: self._n_outside()]).ravel()

    def _fill_gap(self, place: int) -> None:
        """Move the last outside row to this place, in any copy of those rows."""

    def _n_outside(self) -> int:
        return self.n - 1 - self.n_merges

    def dendrogram(self) -> Dendrogram:
        pairs = np.column_stack([self._tree.order[:-1], self._tree.order[1:]])
        return from_pairs(self.n, pairs, self._tree.heights, keep_sides=self._keep_sides)


class LibrarySpanningTree(SpanningTree):
    """Prim's algorithm for a library's metric, which needs the outside rows side by side."""

    def __init__(self, d: OtherDistances, keep_sides: bool) -> None:
        super().__init__(d, keep_sides)
        self._measure, self._outside = d.measure, d.X[1:].copy()

    def _from_row(self, row: Indices) -> Vector:
        return self._measure(self.d.X[row], self._outside[: self._n_outside()]).ravel()

    def _fill_gap(self, place: int) -> None:
        self._outside[place] = self._outside[self._n_outside() - 1]


class _Rows(NamedTuple):
    metric: int
    X: Matrix
    outside: Array  # the rows outside the tree, as panels


class CompiledSpanningTree(SpanningTree):
    """Prim's algorithm for the metrics that have kernels."""

    def __init__(self, d: CompiledDistances, keep_sides: bool) -> None:
        super().__init__(d, keep_sides)
        self._rows = _Rows(d.metric, d.X, panels.as_panels(d.X[1:]))

    def merge_nearest(self) -> None:
        stop = min(self.n_merges + steps_per_call(10 * self.d.X.size), self.n - 1)
        _grow(self._tree, self._rows, self.n_merges, stop)
        self.n_merges = stop


class DeferredSpanningTree(CompiledSpanningTree):
    """The same tree, for rows that are too many to read again at every step.

    Step 2 is done at once only for the new row's nearest neighbours. All other rows lie beyond the
    last of those, so they can wait until step 3 reaches that radius. Many new rows are then
    measured in one pass.
    """

    def __init__(self, d: CompiledDistances, keep_sides: bool) -> None:
        from chalklearn.neighbors import NearestNeighbors

        super().__init__(d, keep_sides)
        p = 1 if d.metric == panels.MANHATTAN else 2
        search = NearestNeighbors(n_neighbors=min(_N_NEIGHBORS, d.n), p=p)
        distances, neighbors = search.fit(d.X).kneighbors(d.X)
        self._neighbors = np.ascontiguousarray(neighbors, np.int64)
        self._radii = distances[:, -1] ** p * (1 - 1e-9)  # the search rounds its sums otherwise
        self._n_measured = 0

    def merge_nearest(self) -> None:
        self._measure_new_rows()
        stop = min(self.n_merges + steps_per_call(10 * self.n), self.n - 1)
        lists = self._neighbors, self._radii
        self.n_merges = _grow_by_neighbors(self._tree, self._rows, *lists, self.n_merges, stop)

    def _measure_new_rows(self) -> None:
        new, n_outside = self._tree.order[self._n_measured : self.n_merges + 1], self._n_outside()
        size = WIDTH * int(_WORK_PER_TASK / (WIDTH * self.d.X.shape[1] * (len(new) + 4)) + 1)

        def measure(first: int) -> None:
            _lower_distances(self._tree, self._rows, new, first, min(first + size, n_outside))

        parallel_map(measure, range(0, n_outside, size), None)
        self._n_measured += len(new)


def spanning_tree(d: Distances, keep_sides: bool) -> SpanningTree:
    """Return the quickest form of the algorithm for these distances. All give the same tree."""
    if isinstance(d, OtherDistances):
        return LibrarySpanningTree(d, keep_sides)
    if not isinstance(d, CompiledDistances):
        return SpanningTree(d, keep_sides)
    can_defer = d.X.size > _ENTRIES_IN_CACHE and d.metric != panels.CHEBYSHEV
    return (DeferredSpanningTree if can_defer else CompiledSpanningTree)(d, keep_sides)


@kernel
def _grow(tree: _Tree, rows: _Rows, first: int, stop: int) -> None:
    for m in range(first, stop):
        _lower_distances(tree, rows, tree.order[m : m + 1], 0, len(tree.outside) - m)
        _move_last_row(rows.outside, len(tree.outside) - m - 1, _add_nearest(tree, rows.metric, m))


@kernel
def _grow_by_neighbors(
    tree: _Tree, rows: _Rows, neighbors: Indices, radii: Vector, first: int, stop: int
) -> int:
    """Add rows until an unmeasured one could be the nearest. Return the number of merges so far."""
    radius = np.inf
    for m in range(first, stop):
        if least_of(tree.to_tree[: len(tree.outside) - m]) >= radius:
            return m
        _move_last_row(rows.outside, len(tree.outside) - m - 1, _add_nearest(tree, rows.metric, m))
        i = tree.order[m + 1]
        radius = min(radius, radii[i])
        for j in neighbors[i]:
            if tree.places[j] >= 0:
                total = pair_sum(rows.metric, rows.X[i], rows.X[j])
                tree.to_tree[tree.places[j]] = min(tree.to_tree[tree.places[j]], total)
    return stop


@kernel(exact=True)
def _lower_distances(tree: _Tree, rows: _Rows, new: Indices, first: int, stop: int) -> None:
    """Step 2, for some new rows of the tree and the outside rows from `first` to `stop`."""
    for start in range(first, stop, WIDTH):
        for i in new:
            panel = rows.outside[start // WIDTH]
            lower_to_sums(rows.metric, rows.X[i], panel, tree.to_tree[start:stop])


@kernel(exact=True)
def _add_nearest(tree: _Tree, metric: int, m: int) -> int:
    """Step 3, with a tie going to the earliest row. Return the place that the row has left."""
    last = len(tree.outside) - m - 1
    least = least_of(tree.to_tree[: last + 1])
    height, place = distance_from(metric, least), -1
    for start in range(0, last + 1, 64):
        mask = not_above(tree.to_tree, start, max(least, least * _SAME_DISTANCE))
        while mask:
            at = start + lowest_bit(mask)
            mask &= mask - 1
            is_earlier = place < 0 or tree.outside[at] < tree.outside[place]
            if is_earlier and distance_from(metric, tree.to_tree[at]) == height:
                place = at
    tree.order[m + 1], tree.heights[m] = tree.outside[place], height
    tree.places[tree.outside[last]] = place
    tree.places[tree.outside[place]] = -1
    tree.outside[place], tree.to_tree[place] = tree.outside[last], tree.to_tree[last]
    tree.to_tree[last] = np.inf
    return place


@kernel
def _move_last_row(outside: Array, last: int, place: int) -> None:
    for k in range(outside.shape[1]):
        outside[place // WIDTH, k, place % WIDTH] = outside[last // WIDTH, k, last % WIDTH]
