"""Ridge solutions for every α, from one singular value decomposition R = U diag(s) Vᵀ."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from chalklearn._core.interruptible import interruptibly
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.threads import blas_threads_for, parallel_map, single_threaded_blas
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._numerics.moments import block_weights, dense_block
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._factor import Factor, column_norms, factor_of
from chalklearn.linear_model._iterative import Centred

_BLOCK_ENTRIES = 2**17
_FAR_APART = 1e4  # columns' lengths, beyond which the usual SVD blurs the short ones


class Spectrum(NamedTuple):
    factor: Factor
    s: Vector
    V: Matrix
    C: Matrix  # Uᵀ Z: each target's share of each direction
    has_intercept: bool

    def coefficients(self, alpha: float | Vector) -> Matrix:
        """w = V diag(s / (s² + α)) Uᵀ z, with one α or one for each target"""
        s = self.s[:, None]
        return np.asarray(self.V @ (self.C / (s + alpha / s)))

    def above(self, share: float) -> "Spectrum":
        """Return the directions whose singular values are over a share of the largest."""
        is_kept = self.s > share * self.s.max(initial=0)
        return self._replace(s=self.s[is_kept], V=self.V[:, is_kept], C=self.C[is_kept])


def spectrum_of(sample: Sample, fit_intercept: bool, n_jobs: int | None) -> Spectrum:
    factor = factor_of(sample, n_jobs)
    return decompose(factor if fit_intercept else factor.through_origin(), fit_intercept)


def decompose(factor: Factor, has_intercept: bool) -> Spectrum:
    """Return the directions of a factor that are more than rounding."""
    with blas_threads_for(factor.R.shape):
        U, s, V = _svd(factor.R)
        noise = factor.noise() * factor.R.any(axis=0)
        is_real = s > column_norms(noise[:, None] * V) + np.finfo(float).eps * _blur(factor.R)
        return Spectrum(
            factor, s[is_real], V[:, is_real], U[:, is_real].T @ factor.Z, has_intercept
        )


def _blur(R: Matrix) -> float:
    """Return the size to which the error of each singular value is relative."""
    lengths = column_norms(R)
    return 0.0 if _is_graded(R) else float(max(R.shape) * lengths.max())


def _is_graded(R: Matrix) -> bool:
    lengths = column_norms(R)
    return bool(lengths.max() > _FAR_APART * lengths[lengths > 0].min(initial=np.inf))


def _svd(R: Matrix) -> tuple[Matrix, Vector, Matrix]:
    if not _is_graded(R):
        U, s, Vt = interruptibly(np.linalg.svd, R, full_matrices=False)
        return U, s, Vt.T
    # Jacobi's method is slower, and as accurate in a column of millimetres as in one of miles.
    is_wide = len(R) < R.shape[1]
    s, left, right, scaling, *_ = linalg.lapack.dgejsv(
        R.T if is_wide else R, joba=2, jobr=0, jobp=0
    )
    s = s * scaling[0] / scaling[1]
    return (right, s, left) if is_wide else (left, s, right)


def leave_one_out(
    sample: Sample, spectrum: Spectrum, alphas: Vector, keep: bool, n_jobs: int | None
) -> tuple[Matrix, Array | None]:
    """Return Σ w e² for each target and α, and with `keep` each e, the error of a row left out.

        e = r / (1 - h)

    r is the row's residual, and its leverage h is the weight of its own y in its own fit.
    """
    factor, s, V, C, has_intercept = spectrum
    (x_mean, y_mean), directions = factor.means(), V / s
    # The share of each direction that α takes away from the least squares fit.
    lost = alphas / (np.square(s)[:, None] + alphas)
    lost_fit = (C[:, :, None] * lost[:, None, :]).reshape(len(s), C.shape[1] * len(alphas))
    shape = len(sample.Y), len(y_mean), len(alphas)
    require_memory(8.0 * keep * np.prod(shape), "Keeping each row's error", "Use fewer alphas.")
    errors = np.empty(shape) if keep else None

    def of_block(block: slice) -> Matrix:
        w = block_weights(sample.weights, block)
        U = (dense_block(sample.X, block) - x_mean) @ directions
        r = sample.Y[block] - y_mean - U @ C
        E = (U @ lost_fit).reshape(len(U), *shape[1:])
        U *= U
        spare = 1 - w * (U.sum(axis=1) + has_intercept / factor.weight)
        # Where least squares passes through a row, both are zero, and α alone decides their ratio.
        is_exact = (spare < 1e-10) | ((len(s) + has_intercept >= factor.n_rows) & (w > 0))
        r[is_exact], spare[is_exact] = 0, 0
        E += r[:, :, None]
        E /= (spare[:, None] + w[:, None] * (U @ lost))[:, None, :]
        if errors is not None:
            errors[block] = E
        E *= E
        return np.tensordot(w, E, 1)

    width = sample.X.shape[1] + shape[1] * shape[2]
    blocks = row_blocks(shape[0], 24 * width, max(_BLOCK_ENTRIES // width, 64))
    if len(blocks) == 1:
        return of_block(blocks[0]), errors
    with single_threaded_blas():
        return np.sum(parallel_map(of_block, blocks, n_jobs), axis=0), errors


def with_same_products(sample: Sample, fit_intercept: bool) -> Sample:
    """Replace a wide sparse X by n dense columns. Ridge's predictions depend only on X Xᵀ."""
    n = len(sample.Y)
    require_memory(48.0 * n * n, "RidgeCV", "Search over Ridge with GridSearchCV instead.")
    X = sparse.csr_array(Centred(sample, fit_intercept, 1).X)
    L, order, rank, _ = linalg.lapack.dpstrf((X @ X.T).toarray(), lower=True)
    return sample._replace(X=np.tril(L[:, : max(rank, 1)])[np.argsort(order)])
