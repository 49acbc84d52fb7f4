"""Step 3 of k-means, as sums over the rows of each cluster, which merge by addition.

Dense rows are summed as differences from an origin o_l near their cluster, so that an offset costs
no digits: m_l = o_l + Σ w_i (x_i − o_l) / Σ w_i. Sparse rows are summed as they are.
"""

from typing import NamedTuple, Self

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.rows import Rows

NO_CLUSTER = -1
_CANCELLED = 1e-12  # what is left of a weight after this much is rounding error


class Members(NamedTuple):
    """A few rows, made dense, with their weights, clusters and squared distances from those."""

    X: Matrix
    weights: Vector
    labels: Indices
    distances: Vector


class Totals(NamedTuple):
    origins: Matrix  # [l, j]; it is empty for sparse rows
    sums: Matrix  # [l, j] for dense rows, and [j, l] for sparse ones
    weights: Vector

    @classmethod
    def of_nothing(cls, centres: Matrix, is_sparse: bool) -> Self:
        if is_sparse:
            return cls(np.empty((0, 0)), np.zeros(centres.shape[::-1]), np.zeros(len(centres)))
        return cls(np.ascontiguousarray(centres), np.zeros(centres.shape), np.zeros(len(centres)))

    def merge(self, other: Self) -> "Totals":
        return Totals(self.origins, self.sums + other.sums, self.weights + other.weights)

    def means(self, previous: Matrix) -> Matrix:
        """Return each cluster's mean, as a row. An empty cluster keeps its previous centre."""
        has_empty = not self.weights.all()
        weights = np.where(self.weights > 0, self.weights, 1) if has_empty else self.weights
        if len(self.origins):
            means = self.origins + self.sums / weights[:, None]
        else:
            _divide_columns(self.sums, weights, table := np.empty(self.sums.shape))
            means = table.T
        if has_empty:
            means[self.weights == 0] = previous[self.weights == 0]
        return np.asarray(means)

    def after_moving(self, rows: Members, empty: Indices) -> "Totals":
        """Return the totals as they would be with one of these rows in each empty cluster."""
        origins, sums, weights = (array.copy() for array in self)
        for x, w, old, new in zip(rows.X, rows.weights, rows.labels, empty, strict=False):
            if len(origins):
                sums[old] -= w * (x - origins[old])
                origins[new] = x
            else:
                sums[:, old] -= w * x
                sums[:, new] = w * x
            weights[old], weights[new] = weights[old] - w, w
        weights[weights < _CANCELLED * self.weights] = 0
        return Totals(origins, sums, weights)


@kernel
def move_rows(X: Rows, w: Vector, first: int, old: Indices, new: Indices, totals: Totals) -> None:
    """Take the row first + t out of the totals of cluster old_t, and add it to those of new_t."""
    for t in range(len(new)):
        if old[t] != new[t]:
            if old[t] != NO_CLUSTER:
                _add_row(X, first + t, -w[first + t], old[t], totals)
            _add_row(X, first + t, w[first + t], new[t], totals)
            old[t] = new[t]


@kernel(exact=True, inline=True)
def _add_row(X: Rows, i: int, w: float, c: int, totals: Totals) -> None:
    """weight_c += w, and sum_c += w (x_i − o_c)"""
    totals.weights[c] += w
    if X.is_sparse:
        for p in range(X.spans[i, 0], X.spans[i, 1]):
            totals.sums[X.columns[p], c] += w * X.values[p]
        return
    x, origin, sums = X.dense[i], totals.origins[c], totals.sums[c]
    for j in range(len(x)):
        sums[j] += w * (x[j] - origin[j])


@kernel
def _divide_columns(sums: Matrix, weights: Vector, means: Matrix) -> None:
    """means_jl = sums_jl / weights_l"""
    for j in range(len(sums)):
        for c in range(0, len(weights), lanes.LANES):
            lanes.store(means[j], c, lanes.load(sums[j], c, 0.0) / lanes.load(weights, c, 1.0))
