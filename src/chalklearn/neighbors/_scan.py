"""Search by looking at every row, for many dimensions and for sparse data.

A float32 matrix product, or its like, gives a lower bound on each distance. Only a row whose bound
could beat the k-th best so far has its distance worked out exactly: about k ln(n / k) of the n.
Rounding in the product can therefore cost time, but never a neighbour.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.distances import cosine, minkowski
from chalklearn._numerics.pairwise import (
    PANEL_WIDTH,
    Panels,
    Reference,
    like,
    panel_manhattan,
    panel_products,
)
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn.neighbors._heap import NOBODY, Found, nothing_found, offer, sort_heaps

COSINE = 0.0  # in place of p
_TILE_ENTRIES = 48 * PANEL_WIDTH  # the products that are made and tested while in the first cache
_UNDERFLOW = 1e-30  # more than float32 can lose below its smallest number
_OVERFLOW = 1e30  # a squared length beyond which its products may not fit
_WORK_PER_BLOCK = 2e9  # multiply-adds in the product: some tens of milliseconds
_COST_WITHOUT_PRODUCT = 20


class Data(NamedTuple):
    """The rows in the order of the scan, their original numbers, and the metric."""

    X: Rows
    numbers: Indices
    p: float


class Bound(NamedTuple):
    """Lower bounds on a distance d, in the reference's unit. ε covers float32's rounding.

    Euclidean   (1 - ε) ‖x‖² - 2 q·x + (1 - ε) ‖q‖²  <=  d²
    Manhattan   -2ε √n ‖x‖ + Σ_k |2 q_k - 2 x_k| - 2ε √n ‖q‖  <=  2 d,  for n columns
    """

    panels: Panels
    starts: Vector  # the first term for each x, padded to whole panels
    ends: Vector  # the last term for each q
    unit: float


class Scan:
    """Finds neighbours by a Minkowski distance, or by the cosine distance of unit rows."""

    def __init__(self, X: Checked, p: float) -> None:
        # In sorted data each row could be the best so far. Any fixed shuffle prevents that.
        self.numbers = np.random.default_rng(0).permutation(X.shape[0])
        self.X, self.p = X[self.numbers], p
        has_bound = p in (2, COSINE) or (p == 1 and not sparse.issparse(X))
        self.reference = Reference(self.X, np.float32) if has_bound else None
        if self.reference:
            terms = self._terms(self.reference.norms(), self.reference.error)
            self.starts = np.pad(terms, (0, -len(terms) % PANEL_WIDTH)).astype(np.float32)

    def _terms(self, squared_norms: Vector, error: float) -> Vector:
        """Return each row's own term of the bound: NaN, which rules out nothing, for a huge row."""
        squared_norms = np.where(squared_norms < _OVERFLOW, squared_norms, np.nan)
        terms: Vector = (1 - error) * squared_norms
        return -2 * error * np.sqrt(self.X.shape[1] * squared_norms) if self.p == 1 else terms

    def own_rows(self) -> tuple[Checked, Indices]:
        return self.X, self.numbers

    def block_size(self) -> int:
        is_fast = self.reference and not sparse.issparse(self.X)
        work = (self.X.size + 16 * self.X.shape[0]) * (1 if is_fast else _COST_WITHOUT_PRODUCT)
        return int(min(max(_WORK_PER_BLOCK / work, 6), 480))

    def nearest(self, Q: Checked, k: int) -> Found:
        Q = like(Q, self.X)
        found, data = (
            nothing_found(Q.shape[0], k),
            Data(as_rows(self.X), read_only(self.numbers), self.p),
        )
        if reference := self.reference:
            panels, shifted = reference.panels(), reference.shift(Q)
            ends = self._terms(shifted.squared_norms, reference.error)
            bound = Bound(panels, read_only(self.starts), ends, reference.unit)
            S = aligned_zeros((max(_TILE_ENTRIES // panels.width, 1), panels.width), np.float32)
            limits = np.full(Q.shape[0], np.inf, np.float32)
            scan_with_bound(as_rows(Q), shifted.rows, data, bound, S, limits, found)
        else:
            scan_all(as_rows(Q), data, found)
        sort_heaps(found)
        return found


@kernel
def scan_all(Q: Rows, data: Data, found: Found) -> None:
    """Offer every row to every query, a cache's worth of rows at a time."""
    for left in range(0, len(data.numbers), PANEL_WIDTH):
        for i in range(len(found.rows)):
            for j in range(left, min(left + PANEL_WIDTH, len(data.numbers))):
                distance = minkowski(Q, i, data.X, j, data.p)
                offer(found.distances[i], found.rows[i], distance, data.numbers[j])


@kernel
def scan_with_bound(
    Q: Rows, shifted: Rows, data: Data, bound: Bound, S: Matrix, limits: Vector, found: Found
) -> None:
    """Offer each query the rows that the bound does not rule out. `limits` start infinite."""
    width = bound.panels.width
    for left in range(0, len(data.numbers), width):
        for first in range(0, len(limits), len(S)):
            tile, starts = S[: len(limits) - first], bound.starts[left:]
            if data.p == 1:
                panel_manhattan(shifted, first, bound.panels, left // width, starts, tile)
            else:
                panel_products(shifted, first, bound.panels, left // width, starts, tile)
            for i in range(first, first + len(tile)):
                if Q.is_sparse:
                    limits[i] = _limit(_guess(Q, i, data, tile[i - first], found), i, data, bound)
                for j in range(0, width, 64):
                    hopefuls = not_above(tile[i - first], j, limits[i])
                    if hopefuls:
                        _measure(Q, i, data, left + j, hopefuls, found)
                        limit = _limit(found.distances[i, 0], i, data, bound)
                        limits[i] = limits[i] if limits[i] < limit else limit


@kernel(inline=True)
def _limit(farthest: float, i: int, data: Data, bound: Bound) -> float:
    """Return the most that query i's tile may hold for a row this near, with a little to spare."""
    d = farthest / bound.unit
    side = 2 * d if data.p == 1 else 2 * d / bound.unit if data.p == COSINE else d * d
    return float(side * (1 + 1e-6) + _UNDERFLOW - bound.ends[i])


@kernel
def _guess(Q: Rows, i: int, data: Data, bounds: Vector, found: Found) -> float:
    """Return a distance that k rows are within: the farthest of those with the least bounds.

    Sparse rows are slow to measure, and all their bounds come at once. The heap is left empty.
    """
    distances, rows, farthest = found.distances[i], found.rows[i], 0.0
    for j in range(len(data.numbers)):
        offer(distances, rows, np.float64(bounds[j]), j)
    for place in range(len(rows)):
        j = rows[place]
        farthest = max(farthest, np.inf if j == NOBODY else _distance(Q, i, data, j))
        distances[place], rows[place] = np.inf, NOBODY
    return farthest


@kernel
def _distance(Q: Rows, i: int, data: Data, j: int) -> float:
    return cosine(Q, i, data.X, j) if data.p == COSINE else minkowski(Q, i, data.X, j, data.p)


@kernel
def _measure(Q: Rows, i: int, data: Data, first: int, hopefuls: int, found: Found) -> None:
    """Offer query i the rows from `first` on whose bits are set, at their exact distances."""
    while hopefuls:
        j = first + lowest_bit(hopefuls)
        hopefuls &= hopefuls - 1
        if j < len(data.numbers):
            offer(found.distances[i], found.rows[i], _distance(Q, i, data, j), data.numbers[j])
