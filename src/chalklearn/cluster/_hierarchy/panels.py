"""Distances from one row to many, computed from their differences.

The many are stored in panels of 32 rows, column by column, so that each lane of a vector holds one
row's sum. The terms of a sum are added in the order of the columns, whatever the processor.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Matrix, Real, Vector
from chalklearn._numerics.lanes import LANES, broadcast, load, maximum, min_across, minimum, store
from chalklearn.cluster._linkages import rounded_square

EUCLIDEAN, SQUARED, COSINE, MANHATTAN, CHEBYSHEV = range(5)  # the first three sum squares
WIDTH = 4 * LANES
_ROUNDING = 1e-14


def as_panels(X: Matrix) -> Array:
    """Return P, in which P[i // WIDTH, :, i % WIDTH] is row i."""
    n_whole, n_left = divmod(len(X), WIDTH)
    panels = aligned_zeros((n_whole + 1, X.shape[1], WIDTH), np.float64)
    panels[:-1] = X[: n_whole * WIDTH].reshape(n_whole, WIDTH, X.shape[1]).transpose(0, 2, 1)
    panels[-1, :, :n_left] = X[n_whole * WIDTH :].T
    return panels


@kernel(exact=True, inline=True)
def _add_term(metric: int, total: Real, gap: Real, zero: Real) -> Real:
    if metric <= COSINE:
        return total + rounded_square(gap, zero)
    size = maximum(gap, zero - gap)
    return total + size if metric == MANHATTAN else maximum(total, size)


@kernel(exact=True, inline=True)
def panel_sums(metric: int, x: Vector, panel: Matrix) -> tuple[Real, Real, Real, Real]:
    """Σ_k (x_k - y_k)², Σ_k |x_k - y_k| or max_k |x_k - y_k|, for each row y of the panel"""
    a = b = c = d = zero = broadcast(x[0] - x[0])
    for k in range(len(x)):
        x_k, y_k = broadcast(x[k]), panel[k]
        a = _add_term(metric, a, x_k - load(y_k, 0, 0.0), zero)
        b = _add_term(metric, b, x_k - load(y_k, LANES, 0.0), zero)
        c = _add_term(metric, c, x_k - load(y_k, 2 * LANES, 0.0), zero)
        d = _add_term(metric, d, x_k - load(y_k, 3 * LANES, 0.0), zero)
    return a, b, c, d


@kernel(exact=True)
def pair_sum(metric: int, x: Vector, y: Vector) -> float:
    """The same sum, to the last bit, for one pair of rows."""
    total = zero = broadcast(x[0] - x[0])
    for k in range(len(x)):
        total = _add_term(metric, total, broadcast(x[k] - y[k]), zero)
    return float(min_across(total))


@kernel(exact=True, inline=True)
def distance_from(metric: int, total: float) -> float:
    """Turn a sum into a distance. For rows of length 1, the cosine distance is ‖x - y‖² / 2."""
    if metric == COSINE:  # rows that share no column tie at exactly 1
        return 1.0 if abs(total - 2) < _ROUNDING else total / 2
    return math.sqrt(total) if metric == EUCLIDEAN else total


@kernel(exact=True)
def fill_rows(
    metric: int, X: Matrix, panels: Array, starts: Indices, lengths: Indices, table: Vector
) -> None:
    """table[starts[i] + j] <- the distance from X[i] to row j of the panels, for j < lengths[i]

    The lengths must not fall. One panel serves all of X before the next is read.
    """
    for first in range(0, lengths[-1], WIDTH):
        for i in range(len(X)):
            if first < lengths[i]:
                sums = panel_sums(metric, X[i], panels[first // WIDTH])
                row = table[starts[i] + first : starts[i] + lengths[i]]
                for part in range(4):
                    store(row, part * LANES, sums[part])
    for i in range(len(X)):
        row = table[starts[i] : starts[i] + lengths[i]]
        for j in range(len(row)):
            row[j] = distance_from(metric, row[j])


@kernel(exact=True)
def fill_pairs(metric: int, X: Matrix, pairs: Indices, distances: Vector) -> None:
    for e in range(len(pairs)):
        distances[e] = distance_from(metric, pair_sum(metric, X[pairs[e, 0]], X[pairs[e, 1]]))


@kernel(exact=True, inline=True)
def lower_to_sums(metric: int, x: Vector, panel: Matrix, least: Vector) -> None:
    """least_j <- min(least_j, the sum for x and row j of the panel)"""
    sums = panel_sums(metric, x, panel)
    for part in range(4):
        store(least, part * LANES, minimum(sums[part], load(least, part * LANES, 0.0)))


@kernel
def least_of(values: Vector) -> float:
    """min_j values_j, in two vectors that the processor can overlap"""
    a = b = broadcast(np.inf)
    for j in range(0, len(values), 2 * LANES):
        a, b = minimum(a, load(values, j, np.inf)), minimum(b, load(values, j + LANES, np.inf))
    return float(min_across(minimum(a, b)))
