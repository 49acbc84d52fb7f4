"""The k-d tree, which finds neighbours in few dimensions (Friedman, Bentley and Finkel, 1977).

Building a balanced tree (Li Hang, Algorithm 3.2):

1. Start with a root that holds all the rows.
2. For each node at depth j = 0, 1, ..., choose an axis, and split the node's rows at their median
   along it. The lower half goes to the left child and the upper half to the right child.
3. Stop when the nodes are small enough.

The book takes the axes in turn, keeps the median row in the node, and splits until no row is left.
Here the axis is the one along which the rows spread widest, and all the rows lie in the leaves, up
to `leaf_size` in each. A node's region is the smallest box around its rows.

Searching it for a query q (Algorithm 3.3, extended from one neighbour to k):

1. Go down from the root to a leaf, always into the child whose region is nearer to q.
2. Take the leaf's rows as the nearest so far, in place of any that are farther.
3. Back up to the latest child that was passed over. If its region meets the ball around q that
   reaches the k-th nearest so far, search it in the same way. Otherwise skip it.
4. Stop when the search has backed up to the root.

A search within a radius is simpler, because the ball around q never shrinks. It visits the nodes
from left to right, skips those outside the ball, and takes those inside it whole.
"""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.pairwise import in_format_of
from chalklearn._numerics.vectors import copy
from chalklearn.neighbors._search.heap import Neighbors, is_nearer, keep_if_nearer
from chalklearn.neighbors._search.pairs import Pairs, pair_key, positions_of, sorted_batches

_ROWS_PER_TASK = 2**15


class Nodes(NamedTuple):
    """The tree as arrays. The root is node 1, and node m has the children 2m and 2m + 1."""

    X: Matrix  # the rows, leaf by leaf
    row_numbers: Indices  # their positions in the training table
    low: Matrix  # each node's box runs from the corner low[m] to the corner high[m]
    high: Matrix
    earliest: Indices  # the least row number in each node, which decides a tie
    depth: int  # of every leaf


class KDTree:
    """Finds neighbours by the Minkowski distance with a p of 1, 2 or infinity."""

    def __init__(self, X: Matrix, p: float, leaf_size: int, n_jobs: int | None) -> None:
        """Build the tree, one depth at a time. Each task splits some of the nodes at that depth."""
        n, d = X.shape
        # Step 3: every split halves the rows, so the depth at which to stop is known beforehand.
        depth = min(((n - 1) // max(leaf_size, 1)).bit_length(), n.bit_length() - 1)
        self.X, self.row_numbers, self.p = np.array(X, np.float64, order="C"), np.arange(n), p
        low, high = np.empty((2, 2 << depth, d))
        earliest = np.empty(2 << depth, np.int64)
        self.nodes = Nodes(self.X, self.row_numbers, low, high, earliest, depth)  # Step 1
        for j in range(depth + 1):  # Step 2
            nodes_per_task = max(_ROWS_PER_TASK * 2**j // n, 1)
            split = partial(_split_nodes, self.nodes, j, nodes_per_task)
            parallel_map(split, range(2**j, 2 ** (j + 1), nodes_per_task), n_jobs)

    def search(self, Q: Checked, heaps: Neighbors) -> None:
        """Fill each query's heap with its nearest rows."""
        Q, nodes = self._kernel_arguments(Q)
        stack_size = nodes.depth + 2
        _search(Q, nodes, self.p, np.empty(stack_size, np.int64), np.empty(stack_size), heaps)

    def within(self, Q: Checked, radii: Vector) -> Iterator[tuple[slice, Pairs]]:
        """Yield runs of the queries, with the rows that are within each query's radius."""
        Q, nodes = self._kernel_arguments(Q)
        list_keys = partial(_search_within, Q, radii, nodes, self.p)
        for run, pairs in sorted_batches(list_keys, len(Q), len(self.X)):
            _measure(Q, nodes.X, read_only(self._positions), self.p, pairs)
            yield run, pairs

    def queries_per_block(self) -> int:
        """Return how many queries make one task. With many columns, each may visit every row."""
        n, d = self.X.shape
        rows_per_query = min(n, 2.0 ** min(d + 5, 60))
        return int(min(max(2**26 / (d * rows_per_query), 1), 4096))

    @cached_property
    def _positions(self) -> Indices:
        return positions_of(self.row_numbers)

    def _kernel_arguments(self, Q: Checked) -> tuple[Matrix, Nodes]:
        Q = read_only(np.ascontiguousarray(in_format_of(Q, self.X), np.float64))
        return Q, Nodes._make([*map(read_only, self.nodes[:-1]), self.nodes.depth])


@kernel
def _split_nodes(nodes: Nodes, j: int, n_nodes: int, first: int) -> None:
    """Step 2 of building, for `n_nodes` nodes at depth j. A leaf gets only its box."""
    for node in range(first, min(first + n_nodes, 2 << j)):
        start, stop = row_range(nodes, j, node)
        X, row_numbers = nodes.X[start:stop], nodes.row_numbers[start:stop]
        _set_bounding_box(X, row_numbers, nodes, node)
        if j < nodes.depth:
            axis = _widest_axis(nodes.low[node], nodes.high[node])
            _, median = row_range(nodes, j + 1, 2 * node)  # where the left child's rows end
            _quickselect(X, row_numbers, axis, median - start)


@kernel(exact=True)
def _search(
    Q: Matrix, nodes: Nodes, p: float, stack: Indices, stack_distances: Vector, heaps: Neighbors
) -> None:
    """Search the tree for each query, with a stack in place of the book's recursion.

    The stack holds the nodes that are still to be visited, and the distances to their regions.
    The query's k nearest rows so far are kept in a heap with the farthest on top, so distances[0]
    is the radius of the book's ball.
    """
    for i in range(len(Q)):
        q, distances, rows = Q[i], heaps.distances[i], heaps.rows[i]
        stack[0], stack_distances[0], top = 1, 0.0, 1
        while top:  # Step 4: an empty stack means that the search is back at the root.
            top -= 1
            node = stack[top]
            if not is_nearer(stack_distances[top], nodes.earliest[node], distances[0], rows[0]):
                continue  # Step 3: skip a region that lies outside the ball.
            if node >= 1 << nodes.depth:  # Step 2: the node is a leaf.
                start, stop = row_range(nodes, nodes.depth, node)
                for j in range(np.uint64(start), np.uint64(stop)):
                    distance = _distance_to_box(q, nodes.X[j], nodes.X[j], p)
                    keep_if_nearer(distances, rows, distance, nodes.row_numbers[j])
                continue
            # Step 1: push both children, with the nearer one on top.
            left, right = 2 * node, 2 * node + 1
            to_left = _distance_to_box(q, nodes.low[left], nodes.high[left], p)
            to_right = _distance_to_box(q, nodes.low[right], nodes.high[right], p)
            is_left_next = is_nearer(to_left, nodes.earliest[left], to_right, nodes.earliest[right])
            left_place, right_place = top + int(is_left_next), top + 1 - int(is_left_next)
            stack[left_place], stack_distances[left_place] = left, to_left
            stack[right_place], stack_distances[right_place] = right, to_right
            top += 2


@kernel(exact=True)
def _search_within(
    Q: Matrix, radii: Vector, nodes: Nodes, p: float, first: int, keys: Indices
) -> tuple[int, int]:
    """List the rows within each query's radius, as `sorted_batches` asks."""
    i, n_keys = first, 0
    while i < len(Q) and n_keys + len(nodes.X) <= len(keys):
        q, radius, node, j = Q[i], radii[i], 1, 0
        while node:
            low, high = nodes.low[node], nodes.high[node]
            if _distance_to_box(q, low, high, p) <= radius:
                # With the corners swapped, this is the distance to the farthest corner.
                is_inside = _distance_to_box(q, high, low, p) <= radius
                if j < nodes.depth and not is_inside:
                    node, j = 2 * node, j + 1
                    continue
                start, stop = row_range(nodes, j, node)
                for m in range(np.uint64(start), np.uint64(stop)):
                    keys[n_keys] = pair_key(i, nodes.row_numbers[m])  # kept only if it is counted
                    n_keys += is_inside or _distance_to_box(q, nodes.X[m], nodes.X[m], p) <= radius
            node, j = skip_subtree(node, j)
        i += 1
    return i, n_keys


@kernel(inline=True)
def skip_subtree(node: int, j: int) -> tuple[int, int]:
    """Return the node to the right of this one's subtree, and its depth. After the last it is 0."""
    n_up = lowest_bit(node + 1)  # a right child has an odd number, so go up past all of those
    return (0 if n_up > j else (node + 1) >> n_up), j - n_up


@kernel(exact=True)
def _measure(Q: Matrix, X: Matrix, positions: Indices, p: float, pairs: Pairs) -> None:
    for m in range(len(pairs.rows)):
        x = X[positions[pairs.rows[m]]]
        pairs.distances[m] = _distance_to_box(Q[pairs.queries[m]], x, x, p)


@kernel(exact=True, inline=True)
def _distance_to_box(q: Vector, low: Vector, high: Vector, p: float) -> float:
    """‖max(low - q, q - high, 0)‖_p

    With low = high = x, this is the distance to the row x. Rows and boxes share one formula, so
    that rounding cannot put a box farther away than a row inside it.
    """
    total = 0.0
    for j in range(len(q)):
        gap = max(low[j] - q[j], q[j] - high[j], 0.0)
        total = total + gap * gap if p == 2 else total + gap if p == 1 else max(total, gap)
    return math.sqrt(total) if p == 2 else total


@kernel(inline=True)
def row_range(nodes: Nodes, j: int, node: int) -> tuple[int, int]:
    """Return where a node's rows start and stop. The 2^j nodes at depth j share X equally."""
    place = node - (1 << j)
    return (place * len(nodes.X)) >> j, ((place + 1) * len(nodes.X)) >> j


@kernel(inline=True)
def _set_bounding_box(X: Matrix, row_numbers: Indices, nodes: Nodes, node: int) -> None:
    low, high, earliest = nodes.low[node], nodes.high[node], row_numbers[0]
    copy(X[0], low)
    copy(X[0], high)
    for i in range(len(X)):
        earliest = min(earliest, row_numbers[i])
        for j in range(len(low)):
            low[j], high[j] = min(low[j], X[i, j]), max(high[j], X[i, j])
    nodes.earliest[node] = earliest


@kernel(inline=True)
def _widest_axis(low: Vector, high: Vector) -> int:
    """argmax_j (high_j - low_j)"""
    widest = 0
    for j in range(len(low)):
        widest = j if high[j] - low[j] > high[widest] - low[widest] else widest
    return widest


@kernel(inline=True)
def _quickselect(X: Matrix, row_numbers: Indices, column: int, rank: int) -> None:
    """Put the `rank` rows that are least in a column first, without sorting (Hoare, 1961)."""
    left, right, random = 0, len(X) - 1, 1
    while left < right:
        random = random * 48271 % (2**31 - 1)  # a pivot from a fixed place is slow on sorted rows
        pivot, i, j = X[left + random % (right - left + 1), column], left, right
        while i <= j:
            while X[i, column] < pivot:
                i += 1
            while X[j, column] > pivot:
                j -= 1
            if i <= j:
                row_numbers[i], row_numbers[j] = row_numbers[j], row_numbers[i]
                for c in range(X.shape[1]):
                    X[i, c], X[j, c] = X[j, c], X[i, c]
                i, j = i + 1, j - 1
        left = i if j < rank else left
        right = j if rank < i else right
