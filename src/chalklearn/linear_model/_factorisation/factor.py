"""The sufficient statistic of least squares: a few rows with the same solution as all the data.

Centre X and y, multiply each row by the root of its weight, and factorise X = Q R, where Q has
orthonormal columns and R is triangular. Let z = Qᵀ y, and let rss be the residual sum of squares of
the best fit. Then for every w,

    ‖y - X w‖² = ‖z - R w‖² + rss

The factor of two sets of data is found by stacking their rows [R z], and factorising again.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import require_memory
from chalklearn._core.plain_input import is_finite
from chalklearn._core.threads import blas_threads_for, single_threaded_blas
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics import moments
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn.linear_model._base import Sample

MIN_PIVOT = 1e-5
"""A pivot is the share of a column's variance that other columns leave unexplained. The normal
equations lose a factor 1 / pivot of their precision, and QR only its square root."""
_ZERO_PIVOT = 1e-12
_PANEL = 256  # the columns in one call of LAPACK's QR, which Ctrl-C has to wait for
_FEW_ENTRIES = 2**13  # for which QR costs no more than the normal equations


class Factor(NamedTuple):
    n_rows: int  # not counting rows of weight 0
    weight: float  # the total of the rows' weights
    origin: Vector  # the means of [X Y] are origin + offset
    offset: Vector
    R: Matrix  # triangular in some order of its columns, or the centred X itself if that is wide
    Z: Matrix  # a column z for each target
    rss: Vector
    resolution: float  # the machine epsilon of X's type

    def means(self) -> tuple[Vector, Vector]:
        """Return the means of X and of Y."""
        means, d = self.origin + self.offset, self.R.shape[1]
        return means[:d], means[d:]

    def merge(self, other: "Factor") -> "Factor":
        """Return the factor of the rows of both.

        The two were centred on means that differ by δ. One more row, δ √(n_a n_b / (n_a + n_b)) for
        the total weights n_a and n_b, makes up for that.
        """
        origin, offset, delta, share = moments.merged_means(self, other)
        stacked = np.block([[self.R, self.Z], [other.R, other.Z], [np.sqrt(share) * delta]])
        R, Z, rss = _qr(stacked, self.R.shape[1])
        totals = self.n_rows + other.n_rows, self.weight + other.weight
        resolution = max(self.resolution, other.resolution)
        return Factor(*totals, origin, offset, R, Z, self.rss + other.rss + rss, resolution)

    def of_targets(self, is_chosen: Array) -> "Factor":
        """Return the factor of the same X with only some columns of Y."""
        keeps = np.append(np.ones(self.R.shape[1], bool), is_chosen)
        means = {"origin": self.origin[keeps], "offset": self.offset[keeps]}
        return self._replace(**means, Z=self.Z[:, is_chosen], rss=self.rss[is_chosen])

    def through_origin(self) -> "Factor":
        """Return the factor of the uncentred data, for a model that has no intercept."""
        (x_mean, y_mean), root = self.means(), np.sqrt(self.weight)
        R, Z = np.vstack([self.R, root * x_mean]), np.vstack([self.Z, root * y_mean])
        return self._replace(origin=0 * self.origin, offset=0 * self.offset, R=R, Z=Z)

    def standardised(self) -> "Factor":
        """Return the factor of X with each column scaled to variance 1, or to 0 if constant."""
        lengths, (x_mean, y_mean) = column_norms(self.R), self.means()
        units = np.sqrt(self.weight) / np.where(lengths > self.rounding_errors(), lengths, np.inf)
        means = np.append(x_mean * units, y_mean)
        return self._replace(R=self.R * units, origin=means, offset=0 * means)

    def intercept(self, W: Matrix) -> Vector:
        """mean(y) - mean(x) W"""
        x_mean, y_mean = self.means()
        return np.asarray(y_mean - x_mean @ W)

    def rounding_errors(self) -> Vector:
        """Bound the length of each column's rounding error, both in X and in our sums."""
        spread = column_norms(self.R)
        size = np.hypot(spread, math.sqrt(self.weight) * self.means()[0])
        n_roundings = 8 + min(self.R.shape) + math.sqrt(self.n_rows)
        errors = self.resolution * size + n_roundings * np.finfo(np.float64).eps * spread
        return np.where(errors > 0, errors, 1.0)


def column_norms(A: Matrix) -> Vector:
    """Return each column's length, even where its square is out of range."""
    squares = np.einsum("ij,ij->j", A, A)
    if len(squares) and squares.min() > 1e-250 and squares.max() < np.inf:
        return np.asarray(np.sqrt(squares))
    size = np.abs(A).max(axis=0, initial=0)
    return np.asarray(size * np.sqrt(np.square(A / np.where(size > 0, size, 1)).sum(axis=0)))


def factor_of(sample: Sample, n_jobs: int | None, alpha: float = 0.0) -> Factor:
    """Return the factor: from the normal equations if they are accurate enough, else by QR.

    `alpha` is the least ridge penalty that will be used. It raises every pivot, so the normal
    equations are more often accurate enough.
    """
    (n, d), n_targets = sample.X.shape, sample.Y.shape[1]
    require_memory(48.0 * d * min(n, d), "Least squares", "Use fewer columns, or sparse input.")
    factor = None
    with np.errstate(all="ignore"), blas_threads_for(sample.X.shape):
        if n > d and n * d > _FEW_ENTRIES and n_targets <= max(d, 32):
            factor = _by_cholesky(sample, n_jobs, alpha)
        factor = factor or _by_qr(sample, n_jobs)
    if not all(map(is_finite, (factor.offset, factor.R, factor.Z))):
        check_finite_table(sample.X)
        raise ValueError("X, y or the weights are too large to sum in float64. Rescale them.")
    return factor


def _by_qr(sample: Sample, n_jobs: int | None) -> Factor:
    """Centre and factorise each block of rows, and merge the factors."""
    (n, d), width = sample.X.shape, sample.X.shape[1] + sample.Y.shape[1]

    def of_block(block: slice) -> Factor:
        rows = moments.side_by_side(sample.X, sample.Y, block)
        w = moments.block_weights(sample.weights, block)
        means = moments.block_moments(rows, w, skip_nan=False)
        A = np.subtract(rows, means.origin, order="F")
        A -= means.offset
        if sample.weights is not None:
            A *= np.sqrt(w)[:, None]
        counts = int(np.count_nonzero(w)), float(w.sum())
        resolution = float(np.finfo(sample.X.dtype).eps)
        return Factor(*counts, means.origin, means.offset, *_qr(A, d), resolution)

    if n <= 8 * d or n * d <= _FEW_ENTRIES:
        return of_block(slice(0, n))
    with single_threaded_blas():
        return moments.merge_blocks(of_block, (n, width), n_jobs, least_rows=8 * d)


def _qr(A: Matrix, d: int) -> tuple[Matrix, Matrix, Vector]:
    """Return R, Z and rss for A = [X Y]. With X = Q R, Qᵀ Y is Z on top of the residuals."""
    if len(A) <= d:
        return A[:, :d], A[:, d:], np.zeros(A.shape[1] - d)
    A = np.asfortranarray(A)
    if A.size <= _FEW_ENTRIES:  # the triangle of [X Y] is [R Z], on top of the residuals' own
        T = linalg.lapack.dgeqrf(A, overwrite_a=True)[0][: A.shape[1]]
        T = np.where(np.arange(len(T))[:, None] <= np.arange(T.shape[1]), T, 0.0)
        return T[:d, :d].copy(), T[:d, d:].copy(), np.square(T[d:, d:]).sum(axis=0)
    R, Z = np.zeros((d, d)), np.empty((d, A.shape[1] - d))
    for left in range(0, d, _PANEL):  # A is what lies below and to the right of R[left, left]
        k = min(_PANEL, d - left)
        reflectors, T, _ = linalg.lapack.dgeqrt(min(k, 32), A[:, :k], overwrite_a=True)
        rotated, _ = linalg.lapack.dgemqrt(reflectors, T, A[:, k:], trans="T", overwrite_c=True)
        done, n_later = slice(left, left + k), d - left - k
        R[done, done] = np.triu(reflectors[:k])
        R[done, left + k :], Z[done] = rotated[:k, :n_later], rotated[:k, n_later:]
        A = np.asfortranarray(rotated[k:])
    return R, Z, np.square(A).sum(axis=0)


def _by_cholesky(sample: Sample, n_jobs: int | None, alpha: float) -> Factor | None:
    """Solve Rᵀ R = Xᵀ X and Rᵀ Z = Xᵀ Y, or return None if that would cost too many digits."""
    d, (sums, sizes) = sample.X.shape[1], normal_equations(sample, n_jobs)
    is_in_range = (sizes > 1e-250) | ((sizes == 0) & (sums.offset == 0))
    if not (np.isfinite(sums.scatter).all() and is_in_range.all()):
        return None
    scale = np.sqrt(np.where(sizes[:d] > 0, sizes[:d], 1))
    G = sums.scatter[:d, :d] / np.outer(scale, scale)
    U, order, rank, _ = linalg.lapack.dpstrf(G, tol=_ZERO_PIVOT, overwrite_a=True)
    order, U = order - 1, np.triu(U[:rank]) * scale[order - 1]
    pivots = (np.append(U.diagonal() ** 2, np.zeros(d - rank)) + alpha) / scale[order] ** 2
    if rank == 0 or pivots[:rank].min() < MIN_PIVOT:
        return None

    def solve(B: Matrix, trans: int = 0) -> Matrix:
        return np.asarray(linalg.solve_triangular(U[:, :rank], B, trans, check_finite=False))

    def rss_of(columns: Indices, Z: Matrix) -> Vector:
        return _residual_scatter(sample, sums.origin, columns, order[:rank], solve(Z), n_jobs)

    # A column with no pivot may be a sum of others, as in one-hot data, or only close to one.
    is_suspect = (pivots[rank:] < MIN_PIVOT) & (sizes[order[rank:]] > 0)
    suspects, their_Z = order[rank:][is_suspect], U[:, rank:][:, is_suspect]
    if len(suspects) and (rss_of(suspects, their_Z) > _ZERO_PIVOT**2 * sizes[suspects]).any():
        return None
    Z = solve(sums.scatter[order[:rank], d:], trans=1)
    rss = np.maximum(sums.scatter.diagonal()[d:] - np.square(Z).sum(axis=0), 0)
    if not alpha and (rss < MIN_PIVOT * sizes[d:]).any():  # the difference is mostly rounding
        rss = rss_of(np.arange(d, len(sizes)), Z)
    n_rows, resolution = int(np.count_nonzero(sample.all_weights())), np.finfo(sample.X.dtype).eps
    return Factor(n_rows, *sums[:3], U[:, np.argsort(order)], Z, rss, float(resolution))


def normal_equations(sample: Sample, n_jobs: int | None) -> tuple[moments.Comoments, Vector]:
    """Return the comoments of [X Y], and the size of the sums that each variance came from."""
    if not sparse.issparse(sample.X):
        sums = moments.comoments_of(sample.X, sample.weights, n_jobs, sample.Y)
        return sums, sums.scatter.diagonal()
    X, Y, w = sample.X, sample.Y, sample.all_weights()
    x_origin, y_origin = typical_row(X, w), np.average(Y, axis=0, weights=w) if w.any() else Y[0]
    A = sparse.hstack([sparse_minus(X, x_origin), sparse.csr_array(Y - y_origin)], "csr")
    G, offset = (A.T @ A.multiply(w[:, None]).tocsr()).toarray(), w @ A / (w.sum() or 1)
    origin, scatter = np.append(x_origin, y_origin), G - w.sum() * np.outer(offset, offset)
    return moments.Comoments(float(w.sum()), origin, offset, scatter), G.diagonal()


def _residual_scatter(
    sample: Sample, origin: Vector, columns: Indices, basis: Indices, W: Matrix, n_jobs: int | None
) -> Vector:
    """Return the sums of squares of A[:, columns] - A[:, basis] W, for the centred A = [X Y]."""
    d, V = sample.X.shape[1], np.zeros((len(origin), len(columns)))
    V[basis], V[columns, np.arange(len(columns))] = -W, 1

    def of_block(block: slice) -> moments.Moments:
        part = sample.rows(block)
        X = sparse_minus(part.X, origin[:d]) if sparse.issparse(part.X) else part.X - origin[:d]
        return moments.moments_of(X @ V[:d] + (part.Y - origin[d:]) @ V[d:], part.weights, 1)

    if sparse.issparse(sample.X):  # which needs no dense copy, and so no blocks
        return of_block(slice(None)).scatter
    with single_threaded_blas():
        return moments.merge_blocks(of_block, sample.X.shape, n_jobs).scatter
