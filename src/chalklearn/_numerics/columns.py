"""Transposed blocks of a table, so that the innermost loops run over its rows.

A mixture has few columns and components and many rows, and only a long loop vectorises well.
"""

import numpy as np
from scipy import sparse

from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Checked, Indices, Matrix

_BLOCK_CELLS = 2**17
_MIN_ROWS = 256


def column_blocks(shape: tuple[int, ...], n_components: int) -> list[slice]:
    """Cut rows into blocks that stay in a core's cache, with a score for each component."""
    width = shape[1] + n_components
    return row_blocks(shape[0], 3 * 8 * width, max(_BLOCK_CELLS // width, _MIN_ROWS))


def as_columns(X: Checked, rows: slice | Indices) -> Matrix:
    """Return X[rows].T as a new dense float64 array."""
    block = X[rows]
    return np.array((block.toarray("F") if sparse.issparse(X) else block).T, np.float64, order="C")
