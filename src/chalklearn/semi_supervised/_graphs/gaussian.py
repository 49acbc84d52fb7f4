"""The Gaussian graph of dense rows, whose weights are multiplied while they are in the cache."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Matrix
from chalklearn._numerics.pairwise import PANEL_WIDTH
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.rbf import GaussianKernel, OwnRows, fill_own_weights
from chalklearn.semi_supervised._graphs.dense import DenseGraph

_TILE_ROWS = 192


class GaussianGraph(DenseGraph):
    """A strip has the rows of one packed panel. It is held transposed, so tiles are contiguous."""

    def __init__(self, gaussian: GaussianKernel, n_jobs: int | None) -> None:
        X, self.own_rows = gaussian.X, gaussian.own_rows()
        super().__init__(len(X), lambda rows, out: gaussian.weights(X[rows], out=out), n_jobs)

    def _cut_into_strips(self) -> list[slice]:
        starts = range(0, self.n_rows, PANEL_WIDTH)
        return [slice(start, min(start + PANEL_WIDTH, self.n_rows)) for start in starts]

    def _add_products(self, number: int, V: Matrix, products: Matrix) -> None:
        start, stop = self.strips[number].start, self.strips[number].stop
        if self.cache is None:
            W, is_filled = aligned_zeros((_TILE_ROWS, stop - start), np.float64), False
        else:
            W, is_filled = self._cached(number).reshape(stop, -1), self.is_filled
        _add_tile_products(self.own_rows, start, W, is_filled, V, products)

    def _strip(self, number: int) -> Matrix:
        if self.cache is None:
            return super()._strip(number)
        return self._cached(number).reshape(self.strips[number].stop, -1).T


@kernel
def _add_tile_products(
    own_rows: OwnRows, left: int, W: Matrix, is_filled: bool, V: Matrix, products: Matrix
) -> None:
    """Add the share of V W that the columns from `left` on have, down to the diagonal.

    W holds those columns. If it is too short for them, every tile is computed into its start.
    """
    right, top = left + W.shape[1], 0
    while top < right:
        bottom = right if top == left else min(top + _TILE_ROWS, left)
        tile = W[top:bottom] if len(W) >= right else W[: bottom - top]
        if not is_filled:
            fill_own_weights(own_rows, top, left, tile)
        if top < left:  # this product reads the tile in order, so it is the one to wait for memory
            multiply_add(V[:, left:right], tile.T, products[:, top:bottom])
        else:
            for i in range(len(tile)):
                tile[i, i] = 0
        multiply_add(V[:, top:bottom], tile, products[:, left:right])
        top = bottom
