"""The distance from a row x to a centre m, in float64, with its digits kept under any offset.

‖x − m‖² = ‖x‖² + ‖m‖² − 2 x·m is quick, but loses digits in proportion to ‖x‖² + ‖m‖². So it is
used only where the result is not much smaller than that. Elsewhere we sum the (x_j − m_j)².
"""

import math
from typing import NamedTuple, Self

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics import lanes
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rows import Rows
from chalklearn._numerics.vectors import squared_norm

_ENTRIES_AHEAD = 12
_CANCELLED = 1e-5  # a result below this share of its terms has lost too many digits


class Centres(NamedTuple):
    """m_lj is values[l, j] for dense rows. Sparse rows read a column at a time, in values[j, l]."""

    values: Matrix
    norms: Vector  # ‖m_l‖²; it is empty for dense rows
    shifts: Vector  # ‖Δm_l‖² since the last assignment; it is empty for new centres

    @classmethod
    def at(cls, points: Matrix, is_sparse: bool) -> Self:
        """Return new centres, one for each row of a C-ordered matrix."""
        if is_sparse:
            return cls(points.T.copy(), np.einsum("ij,ij->i", points, points), np.empty(0))
        return cls(points, np.empty(0), np.empty(0))

    def as_matrix(self) -> Matrix:
        """Return a view that has a row for each centre."""
        return self.values.T if len(self.norms) else self.values


@kernel(inline=True)
def squared_distance(X: Rows, i: int, centres: Centres, c: int) -> tuple[float, float]:
    """Return ‖x_i − m_c‖², and a second number that orders the centres for which that is equal."""
    if X.is_sparse:
        return _sparse_squared_distance(X, i, centres, c)
    x, m, total = X.dense[i], centres.values[c], 0.0
    for j in range(len(x)):
        total += (np.float64(x[j]) - m[j]) ** 2
    return total, 0.0


@kernel(exact=True)
def _sparse_squared_distance(X: Rows, i: int, centres: Centres, c: int) -> tuple[float, float]:
    """Ties are ordered by ‖m‖² − 2 x·m, whose last digits are lost when ‖x‖² is added."""
    (start, stop), norm, product = (X.spans[i, 0], X.spans[i, 1]), 0.0, 0.0
    values, columns = X.values[start:stop], X.columns[start:stop]
    for p in range(len(values)):
        x = np.float64(values[p])
        norm, product = norm + x * x, product + x * centres.values[np.uint32(columns[p]), c]
    rest = centres.norms[c] - 2 * product
    if norm + rest > _CANCELLED * (norm + centres.norms[c]):
        return norm + rest, rest
    return _summed_differences(values, columns, centres.values, c), 0.0


@kernel
def _summed_differences(values: Vector, columns: Indices, table: Matrix, c: int) -> float:
    """Σ (x_j − m_j)² over the columns that a sparse row stores, in any order, + Σ m_j² elsewhere"""
    total = 0.0
    for p in range(len(values)):
        total += (np.float64(values[p]) - table[columns[p], c]) ** 2
    for j in range(len(table)):
        if table[j, c] != 0:
            is_stored = False
            for p in range(len(columns)):
                is_stored |= columns[p] == j
            total += 0.0 if is_stored else table[j, c] ** 2
    return total


@kernel
def own_distances(X: Rows, first: int, centres: Centres, labels: Indices, D: Vector) -> None:
    """D_t = ‖x − m‖², for the row first + t and the centre labels_t"""
    for t in range(len(D)):
        D[t] = squared_distance(X, first + t, centres, labels[t])[0]


@kernel(inline=True)
def sparse_products(X: Rows, i: int, table: Matrix, products: Vector) -> None:
    """products_l = x_i·m_l, for a sparse row. The sums stay in registers, up to 24 at once."""
    start, stop, n = X.spans[i, 0], X.spans[i, 1], lanes.LANES
    values, columns = X.values[start:stop], X.columns[start:stop]
    k, entries = table.shape[1], flat(table)
    for c in range(0, k, 3 * n):
        first = second = third = lanes.broadcast(0.0)
        is_wide = k > c + n
        for p in range(len(values)):
            x, m = np.float64(values[p]), table[np.uint32(columns[p])]
            first += x * lanes.load(m, c, 0.0)
            if is_wide:
                later = X.columns[min(start + p + _ENTRIES_AHEAD, len(X.columns) - 1)] * k + c
                for offset in range(0, 3 * n, n):
                    prefetch(entries, later + offset)
                second += x * lanes.load(m, c + n, 0.0)
                third += x * lanes.load(m, c + 2 * n, 0.0)
        lanes.store(products, c, first)
        if is_wide:
            lanes.store(products, c + n, second)
            lanes.store(products, c + 2 * n, third)


@kernel
def all_distances(
    X: Rows, first: int, centres: Centres, centred: Centres, Q: Matrix, D: Matrix
) -> None:
    """D_tl = ‖x − m_l‖, for the row first + t.

    Q has those rows, if they are dense, less some origin. `centred` has the centres less the same
    origin, a column at a time.
    """
    if not X.is_sparse:
        multiply(Q, centred.values, D)
    for t in range(len(D)):
        i, d = first + t, D[t]
        if X.is_sparse:
            sparse_products(X, i, centred.values, d)
        x = X.values[X.spans[i, 0] : X.spans[i, 1]] if X.is_sparse else X.values
        norm, n_doubtful = squared_norm(x) if X.is_sparse else squared_norm(Q[t]), 0
        for c in range(len(d)):
            terms = norm + centred.norms[c]
            is_sound = terms - 2 * d[c] > _CANCELLED * terms
            d[c] = math.sqrt(terms - 2 * d[c]) if is_sound else -1.0
            n_doubtful += not is_sound
        for c in range(len(d) if n_doubtful else 0):
            if d[c] < 0:
                d[c] = math.sqrt(squared_distance(X, i, centres, c)[0])
