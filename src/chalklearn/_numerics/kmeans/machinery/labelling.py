"""The nearest centres of rows that are seen only once, as in prediction.

Nothing is kept for a later iteration, so a tile of rows is rounded and screened while it is in the
first-level cache.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.kmeans.distances import Centres
from chalklearn._numerics.kmeans.machinery.assignment import measure_gaps, nearest_exactly
from chalklearn._numerics.kmeans.machinery.screening import (
    TILE,
    Buffers,
    Frame,
    Screen,
    new_buffers,
    new_rounded,
    round_rows,
    tile_products,
)
from chalklearn._numerics.rows import Rows


def label_rows(
    X: Rows, start: int, centres: Centres, frame: Frame, screen: Screen, labels: Indices
) -> float:
    """Fill `labels` for the rows from `start` on, and return their Σ ‖x − origin‖²."""
    k, d = screen.centres.values.shape
    screen, buffers = screen._replace(rows=new_rounded(TILE, d)), new_buffers(TILE, d, k)
    buffers.chosen[:] = np.arange(TILE)
    return _label_rows(X, start, centres, frame.origin, screen, buffers, labels)


@kernel
def _label_rows(
    X: Rows, start: int, centres: Centres, origin: Vector, screen: Screen,
    b: Buffers, labels: Indices,
) -> float:  # fmt: skip
    squares = 0.0
    for first in range(0, len(labels), TILE):
        i, n = start + first, min(TILE, len(labels) - first)
        tile = Rows(X.is_sparse, X.dense[i : i + n], X.values, X.columns, X.spans[i : i + n])
        squares += round_rows(tile, 0, n, origin, screen.scale, screen.rows)
        tile_products(tile, centres, screen, b.chosen[:n], b)
        measure_gaps(screen, b.chosen[:n], b)
        gaps, found = b.reals[1], labels[first:]
        for t in range(n):
            found[t] = b.labels[t]
            if not gaps[t] > 0:
                found[t] = nearest_exactly(tile, t, centres, screen, b, t)[0]
    return squares
