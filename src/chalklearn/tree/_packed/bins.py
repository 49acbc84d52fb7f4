"""Replacing values by the numbers of their bins."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector


@kernel(exact=True)
def find_bins(X: Matrix, j: int, edges: Vector, missing_bin: int, bins: Indices) -> None:
    """Write how many of the sorted edges each value of column j exceeds.

    Each step of a binary search waits for the last, so four searches run side by side. After the
    first, the steps are powers of two, which the compiler adds without a jump.
    """
    last, column, n_levels = len(X) - 1, np.uint64(j), 0
    while 2 << n_levels <= len(edges):
        n_levels += 1
    middle = edges[(1 << n_levels) - 1] if len(edges) else np.inf
    first_step = len(edges) + 1 - (1 << n_levels)
    for top in range(0, len(X), 4):
        p, q = np.uint64(top), np.uint64(min(top + 1, last))
        r, s = np.uint64(min(top + 2, last)), np.uint64(min(top + 3, last))
        x_p, x_q, x_r, x_s = X[p, column], X[q, column], X[r, column], X[s, column]
        a, b = first_step * (middle < x_p), first_step * (middle < x_q)
        c, d = first_step * (middle < x_r), first_step * (middle < x_s)
        for level in range(n_levels - 1, -1, -1):
            ahead = (1 << level) - 1
            a += np.int64(edges[np.uint64(a + ahead)] < x_p) << level
            b += np.int64(edges[np.uint64(b + ahead)] < x_q) << level
            c += np.int64(edges[np.uint64(c + ahead)] < x_r) << level
            d += np.int64(edges[np.uint64(d + ahead)] < x_s) << level
        bins[p], bins[q] = a + missing_bin * (x_p != x_p), b + missing_bin * (x_q != x_q)
        bins[r], bins[s] = c + missing_bin * (x_r != x_r), d + missing_bin * (x_s != x_s)
