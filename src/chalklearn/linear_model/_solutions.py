"""Coefficients from a factor: min ‖z - R w‖² + α ‖w‖²."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.linear_model._factor import LEAST_PIVOT, Factor, column_norms

_NEGLIGIBLE_SHARE = 1e-5  # of a column, in a sum of others


class Basis(NamedTuple):
    """Independent columns, and the others as sums of them.

    R[:, kept] = Q T        R[:, others] = R[:, kept] K
    """

    kept: Indices
    others: Indices
    Q: Matrix
    T: Matrix
    K: Matrix

    def collinear(self, R: Matrix) -> Indices:
        """Return the columns that take part in some dependency."""
        lengths = column_norms(R)
        takes_part = (
            np.abs(self.K) * lengths[self.kept, None] > _NEGLIGIBLE_SHARE * lengths[self.others]
        )
        return np.union1d(self.others, self.kept[takes_part.any(axis=1)])


def basis_of(factor: Factor, least: float | Vector = 0.0) -> Basis:
    """Keep the columns that stand out from the others by more than their rounding, and `least`."""
    noise = np.maximum(factor.noise(), least)
    Q, T, order = _pivoted_qr(factor.R / noise)
    rank = np.count_nonzero(np.abs(T.diagonal()) > 1)
    kept, others = order[:rank], order[rank:]
    K = _back_substitute(T[:rank, :rank], T[:rank, rank:])
    # Left in, a term that is only rounding would be magnified by the ratio of two columns' units.
    K[np.abs(K) * column_norms(T[:rank, :rank])[:, None] < 1] = 0
    K *= noise[others] / noise[kept, None]
    return Basis(kept, others, Q[:, :rank], T[:rank, :rank] * noise[kept], K)


def least_squares(factor: Factor, basis: Basis) -> Matrix:
    """Return the shortest w that minimises ‖z - R w‖.

    u = T⁻¹ Qᵀ z uses the kept columns alone. Any w with w_kept + K w_others = u fits as well.
    """
    W = np.zeros((factor.R.shape[1], factor.Z.shape[1]))
    W[basis.kept] = _back_substitute(basis.T, basis.Q.T @ factor.Z)
    if (is_shared := basis.K.any(axis=1)).any():
        shared = basis.kept[is_shared]
        Q, T, order = _graded_qr(np.vstack([np.eye(len(shared)), basis.K[is_shared].T]))
        W[np.append(shared, basis.others)] = Q @ _back_substitute(T, W[shared][order], "T")
    return W


def ridge(factor: Factor, alpha: float) -> Matrix:
    """w = (Rᵀ R + α I)⁻¹ Rᵀ z, which is also Rᵀ (R Rᵀ + α I)⁻¹ z"""
    R, Z = factor.R, factor.Z
    is_wide = len(R) < R.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        G = R @ R.T if is_wide else R.T @ R
        if (V := _solve_if_safe(G + alpha * np.eye(len(G)), Z if is_wide else R.T @ Z)) is not None:
            return R.T @ V if is_wide else V
    # Otherwise work in the span of the rows, with rounding cleared out, and square nothing.
    basis = basis_of(factor)
    Q, T, order = _graded_qr(np.vstack([np.eye(len(basis.kept)), basis.K.T]))
    reduced = basis.T[:, order] @ T.T
    A, B = with_penalty(reduced, basis.Q.T @ Z, alpha)
    Q_A, T_A, order_A = _graded_qr(A)
    W = np.zeros((R.shape[1], Z.shape[1]))
    W[np.append(basis.kept, basis.others)] = Q[:, order_A] @ _back_substitute(T_A, Q_A.T @ B)
    return W


def not_negative(R: Matrix, Z: Matrix, alpha: float) -> Matrix:
    """Return the best w ≥ 0, by Lawson and Hanson's active sets."""
    from scipy.optimize import nnls

    A, B = with_penalty(R, Z, alpha) if alpha else (R, Z)
    lengths, units = (np.where(x > 0, x, 1) for x in (column_norms(A), column_norms(B)))
    solutions = [nnls(A / lengths, b, maxiter=30 * len(lengths))[0] for b in (B / units).T]
    return np.asarray(np.transpose(solutions) * units / lengths[:, None])


def with_penalty(R: Matrix, Z: Matrix, alpha: float) -> tuple[Matrix, Matrix]:
    """Add rows √α I with targets 0, whose squared errors are α ‖w‖²."""
    d = R.shape[1]
    return np.vstack([R, np.sqrt(alpha) * np.eye(d)]), np.vstack([Z, np.zeros((d, Z.shape[1]))])


def variance_factors(factor: Factor, basis: Basis) -> Vector:
    """Return var(b) / σ² = 1 / Σw + m (Rᵀ R)⁻¹ mᵀ for means m, then (Rᵀ R)⁻¹'s diagonal."""
    root = linalg.lapack.dtrtri(basis.T)[0][np.argsort(basis.kept)]
    of_intercept = 1 / factor.weight + np.square(factor.means()[0] @ root).sum()
    return np.append(of_intercept, np.square(root).sum(axis=1))


def _solve_if_safe(G: Matrix, B: Matrix) -> Matrix | None:
    """Return G⁻¹ B by Cholesky's method, unless a small pivot makes that inaccurate."""
    scale = np.sqrt(G.diagonal())
    if not (np.isfinite(G).all() and np.isfinite(B).all()):
        return None
    U, order, rank, _ = linalg.lapack.dpstrf(G / np.outer(scale, scale), tol=LEAST_PIVOT)
    if rank < len(G):
        return None
    V = linalg.cho_solve((U, False), (B / scale[:, None])[order - 1], check_finite=False)
    return np.asarray(V[np.argsort(order)] / scale[:, None])


def _graded_qr(A: Matrix) -> tuple[Matrix, Matrix, Indices]:
    """A[:, order] = Q T. Taking the longest rows first keeps the digits of the short ones."""
    rows = np.argsort(-np.abs(A).max(axis=1, initial=0), kind="stable")
    Q, T, order = _pivoted_qr(A[rows])
    return Q[np.argsort(rows)], T, order


def _pivoted_qr(A: Matrix) -> tuple[Matrix, Matrix, Indices]:
    Q, T, order = factorise_interruptibly(
        linalg.qr, A, mode="economic", pivoting=True, check_finite=False
    )
    return Q, T, order


def _back_substitute(T: Matrix, B: Matrix, trans: str = "N") -> Matrix:
    if not B.size:
        return np.zeros(B.shape)
    return np.asarray(linalg.solve_triangular(T, B, trans, check_finite=False))
