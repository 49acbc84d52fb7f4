"""A scan within a radius in 8-bit integers, which measures only the rows near the radius itself.

If neither row was clipped, the triangle inequality of `grid.py` also gives the upper bound
‖q - x‖ <= ‖q̂ - x̂‖ + e_q + e_x.  A row is outside the ball if its lower bound is, and inside if
its upper bound is. If too many rows lie between, the scan stops, and the caller turns to floats.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.types import Indices, Matrix
from chalklearn._numerics.byte_tiles import TILE_COLUMNS
from chalklearn.neighbors._search.grid import (
    ABOVE_ALL_SCORES,
    ROWS_PER_MEASUREMENT,
    TILE_QUERIES,
    Grid,
    GridQueries,
    GridRows,
    least_score_within,
    score_tile,
)
from chalklearn.neighbors._search.lower_bounds import ROUNDING, Candidates
from chalklearn.neighbors._search.two_bounds import Balls, measure_rows

_PAIRS_PER_DOUBT = 2 * ROWS_PER_MEASUREMENT  # with more doubtful pairs, floats are as quick
_FREE_MEASUREMENTS = 512  # so that a few unlucky tiles do not stop the scan


def mark_balls(
    grid: Grid, Q: Matrix, balls: Balls, candidates: Candidates, first: int, marks: Indices
) -> bool:
    """Mark the rows in each Euclidean ball, from about row `first` on. Return False if it stops."""
    queries, inner = grid.queries(Q), np.empty(len(Q), np.int32)
    _set_limits(balls, grid.step, queries, inner)
    return _mark(balls, candidates, grid.rows(), queries, inner, first, marks)


@kernel
def _set_limits(balls: Balls, step: float, Q: GridQueries, inner: Indices) -> None:
    """A score below Q.limits[i] is outside ball i, and one of inner[i] or more is inside it."""
    for i in range(len(inner)):
        r = (math.sqrt(balls.radii[i]) if balls.are_squared else balls.radii[i]) / step
        Q.limits[i] = least_score_within(r * (1 + ROUNDING) + Q.errors[i], Q.norms[i])
        reach, inner[i] = r * (1 - ROUNDING) - Q.errors[i], ABOVE_ALL_SCORES
        if reach > 0 and not Q.is_clipped[i]:
            inner[i] = least_score_within(reach, Q.norms[i]) + 2  # as both scores round down


@kernel
def _mark(
    balls: Balls, candidates: Candidates, X: GridRows, Q: GridQueries,
    inner: Indices, first_row: int, marks: Indices,
) -> bool:  # fmt: skip
    budget = _FREE_MEASUREMENTS
    for panel in range(first_row // TILE_COLUMNS, len(X.panels)):
        for first in range(0, len(marks), TILE_QUERIES):
            budget += min(len(marks) - first, TILE_QUERIES) * TILE_COLUMNS // _PAIRS_PER_DOUBT
            hits = score_tile(Q, first, X, panel)
            while hits:
                t, hits = lowest_bit(hits), hits & (hits - 1)
                sure = _at_least(Q.scores[t], inner[first + t]) & ~X.clipped[panel]
                doubtful = Q.masks[t] & ~sure
                marks[first + t, panel] = sure
                if doubtful:
                    budget -= _count_bits(doubtful)
                    if budget < 0:
                        return False
                    marks[first + t, panel] |= measure_rows(
                        balls, first + t, candidates, panel, doubtful
                    )
    return True


@kernel(inline=True)
def _at_least(scores: Indices, limit: int) -> int:
    mask = np.int64(0)
    for b in range(TILE_COLUMNS):
        mask |= np.int64(scores[b] >= limit) << b
    return int(mask)


@kernel(inline=True)
def _count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask, count = mask & (mask - 1), count + 1
    return count
