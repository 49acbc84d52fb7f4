"""The truncated singular value decomposition A ≈ U diag(s) Vᵀ (Li Hang, chapter 15).

1. Find the k largest eigenvalues λ_j of AᵀA, and their eigenvectors v_j.
2. The singular values are s_j = √λ_j.
3. The left singular vectors are u_j = A v_j / s_j.

A wide A has the smaller product A Aᵀ, and then u and v change places. If k is small beside the
matrix, the Lanczos method does step 1 without forming the product.

Squaring has a price. Each λ_j carries a rounding error of about ε λ_1, so a λ_j far below λ_1 is
lost. If any that was asked for is not *resolved* in this sense, it is found again from A itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.interruptible import factorise_interruptibly
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.jacobi_svd import jacobi_svd
from chalklearn.decomposition._lanczos import largest_eigenpairs, top_eigenpairs
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix, Operator
from chalklearn.decomposition._linear_algebra.dense import serial_blas, symmetric_product
from chalklearn.decomposition._linear_algebra.factor import Factor, factor_of

RESOLVED = 1e-6  # λ_j / λ_1 above this leaves λ_j ten correct digits
RESOLVED_IN_FLOAT32 = 1e-3
DEFAULT_TOL, FULL_PRECISION = 1e-6, 1e-13  # of an eigenvector's residual, relative to λ_j
FEW_COLUMNS = 256  # up to here, AᵀA is always formed
_EPS = float(np.finfo(np.float64).eps)
_EXACT_ENOUGH = 1e-3  # λ_j / λ_1 above which taking v_j out of A leaves no trace of it
_MAX_LENGTH_RATIO = 1e6  # between columns, above which the usual SVD loses the short ones


class Spectrum(NamedTuple):
    s: Vector  # singular values, largest first
    Vt: Matrix  # their right singular vectors, as rows
    factor: Factor | None = None  # if the method needed it

    def with_fixed_signs(self) -> "Spectrum":
        """−v is as good as v. Make the largest entry positive, or the first of several such."""
        sizes = np.abs(self.Vt)
        is_largest = sizes >= (1 - 1e-10) * sizes.max(axis=1, keepdims=True)
        largest = self.Vt[np.arange(len(self.s)), is_largest.argmax(axis=1)]
        return Spectrum(self.s, self.Vt * np.copysign(1.0, largest)[:, None], self.factor)


@contextmanager
def computing(shape: tuple[int, ...]) -> Iterator[None]:
    """Leave overflow to the callers' checks, and give LAPACK threads only where they help."""
    with serial_blas(shape) if min(shape) < 1000 else nullcontext(), np.errstate(all="ignore"):
        yield


def truncated_svd(
    A: DataMatrix, k: int, tol: float = DEFAULT_TOL, n_wanted: Callable[[Vector], int] = len
) -> Spectrum:
    """Steps 1 and 2. `n_wanted` tells from the k singular values how many must be accurate."""
    if _lanczos_is_quicker(A, k):
        return _by_lanczos(A, k, tol)
    # The last singular value of a square matrix is near zero, and so is seldom resolved.
    is_hopeless = n_wanted is len and k >= A.max_rank > 0.98 * max(A.shape)
    for dtype in [] if is_hopeless else _product_types(A, k):
        if spectrum := _by_gram_matrix(A, k, tol, dtype, n_wanted):
            return spectrum
    if _suits_lanczos(min(A.shape), 4 * k):
        return _by_lanczos(A, k, FULL_PRECISION)
    factor = factor_of(A)
    return exact_svd(factor.R if A.is_centred else factor.uncentred(), k)._replace(factor=factor)


def _by_gram_matrix(
    A: DataMatrix, k: int, tol: float, dtype: Any, n_wanted: Callable[[Vector], int]
) -> Spectrum | None:
    """Form the smaller of AᵀA and A Aᵀ. Return None if what is wanted is not resolved."""
    is_wide, is_single = A.shape[0] < A.shape[1], dtype == np.float32
    G = A.gram_of_rows(dtype) if is_wide else A.gram_of_columns(dtype)
    tol = max(tol, DEFAULT_TOL) if is_single else tol
    eigenvalues, vectors = _eigenpairs(G, min(k, A.max_rank), tol, A.n_jobs)
    k = n_wanted(np.sqrt(np.concatenate([eigenvalues, np.zeros(k - len(eigenvalues))])))
    eigenvalues, vectors = eigenvalues[:k], vectors[:k]
    if (eigenvalues <= RESOLVED * eigenvalues[:1]).any():
        return None
    if is_single and (eigenvalues < RESOLVED_IN_FLOAT32 * (vectors**2 @ G.diagonal())).any():
        return None
    s = np.sqrt(eigenvalues)
    if is_wide:  # step 3, for v
        vectors = A.transposed_times((vectors.T / s).astype(dtype, "C")).T.astype(np.float64)
    return _padded(s, vectors, k)


def _eigenpairs(G: Matrix, k: int, tol: float, n_jobs: int | None) -> tuple[Vector, Matrix]:
    """Return up to k, leaving out the eigenvalue 0 that each row of zeros in G gives."""
    (kept,) = (G.diagonal() > 0).nonzero()
    part = G if len(kept) == len(G) else G.take(kept, axis=0).take(kept, axis=1)
    k = min(k, len(part))
    if len(part) > 400 and 0 < 12 * k < len(part):
        part, trace = np.ascontiguousarray(part), part.trace()
        operator = _deflated(partial(symmetric_product, part, n_jobs=n_jobs), part[:0], trace)
        eigenvalues, found = top_eigenpairs(operator, len(part), k, tol, n_jobs)
        eigenvalues *= trace
    else:
        eigenvalues, found = factorise_interruptibly(largest_eigenpairs, part, k=k)
    vectors = np.zeros((k, len(G)))
    vectors[:, kept] = found
    return eigenvalues, vectors


def _by_lanczos(A: DataMatrix, k: int, tol: float) -> Spectrum:
    """Find the resolved eigenvectors, take them out of A, and repeat until there are k."""
    is_wide = A.is_sparse and A.shape[0] < A.shape[1]
    size, total = A.shape[not is_wide], A.squares.sum()
    times_G, noise = A.row_operator() if is_wide else A.column_operator(), 0.0
    shares, found, n_rounds = np.empty(0), np.empty((0, size)), 0
    while len(found) < k:
        operator = _deflated(times_G, found, total or 1.0)
        theta, vectors = top_eigenpairs(operator, size, k - len(found), tol, A.n_jobs, noise)
        is_last = theta[0] <= noise**2 or theta[-1] > RESOLVED * theta[0]
        if not is_last and tol > FULL_PRECISION:  # what is taken out has to be exact
            return _by_lanczos(A, k, FULL_PRECISION)
        n_good = len(theta) if is_last else np.count_nonzero(theta > _EXACT_ENOUGH * theta[0])
        shares, found = np.append(shares, theta[:n_good]), np.vstack([found, vectors[:n_good]])
        noise, n_rounds = 16 * _EPS * np.sqrt(shares[0]), n_rounds + 1
    if n_rounds > 1 or not shares[-1]:
        return _within_span(A, np.linalg.qr(found.T)[0], is_wide)
    s = np.sqrt(shares * total)
    return Spectrum(s, A.transposed_times(found.T / s).T if is_wide else found)


def _deflated(times_G: Operator, V: Matrix, unit: float) -> Operator:
    """Return the map from Q to Q P G P / unit, where P removes the directions in V's rows."""
    if not len(V):
        return lambda Q: times_G(Q) / unit

    def project(Q: Matrix) -> Matrix:
        return np.asarray(Q - Q @ V.T @ V)

    return lambda Q: project(project(times_G(project(Q)))) / unit


def _within_span(A: DataMatrix, Q: Matrix, is_left: bool) -> Spectrum:
    """Return the SVD of A Q Qᵀ, or of Q Qᵀ A, without squaring anything."""
    if is_left:
        return exact_svd(A.transposed_times(Q).T, Q.shape[1])
    s, rotation, _ = exact_svd(A.times(Q), Q.shape[1])
    return Spectrum(s, rotation @ Q.T)


def exact_svd(R: Matrix, k: int) -> Spectrum:
    """Return the k largest singular values of a stored matrix, by LAPACK."""
    lengths = np.linalg.norm(R, axis=0)
    kept = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    if len(kept) and lengths[kept[0]] > _MAX_LENGTH_RATIO * lengths[kept[-1]]:
        _, s, V = factorise_interruptibly(jacobi_svd, R[:, kept])
    else:
        V, s, _ = factorise_interruptibly(np.linalg.svd, R[:, kept].T, full_matrices=False)
    Vt = np.zeros((min(k, len(s)), R.shape[1]))
    Vt[:, kept] = V.T[:k]
    return _padded(s[:k], Vt, k)


def _padded(s: Vector, Vt: Matrix, k: int) -> Spectrum:
    """Add singular values of 0 until there are k, with directions orthogonal to the others."""
    if (n_missing := k - len(s)) <= 0:
        return Spectrum(s, Vt)
    extra = np.zeros((n_missing, Vt.shape[1]))
    if len(unused := np.flatnonzero(~Vt.any(axis=0))) >= n_missing:
        extra[np.arange(n_missing), unused[:n_missing]] = 1
    else:
        extra = np.random.default_rng(0).normal(size=extra.shape)
        for _ in range(2):
            extra = np.linalg.qr((extra - extra @ Vt.T @ Vt).T)[0].T
    return Spectrum(np.append(s, np.zeros(n_missing)), np.vstack([Vt, extra]))


def _suits_lanczos(size: int, k: int) -> bool:
    return size > FEW_COLUMNS and 0 < 8 * k <= size


def _lanczos_is_quicker(A: DataMatrix, k: int) -> bool:
    """It takes up to about 25 + k / 2 steps, each of which costs what 70 columns of AᵀA do."""
    size = min(A.shape)
    return _suits_lanczos(size, k) and (A.is_sparse or size > 70 * (25 + k / 2))


def _product_types(A: DataMatrix, k: int) -> list[Any]:
    """Products in float32 take half the time, and often resolve a few of many components."""
    is_worth_trying = A.X.dtype == np.float32 and min(A.shape) >= max(64, 4 * k)
    return [np.float32, np.float64] if is_worth_trying and A.is_centred else [np.float64]
