"""Choosing the bins of each column.

A column with few distinct values gets a bin for each. Any other is cut at its weighted quantiles. A
frequent value can be many of those quantiles at once. If that loses most of the bins, the frequent
values' weights are capped, so that each takes one bin and the other values share the rest.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Vector

MAX_SAMPLE = 200_000  # rows, whose quantiles are within a fifth of a bin of the whole table's
_CELLS_PER_TASK, _SPARSE_COLUMN_COST = 2**16, 16
_LARGEST, _ROUNDING = np.finfo(np.float64).max, 1e-12


class Bins(NamedTuple):
    """Column j has the bins starts[j] to starts[j + 1] - 1, and the last is for missing values.

    A value x is in the first bin whose edge is at least x. A category's code is its bin.
    """

    starts: Indices
    edges: Vector  # the last two of a column are infinite
    is_categorical: Array


def choose_bins(
    X: Checked, rows: Indices, weights: Vector | None, n_categories: Indices, max_bins: int
) -> Bins:
    """Return the bins for these rows of X. `weights` has a positive entry for each of them."""
    if sparse.issparse(X):
        X = sparse.csc_array(X[rows])
        X.eliminate_zeros()
        costs = X.indptr[:-1] + _SPARSE_COLUMN_COST * np.arange(X.shape[1])
    else:
        costs = len(rows) * np.arange(X.shape[1])
    total = float(len(rows) if weights is None else weights.sum())

    def edges_of(span: tuple[int, int]) -> tuple[Indices, Vector]:
        x, w, starts = _sorted_columns(X, rows, weights, *span)
        sizes = np.empty(len(starts) - 1, np.int64)
        edges = np.empty(np.sum(np.maximum(n_categories[span[0] : span[1]], max_bins) + 1))
        buffers = np.empty((2, np.diff(starts).max() + 1))
        limits = len(rows), total, n_categories[span[0] : span[1]], max_bins
        return sizes, edges[: _find_edges(x, w, starts, *limits, buffers, sizes, edges)].copy()

    firsts = np.flatnonzero(np.diff(costs // _CELLS_PER_TASK, prepend=-1)).tolist()
    sizes, edges = zip(
        *parallel_map(edges_of, list(pairwise([*firsts, X.shape[1]])), None), strict=True
    )
    return Bins(np.cumsum(np.concatenate([[0], *sizes])), np.concatenate(edges), n_categories > 0)


def _sorted_columns(
    X: Checked, rows: Indices, weights: Vector | None, first: int, stop: int
) -> tuple[Vector, Vector, Indices]:
    """Return some columns' values, each in order with NaN last, their weights, and their starts."""
    if sparse.issparse(X):
        stored, starts = slice(X.indptr[first], X.indptr[stop]), X.indptr[first : stop + 1]
        order = np.lexsort([X.data[stored], np.arange(stop - first).repeat(np.diff(starts))])
        w = np.empty(0) if weights is None else weights[X.indices[stored][order]]
        return X.data[stored][order].astype(float), w, (starts - starts[0]).astype(np.int64)
    x = np.array([X[:, j][rows] for j in range(first, stop)], np.float64)
    starts = len(rows) * np.arange(len(x) + 1)
    if weights is None:
        x.sort(axis=1)
        return x.ravel(), np.empty(0), starts
    order = x.argsort(axis=1)
    return np.take_along_axis(x, order, 1).ravel(), weights[order].ravel(), starts


@kernel(exact=True)
def _find_edges(
    x: Vector, w: Vector, starts: Indices, n_rows: int, total: float, n_categories: Indices,
    max_bins: int, buffers: Array, sizes: Indices, edges: Vector,
) -> int:  # fmt: skip
    """Write each column's edges and their number. Return how many there are in all."""
    n_edges = 0
    for j in range(len(sizes)):
        own, out = slice(starts[j], starts[j + 1]), edges[n_edges:]
        if n_categories[j]:
            n = n_categories[j] - 1
            for code in range(n):
                out[code] = code
        else:
            n = _distinct_values(x[own], w[own], n_rows, total, buffers[0], buffers[1])
            n = _cut(buffers[0, :n], buffers[1, :n], len(w) > 0, max_bins, out)
        out[n] = out[n + 1] = np.inf
        sizes[j], n_edges = n + 2, n_edges + n + 2
    return n_edges


@kernel(exact=True)
def _distinct_values(
    x: Vector, w: Vector, n_rows: int, total: float, values: Vector, weights: Vector
) -> int:
    """Find the distinct values and their weights. The rows that sorted x lacks are zero."""
    n, zero, has_zeros = 0, -1, len(x) < n_rows
    for i in range(len(x) + 1):
        if has_zeros and zero < 0 and not (i < len(x) and x[i] < 0):
            values[n], zero, n = 0.0, n, n + 1
        if i == len(x):
            break
        weight = w[i] if len(w) else 1.0
        total -= weight
        if n and x[i] == values[n - 1]:
            weights[n - 1] += weight
        elif x[i] == x[i]:
            values[n], weights[n], n = x[i], weight, n + 1
    if has_zeros:
        weights[zero] = total
    return n


@kernel(exact=True)
def _cut(values: Vector, weights: Vector, is_weighted: bool, max_bins: int, edges: Vector) -> int:
    if len(values) <= max_bins:
        for v in range(len(values) - 1):
            edges[v] = _halfway(values[v], values[v + 1])
        return max(len(values) - 1, 0)
    n_edges = _quantiles(values, weights, np.inf, _ROUNDING * is_weighted, max_bins, edges)
    if 2 * (n_edges + 1) > max_bins:
        return n_edges
    return _quantiles(
        values, weights, _weight_of_a_bin(weights, max_bins), _ROUNDING, max_bins, edges
    )


@kernel(exact=True)
def _quantiles(
    values: Vector, weights: Vector, cap: float, error: float, n_bins: int, edges: Vector
) -> int:
    """Write the distinct quantiles k / n_bins. One that falls between two values is halfway.

    The weights' sums may have this relative error. With none, these are NumPy's percentiles by the
    method "averaged_inverted_cdf".
    """
    total = 0.0
    for v in range(len(values)):
        total += min(weights[v], cap)
    n_edges, k, below, rounding, percent = 0, 1, 0.0, error * total, 100 / n_bins
    wanted = total * (percent / 100)
    for v in range(len(values) - 1):
        below += min(weights[v], cap)
        while k < n_bins and wanted <= below + rounding:
            is_between = wanted >= below - rounding
            edge = _halfway(values[v], values[v + 1]) if is_between else values[v]
            if n_edges == 0 or edge > edges[n_edges - 1]:
                edges[n_edges], n_edges = edge, n_edges + 1
            k += 1
            wanted = total * (k * percent / 100)
    return n_edges


@kernel(exact=True)
def _weight_of_a_bin(weights: Vector, n_bins: int) -> float:
    """Return the c for which Σ min(w, c) = n_bins · c."""
    cap, n_capped = np.inf, -1
    while True:
        n, rest = 0, 0.0
        for v in range(len(weights)):
            n, rest = n + (weights[v] > cap), rest + (0.0 if weights[v] > cap else weights[v])
        if n <= n_capped or n >= n_bins:
            return cap
        cap, n_capped = rest / (n_bins - n), n


@kernel(exact=True, inline=True)
def _halfway(below: float, above: float) -> float:
    middle = min(below / 2 + above / 2, _LARGEST)
    return middle if below <= middle < above else below
