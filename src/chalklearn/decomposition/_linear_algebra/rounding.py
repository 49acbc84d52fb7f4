"""Telling the small components that are real from those that are rounding error."""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._numerics.moments import Moments, merge_blocks
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._linear_algebra.dense import centred, serial_blas

_ARITHMETIC = 1e-12  # the error of our own sums and factorisations, relative to a column's spread
_MAX_DENSIFIED = 2**28  # entries of a sparse X, which are made dense a block at a time


class RoundingErrors(NamedTuple):
    """The length of each centred column, and a bound on the length of its rounding error."""

    spreads: Vector
    errors: Vector

    @classmethod
    def of(cls, moments: Moments, dtype: Any) -> "RoundingErrors":
        spreads = np.sqrt(np.maximum(moments.scatter, 0))
        sizes = np.hypot(spreads, np.sqrt(moments.weight) * moments.mean) * (spreads > 0)
        return cls(spreads, float(np.finfo(dtype).eps) * sizes + _ARITHMETIC * spreads)

    def along(self, V: Matrix) -> Vector:
        """Return the singular value that rounding alone could give each row of V."""
        return np.asarray(np.sqrt(np.square(V) @ np.square(self.errors)))

    def outside(self, V: Matrix) -> float:
        """Return the length of the rounding error in all the directions that V leaves out."""
        shares = 1 - np.square(V).sum(axis=0)  # of each column's own direction
        in_data = np.square(self.errors) @ np.where(shares > 1e-14, shares, 0)
        return float(np.sqrt(in_data + 1e-30 * self.spreads @ self.spreads))

    def may_explain(self, s: Vector, V: Matrix) -> Array:
        """Return whether each component could come from rounding at an earlier stage.

        Either its columns nearly cancel, or it is too small to show in a sum with the largest.
        """
        uncancelled = np.sqrt(np.square(V) @ np.square(self.spreads))
        return np.asarray(s < np.maximum(1e-6 * uncancelled, 1e-14 * self.spreads.max()))


def unexplained(A: DataMatrix, s: Vector, V: Matrix) -> float:
    """Return ‖A − A Vᵀ V‖² = ‖A‖² − Σ s_j², from the left side if the right one cancels."""
    total = A.squares.sum()
    rest = float(total - s @ s)
    is_resolved = rest > (1e-3 if A.X.dtype == np.float32 else 1e-6) * total
    if is_resolved or (A.is_sparse and A.shape[0] * A.shape[1] > _MAX_DENSIFIED):
        return max(rest, 0.0)
    centre = A.centre

    def of_block(rows: slice) -> float:
        block = centred(A.X[rows], centre)
        block -= block @ V.T @ V
        return float(np.vdot(block, block))

    with serial_blas(A.shape):
        return merge_blocks(of_block, A.shape, A.n_jobs)
