"""The nearest cluster by Ward's linkage, measuring only those that a lower bound cannot rule out.

Merging clusters p and q costs ‖x̄_p - x̄_q‖² / (1/n_p + 1/n_q). A float32 matrix product gives

    B_pq = (1 - ε) ‖x̄_q‖² - 2 x̄_p·x̄_q + (1 - ε) ‖x̄_p‖²  <=  ‖x̄_p - x̄_q‖²,

where ε covers its rounding. If p's least cost so far is c, then q can do as well only if
B_pq <= c (1/n_p + 1/n_q). Such a q is measured exactly, so rounding costs time and never a merge.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit, not_above
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.pairwise import PANEL_WIDTH, largest_entry, power_of_two_near
from chalklearn._numerics.products import affine
from chalklearn.cluster._linkages import Centroids, ward_cost

_TILE_ROWS = 48
_WORK_PER_TASK = 4e7  # about a millisecond
_UNDERFLOW = 1e-30  # more than float32 can lose below its smallest number
_NO_LIMIT = 1e30  # more than any rescaled cost
_MOST_GAPS = 0.15  # the share of places that merges may empty before the panels are packed again


class _Packed(NamedTuple):
    """The centroids in float32, less `centre` and times `factor`, so that none exceeds 2."""

    centre: Vector
    factor: float
    rows: Matrix  # x̄, by the cluster's number
    terms: Vector  # (1 - ε) ‖x̄‖², likewise
    places: Indices  # where each cluster lies in the rest
    clusters: Indices  # the cluster in each place, or -1
    panels: Array  # -2 x̄, as the columns of blocks
    place_terms: Vector  # infinite in an empty place
    inverse_sizes: Vector


class CentroidSearch:
    """A float32 copy of the centroids G, which follows their merges."""

    def __init__(self, G: Centroids, clusters: Indices) -> None:
        self._G, (n, self._n_columns) = G, G.origins.shape
        centre = np.median(G.origins[:: n // 101 + 1], axis=0)
        extremes = np.array([G.origins.min(axis=0), G.origins.max(axis=0)]) - centre
        factor = 1 / power_of_two_near(max(largest_entry(extremes), 1e-150))
        rows, terms = np.empty(G.origins.shape, np.float32), np.empty(n)
        self._by_cluster = centre, factor, rows, terms, np.empty(n, np.int64)
        # In sorted rows each would be nearer than the one before, and all would be measured.
        self._pack(np.random.default_rng(0).permutation(clusters), changed=clusters)

    def nearest(self, queries: Indices) -> tuple[Indices, Vector]:
        """Return the nearest cluster to each, or the earliest in a tie, and the cost of a merge."""
        nearest, costs = np.full(len(queries), -1), np.full(len(queries), np.inf)
        work_per_tile = _TILE_ROWS * len(self._packed.clusters) * (self._n_columns + 16)
        size = _TILE_ROWS * int(_WORK_PER_TASK / work_per_tile + 1)

        def search(first: int) -> None:
            block = slice(first, first + size)
            Q, tile = self._packed.rows[queries[block]], _new_tile()
            _scan(self._G, self._packed, queries[block], Q, tile, nearest[block], costs[block])

        parallel_map(search, range(0, len(queries), size), None)
        return nearest, costs

    def update(self, pairs: Indices) -> None:
        """Drop the first cluster of each pair, and copy the second, which is now their union."""
        packed, unions = self._packed, pairs[:, 1].copy()
        emptied = packed.places[pairs[:, 0]]
        packed.clusters[emptied], packed.place_terms[emptied] = -1, np.inf
        self._n_gaps += len(pairs)
        if self._n_gaps > max(_MOST_GAPS * len(packed.clusters), PANEL_WIDTH):
            self._pack(packed.clusters[packed.clusters >= 0], changed=unions)
        else:
            _copy_centroids(self._G, packed, unions, unions)

    def _pack(self, clusters: Indices, changed: Indices) -> None:
        n_panels, self._n_gaps = len(clusters) // PANEL_WIDTH + 1, 0
        n_places = n_panels * PANEL_WIDTH
        self._packed = _Packed(
            *self._by_cluster,
            clusters=np.pad(clusters, (0, n_places - len(clusters)), constant_values=-1),
            panels=aligned_zeros((n_panels, self._n_columns, PANEL_WIDTH), np.float32),
            place_terms=np.full(n_places, np.inf, np.float32),
            inverse_sizes=aligned_zeros(n_places, np.float32),
        )
        self._packed.places[clusters] = np.arange(len(clusters))
        _copy_centroids(self._G, self._packed, changed, clusters)


def _new_tile() -> Matrix:
    """Return room for a tile of bounds, and for one more row to work in."""
    return aligned_zeros((_TILE_ROWS + 1, PANEL_WIDTH), np.float32)


@kernel(exact=True)
def _copy_centroids(G: Centroids, packed: _Packed, changed: Indices, moved: Indices) -> None:
    """Round the centroids that have changed, and put those that have moved in their places."""
    n_columns = len(packed.centre)
    epsilon = (n_columns + 16) * 2.0**-23
    for p in changed:
        squared_norm = 0.0
        for j in range(n_columns):
            x = ((G.origins[p, j] - packed.centre[j]) + G.means[p, j]) * packed.factor
            packed.rows[p, j], squared_norm = x, squared_norm + x * x
        packed.terms[p] = (1 - epsilon) * squared_norm
    for p in moved:
        place = packed.places[p]
        packed.place_terms[place], packed.inverse_sizes[place] = packed.terms[p], 1 / G.sizes[p]
        panel, column = packed.panels[place // PANEL_WIDTH], place % PANEL_WIDTH
        for j in range(n_columns):
            panel[j, column] = -2 * packed.rows[p, j]


@kernel
def _scan(
    G: Centroids, packed: _Packed, queries: Indices, Q: Matrix,
    buffer: Matrix, nearest: Indices, costs: Vector,
) -> None:  # fmt: skip
    """Compute B_pq without p's term, for a tile of pairs at a time, and measure where it is low."""
    for start in range(0, len(packed.clusters), PANEL_WIDTH):
        panel, terms = packed.panels[start // PANEL_WIDTH], packed.place_terms[start:]
        for first in range(0, len(queries), _TILE_ROWS):
            tile = buffer[: min(len(queries) - first, _TILE_ROWS)]
            affine(Q[first : first + len(tile)], panel, terms[:PANEL_WIDTH], tile)
            for i in range(first, first + len(tile)):
                for j in range(0, PANEL_WIDTH, 64):
                    p, at, bounds = queries[i], start + j, tile[i - first][j:]
                    mask = _candidates(G, packed, p, costs[i], at, bounds, buffer[_TILE_ROWS])
                    while mask:
                        q = packed.clusters[at + lowest_bit(mask)]
                        mask &= mask - 1
                        cost = np.inf if q == p else ward_cost(G, p, q)
                        if cost < costs[i] or (cost == costs[i] and q < nearest[i]):
                            nearest[i], costs[i] = q, cost
                            mask &= _candidates(G, packed, p, cost, at, bounds, buffer[_TILE_ROWS])


@kernel(inline=True)
def _candidates(
    G: Centroids, packed: _Packed, p: int, least: float, start: int, bounds: Vector, work: Vector
) -> int:
    """Return a bit for each of 64 places from `start` on, set if B_pq - c / n_q <= c / n_p."""
    c = min(least * packed.factor * packed.factor * (1 + 1e-6), _NO_LIMIT)
    inverse_sizes = packed.inverse_sizes[start:]
    for j in range(64):
        work[j] = bounds[j] - np.float32(c) * inverse_sizes[j]
    return int(not_above(work, 0, np.float32(c / G.sizes[p] + _UNDERFLOW - packed.terms[p])))
