"""Choosing independent columns of a factor by pivoted QR, and solving for their coefficients."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.linear_model._factorisation.factor import Factor, column_norms

_NEGLIGIBLE_SHARE = 1e-5  # of a column, in a sum of others
_pivoted_qr = partial(
    factorise_interruptibly, linalg.qr, mode="economic", pivoting=True, check_finite=False
)


class Basis(NamedTuple):
    """The independent columns of R, and the other columns as linear combinations of them.

    R[:, kept] = Q T        R[:, others] = R[:, kept] K
    """

    kept: Indices
    others: Indices
    Q: Matrix  # orthonormal columns
    T: Matrix  # upper triangular
    K: Matrix  # the coefficients of those combinations

    def collinear(self, R: Matrix) -> Indices:
        """Return the columns that take part in some dependency."""
        lengths = column_norms(R)
        terms = np.abs(self.K) * lengths[self.kept, None]
        takes_part = (terms > _NEGLIGIBLE_SHARE * lengths[self.others]).any(axis=1)
        return np.union1d(self.others, self.kept[takes_part])

    def solve(self, Z: Matrix) -> Matrix:
        """Return the least squares w for each target z.

        Back substitution gives u = T⁻¹ Qᵀ z, the coefficients of the kept columns alone. If there
        are others, every w with w_kept + K w_others = u fits as well, and we take the shortest.
        """
        W = np.zeros((len(self.kept) + len(self.others), Z.shape[1]))
        W[self.kept] = _back_substitute(self.T, self.Q.T @ Z)
        if self.K.size and (is_shared := self.K.any(axis=1)).any():
            shared = self.kept[is_shared]
            Q, T, order = _row_sorted_qr(np.vstack([np.eye(len(shared)), self.K[is_shared].T]))
            W[np.append(shared, self.others)] = Q @ _back_substitute(T, W[shared][order], trans=1)
        return W

    def residuals(self, A: Matrix) -> Matrix:
        """Return the part of each column of A that the kept columns do not span."""
        return np.asarray(A - self.Q @ (self.Q.T @ A))

    def rss(self, factor: Factor) -> Vector:
        """Return each target's residual sum of squares, after least squares on the kept columns."""
        if len(factor.R) == len(self.kept):
            return factor.rss
        return np.asarray(factor.rss + np.square(self.residuals(factor.Z)).sum(axis=0))


def basis_of(factor: Factor, least: float | Vector = 0.0) -> Basis:
    """Keep each column whose residual on the others is above its rounding error and `least`.

    Each column is divided by that threshold, so that the test is |T_jj| > 1.
    """
    thresholds = np.maximum(factor.rounding_errors(), least)
    Q, T, order = _pivoted_qr(factor.R / thresholds)
    rank = np.count_nonzero(np.abs(T.diagonal()) > 1)
    kept, others = order[:rank], order[rank:]
    K = _back_substitute(T[:rank, :rank], T[:rank, rank:])
    # Left in, a term that is only rounding would be magnified by the ratio of two columns' sizes.
    K[np.abs(K) * column_norms(T[:rank, :rank])[:, None] < 1] = 0
    K *= thresholds[others] / thresholds[kept, None]
    return Basis(kept, others, Q[:, :rank], T[:rank, :rank] * thresholds[kept], K)


def plain_basis(factor: Factor, least_share: float) -> Basis | None:
    """Return all the columns, if R is triangular and none of them is near the span of the others.

    The residual of column j on all the others has the length 1 / ‖row j of R⁻¹‖. Each must be well
    above its rounding error, and above `least_share` of the longest column.
    """
    R, d = factor.R, factor.R.shape[1]
    if len(R) != d:
        return None
    last_rows = d - 1 - (R[::-1] != 0).argmax(axis=0)
    order = last_rows.argsort()
    if np.count_nonzero(last_rows[order] - np.arange(d)):
        return None
    T = R[:, order]
    inverse, is_singular = linalg.lapack.dtrtri(T)
    least = np.maximum(8 * factor.rounding_errors()[order], least_share * column_norms(R).max())
    with np.errstate(over="ignore", invalid="ignore"):
        if is_singular or not np.square(inverse * least[:, None]).sum(axis=1).max() < 1:
            return None
    return Basis(order, order[:0], np.eye(d), T, T[:, :0])


def ridge_by_qr(factor: Factor, alpha: float) -> Matrix:
    """Return the ridge solution by QR alone, which does not square the condition number.

    The solution lies in the span of the rows of R. So we find its coordinates in an orthonormal
    basis Q of that span, by least squares with the penalty as extra rows.
    """
    basis = basis_of(factor)
    Q, T, order = _row_sorted_qr(np.vstack([np.eye(len(basis.kept)), basis.K.T]))
    A = _with_penalty(basis.T[:, order] @ T.T, basis.Q.T @ factor.Z, alpha)[0]
    Q_A, T_A, order_A = _row_sorted_qr(A)
    W = np.zeros((factor.R.shape[1], factor.Z.shape[1]))
    columns = np.append(basis.kept, basis.others)
    for _ in range(2):  # one step of refinement restores the tiny coefficient of a huge column
        of_fit, of_penalty = basis.Q.T @ (factor.Z - factor.R @ W), Q.T @ W[columns]
        residuals = np.vstack([of_fit, -np.sqrt(alpha) * of_penalty])
        W[columns] += Q[:, order_A] @ _back_substitute(T_A, Q_A.T @ residuals)
    return W


def nonnegative(R: Matrix, Z: Matrix, alpha: float) -> Matrix:
    """Return the least squares or ridge solution under w ≥ 0, by SciPy's active set method."""
    from scipy.optimize import nnls

    A, B = _with_penalty(R, Z, alpha) if alpha else (R, Z)
    lengths, units = (np.where(x > 0, x, 1) for x in (column_norms(A), column_norms(B)))
    solutions = [nnls(A / lengths, b, maxiter=30 * len(lengths))[0] for b in (B / units).T]
    return np.asarray(np.transpose(solutions) * units / lengths[:, None])


def _with_penalty(R: Matrix, Z: Matrix, alpha: float) -> tuple[Matrix, Matrix]:
    """Add rows √α I with targets 0, whose squared errors are α ‖w‖²."""
    d = R.shape[1]
    return np.vstack([R, np.sqrt(alpha) * np.eye(d)]), np.vstack([Z, np.zeros((d, Z.shape[1]))])


def _row_sorted_qr(A: Matrix) -> tuple[Matrix, Matrix, Indices]:
    """A[:, order] = Q T. Taking the longest rows first keeps the digits of the short ones."""
    rows = np.argsort(-np.abs(A).max(axis=1, initial=0), kind="stable")
    Q, T, order = _pivoted_qr(A[rows])
    return Q[np.argsort(rows)], T, order


def _back_substitute(T: Matrix, B: Matrix, trans: int = 0) -> Matrix:
    """Return T⁻¹ B, or with `trans` T⁻ᵀ B."""
    if not B.size:
        return np.zeros(B.shape)
    solution, is_singular = linalg.lapack.dtrtrs(T, B, trans=trans)
    if is_singular:
        raise linalg.LinAlgError("A triangular factor is singular. Rescale X.")
    return np.asarray(solution)
