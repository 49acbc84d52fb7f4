"""Keeping the k nearest of many candidates. Of two at one distance, the earlier row is nearer.

A query's best so far form a heap with the farthest on top, so most candidates cost one comparison.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector

NOBODY = np.iinfo(np.int64).max


class Found(NamedTuple):
    """For each query, k distances and the rows at them. A missing neighbour is infinitely far."""

    distances: Matrix
    rows: Indices


def nothing_found(n_queries: int, k: int) -> Found:
    return Found(np.full((n_queries, k), np.inf), np.full((n_queries, k), NOBODY))


@kernel(inline=True)
def is_nearer(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@kernel(inline=True)
def offer(distances: Vector, rows: Indices, distance: float, row: int) -> None:
    """Let a candidate replace the farthest in the heap, if it is nearer."""
    if is_nearer(distance, row, distances[0], rows[0]):
        _sink(distances, rows, len(rows), distance, row)


@kernel
def _sink(distances: Vector, rows: Indices, size: int, distance: float, row: int) -> None:
    """Put an entry on top of a heap, and let it sink below all that are farther."""
    at, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += is_nearer(distances[child], rows[child], distances[child + 1], rows[child + 1])
        if not is_nearer(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at, child = child, 2 * child + 1
    distances[at], rows[at] = distance, row


@kernel
def sort_heaps(found: Found) -> None:
    """Put each query's neighbours in order, the nearest first."""
    for i in range(len(found.rows)):
        distances, rows = found.distances[i], found.rows[i]
        for last in range(len(rows) - 1, 0, -1):
            distance, row = distances[last], rows[last]
            distances[last], rows[last] = distances[0], rows[0]
            _sink(distances, rows, last, distance, row)
