"""Ridge solutions for every α, from one singular value decomposition R = U diag(s) Vᵀ."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.threads import blas_threads_for
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.jacobi_svd import jacobi_svd
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._factorisation.factor import Factor, column_norms, factor_of

_MAX_LENGTH_RATIO = 1e4  # between columns, above which the usual SVD loses the short ones


class Spectrum(NamedTuple):
    factor: Factor
    s: Vector
    V: Matrix
    C: Matrix  # Uᵀ Z: each target's coordinates along the left singular vectors

    def solve(self, alpha: float | Vector) -> tuple[Matrix, Vector]:
        """Return w = V diag(1 / (s + α / s)) Uᵀ z and b, with one α or one for each target."""
        s = self.s[:, None]
        W = self.V @ (self.C / (s + alpha / s))
        return W, self.factor.intercept(W)


def spectrum_of(sample: Sample, fit_intercept: bool, n_jobs: int | None) -> Spectrum:
    factor = factor_of(sample, n_jobs)
    return svd_of(factor if fit_intercept else factor.through_origin())


def svd_of(factor: Factor) -> Spectrum:
    """Return the SVD of R, without the singular values that are only rounding error."""
    R, lengths = factor.R, column_norms(factor.R)
    with blas_threads_for(R.shape):
        if (longest := lengths.max()) > _MAX_LENGTH_RATIO * lengths[lengths > 0].min(
            initial=np.inf
        ):
            (U, s, V), svd_error = jacobi_svd(R), 0.0
        else:
            U, s, Vt = factorise_interruptibly(np.linalg.svd, R, full_matrices=False)
            V, svd_error = Vt.T, np.finfo(float).eps * max(R.shape) * longest
        errors = factor.rounding_errors() * (lengths > 0)
        is_real = s > column_norms(errors[:, None] * V) + svd_error
        return Spectrum(factor, s[is_real], V[:, is_real], U[:, is_real].T @ factor.Z)
