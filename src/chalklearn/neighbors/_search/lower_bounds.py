"""A linear scan that measures only the rows that a lower bound on the distance cannot rule out.

The bounds come from a float32 matrix product, or for the Manhattan distance from a float32 sum.
For a query q and a row x at distance d, with n columns and an ε that covers the rounding:

    Euclidean   (1 - ε) ‖x‖² - 2 q·x + (1 - ε) ‖q‖²  <=  d²
    Manhattan   -2ε √n ‖x‖ + Σ_k |2 q_k - 2 x_k| - 2ε √n ‖q‖  <=  2 d

Each bound is a term of the row, plus a term of the pair, plus a term of the query. A row's exact
distance is computed only if its bound could beat the k-th nearest so far, which happens for about
k ln(N / k) of the N rows. Rounding in the product can therefore cost time, but never a neighbour.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.distances import COSINE, distance
from chalklearn._numerics.pairwise import PANEL_WIDTH, PackedRows, panel_l1, panel_products
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn.neighbors._search.heap import NO_ROW, Neighbors, keep_if_nearer

_TILE_ENTRIES = 48 * PANEL_WIDTH  # the bounds that are computed and tested in the first-level cache
ROUNDING = 1e-6  # more than the relative error of a limit in float32
UNDERFLOW = 1e-30  # more than float32 can lose below its smallest number
_OVERFLOW = 1e30  # a squared length beyond which products may not fit in float32


class Candidates(NamedTuple):
    """The rows in the order of the scan, their original positions, and the metric."""

    X: Rows
    row_numbers: Indices
    p: float


class BoundTerms(NamedTuple):
    """The three terms of the bounds, for rows that have been divided by `scale`."""

    panels: Rows  # -2 Xᵀ, from which the pairs' terms are computed
    row_terms: Vector  # padded to whole panels
    query_terms: Vector
    scale: float


class LowerBounds:
    """A float32 copy of the rows X, from which the bounds are computed."""

    def __init__(self, X: Checked, p: float) -> None:
        self.packed, self.n_columns, self.p = PackedRows(X, np.float32), X.shape[1], p
        terms = self._terms(self.packed.squared_norms)
        self.row_terms = np.pad(terms, (0, -len(terms) % PANEL_WIDTH)).astype(np.float32)

    def scan(self, Q: Checked, candidates: Candidates, heaps: Neighbors) -> None:
        """Fill each query's heap with its nearest rows."""
        centred, bound, buffer = self.prepare(Q)
        limits = np.full(Q.shape[0], np.inf, np.float32)
        scan_with_bound(as_rows(Q), centred, candidates, bound, buffer, limits, heaps)

    def prepare(self, Q: Checked) -> tuple[Rows, BoundTerms, Matrix]:
        """Return the centred queries, the terms of their bounds, and a buffer for one tile."""
        panels, (centred, squared_norms) = self.packed.panels(), self.packed.centre(Q)
        query_terms, width = self._terms(squared_norms), panels.dense.shape[1]
        bound = BoundTerms(panels, read_only(self.row_terms), query_terms, self.packed.scale)
        buffer = aligned_zeros((max(_TILE_ENTRIES // width, 1), width), np.float32)
        return as_rows(centred), bound, buffer

    def _terms(self, squared_norms: Vector) -> Vector:
        """Return each row's own term of the bound: NaN, which rules out nothing, for a huge row."""
        squared_norms = np.where(squared_norms < _OVERFLOW, squared_norms, np.nan)
        if self.p == 1:
            return np.asarray(-2 * self.packed.error * np.sqrt(self.n_columns * squared_norms))
        return (1 - self.packed.error) * squared_norms


@kernel
def scan_with_bound(
    Q: Rows, centred: Rows, candidates: Candidates, bound: BoundTerms,
    buffer: Matrix, limits: Vector, heaps: Neighbors,
) -> None:  # fmt: skip
    """Scan the rows one tile at a time. A tile has an entry for each of some queries and rows.

    The entry is the lower bound without the query's own term, which is moved into limits[i]. A row
    is ruled out for query i if its entry exceeds that limit, which falls as nearer rows are found.
    """
    width = buffer.shape[1]
    for left in range(0, len(candidates.row_numbers), width):
        for first in range(0, len(limits), len(buffer)):
            tile = buffer[: len(limits) - first]
            fill_tile(centred, first, bound, left, candidates.p, tile)
            for i in range(first, first + len(tile)):
                if Q.is_sparse:
                    radius = _initial_radius(Q, i, candidates, tile[i - first], heaps)
                    limits[i] = _limit(radius, i, candidates.p, bound)
                for j in range(0, width, 64):
                    mask = not_above(tile[i - first], j, limits[i])
                    if mask:
                        _measure_rows(Q, i, candidates, left + j, mask, heaps)
                        limit = _limit(heaps.distances[i, 0], i, candidates.p, bound)
                        limits[i] = limits[i] if limits[i] < limit else limit


@kernel(inline=True)
def fill_tile(Q: Rows, first: int, bound: BoundTerms, left: int, p: float, tile: Matrix) -> None:
    """Compute the entries of the centred queries from `first` on, and the rows from `left` on."""
    panel, row_terms = left // tile.shape[1], bound.row_terms[left:]
    if p == 1:
        panel_l1(Q, first, bound.panels, panel, row_terms, tile)
    else:
        panel_products(Q, first, bound.panels, panel, row_terms, tile)


@kernel(inline=True)
def right_side(radius: float, p: float, scale: float) -> float:
    """Return the bound's right side at d = radius."""
    d = radius / scale
    return 2 * d if p == 1 else 2 * d / scale if p == COSINE else d * d


@kernel(inline=True)
def _limit(radius: float, i: int, p: float, bound: BoundTerms) -> float:
    """Return the bound's right side at d = radius, less query i's term, and rounded up."""
    most = right_side(radius, p, bound.scale) * (1 + ROUNDING) + UNDERFLOW
    return float(most - bound.query_terms[i])


@kernel
def _initial_radius(
    Q: Rows, i: int, candidates: Candidates, bounds: Vector, heaps: Neighbors
) -> float:
    """Measure the k rows with the least bounds, and return the largest of their distances.

    No neighbour is farther than that. This first limit pays for sparse rows, which are slow to
    measure and whose bounds all lie in one tile. The heap is borrowed, and left empty.
    """
    X, row_numbers, p = candidates
    distances, rows, radius = heaps.distances[i], heaps.rows[i], 0.0
    for first in range(0, len(row_numbers), 64):
        if not_above(bounds, first, np.float32(distances[0])):  # tests 64 bounds at once
            for j in range(first, min(first + 64, len(row_numbers))):
                keep_if_nearer(distances, rows, np.float64(bounds[j]), j)
    for place in range(len(rows)):
        j = rows[place]
        radius = max(radius, np.inf if j == NO_ROW else distance(Q, i, X, j, p))
        distances[place], rows[place] = np.inf, NO_ROW
    return radius


@kernel
def _measure_rows(
    Q: Rows, i: int, candidates: Candidates, first: int, mask: int, heaps: Neighbors
) -> None:
    """Compute query i's exact distance to each row `first` + b for which bit b of `mask` is set."""
    X, row_numbers, p = candidates
    while mask:
        j = first + lowest_bit(mask)
        mask &= mask - 1  # clears the lowest set bit
        if j < len(row_numbers):
            d = distance(Q, i, X, j, p)
            keep_if_nearer(heaps.distances[i], heaps.rows[i], d, row_numbers[j])
