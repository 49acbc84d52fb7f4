"""A table in blocks of rows, which threads share. The blocks depend on its shape alone."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Vector
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.tiles import TILE_ROWS

Result = TypeVar("Result")

# Work is counted in the multiply-adds of a dense product.
_SPARSE_COST, _DIVISION_COST = 6, 4
_LEAST_WORK, _MOST_WORK = 8e6, 1e9  # of a block: about 0.2 ms and 30 ms
_USUAL_BLOCKS = 16
_STRIP = 256  # rows that are transposed together, so that they stay in the cache


class Blocks:
    """X's rows, cut so that each block takes about as long to fit with k components."""

    def __init__(self, X: Checked, k: int, beta: float, n_jobs: int | None) -> None:
        self.table, self.n_jobs, self._k, self._beta = X, n_jobs, k, beta
        rows, cuts = as_rows(X), _cuts(X, k, beta)
        self.parts = list(map(slice, cuts[:-1], cuts[1:]))
        self._blocks = [
            (part, rows._replace(dense=rows.dense[part], spans=rows.spans[part]))
            for part in self.parts
        ]

    def map(self, function: Callable[[slice, Rows], Result]) -> list[Result]:
        """Return function(positions, rows) for each block."""
        if len(self._blocks) == 1:
            return [function(*self._blocks[0])]
        return parallel_map(lambda block: function(*block), self._blocks, self.n_jobs)

    def transposed(self) -> "Blocks":
        return Blocks(transposed(self.table, self.n_jobs), self._k, self._beta, self.n_jobs)

    def only(self, chosen: Indices) -> "Blocks":
        """Return some of the rows, in order."""
        if len(chosen) == self.table.shape[0]:
            return self
        return Blocks(self.table[chosen], self._k, self._beta, self.n_jobs)

    def row_totals(self) -> Vector:
        return np.asarray(self.table.sum(axis=1, dtype=np.float64))


def _cuts(X: Checked, k: int, beta: float) -> list[int]:
    n, d = X.shape
    if max(k, 8) * n * (_DIVISION_COST * d + 4 * k) < _LEAST_WORK:
        return [0, n]
    if sparse.issparse(X) and beta in (1, 2):
        entries = _SPARSE_COST * X.indptr.astype(float)
    else:
        entries = np.arange(n + 1.0) * d
    work = max(k, 8) * ((1 if beta == 2 else _DIVISION_COST) * entries + 4 * k * np.arange(n + 1.0))
    size = min(max(work[-1] / _USUAL_BLOCKS, _LEAST_WORK), _MOST_WORK)
    if work[-1] < 2 * size:
        return [0, n]
    n_blocks = 2 * round(work[-1] / size / 2)
    starts = np.searchsorted(work, np.arange(n_blocks) * (work[-1] / n_blocks))
    return sorted({*(starts // TILE_ROWS * TILE_ROWS).tolist(), n})


def transposed(X: Checked, n_jobs: int | None) -> Checked:
    """Return a copy of Xᵀ that is stored by rows."""
    if sparse.issparse(X):
        return X.T.tocsr()
    Xt = np.empty(X.shape[::-1], X.dtype)
    height = max(_STRIP, 2**17 // X.shape[1])

    def copy(i: int) -> None:
        Xt[:, i : i + height] = X[i : i + height].T

    parallel_map(copy, range(0, len(X), height), n_jobs)
    return Xt
