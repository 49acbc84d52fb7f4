"""A sufficient statistic for PCA that does not square the data: a few rows R with RᵀR = AᵀA.

A is the centred table. R has its singular values and right singular vectors, to about the precision
of A itself, while AᵀA has lost those below 10⁻⁸ of the largest.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.moments import Comoments, Moments, merge_blocks, merged_means
from chalklearn._numerics.streaming import dense_block
from chalklearn.decomposition._linear_algebra import dense
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix

_MIN_PIVOT = 1e-5  # the share of a column's variance that earlier columns leave unexplained


class Factor(NamedTuple):
    weight: float  # the number of rows
    origin: Vector  # their mean is origin + offset
    offset: Vector
    R: Matrix  # with no more rows than columns

    def of_columns(self) -> Moments:
        weight = np.full(len(self.origin), self.weight)
        return Moments(weight, self.origin, self.offset, np.square(self.R).sum(axis=0))

    def merge(self, other: "Factor") -> "Factor":
        """Stack both, over the row δ √(n_a n_b / n) for the difference δ of their means."""
        origin, offset, delta, share = merged_means(self, other)
        R = _reduced(np.vstack([self.R, other.R, np.sqrt(share) * delta]))
        return Factor(self.weight + other.weight, origin, offset, R)

    def uncentred(self) -> Matrix:
        """Return rows whose Gram matrix is XᵀX = AᵀA + n meanᵀ mean."""
        return np.vstack([np.sqrt(self.weight) * (self.origin + self.offset), self.R])


class _Triangle(NamedTuple):
    R: Matrix

    def merge(self, other: "_Triangle") -> "_Triangle":
        return _Triangle(_reduced(np.vstack([self.R, other.R])))


def factor_of(A: DataMatrix) -> Factor:
    """Return the factor of the centred X, by Cholesky's method as far as that is accurate.

    1. Factorise the scatter matrix with pivoting, until each column that is left is nearly a
       combination K of those taken. This gives the rows [R₁₁ R₁₂], and K = R₁₁⁻¹ R₁₂.
    2. Go back to X for the residuals of those columns, E = A₂ − A₁ K, and factorise E = Q R₂₂.
    """
    n, d = A.shape
    require_memory(48.0 * d * min(n, d), "The exact decomposition", "Use fewer columns.")
    if n <= d:
        rows = DataMatrix(A.X, is_centred=True, n_jobs=A.n_jobs).toarray()
        return Factor(float(n), A.moments.origin, A.moments.offset, rows)
    sums = A.scatter()
    R, taken, left = _pivoted_cholesky(sums.scatter, _MIN_PIVOT)
    if len(left):
        W = np.zeros((d, len(left)))
        W[taken] = -linalg.solve_triangular(R[:, taken], R[:, left], check_finite=False)
        W[left, np.arange(len(left))] = 1
        R_22 = _residual_triangle(A, sums, W)
        R = np.vstack([R, np.zeros((len(R_22), d))])
        R[len(taken) :, left] = R_22
    return Factor(*sums[:3], R)


def factor_from_scatter(A: DataMatrix) -> Factor:
    """Return a factor that is only as accurate as the scatter matrix, which A may have already."""
    sums = A.comoments or A.scatter()
    return Factor(*sums[:3], _pivoted_cholesky(sums.scatter, 1e-14)[0])


def _pivoted_cholesky(S: Matrix, least_pivot: float) -> tuple[Matrix, Indices, Indices]:
    """Return R, the columns that were taken in their order, and the other columns that vary."""
    lengths = np.sqrt(np.maximum(S.diagonal(), 0))
    units = np.where(lengths > 0, lengths, 1)  # so that the pivots do not depend on units
    U, order, rank, _ = linalg.lapack.dpstrf(S / units / units[:, None], tol=least_pivot)
    order, R, places = order - 1, np.empty((rank, len(S))), np.arange(len(S))
    R[:, order] = np.where(places[:rank, None] <= places, U[:rank] * lengths[order], 0)
    return R, order[:rank], order[rank:][lengths[order[rank:]] > 0]


def _residual_triangle(A: DataMatrix, sums: Comoments, W: Matrix) -> Matrix:
    """Return R of the QR factorisation of (X − mean) W, a block of rows at a time."""
    mean = sums.origin + sums.offset
    rounding = (sums.offset - (mean - sums.origin)) @ W

    def of_block(rows: slice) -> _Triangle:
        return _Triangle(_reduced(dense.times(dense_block(A.X, rows), mean, W, 1) - rounding))

    with dense.serial_blas(A.shape):
        return merge_blocks(of_block, A.shape, A.n_jobs, least_rows=4 * W.shape[1]).R


def _reduced(rows: Matrix) -> Matrix:
    """Return rows with the same Gram matrix, and no more of them than there are columns."""
    if len(rows) <= rows.shape[1]:
        return rows
    return np.ascontiguousarray(factorise_interruptibly(np.linalg.qr, rows, mode="r"))
