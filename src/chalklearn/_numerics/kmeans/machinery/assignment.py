"""Step 2 of k-means, which looks only at the rows whose nearest centre may have changed.

A row's gap is the distance to its second nearest centre, less that to its nearest. By the triangle
inequality, a move of the centres narrows the gap by at most the shift of the row's own centre plus
the largest shift of another (Hamerly, 2010). A cluster's drift is the sum of those amounts over the
iterations. So a row keeps its cluster until the drift has grown by the gap that was last measured,
and the drift at which that happens is the row's limit.

The sums of step 3 are then updated for the rows that moved.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Real, Vector
from chalklearn._numerics.kmeans.distances import (
    Centres,
    own_distances,
    squared_distance,
)
from chalklearn._numerics.kmeans.machinery.screening import (
    TILE,
    Buffers,
    Points,
    Screen,
    bounds,
    score,
    tile_products,
)
from chalklearn._numerics.kmeans.totals import NO_CLUSTER, Members, Totals, move_rows
from chalklearn._numerics.merging import merged
from chalklearn._numerics.rows import Rows

_ROUNDED_UP = 1 + 1e-9  # more than the relative error of any distance in float64
_MANY_MOVES = 0.25  # of the rows; an update reads each twice, so it would save little
_COLLAPSE = 1e-3  # what is left of a cluster's weight when its updated sums have lost digits
_SUMMED_TOGETHER = 2**20  # entries
_SPARSE_ROUNDING = 1e-20  # of ‖m‖²: how far equal sparse rows may lie from their computed mean


class Assignment:
    """Rows in memory, and the cluster of each. It is a `Partition`."""

    def __init__(self, points: Points) -> None:
        self._points, n = points, len(points)
        self.is_sparse, self.dtype = points.is_sparse, points.X.dtype
        self._labels, self._limits = np.zeros(n, np.int32), np.empty(n)
        self._n_moved = n  # since the totals were updated

    def assign(self, centres: Centres) -> bool:
        points, k = self._points, len(centres.as_matrix())
        if len(centres.shifts):
            _add_drifts(centres.shifts, self._drifts)
        else:
            self._drifts: Vector = np.zeros(k)
            self._limits[:], self._n_moved = -np.inf, len(points)
        self._centres, screen = centres, points.screen_for(centres)

        def assign_block(block: slice) -> int:
            state = self._labels[block], self._limits[block], self._drifts
            buffers = points.buffers_for(block, k)
            return _assign(points.rows, block.start, centres, screen, *state, buffers)

        n_moved = sum(points.in_blocks(assign_block, k))
        self._n_moved += n_moved
        return n_moved > 0

    def totals(self, afresh: bool = False) -> Totals:
        points = self._points
        if not afresh and self._n_moved < _MANY_MOVES * len(points):
            self._n_moved, state = 0, (self._counted, self._labels, self._totals, self._peaks)
            if _update_totals(points.rows, points.weights, *state):
                return self._totals
        self._counted: Indices = np.full(len(points), NO_CLUSTER, np.int32)
        size = max(_SUMMED_TOGETHER // points.X.shape[1], 64 * len(self._drifts))
        size = len(points) if points.is_sparse else size
        blocks = [slice(start, start + size) for start in range(0, len(points), size)]
        self._totals: Totals = (
            merged(self._totals_of, blocks, points.n_jobs)
            if blocks[1:]
            else self._totals_of(*blocks)
        )
        self._n_moved = 0
        self._peaks: Vector = self._totals.weights.copy()
        return self._totals

    def _totals_of(self, block: slice) -> Totals:
        points, old, new = self._points, self._counted[block], self._labels[block]
        totals = Totals.of_nothing(self._centres)
        move_rows(points.rows, points.weights, block.start, old, new, totals)
        return totals

    def distances(self) -> Vector:
        """Return each row's squared distance from its centre."""
        points, D = self._points, np.empty(len(self._labels))

        def measure(block: slice) -> None:
            own_distances(points.rows, block.start, self._centres, self._labels[block], D[block])

        points.in_blocks(measure, n_centres=8)
        return D

    def farthest(self, n: int) -> Members:
        points, D = self._points, self.distances()
        least = _SPARSE_ROUNDING * self._centres.norms[self._labels] if points.is_sparse else 0
        rows = np.flatnonzero((least < D) & (points.weights > 0))
        if len(rows) > n:
            rows = rows[D[rows] >= np.partition(D[rows], -n)[-n]]
        rows = rows[np.argsort(-D[rows], kind="stable")[:n]]
        return Members(points.take(rows), points.weights[rows], self._labels[rows], D[rows])

    def inertia(self) -> float:
        return float(np.einsum("i,i", self._points.weights, self.distances()))

    def labels(self) -> Indices:
        return self._labels.copy()


@kernel
def _update_totals(
    X: Rows, w: Vector, old: Indices, new: Indices, totals: Totals, peaks: Vector
) -> bool:
    """Move the rows, and return whether every cluster keeps enough of its largest weight so far."""
    move_rows(X, w, 0, old, new, totals)
    for c in range(len(peaks)):
        peaks[c] = max(peaks[c], totals.weights[c])
        if totals.weights[c] < _COLLAPSE * peaks[c]:
            return False
    return True


@kernel(exact=True)
def _add_drifts(squared_shifts: Vector, drifts: Vector) -> None:
    """drift_l += ‖Δm_l‖ + the largest ‖Δm‖ of another centre"""
    largest = second = 0.0
    for c in range(len(drifts)):
        shift = math.sqrt(squared_shifts[c])
        largest, second = max(largest, shift), max(second, min(largest, shift))
    for c in range(len(drifts)):
        shift = math.sqrt(squared_shifts[c])
        drifts[c] = (drifts[c] + shift + (second if shift == largest else largest)) * _ROUNDED_UP


@kernel
def _assign(
    X: Rows, first: int, centres: Centres, screen: Screen,
    labels: Indices, limits: Vector, drifts: Vector, b: Buffers,
) -> int:  # fmt: skip
    """Update the labels and limits of the rows from `first` on. Return how many labels changed."""
    n_chosen = n_moved = 0
    for t in range(len(labels)):
        b.chosen[n_chosen] = first + t
        n_chosen += not limits[t] > drifts[np.uint32(labels[t])]
    for start in range(0, n_chosen, TILE):
        chosen = b.chosen[start:n_chosen]
        tile_products(X, centres, screen, chosen, b)
        measure_gaps(screen, chosen[:TILE], b)
        for t in range(min(len(chosen), TILE)):
            i, label, gap = chosen[t], int(b.labels[t]), float(b.reals[1, t]) * screen.scale
            if not gap > 0:
                label, gap = nearest_exactly(X, i, centres, screen, b, t)
            n_moved += label != labels[i - first]
            labels[i - first], limits[i - first] = label, drifts[label] + gap
    return n_moved


@kernel(exact=True)
def measure_gaps(screen: Screen, chosen: Indices, b: Buffers) -> None:
    """Find each row's best score and its centre, and a lower bound on its gap."""
    best, second, norms, labels = b.reals[0], b.reals[1], b.reals[2], b.labels
    for t in range(len(chosen)):
        best[t], second[t], labels[t] = np.inf, np.inf, 0
        norms[t] = screen.rows.norms[np.uint64(chosen[t])]
    for c in range(len(b.products)):
        products, norm = b.products[c], screen.centres.norms[c]
        for t in range(TILE):  # a fixed length unrolls, and entries past the rows are not used
            s, least, next_least = score(norm, products[t]), best[t], second[t]
            label = labels[t]
            loser = least if s < least else s
            second[t] = loser if loser < next_least else next_least
            best[t] = s if s < least else least
            labels[t] = np.int32(c) if s < least else label
    for t in range(len(chosen)):
        near: Real = bounds(best[t], norms[t], screen.error, screen.floor)[1]
        far: Real = bounds(second[t], norms[t], screen.error, screen.floor)[0]
        second[t] = np.sqrt(far) - np.sqrt(near)


@kernel(exact=True)
def nearest_exactly(
    X: Rows, i: int, centres: Centres, screen: Screen, b: Buffers, t: int
) -> tuple[int, float]:
    """Return row i's nearest centre and its gap, measuring those that its estimates leave open."""
    norm, label, least, least_rest, second = screen.rows.norms[i], 0, np.inf, np.inf, np.inf
    near = bounds(b.reals[0, t], norm, screen.error, screen.floor)[1]
    for c in range(len(b.products)):
        s = score(screen.centres.norms[c], b.products[c, t])
        far = bounds(s, norm, screen.error, screen.floor)[0]
        if far > near:
            second = min(second, np.float64(far) * screen.scale * screen.scale)
            continue
        D, rest = squared_distance(X, i, centres, c)
        second = min(second, max(least, D))
        if least > D or (least == D and rest < least_rest):
            label, least, least_rest = c, D, rest
    return label, math.sqrt(second) / _ROUNDED_UP - math.sqrt(least) * _ROUNDED_UP
