"""A scan within a radius that measures only the rows that are very near to the radius itself.

The lower bounds of `lower_bounds.py` subtract the most that rounding could have added. Adding it
instead gives an upper bound, which exceeds the lower one by a margin of the query's and a margin
of the row's. A row is outside the ball if its lower bound is, and inside if its upper bound is.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.distances import COSINE, distance, power_sum
from chalklearn._numerics.rows import Rows
from chalklearn.neighbors._search.lower_bounds import (
    ROUNDING,
    UNDERFLOW,
    BoundTerms,
    Candidates,
    LowerBounds,
    fill_tile,
    right_side,
)
from chalklearn.neighbors._search.pairs import low_bits

LEAST_SQUARE = float(np.finfo(np.float64).tiny)
"""A floor under a square, which makes the compiler round it and not fuse it with the next sum."""


class Balls(NamedTuple):
    """A ball around each query."""

    centres: Rows
    radii: Vector
    are_squared: bool


class Limits(NamedTuple):
    """What the entries of a tile are compared with, for query i and the w-th run of 64 rows."""

    outer: Vector  # an entry above outer[i] is outside the ball
    inner: Vector  # an entry up to inner[i] - margins[w] is inside it
    margins: Vector


class TwoBounds:
    """The lower bounds for the rows X, and the largest margin in each run of 64 of them."""

    def __init__(self, lower: LowerBounds, X: Checked) -> None:
        self.lower = lower
        margins = self._margins(X, lower.row_terms[: X.shape[0]].astype(np.float64))
        self.margins = np.maximum.reduceat(margins, np.arange(0, len(margins), 64))

    def mark(
        self, Q: Checked, balls: Balls, candidates: Candidates, first: int, marks: Indices
    ) -> None:
        """Mark the rows that are in each ball. The panels before row `first` are skipped."""
        centred, bound, buffer = self.lower.prepare(Q)
        outer, inner = np.empty(len(marks), np.float32), np.empty(len(marks))
        limits = Limits(outer, inner, read_only(self.margins))
        _set_limits(balls, candidates.p, bound, self._margins(Q, bound.query_terms), limits)
        _mark_with_bounds(balls, centred, candidates, bound, limits, buffer, first, marks)

    def _margins(self, X: Checked, terms: Vector) -> Vector:
        """Return each row's term of the upper bound, less its term of the lower bound."""
        error = self.lower.packed.error
        margins = -2 * terms if self.lower.p == 1 else 2 * error / (1 - error) * terms
        if self.lower.p == COSINE:  # a row of zeros is farther than ‖q - x‖² / 2 says
            margins[abs(X).sum(axis=1) == 0] = np.nan
        return np.asarray(margins)


@kernel
def _set_limits(balls: Balls, p: float, bound: BoundTerms, margins: Vector, limits: Limits) -> None:
    for i in range(len(margins)):
        radius = math.sqrt(balls.radii[i]) if balls.are_squared else balls.radii[i]
        limit, term = right_side(radius, p, bound.scale), bound.query_terms[i]
        limits.outer[i] = limit * (1 + ROUNDING) + UNDERFLOW - term
        limits.inner[i] = limit * (1 - ROUNDING) - UNDERFLOW - term - margins[i]


@kernel
def _mark_with_bounds(
    balls: Balls, centred: Rows, candidates: Candidates, bound: BoundTerms,
    limits: Limits, buffer: Matrix, first_row: int, marks: Indices,
) -> None:  # fmt: skip
    n_rows, width = len(candidates.row_numbers), buffer.shape[1]
    for left in range(first_row // width * width, n_rows, width):
        for first in range(0, len(marks), len(buffer)):
            tile = buffer[: len(marks) - first]
            fill_tile(centred, first, bound, left, candidates.p, tile)
            for i in range(first, first + len(tile)):
                for j in range(0, min(width, n_rows - left), 64):
                    possible = not_above(tile[i - first], j, limits.outer[i])
                    if possible:
                        word = (left + j) // 64
                        inner = np.float32(limits.inner[i] - limits.margins[word])
                        sure = 0 if np.isnan(inner) else not_above(tile[i - first], j, inner)
                        possible &= low_bits(n_rows - left - j)
                        measured = measure_rows(balls, i, candidates, word, possible & ~sure)
                        marks[i, word] = (possible & sure) | measured


@kernel
def mark_all(balls: Balls, candidates: Candidates, first: int, marks: Indices) -> None:
    """Mark the rows that are in each ball by measuring all of them, for a metric with no bound."""
    for word in range(first // 64, marks.shape[1]):
        rows = low_bits(len(candidates.row_numbers) - 64 * word)
        for i in range(len(marks)):
            marks[i, word] = measure_rows(balls, i, candidates, word, rows)


@kernel
def measure_rows(balls: Balls, i: int, candidates: Candidates, word: int, mask: int) -> int:
    """Return the bits b of `mask` for which row 64 · word + b is in ball i."""
    Q, X, inside = balls.centres, candidates.X, 0
    while mask:
        j, rest = 64 * word + lowest_bit(mask), mask & (mask - 1)
        if balls.are_squared:
            d = power_sum(Q, i, X, j, 2.0, 1.0)
            if not X.is_sparse and abs(d - balls.radii[i]) <= ROUNDING * d + UNDERFLOW:
                d = _squared_distance(Q, i, X, j)  # the last bits may decide
        else:
            d = distance(Q, i, X, j, candidates.p)
        inside, mask = inside | (mask ^ rest if d <= balls.radii[i] else 0), rest
    return inside


@kernel(exact=True)
def _squared_distance(Q: Rows, i: int, X: Rows, j: int) -> float:
    """Σ_k (q_k - x_k)², for dense rows, rounded and added in order, alike on every processor"""
    total = 0.0
    for k in range(X.dense.shape[1]):
        gap = np.float64(Q.dense[i, k]) - np.float64(X.dense[j, k])
        total += max(gap * gap, LEAST_SQUARE)
    return total
