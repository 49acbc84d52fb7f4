"""The potential Σ_i w_i D_i² of k-means++, kept exactly while most distances are only estimated.

One pass of estimates bounds what each candidate would gain, and marks the rows that it may be
nearer to. The bounds nearly always show the winner, and only its marked rows are measured exactly.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above, prefetch
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.kmeans.distances import Centres, squared_distance
from chalklearn._numerics.kmeans.machinery.screening import (
    TILE,
    Buffers,
    Points,
    Screen,
    bounds,
    score,
    tile_products,
)
from chalklearn._numerics.rows import Rows
from chalklearn._numerics.streaming import prefetch_start_of_row
from chalklearn._numerics.vectors import dot

_TILES_AHEAD = 2
_MOST_PREFETCHED = 512  # floats at once
_EVERY_ROW = -1  # a word whose bits are all set
_SUMMING_ERROR = 1e-5  # of a tile's gains, which are added in float32


class Nearest(NamedTuple):
    squares: Vector  # D_i²
    rounded: Vector  # the same in float32, in the units of the estimates
    tile_sums: Vector  # Σ w_i D_i² over each tile


class Potential:
    def __init__(self, points: Points, n_candidates: int) -> None:
        self._points, n, n_tiles = points, len(points), -(-len(points) // TILE)
        self._marks = np.empty((n_candidates, n_tiles), np.int64)  # a bit for each row
        self._shares = (points.weights / points.weights.max()).astype(np.float32)
        sums = np.add.reduceat(points.weights, np.arange(0, n, TILE))
        self._nearest = Nearest(np.ones(n), np.empty(n, np.float32), sums)  # draws go by weight

    def draw(self, uniforms: Vector) -> Indices:
        """Turn numbers in [0, 1) into rows, whose probabilities are in proportion to w_i D_i²."""
        rows = np.empty(len(uniforms), np.int64)
        _draw(self._points.weights, self._nearest, uniforms, rows)
        return rows

    def add_first(self, rows: Indices) -> int:
        self._nearest.squares[:], self._marks[0] = np.inf, _EVERY_ROW
        self._bring_nearer(self._points.centres_at_rows(rows), 0, self._nearest)
        return int(rows[0])

    def add_best(self, candidates: Indices) -> int:
        """Add the candidate that leaves the least potential, and return its row."""
        centres = self._points.centres_at_rows(candidates)
        least, most = self._gains(centres).tolist()
        assured = max(least) * (1 - _SUMMING_ERROR)
        best = (contenders := [c for c, gain in enumerate(most) if not gain < assured])[0]
        if len(contenders) > 1:
            best = min(contenders, key=lambda c: self._potential_with(centres, c))
        self._bring_nearer(centres, best, self._nearest)
        return int(candidates[best])

    def _gains(self, centres: Centres) -> Matrix:
        """Return lower and upper bounds on what each candidate would take from the potential."""
        points, k = self._points, len(self._marks)
        screen = points.screen_for(centres)

        def bound(block: slice) -> Matrix:
            gains, buffers = np.zeros((2, k)), points.buffers_for(block, k)
            state = self._shares, self._nearest.rounded, self._marks, gains
            _bound_gains(points.rows, block.start, block.stop, centres, screen, *state, buffers)
            return gains

        first, *others = points.in_blocks(bound, k)
        return sum(others, first)

    def _potential_with(self, centres: Centres, c: int) -> float:
        self._bring_nearer(centres, c, trial := Nearest(*map(np.copy, self._nearest)))
        return float(trial.tile_sums.sum())

    def _bring_nearer(self, centres: Centres, c: int, nearest: Nearest) -> None:
        points = self._points

        def update(block: slice) -> None:
            state = points.weights, self._marks[c], points.frame.scale, nearest
            _bring_nearer(points.rows, block.start, block.stop, centres, c, *state)

        points.in_blocks(update, n_centres=0)


@kernel(exact=True)
def _draw(w: Vector, nearest: Nearest, uniforms: Vector, rows: Indices) -> None:
    """Find the first row at which the running sum of w_i D_i² passes each share of the whole."""
    sums, total = nearest.tile_sums, 0.0
    for tile in range(len(sums)):
        total += sums[tile]
    for c in range(len(rows)):
        target, before, first = uniforms[c] * total, 0.0, 0
        for tile in range(len(sums) - 1):
            if before + sums[tile] > target:
                break
            before += sums[tile]
            first += TILE
        rows[c] = 0  # in case every row is at a seed already
        for i in range(first, min(first + TILE, len(w))):
            share = w[i] * nearest.squares[i]
            if share > 0 and before <= target:
                before += share
                rows[c] = i


@kernel
def _bound_gains(
    X: Rows, start: int, stop: int, centres: Centres, screen: Screen,
    w: Vector, nearest: Vector, marks: Indices, gains: Matrix, b: Buffers,
) -> None:  # fmt: skip
    """gain_c = Σ_i w_i max(0, D_i² − ‖x_i − m_c‖²). Add its two bounds to gains[:, c]."""
    excess, zero, d = b.reals[0], np.float32(0), screen.rows.values.shape[1]
    share = min(TILE * d // len(marks) + 1, _MOST_PREFETCHED)
    for first in range(start, stop, TILE):
        n = min(TILE, stop - first)
        for t in range(n):
            b.chosen[t] = first + t
        tile_products(X, centres, screen, b.chosen[:n], b)
        norms, squares, shares = screen.rows.norms[first:], nearest[first:], w[first:]
        for c in range(len(marks)):
            for p in range(c * share, c * share + share, 16):  # the next tile, a part at a time
                prefetch(flat(screen.rows.values), (first + TILE) * d + p)
            products, norm, least, most = b.products[c], screen.centres.norms[c], zero, zero
            for t in range(n):
                low, high = bounds(score(norm, products[t]), norms[t], screen.error, screen.floor)
                excess[t] = over = low - squares[t]
                least += shares[t] * (squares[t] - high if high < squares[t] else zero)
                most -= shares[t] * (zero if over > zero else over)
            marks[c, first // TILE] = not_above(excess, 0, zero)
            gains[0, c], gains[1, c] = gains[0, c] + least, gains[1, c] + most


@kernel
def _bring_nearer(
    X: Rows, start: int, stop: int, centres: Centres, c: int,
    w: Vector, marks: Indices, scale: float, nearest: Nearest,
) -> None:  # fmt: skip
    """D_i² <- min(D_i², ‖x_i − m_c‖²), for the marked rows"""
    squares, factor = nearest.squares, 1 / (scale * scale)
    for first in range(start, stop, TILE):
        later = first + _TILES_AHEAD * TILE
        bits = marks[later // TILE] if later < stop and not X.is_sparse else 0
        while bits:
            prefetch_start_of_row(X.dense, later + lowest_bit(bits))
            bits &= bits - 1
        bits, end = marks[first // TILE], min(first + TILE, stop)
        if not bits:
            continue
        while first + lowest_bit(bits) < end:
            i = first + lowest_bit(bits)
            squares[i] = min(squares[i], squared_distance(X, i, centres, c)[0])
            nearest.rounded[i] = squares[i] * factor
            bits &= bits - 1
        nearest.tile_sums[first // TILE] = dot(w[first:end], squares[first:end])
