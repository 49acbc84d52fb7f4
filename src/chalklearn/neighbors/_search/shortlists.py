"""A linear scan in 8-bit integers, which shortlists the rows that could be a query's k nearest.

1. Scan the rows on the grid of `grid.py`, and keep the k best scores so far. List each row that is
   within the k-th one's distance on the grid, plus a margin for the rounding.
2. Measure the listed rows exactly, and keep the k nearest. Let r be the distance of the last.
3. The answer is proven if the grid's lower bound exceeds r for every row that was not listed.

If it is not, the search is repeated once with the margin that r calls for. A query whose list grows
too long is left to the caller's scan in floats. So the grid can cost time, but never a neighbour.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, prefetch
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.byte_tiles import TILE_COLUMNS
from chalklearn._numerics.distances import distance
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.streaming import prefetch_start_of_row
from chalklearn.neighbors._search.grid import (
    ABOVE_ALL_SCORES,
    LEAST_SCORE,
    ROWS_PER_MEASUREMENT,
    TILE_QUERIES,
    Grid,
    GridQueries,
    GridRows,
    least_score_within,
    score_tile,
)
from chalklearn.neighbors._search.heap import Neighbors, empty_heaps, keep_if_nearer
from chalklearn.neighbors._search.lower_bounds import ROUNDING, Candidates, right_side

_MAX_PLACES = 2048
_PLACES_PER_NEIGHBOR = 6
_MARGIN = 2.0  # steps; rounding two rows changes their distance with a deviation of √(1/6)
_ROWS_AHEAD = 4


class Shortlists(NamedTuple):
    """Query i has listed the rows rows[i, :sizes[i]], which have those scores."""

    rows: Indices
    scores: Indices
    sizes: Indices
    best: Indices  # its k best scores, in descending order
    margins: Vector  # how much farther than on the grid its k-th neighbour is allowed to be


def can_shortlist(n_rows: int, k: int) -> bool:
    """Return whether lists that are short enough to save time have room for k neighbours."""
    return _n_places(n_rows) >= _PLACES_PER_NEIGHBOR * k


def _n_places(n_rows: int) -> int:
    return min(n_rows // ROWS_PER_MEASUREMENT, _MAX_PLACES)


def search_grid(grid: Grid, Q: Matrix, candidates: Candidates, heaps: Neighbors) -> Indices:
    """Fill each query's heap. Return the numbers of the queries whose answers are not proven."""
    shortfalls = _search(grid, Q, candidates, np.full(len(Q), _MARGIN), heaps)
    if len(again := np.flatnonzero((shortfalls >= 0) & (shortfalls < np.inf))):
        found, margins = empty_heaps(len(again), heaps.rows.shape[1]), shortfalls[again] + 1
        shortfalls[again] = _search(grid, Q[again], candidates, _MARGIN + margins, found)
        heaps.distances[again], heaps.rows[again] = found
    return np.flatnonzero(~(shortfalls < 0))


def _search(
    grid: Grid, Q: Matrix, candidates: Candidates, margins: Vector, heaps: Neighbors
) -> Vector:
    """Fill the heaps. Return by how much each margin fell short: below 0 for a proven answer."""
    (n, k), queries, shortfalls = heaps.rows.shape, grid.queries(Q), np.empty(len(Q))
    rows, scores = np.empty((2, n, _n_places(grid.n_rows)), np.int32)
    best = np.full((n, k), LEAST_SCORE, np.int32)
    lists = Shortlists(rows, scores, np.zeros(n, np.int64), best, margins)
    _list_rows(grid.rows(), queries, lists)
    _measure_lists(as_rows(Q), candidates, queries, grid.step, lists, heaps, shortfalls)
    return shortfalls


@kernel
def _list_rows(X: GridRows, Q: GridQueries, lists: Shortlists) -> None:
    """Step 1, for a tile of queries and a panel of rows at a time."""
    for panel in range(len(X.panels)):
        left = panel * TILE_COLUMNS
        for first in range(0, len(Q.words), TILE_QUERIES):
            hits = score_tile(Q, first, X, panel)
            while hits:
                t, hits = lowest_bit(hits), hits & (hits - 1)
                _add_to_list(Q, first + t, left, Q.scores[t], Q.masks[t], lists)


@kernel(inline=True)
def _add_to_list(
    Q: GridQueries, i: int, left: int, scores: Indices, mask: int, lists: Shortlists
) -> None:
    """List row `left` + b for each bit b of the mask, and raise query i's limit."""
    best, n_places = lists.best[i], lists.rows.shape[1]
    while mask:
        b, mask = lowest_bit(mask), mask & (mask - 1)
        score, size = scores[b], lists.sizes[i]
        lists.rows[i, size], lists.scores[i, size], lists.sizes[i] = left + b, score, size + 1
        if score > best[-1]:
            _insert(best, score)
            Q.limits[i] = least_score_within(_reach(Q, i, lists), Q.norms[i])
        if size + 1 == n_places:
            _drop_below(Q.limits[i], i, lists)
            if 2 * lists.sizes[i] > n_places:  # give up, and list no more
                Q.limits[i] = ABOVE_ALL_SCORES
                return


@kernel(inline=True)
def _insert(best: Indices, score: int) -> None:
    """Put a score among the best in place of the last, with no branch to mispredict."""
    for m in range(len(best)):
        best[m], score = max(best[m], score), min(best[m], score)


@kernel(inline=True)
def _reach(Q: GridQueries, i: int, lists: Shortlists) -> float:
    """Return the distance on the grid within which query i lists rows."""
    kth_distance = math.sqrt(Q.norms[i] - 2.0 * lists.best[i, -1] + 1)
    return float(kth_distance + Q.errors[i] + lists.margins[i])


@kernel
def _drop_below(limit: int, i: int, lists: Shortlists) -> None:
    rows, scores, size = lists.rows[i], lists.scores[i], 0
    for m in range(lists.sizes[i]):
        rows[size], scores[size] = rows[m], scores[m]
        size += scores[m] >= limit
    lists.sizes[i] = size


@kernel
def _measure_lists(
    Q: Rows, candidates: Candidates, queries: GridQueries, step: float,
    lists: Shortlists, heaps: Neighbors, shortfalls: Vector,
) -> None:  # fmt: skip
    """Steps 2 and 3."""
    X, row_numbers, p = candidates
    for i in range(len(shortfalls)):
        _drop_below(queries.limits[i], i, lists)
        rows = lists.rows[i, : lists.sizes[i]]
        for m in range(-_ROWS_AHEAD, len(rows)):
            if m + _ROWS_AHEAD < len(rows):
                prefetch_start_of_row(X.dense, rows[m + _ROWS_AHEAD])
                prefetch(row_numbers, rows[m + _ROWS_AHEAD])
            if m >= 0:
                j = rows[m]
                d = distance(Q, i, X, j, p)
                keep_if_nearer(heaps.distances[i], heaps.rows[i], d, row_numbers[j])
        r = math.sqrt(right_side(heaps.distances[i, 0], p, step)) * (1 + ROUNDING)
        shortfalls[i] = r + queries.errors[i] - _reach(queries, i, lists)
