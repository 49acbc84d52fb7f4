"""Reading a table at the memory's full speed: blocks of contiguous rows, loaded ahead of use."""

from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat

_CACHE_LINE, _BYTES_AHEAD = 64, 4096


def dense_block(X: Checked, block: Any) -> Matrix:
    """Return some rows of X as a dense, C-ordered, read-only array, which kernels can take."""
    rows = X[block].toarray() if sparse.issparse(X) else np.require(X[block], None, ["C", "A"])
    return read_only(rows)


@kernel(inline=True)
def prefetch_range(x: Vector, start: int, length: int) -> None:
    """Start to load x[start : start + length] into the cache. Any range is harmless."""
    position, stop = start, start + length
    while position < stop:
        prefetch(x, position)
        position += _CACHE_LINE // x.itemsize


@kernel(inline=True)
def prefetch_ahead(X: Matrix, i: int, step: int) -> None:
    """Start to load what comes soon after row i, for a loop over every `step`-th row of X."""
    d, ahead = X.shape[1], _BYTES_AHEAD // X.itemsize
    if d <= ahead:
        prefetch_range(flat(X), i * d + (ahead if step == 1 else 4 * step * d), d)
