"""Search in few dimensions, by a k-d tree (Friedman, Bentley and Finkel, 1977).

Each node halves its rows at the median of their widest column. Node m has the children 2m and
2m + 1, from the root, 1. So the rows that a node holds follow from its number alone.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.pairwise import like
from chalklearn._numerics.vectors import copy
from chalklearn.neighbors._heap import Found, is_nearer, nothing_found, offer, sort_heaps

_ROWS_PER_TASK = 2**15


class Boxes(NamedTuple):
    """The rows, leaf by leaf, and for each node the least box around its own."""

    X: Matrix
    numbers: Indices
    low: Matrix
    high: Matrix
    earliest: Indices  # the least number of a row in the box, which decides a tie
    depth: int  # of every leaf


class Tree:
    """Finds neighbours by a Minkowski distance with p of 1, 2 or infinity."""

    def __init__(self, X: Matrix, p: float, leaf_size: int, n_jobs: int | None) -> None:
        (n, d), self.p = X.shape, float(p)
        depth = min(((n - 1) // max(leaf_size, 1)).bit_length(), n.bit_length() - 1)
        corners, earliest = np.empty((2, 2 << depth, d)), np.empty(2 << depth, np.int64)
        rows = np.array(X, np.float64, order="C")
        self.boxes = Boxes(rows, np.arange(n), corners[0], corners[1], earliest, depth)
        for level in range(depth + 1):
            size = max((_ROWS_PER_TASK << level) // n, 1)
            halve = partial(_halve_nodes, self.boxes, level, size)
            parallel_map(halve, range(0, 1 << level, size), n_jobs)

    def own_rows(self) -> tuple[Checked, Indices]:
        """Return the rows leaf by leaf, so that consecutive queries walk the same branches."""
        return self.boxes.X, self.boxes.numbers

    def block_size(self) -> int:
        """With many columns, a query may have to look at every row."""
        n, d = self.boxes.X.shape
        return int(min(max(2**26 / (d * min(n, 2.0 ** min(d + 5, 60))), 1), 4096))

    def nearest(self, Q: Checked, k: int) -> Found:
        Q = read_only(np.ascontiguousarray(like(Q, self.boxes.X), np.float64))
        boxes = Boxes._make([*map(read_only, self.boxes[:-1]), self.boxes.depth])
        found, room = nothing_found(len(Q), k), boxes.depth + 2
        _search(Q, boxes, self.p, np.empty(room, np.int64), np.empty(room), found)
        sort_heaps(found)
        return found


@kernel(inline=True)
def _span(boxes: Boxes, level: int, place: int) -> tuple[int, int]:
    """Return where the rows of node 2^level + place start and stop."""
    return (place * len(boxes.X)) >> level, ((place + 1) * len(boxes.X)) >> level


@kernel
def _halve_nodes(boxes: Boxes, level: int, n_nodes: int, first: int) -> None:
    for place in range(first, min(first + n_nodes, 1 << level)):
        start, stop = _span(boxes, level, place)
        X, numbers = boxes.X[start:stop], boxes.numbers[start:stop]
        widest = _enclose(X, numbers, boxes, (1 << level) + place)
        if level < boxes.depth:
            _select(X, numbers, widest, _span(boxes, level + 1, 2 * place)[1] - start)


@kernel(inline=True)
def _enclose(X: Matrix, numbers: Indices, boxes: Boxes, node: int) -> int:
    """Set a node's box, and return its widest column."""
    low, high, earliest, widest = boxes.low[node], boxes.high[node], numbers[0], 0
    copy(X[0], low)
    copy(X[0], high)
    for i in range(len(X)):
        earliest = min(earliest, numbers[i])
        for j in range(len(low)):
            low[j], high[j] = min(low[j], X[i, j]), max(high[j], X[i, j])
    boxes.earliest[node] = earliest
    for j in range(len(low)):
        widest = j if high[j] - low[j] > high[widest] - low[widest] else widest
    return widest


@kernel(inline=True)
def _select(X: Matrix, numbers: Indices, column: int, rank: int) -> None:
    """Put the `rank` rows that are least in a column before the others (Hoare, 1961)."""
    left, right, draw = 0, len(X) - 1, 1
    while left < right:
        draw = draw * 48271 % (2**31 - 1)  # a pivot from a fixed place is slow on sorted rows
        pivot, i, j = X[left + draw % (right - left + 1), column], left, right
        while i <= j:
            while X[i, column] < pivot:
                i += 1
            while X[j, column] > pivot:
                j -= 1
            if i <= j:
                numbers[i], numbers[j] = numbers[j], numbers[i]
                for c in range(X.shape[1]):
                    X[i, c], X[j, c] = X[j, c], X[i, c]
                i, j = i + 1, j - 1
        left, right = i if j < rank else left, j if rank < i else right


@kernel(exact=True)
def _search(Q: Matrix, boxes: Boxes, p: float, nodes: Indices, gaps: Vector, found: Found) -> None:
    """Open the nearer box first, and skip any that cannot hold a row nearer than the k-th best."""
    for i in range(len(Q)):
        q, distances, rows = Q[i], found.distances[i], found.rows[i]
        nodes[0], gaps[0], height = 1, 0.0, 1
        while height:
            height -= 1
            node = nodes[height]
            if not is_nearer(gaps[height], boxes.earliest[node], distances[0], rows[0]):
                continue
            if node >> boxes.depth:
                start, stop = _span(boxes, boxes.depth, node - (1 << boxes.depth))
                for j in range(np.uint64(start), np.uint64(stop)):
                    offer(distances, rows, _gap(q, boxes.X[j], boxes.X[j], p), boxes.numbers[j])
                continue
            a, b = 2 * node, 2 * node + 1
            to_a = _gap(q, boxes.low[a], boxes.high[a], p)
            to_b = _gap(q, boxes.low[b], boxes.high[b], p)
            is_a_next = is_nearer(to_a, boxes.earliest[a], to_b, boxes.earliest[b])
            nodes[height + is_a_next], gaps[height + is_a_next] = a, to_a
            nodes[height + 1 - is_a_next], gaps[height + 1 - is_a_next] = b, to_b
            height += 2


@kernel(exact=True, inline=True)
def _gap(q: Vector, low: Vector, high: Vector, p: float) -> float:
    """‖max(low - q, q - high, 0)‖_p, the distance to a box.

    A row is a box of no size. So rounding cannot put a box farther away than a row inside it.
    """
    total = 0.0
    for j in range(len(q)):
        side = max(low[j] - q[j], q[j] - high[j], 0.0)
        total = total + side * side if p == 2 else total + side if p == 1 else max(total, side)
    return math.sqrt(total) if p == 2 else total
