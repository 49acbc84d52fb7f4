"""The Gram matrix AᵀA of a tall table, summed over tiles of rows that stay in the cache.

Only the upper triangle is computed. Entries below the diagonal are left in any state.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat, strided
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.streaming import dense_block, prefetch_range
from chalklearn._numerics.tiles import TILE_ROWS, multiply_panel, new_panel
from chalklearn._numerics.vectors import add_multiple, fill

_ROWS_AT_ONCE = 64
_ENTRIES_PER_CALL = 2**18  # a short sum has little rounding error, and a short copy stays cached
_WORK_PER_CALL = 2**31  # multiplications, which Ctrl-C has to wait for


def centred_gram(X: Checked, Y: Matrix, w: Vector, c: Vector) -> tuple[float, Vector, Matrix]:
    """Return Σ w, Σ w (a − c) and Σ w (a − c)ᵀ (a − c), over the rows a of [X Y].

    All three are parts of AᵀA, where A has the rows √w [a − c, 1].
    """
    d = len(c)
    padded = -(-(d + 1) // LANES) * LANES
    # An odd number of cache lines between rows spreads a column over the whole cache.
    tile = aligned_zeros((_ROWS_AT_ONCE, padded | LANES), np.float64)
    G, part = aligned_zeros((2, d + 1, padded), np.float64)
    step = max(min(max(_ENTRIES_PER_CALL // d, 4 * d), _WORK_PER_CALL // G.size), len(tile))
    for rows in (slice(top, top + step) for top in range(0, len(w), step)):
        _add_centred_gram(dense_block(X, rows), dense_block(Y, rows), w[rows], c, tile, part, G)
    return float(G[d, d]), G[:d, d], G[:d, :d]


@kernel
def _add_centred_gram(
    X: Matrix, Y: Matrix, w: Vector, c: Vector, tile: Matrix, part: Matrix, G: Matrix
) -> None:
    """G += Aᵀ A for these rows, which are first summed on their own in `part`."""
    d = X.shape[1]
    fill(flat(part), 0.0)
    for top in range(0, len(X), len(tile)):
        A = tile[: len(X) - top]
        for i in range(len(A)):
            root = A[i, len(c)] = np.sqrt(w[top + i])
            centre_row(X[top + i], c, root, A[i])
        for k in range(Y.shape[1]):
            for i in range(len(A)):
                A[i, d + k] = A[i, len(c)] * (Y[top + i, k] - c[d + k])
        _add_gram(A, part, flat(X[top + len(tile) : top + 2 * len(tile)]))
    add_multiple(1.0, flat(part), flat(G))


@kernel(exact=True, inline=True)
def centre_row(x: Vector, c: Vector, factor: float, out: Vector) -> None:
    """out <- factor (x − c)"""
    for j in range(len(x)):
        out[j] = factor * (x[j] - c[j])


@kernel
def add_gram(A: Matrix, G: Matrix) -> None:
    """G += Aᵀ A, on and above the diagonal"""
    _add_gram(A, G, flat(A[:0]))


@kernel
def _add_gram(A: Matrix, G: Matrix, upcoming: Vector) -> None:
    """Add to G a block at a time. Between blocks, load some of `upcoming` into the cache."""
    (height, width), panel = G.shape, new_panel(A).shape[1]
    lanes = min(LANES, panel)
    n_panels = -(-width // panel)
    share, loaded = len(upcoming) * 2 * TILE_ROWS // (height * n_panels) + 1, 0
    # A narrow panel is slow, so it comes first, where the triangle has the fewest rows.
    for left in range(-(-width // lanes) * lanes - n_panels * panel, width, panel):
        right = min(left + panel, width)
        for top in range(0, min(right, height), TILE_ROWS):
            start, bottom = max(left, top // lanes * lanes), min(top + TILE_ROWS, height)
            block = strided(G[top:bottom, start:right])
            prefetch_range(upcoming, loaded, min(share, len(upcoming) - loaded))
            multiply_panel(strided(A[:, top:bottom].T), strided(A[:, start:right]), block, block)
            loaded += share
