"""Least squares on a sparse table too wide to factor, from its products with vectors."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

from chalklearn._core.checks import check_finite_table
from chalklearn._core.types import Checked, Matrix, Vector
from chalklearn._numerics.scores import linear_scores
from chalklearn.linear_model._base import Sample, centre_full_columns

MOST_FACTORED_COLUMNS = 1000
_OUT_OF_ITERATIONS = 7  # LSMR's code


class Iterated(NamedTuple):
    w: Vector
    b: float
    n_iter: int
    has_converged: bool
    is_unique: bool


def is_wide_and_sparse(X: Any) -> bool:
    return bool(sparse.issparse(X) and X.shape[1] > MOST_FACTORED_COLUMNS)


class Centred:
    """A = √w (X - mean), which is dense, applied to vectors without being formed."""

    def __init__(self, sample: Sample, fit_intercept: bool, n_jobs: int | None) -> None:
        check_finite_table(sample.X)
        weights, d = sample.all_weights(), sample.X.shape[1]
        self.X = sample.X.astype(np.float64, copy=False)
        self.origin: Vector = np.zeros(d)
        if fit_intercept:
            self.X, self.origin = centre_full_columns(self.X)
        self.XT, self.root, self.n_jobs = self.X.T.tocsr(), np.sqrt(weights), n_jobs
        self.mean = self._product(self.XT, weights) / weights.sum() * fit_intercept
        with np.errstate(over="ignore", invalid="ignore"):
            squares = self._product(self.XT.power(2), weights)
            self.squares = np.maximum(squares - weights.sum() * self.mean**2, 1e-12 * squares)
        if not np.isfinite(self.squares).all():
            raise ValueError("X is too large to square in float64. Rescale it.")
        self.y_mean = np.average(sample.Y, axis=0, weights=weights) * fit_intercept
        self.Y: Matrix = self.root[:, None] * (sample.Y - self.y_mean)

    def times(self, w: Vector) -> Vector:
        return np.asarray(self.root * (self._product(self.X, w) - self.mean @ w))

    def transposed_times(self, r: Vector) -> Vector:
        return np.asarray(self._product(self.XT, self.root * r) - (self.root @ r) * self.mean)

    def _product(self, A: Checked, v: Vector) -> Vector:
        return linear_scores(A, v[:, None], np.zeros(1), self.n_jobs)[:, 0]


class Iteration(NamedTuple):
    """Solves one target at a time, on columns scaled to length 1 so that units do not matter."""

    A: Centred
    tolerance: float
    max_iter: int

    def solve(self, target: int, alpha: float, positive: bool) -> Iterated:
        y, lengths = self.A.Y[:, target], np.sqrt(self.A.squares + alpha)
        units = np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
        method = self._bounded if positive else self._lsmr
        w, n_iter, has_converged = method(y, units, alpha)
        is_unique = bool(alpha or positive or (lengths.all() and len(y) > len(w)))
        if not (alpha or positive):
            w, is_changed = self._shortest(w, units)
            is_unique &= not is_changed
        b = self.A.y_mean[target] - (self.A.origin + self.A.mean) @ w
        return Iterated(w, b, max(n_iter, 1), has_converged, is_unique)

    def _lsmr(self, y: Vector, units: Vector, alpha: float) -> tuple[Vector, int, bool]:
        """min ‖[y 0] - [A √α I] w‖, over v = w / units"""
        n, d, root = len(y), len(units), np.sqrt(alpha)
        stacked = LinearOperator(
            (n + d, d),
            lambda v: np.append(self.A.times(units * v), root * units * v),
            lambda r: units * (self.A.transposed_times(r[:n]) + root * r[n:]),
            dtype=np.float64,
        )
        limits = {"atol": self.tolerance, "btol": self.tolerance, "maxiter": self.max_iter}
        v, reason, n_iter, *_ = lsmr(stacked, np.append(y, np.zeros(d)), conlim=0, **limits)
        return units * v, n_iter, reason != _OUT_OF_ITERATIONS

    def _shortest(self, w: Vector, units: Vector) -> tuple[Vector, bool]:
        """Unscaled and from zero, LSMR finds the shortest of the w that give the same fit."""
        fitted = self.A.times(w)
        shortest = self._lsmr(fitted, np.ones(len(w)), 0.0)[0]
        slack = np.sqrt(self.tolerance)
        if np.linalg.norm(self.A.times(shortest) - fitted) > slack * np.linalg.norm(fitted):
            return w, False
        gap, size = (np.square(x) @ self.A.squares for x in (shortest - w, w))
        return (shortest, True) if gap > slack * size else (w, False)

    def _bounded(self, y: Vector, units: Vector, alpha: float) -> tuple[Vector, int, bool]:
        """min ½ ‖y - A w‖² + ½ α ‖w‖² over w ≥ 0"""
        from scipy.optimize import Bounds, minimize

        size = np.linalg.norm(y) or 1.0

        def objective(v: Vector) -> tuple[float, Vector]:
            w = units * v
            r = self.A.times(w) - y / size
            return (r @ r + alpha * w @ w) / 2, units * (self.A.transposed_times(r) + alpha * w)

        limits = {"maxiter": self.max_iter, "maxfun": np.inf, "ftol": 0, "gtol": self.tolerance}
        start, bounds = np.zeros(len(units)), Bounds(0, np.inf)
        result = minimize(objective, start, (), "L-BFGS-B", True, bounds=bounds, options=limits)
        return size * units * result.x, result.nit, result.nit < self.max_iter
