"""Sparse rows whose entries are in no order. Sorting them would take longer than predicting."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Checked, Indices
from chalklearn._numerics.rows import Rows, as_rows


def without_repeats(X: Checked) -> Checked:
    """Return X, or a copy of it in which no row stores a column twice."""
    if isinstance(X, np.ndarray) or not _has_repeats(as_rows(X), np.full(X.shape[1], -1)):
        return X
    (X := X.copy()).sum_duplicates()
    return X


@kernel
def _has_repeats(X: Rows, last_rows: Indices) -> bool:
    for i in range(len(X.spans)):
        for p in range(np.uint64(X.spans[i, 0]), np.uint64(X.spans[i, 1])):
            column = np.uint32(X.columns[p])  # unsigned indices spare a test for negative ones
            if last_rows[column] == i:
                return True
            last_rows[column] = i
    return False
