"""Reading a table at the memory's full speed: blocks of contiguous rows, loaded ahead of use."""

from typing import Any

import numpy as np

from chalklearn._core.compiler.emitters import streaming as emit
from chalklearn._core.kernel import intrinsic, kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.rows import Rows

_CACHE_LINE, _BYTES_AHEAD = 64, 4096
_ROWS_AHEAD, _MAX_ENTRIES = 6, 256


def dense_block(X: Checked, block: Any) -> Matrix:
    """Return some rows of X as a dense, C-ordered, read-only array, which kernels can take."""
    rows = X[block] if isinstance(X, np.ndarray) else X[block].toarray()
    return read_only(rows if rows.flags.c_contiguous and rows.flags.aligned else rows.copy("C"))


@intrinsic(emit.prefetch_to_l2)
def prefetch_to_l2(x: Vector, position: int) -> None:
    """As `prefetch`, but into the second-level cache, which can wait for more lines at once."""


@kernel(inline=True)
def prefetch_range(x: Vector, start: int, length: int) -> None:
    """Start to load x[start : start + length] into the cache. Any range is harmless."""
    position, stop = start, start + length
    while position < stop:
        prefetch_to_l2(x, position)
        position += _CACHE_LINE // x.itemsize


@kernel(inline=True)
def prefetch_ahead(X: Matrix, i: int, step: int) -> None:
    """Start to load what comes soon after row i, for a loop over every `step`-th row of X."""
    d, ahead = X.shape[1], _BYTES_AHEAD // X.itemsize
    if d <= ahead:
        prefetch_range(flat(X), i * d + (ahead if step == 1 else 4 * step * d), d)


@kernel(inline=True)
def prefetch_row(X: Rows, order: Indices, t: int) -> int:
    """Start to load a row that comes soon after order[t], and return its number."""
    last = len(order) - 1
    i = order[min(t + _ROWS_AHEAD, last)]
    if X.is_sparse:
        prefetch(flat(X.spans), 2 * order[min(t + 2 * _ROWS_AHEAD, last)])
        start, length = X.spans[i, 0], min(X.spans[i, 1] - X.spans[i, 0], _MAX_ENTRIES)
        prefetch_range(X.values, start, length)
        prefetch_range(X.columns, start, length)
    else:
        d = X.dense.shape[1]
        prefetch_range(flat(X.dense), i * d, min(d, _MAX_ENTRIES))
        prefetch_to_l2(flat(X.dense), i * d + d - 1)
    return int(i)


@kernel(inline=True)
def prefetch_start_of_row(X: Matrix, i: int) -> None:
    """Start to load a row that is needed very soon. The processor follows a long one by itself."""
    d = X.shape[1]
    for j in range(0, min(d, 64), 8):
        prefetch(flat(X), i * d + j)
    prefetch(flat(X), i * d + d - 1)
