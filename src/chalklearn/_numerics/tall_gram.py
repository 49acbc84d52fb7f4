"""The Gram matrix AᵀA of a tall table, summed over tiles of rows that stay in the cache.

Only the upper triangle is computed. Entries below the diagonal are left in any state.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros, read_only
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._core.views import flat, strided
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.streaming import dense_block, prefetch_range
from chalklearn._numerics.tiles import TILE_ROWS, multiply_panel, new_panel
from chalklearn._numerics.vectors import add_multiple, fill

_ROWS_AT_ONCE = 64
_WIDE = 400  # columns, from which a second matrix of sums would crowd the cache
_VERY_WIDE = 1500  # G then comes from memory, so each pass over it takes twice as many rows
_ENTRIES_PER_CALL = 2**18  # a short sum has little rounding error, and a short copy stays cached
_WORK_PER_CALL = 2**31  # multiplications, which Ctrl-C has to wait for


def centred_gram(X: Checked, Y: Matrix, w: Vector, c: Vector) -> tuple[float, Vector, Matrix]:
    """Return Σ w, Σ w (a − c) and Σ w (a − c)ᵀ (a − c), over the rows a of [X Y].

    All three are parts of AᵀA, where A has the rows √w [a − c, 1].
    """
    d = len(c)
    padded = -(-(d + 1) // LANES) * LANES
    G, is_wide = aligned_zeros((d + 1, padded), np.float64), d > _WIDE
    part = aligned_zeros((0 if is_wide else d + 1, padded), np.float64)
    # An odd number of cache lines between rows spreads a column over the whole cache.
    tile = aligned_zeros((_ROWS_AT_ONCE * (1 + (d > _VERY_WIDE)), padded | LANES), np.float64)
    n_rows = _WORK_PER_CALL // G.size if is_wide else _ENTRIES_PER_CALL // d
    step = max(n_rows // len(tile), 1) * len(tile)
    for rows in (slice(top, top + step) for top in range(0, len(w), step)):
        _add_centred_gram(*_as_stored(X, rows), dense_block(Y, rows), w[rows], c, tile, part, G)
    return float(G[d, d]), G[:d, d], G[:d, :d]


def _as_stored(X: Checked, rows: slice) -> tuple[Matrix, Vector, int]:
    """Return X[rows] as a C-ordered block, or else as values with a step from column to column.

    The second form saves copying a table that is stored by columns, as a data frame is.
    """
    if isinstance(X, np.ndarray) and X.flags.aligned and X.strides[1] > X.strides[0] == X.itemsize:
        block, step = X[rows], X.strides[1] // X.itemsize
        values = as_strided(block, ((X.shape[1] - 1) * step + len(block),), X.strides[:1])
        return dense_block(X, slice(0)), read_only(values), step
    return dense_block(X, rows), read_only(np.empty(0, X.dtype)), 0


@kernel
def _add_centred_gram(
    X: Matrix, by_columns: Vector, step: int, Y: Matrix, w: Vector, c: Vector,
    tile: Matrix, part: Matrix, G: Matrix,
) -> None:  # fmt: skip
    """G += Aᵀ A for these rows. Unless `part` is empty, they are first summed there."""
    d, height = X.shape[1], len(tile)
    fill(flat(part), 0.0)
    for top in range(0, len(w), height):
        A = tile[: len(w) - top]
        roots = A[:, len(c)]
        for i in range(len(A)):
            roots[i] = np.sqrt(w[top + i])
            if len(X):
                centre_row(X[top + i], c, roots[i], A[i])
        for j in range(0 if len(X) else d):
            column = by_columns[j * step + top :]
            prefetch_range(column, height, height)
            _centre_column(column, c[j], roots, A[:, j])
        for k in range(Y.shape[1]):
            _centre_column(Y[top:, k], c[d + k], roots, A[:, d + k])
        _add_gram(A, part if len(part) else G, flat(X[top + height : top + 2 * height]))
    add_multiple(1.0, flat(part), flat(G))


@kernel(exact=True, inline=True)
def _centre_column(x: Vector, c: float, factors: Vector, out: Vector) -> None:
    for i in range(len(out)):
        out[i] = factors[i] * (x[i] - c)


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
