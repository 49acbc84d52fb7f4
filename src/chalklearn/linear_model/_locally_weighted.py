"""Locally weighted regression, which fits a new line around each query q.

1. Give training row i the weight exp(-‖x_i - q‖² / 2k²), where k is the bandwidth.
2. Find the weighted means and covariances of x and y.
3. Predict from the weighted least squares line: mean(y) + (q - mean(x)) cov(x, x)⁻¹ cov(x, y).

We take steps 2 and 3 with two substitutions, which change no prediction. In place of x we use
whitened coordinates u, whose covariance is I. In place of y we use its residual r after ordinary
least squares. Along a direction in which the weighted rows do not vary, r is then given no slope,
and so y has the slope of ordinary least squares.
"""

import math
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_table, listed_columns
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.threads import blas_threads_for, parallel_map
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table
from chalklearn.linear_model._base import Sample, read_sample
from chalklearn.linear_model._factorisation.factor import column_norms, factor_of
from chalklearn.linear_model._kernels.local_moments import TrainingRows, local_moments
from chalklearn.linear_model._kernels.shared_moments import pays_to_share, shared_moments
from chalklearn.linear_model._rounding import basis_without_rounding, is_negligible

_MAX_LEFT_OUT = 2000
_MIN_WORK, _BLOCK_WORK, _MAX_QUERIES = 2**22, 2**28, 264
_FLAT = 1e-10  # a direction with less than this share of the local variance has none


def local_fits(
    rows: TrainingRows, Q: Matrix, U: Matrix, k: float, left_out: Indices, n_jobs: int | None
) -> Matrix:
    """Return the r fitted at queries with the positions Q and the whitened coordinates U.

    Query i leaves out the training row left_out[i], unless that is -1.
    """
    (width, n), d = rows.values.shape, U.shape[1]
    work = n * (width**2 // 2 + len(rows.positions) + 20)  # for one query
    most = min(_BLOCK_WORK // work + 1, len(Q) // 2 + _MIN_WORK // work + 1, _MAX_QUERIES)
    blocks = row_blocks(len(Q), 64 * width**2, most)
    moments_at = shared_moments if pays_to_share(rows, Q, d, k, left_out, most) else local_moments

    def of_block(block: slice) -> Matrix:
        means, covariances = moments_at(rows, Q[block], d, k, left_out[block])  # steps 1 and 2
        return line_at(U[block] - means[:, :d], means[:, d:], covariances)  # step 3

    return np.concatenate(parallel_map(of_block, blocks, n_jobs))


def line_at(offsets: Matrix, mean_r: Matrix, covariances: Array) -> Matrix:
    """mean(r) + offset cov(u, u)⁻¹ cov(u, r) for each query, where its offset is u - mean(u)"""
    d = offsets.shape[1]
    cov_uu, cov_ur = covariances[:, :, :d], covariances[:, :, d:]
    size = np.trace(cov_uu, axis1=1, axis2=2) + np.square(offsets).sum(axis=1)
    size = np.where(size > 1e-200, size, 1)[:, None, None]
    damped = cov_uu / size + _FLAT * np.eye(d)  # so that a flat direction gets no slope
    slopes = np.linalg.solve(damped, cov_ur / size)
    slopes += np.linalg.solve(damped, _FLAT * slopes)  # undoes the damping in the other directions
    return np.asarray(mean_r + np.einsum("ij,ijk->ik", offsets, slopes))


@with_sections()
class LocallyWeightedRegression(SnapshotMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts from a line that is fitted around each query, mostly to the rows near it.

    A row at distance d has the weight exp(-d² / 2k²), so a huge k gives ordinary least squares.
    Where too few rows carry weight to fix a slope, the slope is that of ordinary least squares, so
    a prediction is always defined.

    Parameters
    ----------
    bandwidth : float or "auto", default "auto"
        k. "auto" minimises the squared error of rows left out one at a time: all, or 2,000 of them.
    standardize : bool, default True
        Measure distances, and so k, in each column's standard deviations.
    {n_jobs}

    Attributes
    ----------
    bandwidth_ : float
    cv_results_ : dict
        With "auto", each "bandwidth" that was tried and its "mean_squared_error".

    References
    ----------
    Cleveland and Devlin (1988). Locally weighted regression: an approach to regression analysis by
    local fitting. Journal of the American Statistical Association 83(403).

    Examples
    --------
    >>> from chalklearn.linear_model import LocallyWeightedRegression
    >>> X, y = [[x] for x in range(-5, 6)], [abs(x) for x in range(-5, 6)]
    >>> LocallyWeightedRegression().fit(X, y).predict([[-2.5], [3.5]]).round(2).tolist()
    [2.5, 3.5]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "bandwidth": [allowed.POSITIVE, StrOptions({"auto"})],
        "standardize": ["boolean"],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        bandwidth: float | str = "auto",
        standardize: bool = True,
        *,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows, and pick the bandwidth. y is a vector, or has a column for each target."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            sample, self._is_vector = read_sample(self, X, y, sample_weight)
            sample = sample._replace(X=_dense(sample.X))
            with blas_threads_for(sample.X.shape):
                self._fit_globally(sample)
            sample = sample.rows(sample.all_weights() > 0)
            positions, U = self._transform(sample.X)
            values = np.hstack([U, sample.Y - self._global_fit(U)])
            by_columns = np.array(positions.T, order="C"), np.array(values.T, order="C")
            self._rows = TrainingRows(*by_columns, np.log(sample.all_weights()))
            is_auto = self.bandwidth == "auto"
            self.bandwidth_ = self._best_bandwidth() if is_auto else float(self.bandwidth)
        return self

    def predict(self, X: Table) -> Array:
        """Return the local fit at each row. The time grows as n_queries n_rows n_features²."""
        check_is_fitted(self)
        check_argument(type(self).__name__, "bandwidth_", self.bandwidth_, allowed.POSITIVE)
        with np.errstate(over="ignore", invalid="ignore"):
            Q, U = self._transform(_dense(check_table(self, X, reset=False)))
            if not np.isfinite(np.square(Q / self.bandwidth_).sum() + np.square(U).sum()):
                raise ValueError("X is too many bandwidths away for float64. Check its units.")
        left_out, k = np.full(len(Q), -1), float(self.bandwidth_)
        Y = self._global_fit(U) + local_fits(self._rows, Q, U, k, left_out, self.n_jobs)
        return Y[:, 0] if self._is_vector else Y

    def _fit_globally(self, sample: Sample) -> None:
        """Find coordinates u in which X has unit covariance, and y's least squares slopes."""
        factor = factor_of(sample, self.n_jobs)
        basis = basis_without_rounding(factor, partial(listed_columns, self))[0]
        (self._x_mean, self._y_mean), root = factor.means(), np.sqrt(factor.weight)
        self._whitening = np.zeros((sample.X.shape[1], len(basis.kept)))
        self._whitening[basis.kept] = linalg.solve_triangular(basis.T, root * np.eye(len(basis.T)))
        self._slopes = basis.Q.T @ factor.Z / root
        units = column_norms(factor.R) / root if self.standardize else 1
        # A constant column adds the same to every distance, which changes no weight.
        self._units = np.where(is_negligible(factor, basis), np.inf, units)

    def _transform(self, X: Matrix) -> tuple[Matrix, Matrix]:
        """Return the positions between which distances are measured, and the coordinates u."""
        centred = np.subtract(X, self._x_mean, order="C")
        with blas_threads_for(X.shape):
            return centred / self._units, centred @ self._whitening

    def _global_fit(self, U: Matrix) -> Matrix:
        with blas_threads_for(U.shape):
            return np.asarray(self._y_mean + U @ self._slopes)

    def _best_bandwidth(self) -> float:
        """Halve k from far above the data's spread to below its spacing, then refine the best."""
        rows, rank = self._rows, len(self._slopes)
        n, spread = len(rows.log_weights), np.sqrt(rows.positions.var(axis=1).sum()) or 1.0
        # Choosing by value, and not by position, makes the order of the rows irrelevant.
        chosen = np.argsort(rows.values[-1], kind="stable")[:: math.ceil(n / _MAX_LEFT_OUT)].copy()
        Q, values = np.array(rows.positions.T[chosen], order="C"), rows.values.T[chosen]
        errors: dict[float, float] = {}

        def best_after_trying(*bandwidths: float) -> float:
            for k in bandwidths:
                fitted = local_fits(rows, Q, values[:, :rank], k, chosen, self.n_jobs)
                squares = np.square(values[:, rank:] - fitted).mean(axis=1)
                errors[k] = np.average(squares, weights=np.exp(rows.log_weights[chosen]))
            good_enough = min(errors.values()) * (1 + 1e-9) + 1e-24 * np.square(self._slopes).sum()
            return max(k for k, error in errors.items() if error <= good_enough)

        if n < 2:
            return float(spread)
        n_halvings = 4 + int(np.log2(n) / max(rank, 1))
        best = best_after_trying(*spread * 2.0 ** np.r_[6, 2 : 2 - n_halvings - 1 : -1])
        while best == min(errors):
            best = best_after_trying(best / 2)
        for ratio in 2**0.5, 2**0.25, 2**0.125:
            best = best_after_trying(best / ratio, best * ratio)
        tried, mean_errors = np.array(sorted(errors.items())).T
        self.cv_results_ = {"bandwidth": tried, "mean_squared_error": mean_errors}
        return float(best)


def _dense(X: Checked) -> Matrix:
    """A centred column has no zeros, so there is nothing to gain from keeping X sparse."""
    require_memory(32.0 * X.shape[0] * X.shape[1], "A local fit", "Use fewer rows or columns.")
    return np.asarray(X.toarray() if sparse.issparse(X) else X)
