"""Keeping the k nearest of many candidates. If two are equally far, the earlier row is nearer.

A query's nearest rows so far form a max-heap, with the farthest of them on top at position 0. So
most candidates are rejected by one comparison.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector

NO_ROW = np.iinfo(np.int64).max


class Neighbors(NamedTuple):
    """The distances and row numbers of each query's k nearest. A missing one is infinitely far."""

    distances: Matrix
    rows: Indices


def empty_heaps(n_queries: int, k: int) -> Neighbors:
    return Neighbors(np.full((n_queries, k), np.inf), np.full((n_queries, k), NO_ROW))


@kernel(inline=True)
def is_nearer(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@kernel(inline=True)
def keep_if_nearer(distances: Vector, rows: Indices, distance: float, row: int) -> None:
    """Let a candidate replace the farthest in the heap, if it is nearer."""
    if is_nearer(distance, row, distances[0], rows[0]):
        _sift_down(distances, rows, len(rows), distance, row)


@kernel
def _sift_down(distances: Vector, rows: Indices, size: int, distance: float, row: int) -> None:
    """Put an entry on top of a heap, and move it down below all that are farther."""
    at, child = 0, 1
    while child < size:
        right = child + 1
        if right < size:  # take the farther child, without a branch
            child += is_nearer(distances[child], rows[child], distances[right], rows[right])
        if not is_nearer(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at, child = child, 2 * child + 1
    distances[at], rows[at] = distance, row


@kernel
def sort_heaps(heaps: Neighbors) -> None:
    """Put each query's neighbours in order, the nearest first."""
    for i in range(len(heaps.rows)):
        _sort_heap(heaps.distances[i], heaps.rows[i])


@kernel(inline=True)
def _sort_heap(distances: Vector, rows: Indices) -> None:
    for last in range(len(rows) - 1, 0, -1):
        distance, row = distances[last], rows[last]
        distances[last], rows[last] = distances[0], rows[0]
        _sift_down(distances, rows, last, distance, row)


def nearest_first(starts: Indices, distances: Vector, rows: Indices) -> Neighbors:
    """Sort lists of neighbours of any lengths, which lie end to end and begin at `starts`."""
    ordered = Neighbors(np.full(len(rows), np.inf), np.full(len(rows), NO_ROW))
    _heapsort_each(starts, Neighbors(distances, rows), ordered)
    return ordered


@kernel
def _heapsort_each(starts: Indices, found: Neighbors, heaps: Neighbors) -> None:
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        distances, rows = heaps.distances[start:stop], heaps.rows[start:stop]
        for m in range(start, stop):
            keep_if_nearer(distances, rows, found.distances[m], found.rows[m])
        _sort_heap(distances, rows)
