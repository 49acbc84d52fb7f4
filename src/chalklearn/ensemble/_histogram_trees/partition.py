"""Dividing a node's rows between its children, which keep them in order."""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Integer
from chalklearn.ensemble._histogram_trees.binning import Binned, first_stored_from


@kernel
def partition(X: Binned, j: int, goes_right: Indices, rows: Indices, spare: Indices) -> int:
    """Put first the rows whose bin of column j does not go right. Return how many they are.

    Each row is written to both sides, which is quicker than a jump that is often mispredicted.
    """
    n_right: Any = 0
    if len(X.row_starts):
        for i in range(len(rows)):
            row = rows[np.uint64(i - n_right)] = spare[np.uint64(n_right)] = rows[i]
            n_right += np.int64(goes_right[_sparse_bin(X, np.int64(row), j)])
    else:
        bins = X.by_column[j]
        for i in range(len(rows)):
            row = rows[np.uint64(i - n_right)] = spare[np.uint64(n_right)] = rows[i]
            n_right += np.int64(goes_right[bins[row]])
    last = rows[len(rows) - n_right :]
    for i in range(len(last)):
        last[i] = spare[i]
    return len(rows) - len(last)


@kernel(inline=True)
def _sparse_bin(X: Binned, row: Integer, j: int) -> Any:
    p = first_stored_from(X, row, X.starts[j])
    is_stored = p < X.row_starts[row + 1] and X.stored_bins[p] < X.starts[j + 1]
    return np.int64(X.stored_bins[p] if is_stored else X.zero_bins[j]) - X.starts[j]
