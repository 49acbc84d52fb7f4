"""Histograms: for each bin of each column, the sums G = Σ g and H = Σ h and the count of its rows.

g and h are first scaled and rounded to whole numbers, whose absolute values sum to at most 2**52.
Every sum of them is then exact in float64, in any order. So a histogram does not depend on threads
or partitions, and one child's is exactly its parent's minus its sibling's.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import add_four, prefetch
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn.ensemble._histogram_trees.binning import Binned, first_stored_from
from chalklearn.ensemble._losses import refuse_divergence

G, H, COUNT, SPARE, WIDTH = range(5)  # a bin is one vector of four float64
_AHEAD, _TILE_ROWS = 16, 2**14
_ROWS_IN_A_LINE = 32  # a node with over 1 / 32 of the rows uses each column's cache lines well
_CACHED_CELLS = 2**18


@kernel
def magnitudes(g: Vector, h: Vector) -> tuple[float, float, float]:
    """Return Σ |g|, Σ h and Σ g²."""
    sum_g = sum_h = sum_g2 = 0.0
    for i in range(len(g)):
        sum_g, sum_h, sum_g2 = sum_g + abs(g[i]), sum_h + h[i], sum_g2 + g[i] * g[i]
    return sum_g, sum_h, sum_g2


def scale_for(magnitude: float) -> float:
    """Return the power of two that brings a sum of absolute values to just under 2**52."""
    refuse_divergence(magnitude)
    return math.ldexp(1, min(52 - math.frexp(magnitude)[1], 1000))


@kernel
def gather_terms(
    g: Vector, h: Vector, scales: Vector, rows: Indices, terms: Matrix, sums: Vector
) -> None:
    """Write the rows' rounded g and h to `terms`, and their totals to `sums`."""
    pairs, g_scale, h_scale, sum_g, sum_h = flat(terms), scales[G], scales[H], 0.0, 0.0
    for i in range(len(rows)):
        g_i, h_i = np.rint(g[rows[i]] * g_scale), np.rint(h[rows[i]] * h_scale)
        pairs[2 * i], pairs[2 * i + 1], sum_g, sum_h = g_i, h_i, sum_g + g_i, sum_h + h_i
    sums[G], sums[H], sums[COUNT] = sum_g, sum_h, len(rows)


@kernel
def add_rows(
    X: Binned, rows: Indices, terms: Matrix, first: int, stop: int, histogram: Matrix
) -> None:
    """Add the rows' terms to the bins of the columns from `first` to `stop` - 1."""
    if len(rows) == 0:
        return
    if len(X.row_starts):
        _add_sparse_rows(X, rows, terms, first, stop, histogram)
        return
    span = np.int64(rows[len(rows) - 1]) - np.int64(rows[0])
    if len(rows) * _ROWS_IN_A_LINE < span and X.by_row.size > _CACHED_CELLS:
        _add_by_row(X, rows, flat(terms), first, stop, flat(histogram))
        return
    for top in range(0, len(rows), _TILE_ROWS):
        _add_by_column(X, rows[top : top + _TILE_ROWS], flat(terms[top:]), first, stop, histogram)


@kernel(inline=True)
def _add_by_row(
    X: Binned, rows: Indices, terms: Vector, first: int, stop: int, histogram: Vector
) -> None:
    starts, cells, d = X.starts[first:stop], flat(X.by_row)[first:], X.by_row.shape[1]
    for i in range(len(rows)):
        later = np.int64(rows[np.uint64(min(i + _AHEAD, len(rows) - 1))]) * d
        prefetch(cells, later)
        prefetch(cells, later + len(starts) - 1)
        g, h, row_start = terms[2 * i], terms[2 * i + 1], np.int64(rows[i]) * d
        for j in range(len(starts)):
            position = starts[j] + cells[np.uint64(row_start + j)]
            add_four(histogram, WIDTH * position, g, h, 1.0, 0.0)


@kernel(inline=True)
def _add_by_column(
    X: Binned, rows: Indices, terms: Vector, first: int, stop: int, histogram: Matrix
) -> None:
    """Take three columns at a time, whose bins stay in the fastest cache, or two near the end."""
    j, is_run = first, np.int64(rows[len(rows) - 1]) - np.int64(rows[0]) == len(rows) - 1
    while j < stop:
        n_columns = 2 if stop - j == 4 else min(stop - j, 3)
        # The compiler makes a loop of its own for each of these, without the tests inside.
        if n_columns == 3 and is_run:
            _add_columns(X, rows, True, terms, j, 3, histogram)
        elif n_columns == 3:
            _add_columns(X, rows, False, terms, j, 3, histogram)
        elif is_run:
            _add_columns(X, rows, True, terms, j, n_columns, histogram)
        else:
            _add_columns(X, rows, False, terms, j, n_columns, histogram)
        j += n_columns


@kernel(inline=True)
def _add_columns(
    X: Binned, rows: Indices, is_run: bool, terms: Vector, j: int, n_columns: int, histogram: Matrix
) -> None:
    """If the rows are a run of consecutive ones, as at the root, their list need not be read."""
    middle, last, top = j + n_columns // 2, j + n_columns - 1, np.int64(rows[0])
    a, A = X.by_column[j], flat(histogram[X.starts[j] :])
    b, B = X.by_column[middle], flat(histogram[X.starts[middle] :])
    c, C = X.by_column[last], flat(histogram[X.starts[last] :])
    for i in range(len(rows)):
        row = np.uint64(top + i if is_run else np.int64(rows[i]))
        g = terms[2 * i]
        h = terms[2 * i + 1]
        in_a, in_b, in_c = np.int64(a[row]), np.int64(b[row]), np.int64(c[row])
        add_four(A, WIDTH * in_a, g, h, 1.0, 0.0)
        if n_columns > 1:
            add_four(B, WIDTH * in_b, g, h, 1.0, 0.0)
        if n_columns > 2:
            add_four(C, WIDTH * in_c, g, h, 1.0, 0.0)


@kernel(inline=True)
def _add_sparse_rows(
    X: Binned, rows: Indices, terms: Matrix, first: int, stop: int, histogram: Matrix
) -> None:
    for i in range(len(rows)):
        row = np.int64(rows[i])
        for p in range(first_stored_from(X, row, X.starts[first]), X.row_starts[row + 1]):
            if X.stored_bins[p] >= X.starts[stop]:
                break
            position = WIDTH * np.int64(X.stored_bins[p])
            add_four(flat(histogram), position, terms[i, G], terms[i, H], 1.0, 0.0)


@kernel
def add_zeros(
    X: Binned, sums: tuple[float, float, float], first: int, stop: int, histogram: Matrix
) -> None:
    """If X is sparse, put whatever part of the `sums` a column lacks into its bin for zero."""
    if len(X.row_starts) == 0:
        return
    for j in range(first, stop):
        g, h, n = sums
        for b in range(X.starts[j], X.starts[j + 1]):
            g, h, n = g - histogram[b, G], h - histogram[b, H], n - histogram[b, COUNT]
        add_four(flat(histogram), WIDTH * np.int64(X.zero_bins[j]), g, h, n, 0.0)
