"""Step 3 of k-means, as sums over the rows of each cluster, which merge by addition.

Dense rows are summed as differences from an origin o_l near their cluster, so that an offset costs
no digits: m_l = o_l + Σ w_i (x_i − o_l) / Σ w_i. Sparse rows are summed as they are.
"""

from typing import NamedTuple, Self

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.kmeans.distances import Centres
from chalklearn._numerics.rows import Rows

NO_CLUSTER = -1
_FOLD = 32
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
    def of_nothing(cls, centres: Centres) -> Self:
        origins = np.empty((0, 0)) if len(centres.norms) else centres.values
        return cls(origins, np.zeros(centres.values.shape), np.zeros(len(centres.as_matrix())))

    def merge(self, other: Self) -> "Totals":
        return Totals(self.origins, self.sums + other.sums, self.weights + other.weights)

    def means(self, previous: Centres) -> Centres:
        """Return each cluster's mean. An empty cluster keeps its previous centre."""
        if not len(self.origins):
            return _sparse_means(self.sums, self.weights, previous.values)
        means = np.empty(self.sums.shape)
        _dense_means(self, previous.values, means, shifts := np.empty(len(means)))
        return Centres(means, previous.norms, shifts)

    def after_moving(self, rows: Members, empty: Indices) -> "Totals":
        """Return the totals as they would be with one of these rows in each empty cluster."""
        origins, sums, weights = map(np.copy, self)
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


@kernel(exact=True, inline=True)
def _mean(origin: float, total: float, weight: float, previous: float) -> float:
    return origin + total / weight if weight > 0 else previous


@kernel
def _dense_means(totals: Totals, previous: Matrix, means: Matrix, shifts: Vector) -> None:
    """m_l = o_l + sum_l / weight_l, and shift_l = ‖m_l − previous_l‖²"""
    for c in range(len(means)):
        origin, sums, old, m, shift = totals.origins[c], totals.sums[c], previous[c], means[c], 0.0
        weight = totals.weights[c]
        for j in range(len(m)):
            m[j] = _mean(origin[j], sums[j], weight, old[j])
            shift += (m[j] - old[j]) ** 2
        shifts[c] = shift


def _sparse_means(sums: Matrix, weights: Vector, previous: Matrix) -> Centres:
    """Read the tables flat, several rows at a time, since one row makes too short a loop."""
    means, squares = np.empty(sums.shape), np.zeros((2, _FOLD, len(weights)))
    factors = np.divide(1, weights, out=np.zeros((_FOLD, len(weights))), where=weights > 0)
    _folded_means(*(array.ravel() for array in (sums, previous, means, factors, *squares)))
    return Centres(means, *squares.sum(axis=1))


@kernel(exact=True)
def _folded_means(
    sums: Vector, previous: Vector, means: Vector, factors: Vector, norms: Vector, shifts: Vector
) -> None:
    """means = sums · factors, and add the squares of the means and of their changes."""
    for start in range(0, len(sums), len(factors)):
        totals, old, m = sums[start : start + len(factors)], previous[start:], means[start:]
        for p in range(len(totals)):
            before, total, factor = old[p], totals[p], factors[p]
            m[p] = mean = total * factor if factor > 0 else before
            norms[p] += mean * mean
            shifts[p] += (mean - before) * (mean - before)
