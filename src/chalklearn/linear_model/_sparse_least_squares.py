"""Least squares and ridge on a sparse table too wide to factorise, from its products with vectors.

Ridge with fewer rows than columns uses conjugate gradients on the dual problem. Coefficients that
must be positive use SciPy's L-BFGS-B. Any other problem uses SciPy's LSMR.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

from chalklearn._core.checks import check_finite_table
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.merging import merged
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import sparse_affine
from chalklearn._solvers.conjugate_gradients import conjugate_gradients
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._kernels.row_products import RowProducts, n_blocks_for

MAX_FACTORED_COLUMNS = 1000
_OUT_OF_ITERATIONS = 7  # LSMR's code
_MAX_UNSCALED = 1e6  # a column's squared length over α, up to which it needs no scaling
_WELL_SCALED, _MARGIN = 1e3, 100  # above this ratio, the dual problem divides tol by the margin
_SAFETY = 1e4  # divides tol, where the residual does not bound the error of w


def is_wide_and_sparse(X: Any) -> bool:
    return bool(sparse.issparse(X) and X.shape[1] > MAX_FACTORED_COLUMNS)


class CentredSparse:
    """A = √weight (X - mean), which would be dense, applied to vectors without being formed.

    `squares` has the squared length of each column of A, and Y is √weight (Y - mean).
    """

    def __init__(self, sample: Sample, fit_intercept: bool, n_jobs: int | None) -> None:
        weights, (n, d) = sample.all_weights(), sample.X.shape
        self.root_weights, self.n_jobs = np.sqrt(weights), n_jobs
        self._shares = weights / weights.sum() * fit_intercept  # of each row in the mean
        self._blocks = row_blocks(n, 0, math.ceil(n / n_blocks_for(sample.X.nnz, d)))
        with np.errstate(over="ignore", invalid="ignore"):
            self.origin = typical_row(sample.X, weights) if fit_intercept else np.zeros(d)
            self.X = sparse_minus(sample.X, self.origin)
            self._rows = as_rows(self.X)
            self.mean = self._column_sums(self._shares)
            squares = self._column_sums(weights, of_squares=True)
            self.squares = np.maximum(squares - weights.sum() * self.mean**2, 1e-12 * squares)
        if not np.isfinite(self.squares).all():
            check_finite_table(sample.X)
            raise ValueError("X is too large to square in float64. Rescale it.")
        self.y_mean = np.average(sample.Y, axis=0, weights=weights) * fit_intercept
        self.Y: Matrix = self.root_weights[:, None] * (sample.Y - self.y_mean)

    def times(self, w: Vector) -> Vector:
        W, b = read_only(np.ascontiguousarray(w)[:, None]), read_only(np.array([-(self.mean @ w)]))
        Z = np.empty((len(self.root_weights), 1))

        def fill(block: slice) -> None:
            sparse_affine(self._rows, block.start, W, b, Z[block])

        parallel_map(fill, self._blocks, self.n_jobs)
        return np.asarray(self.root_weights * Z[:, 0])

    def transposed_times(self, r: Vector) -> Vector:
        sums = self._column_sums(self.root_weights * r)
        sums -= (self.root_weights @ r) * self.mean
        return sums

    def gram_times(self, p: Vector) -> Vector:
        """A Aᵀ p, with each centring done on a vector that has an entry for each row"""
        q = self.root_weights * p
        z = self._row_products.times(q - q.sum() * self._shares)
        return np.asarray(self.root_weights * (z - self._shares @ z))

    @cached_property
    def _row_products(self) -> RowProducts:
        return RowProducts(self._rows, self.n_jobs)

    def _column_sums(self, c: Vector, of_squares: bool = False) -> Vector:
        def of_block(block: slice) -> Vector:
            sums = np.zeros(len(self.origin))
            _add_rows(self._rows, block.start, read_only(c[block]), of_squares, sums)
            return sums

        return merged(of_block, self._blocks, self.n_jobs)


@kernel
def _add_rows(X: Rows, first: int, c: Vector, of_squares: bool, sums: Vector) -> None:
    """sums += Σ_i c_i x_i, or Σ_i c_i x_i², over the rows from `first` on"""
    for i in range(len(c)):
        start, stop = X.spans[first + i, 0], X.spans[first + i, 1]
        x, columns = X.values[start:stop], X.columns[start:stop]
        for p in range(len(x)):
            sums[np.uint32(columns[p])] += c[i] * (x[p] * x[p] if of_squares else x[p])


class IterativeSolver(NamedTuple):
    """Solves one target at a time, on columns scaled to length 1 so that units do not matter."""

    A: CentredSparse
    tol: float  # of the coefficients
    max_iter: int

    def solve(self, target: int, alpha: float, positive: bool) -> tuple[Any, ...]:
        """Return w, b, the number of iterations, whether they converged, and if w is unique."""
        y, lengths = self.A.Y[:, target], np.sqrt(self.A.squares + alpha)
        scales = np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
        longest = self.A.squares.max()
        if not positive and len(y) < len(scales) and longest < _MAX_UNSCALED * alpha:
            tol = self.tol if longest < _WELL_SCALED * alpha else self.tol / _MARGIN
            w, n_iter, has_converged = self._dual(y, alpha, tol)
        else:
            method = self._nonnegative if positive else self._lsmr
            w, n_iter, has_converged = method(y, scales, alpha)
        is_unique = bool(alpha or positive or (lengths.all() and len(y) > len(w)))
        if not (alpha or positive):
            w, is_changed = self._shortest(w, scales)
            is_unique &= not is_changed
        b = self.A.y_mean[target] - (self.A.origin + self.A.mean) @ w
        return w, b, max(n_iter, 1), has_converged, is_unique

    def _dual(self, y: Vector, alpha: float, tol: float) -> tuple[Vector, int, bool]:
        """w = Aᵀ c, where (A Aᵀ + α I) c = y, by conjugate gradients.

        A residual r leaves the fit within ‖r‖ of the solution's, and w within ‖r‖ / 2√α.
        """
        size = np.abs(y).max() or 1.0
        y, fit, K_p = y / size, np.zeros(len(y)), np.zeros(len(y))

        def times(p: Vector) -> Vector:
            nonlocal K_p  # c moves along p, so the fit A Aᵀ c moves along this
            K_p = self.A.gram_times(p)
            return K_p + alpha * p

        y_y = y @ y
        for n_iter, (c, r, step) in enumerate(conjugate_gradients(times, y)):
            fit += step * K_p
            w_w = c @ fit
            is_close = r @ r <= max(tol**2 * min(y_y, 4 * alpha * w_w), 1e-32 * y_y)
            if is_close or n_iter == self.max_iter:
                break
        return size * self.A.transposed_times(c), n_iter, bool(is_close)

    def _lsmr(self, y: Vector, scales: Vector, alpha: float) -> tuple[Vector, int, bool]:
        """min ‖[y 0] - [A √α I] w‖, solved for v = w / scales"""
        n, d, root = len(y), len(scales), np.sqrt(alpha)
        stacked = LinearOperator(
            (n + d, d),
            lambda v: np.append(self.A.times(scales * v), root * scales * v),
            lambda r: scales * (self.A.transposed_times(r[:n]) + root * r[n:]),
            dtype=np.float64,
        )
        tol = self.tol / _SAFETY
        limits = {"atol": tol, "btol": tol, "maxiter": self.max_iter}
        v, reason, n_iter, *_ = lsmr(stacked, np.append(y, np.zeros(d)), conlim=0, **limits)
        return scales * v, n_iter, reason != _OUT_OF_ITERATIONS

    def _shortest(self, w: Vector, scales: Vector) -> tuple[Vector, bool]:
        """Return the shortest w with the same fit, by unscaled LSMR, and whether it differs."""
        fitted = self.A.times(w)
        shortest = self._lsmr(fitted, np.ones(len(w)), 0.0)[0]
        slack = np.sqrt(self.tol / _SAFETY)
        if np.linalg.norm(self.A.times(shortest) - fitted) > slack * np.linalg.norm(fitted):
            return w, False
        gap, size = (np.square(x) @ self.A.squares for x in (shortest - w, w))
        return (shortest, True) if gap > slack * size else (w, False)

    def _nonnegative(self, y: Vector, scales: Vector, alpha: float) -> tuple[Vector, int, bool]:
        """min ½ ‖y - A w‖² + ½ α ‖w‖² over w ≥ 0"""
        from scipy.optimize import Bounds, minimize

        size = np.linalg.norm(y) or 1.0

        def objective(v: Vector) -> tuple[float, Vector]:
            w = scales * v
            r = self.A.times(w) - y / size
            return (r @ r + alpha * w @ w) / 2, scales * (self.A.transposed_times(r) + alpha * w)

        limits = {"maxiter": self.max_iter, "maxfun": np.inf, "ftol": 0, "gtol": self.tol / _SAFETY}
        start, bounds = np.zeros(len(scales)), Bounds(0, np.inf)
        result = minimize(objective, start, (), "L-BFGS-B", True, bounds=bounds, options=limits)
        return size * scales * result.x, result.nit, result.nit < self.max_iter
