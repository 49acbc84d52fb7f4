"""What the linear models share: their input, and their scores x·coef_ + intercept_."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from chalklearn._core.checks import (
    check_finite_table,
    check_is_fitted,
    check_numbers,
    check_table,
    check_table_and_target,
    check_weights,
    refuse_no_weight,
)
from chalklearn._core.plain_input import is_finite, is_plain_vector
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Checked, Matrix, Table, Vector
from chalklearn._numerics.scores import linear_scores


class Sample(NamedTuple):
    """The rows of a regression. Y is float64, with a column for each target."""

    X: Checked
    Y: Matrix
    weights: Vector | None

    def rows(self, chosen: Any) -> "Sample":
        weights = None if self.weights is None else self.weights[chosen]
        return Sample(self.X[chosen], self.Y[chosen], weights)

    def all_weights(self) -> Vector:
        return np.ones(len(self.Y)) if self.weights is None else self.weights


def read_sample(
    estimator: Any, X: Table, y: ArrayLike, weights: ArrayLike | None, *, reset: bool = True
) -> tuple[Sample, bool]:
    """Return the checked rows, and whether y was a vector. X may still hold NaN or infinity."""
    X, y = check_table_and_target(estimator, X, y, reset=reset, lazily=True)
    if not is_plain_vector(y, X.shape[0]):
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    Y = np.ascontiguousarray(y, np.float64)
    w = check_weights(weights, len(Y), "sample_weight")
    if reset:
        refuse_no_weight(w)
    return Sample(X, Y.reshape(len(Y), -1), w), Y.ndim == 1


class LinearModel(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _scores(self, X: Table) -> Matrix:
        """Return X coef_ᵀ + intercept_, with a column for each row of coef_."""
        check_is_fitted(self, "coef_")
        X = check_table(self, X, reset=False, lazily=True)
        W, b = self._weights_and_intercepts()
        Z = linear_scores(X, W, b, self.n_jobs)
        # A NaN in X shows in Z, unless a zero coefficient has let BLAS skip it.
        if not (np.isfinite(Z).all() and W.all()):
            check_finite_table(X)
            if not np.isfinite(Z).all():
                raise ValueError(f"X is too large for {Z.dtype}, or coef_ is not finite.")
        return Z

    def _weights_and_intercepts(self) -> tuple[Matrix, Vector]:
        """Return coef_ᵀ, with a column for each score, and an intercept for each of them."""
        W, b = np.atleast_2d(self._dense_coef()).T, np.ravel(self.intercept_)
        return W, b.repeat(W.shape[1]) if len(b) == 1 < W.shape[1] else b

    def _dense_coef(self) -> Any:
        refuse_damaged(self.coef_, "coef_")
        return self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_

    def _checked_theta(self, scores: tuple[int, ...]) -> Matrix:
        """Return coef_ᵀ on top of intercept_, which must have the shape `scores`."""
        W = check_numbers(self._dense_coef(), (*scores, self.n_features_in_), np.float64, "coef_")
        b = check_numbers(self.intercept_, scores, np.float64, "intercept_")
        return np.ascontiguousarray(np.vstack([np.atleast_2d(W).T, b]))

    def _keep_coefficients(self, coef: Array, intercept: Array, dtype: Any) -> None:
        with np.errstate(over="ignore"):
            self.coef_: Any = coef.astype(dtype, order="F")
            self.intercept_: Any = intercept.astype(dtype)
        if not (is_finite(self.coef_) and is_finite(self.intercept_)):
            raise ValueError(f"The coefficients are too large for {dtype}. Rescale X or y.")


class LinearRegressor(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    def predict(self, X: Table) -> Array:
        """Return X coef_ᵀ + intercept_."""
        Z = self._scores(X)
        return Z[:, 0] if np.ndim(self.coef_) == 1 else Z

    def _keep_solution(self, W: Matrix, b: Vector, dtype: Any, is_vector: bool) -> None:
        """Store W, which has a column for each target. `is_vector` says that y was a vector."""
        self._keep_coefficients(W.T, b, dtype)
        if is_vector:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        if not self.fit_intercept:
            self.intercept_ = 0.0
