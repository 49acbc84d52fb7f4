"""The matrix A that is decomposed: a table X, dense or sparse, less its mean if it is centred."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from chalklearn._core.checks import check_finite_table
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Array, Checked, Matrix, Vector
from chalklearn._numerics.moments import Comoments, Moments, moments_of
from chalklearn.decomposition._linear_algebra import dense, gram, sparse

Operator = Callable[[Matrix], Matrix]


class DataMatrix:
    """Computes products with A, and keeps the statistics that it finds on the way.

    X's values need not have been checked. They are when the first statistic is computed.
    """

    def __init__(self, X: Checked, *, is_centred: bool, n_jobs: int | None) -> None:
        self.is_sparse, self.is_centred, self.n_jobs = issparse(X), is_centred, n_jobs
        self.X = sparse.in_float64(X) if self.is_sparse else X
        self.shape: tuple[int, int] = X.shape
        self.dtype = X.dtype
        self.comoments: Comoments | None = None  # known once `scatter` has been called
        self._has_float64_products = False

    @cached_property
    def moments(self) -> Moments:
        if self.comoments is not None:
            return self.comoments.of_columns()
        if self.is_sparse:
            return self._checked(sparse.column_moments(self.X))
        return self._checked(moments_of(self.X, None, self.n_jobs))

    @cached_property
    def centre(self) -> Vector:
        return self.moments.mean if self.is_centred else np.zeros(self.shape[1])

    @cached_property
    def squares(self) -> Vector:
        """The sum of squares of each column of A."""
        moments = self.moments
        if self.is_centred:
            return moments.scatter
        return self._in_range(moments.scatter + moments.weight * moments.mean**2)

    @property
    def max_rank(self) -> int:
        """Centred rows sum to zero, so one of them depends on the others."""
        return min(self.shape[0] - self.is_centred, self.shape[1])

    @property
    def quickest_type(self) -> Any:
        """float32 for a dense float32 X whose products will stay in its range, else float64."""
        return self.X.dtype if _suits_float32(self.squares) else np.float64

    def scatter(self, dtype: Any = np.float64) -> Comoments:
        """Return the comoments of X's columns, with the products of a dense X in `dtype`."""
        n, d = self.shape
        if self.comoments is not None and self._has_float64_products:
            return self.comoments
        self._has_float64_products = dtype == np.float64
        require_memory(32.0 * d * d, "The covariance matrix", "Ask for fewer components.")
        if self.is_sparse:
            X, mean = sparse.nearly_centred(self.X, self.moments)
            S = (X.T @ X).toarray("C") - n * np.outer(mean, mean)
            S[self.moments.scatter == 0] = S[:, self.moments.scatter == 0] = 0
            self.comoments = Comoments(float(n), self.moments.origin, self.moments.offset, S)
            return self.comoments
        comoments = gram.comoments(self.X, dtype, self.n_jobs)
        if dtype == np.float32 and not _suits_float32(comoments.scatter.diagonal()):
            return self.scatter(np.float64)
        self.comoments, self.moments = comoments, self._checked(comoments.of_columns())
        return comoments

    def gram_of_columns(self, dtype: Any) -> Matrix:
        """Return Aᵀ A."""
        S = self.scatter(dtype).scatter
        if self.is_centred:
            return S
        return self._in_range(S + self.shape[0] * np.outer(self.moments.mean, self.moments.mean))

    def gram_of_rows(self, dtype: Any) -> Matrix:
        """Return A Aᵀ."""
        require_memory(32.0 * self.shape[0] ** 2, "The Gram matrix", "Ask for fewer components.")
        if self.is_sparse:
            X = self._sparse_parts[0]
            return self._centre_rows(self._centre_rows((X @ X.T).toarray()).T)
        dtype = np.promote_types(dtype, self.quickest_type)
        return gram.gram_of_rows(self.X, self.centre, dtype, self.n_jobs)

    def times(self, W: Matrix) -> Matrix:
        """Return A W."""
        if self.is_sparse:
            return sparse.times(*self._sparse_parts, W, self.n_jobs)
        return dense.times(self.X, self.centre, W, self.n_jobs)

    def transposed_times(self, U: Matrix) -> Matrix:
        """Return Aᵀ U."""
        if self.is_sparse:
            U = self._centre_rows(U.T).T
            return sparse.times(self._transpose, np.zeros(len(U)), U, self.n_jobs)
        return dense.transposed_times(self.X, self.centre, U, self.n_jobs)

    def column_operator(self) -> Operator:
        """Return the map from Q to Q Aᵀ A."""
        if self.is_sparse:
            return sparse.NormalProduct(*self._sparse_parts, self.n_jobs)
        X = np.require(self.X, None, ["C", "A"])  # since it will be read many times
        return partial(dense.normal_product, X, self.centre, n_jobs=self.n_jobs)

    def row_operator(self) -> Operator:
        """Return the map from Q to Q A Aᵀ, for a sparse X."""
        product = sparse.NormalProduct(self._transpose, np.zeros(self.shape[0]), self.n_jobs)
        return lambda Q: self._centre_rows(product(self._centre_rows(Q)))

    def toarray(self) -> Matrix:
        require_memory(32.0 * self.shape[0] * self.shape[1], "The SVD", "Ask for fewer components.")
        A = dense.centred(self.X, self.centre)
        if self.is_centred:
            A -= A.mean(axis=0)  # the rounding error of the mean, which would add to the rank
        return A

    @cached_property
    def _sparse_parts(self) -> tuple[Checked, Vector]:
        if self.is_centred:
            return sparse.nearly_centred(self.X, self.moments)
        return self.X, self.centre

    @cached_property
    def _transpose(self) -> Checked:
        return self._sparse_parts[0].T.tocsr()

    def _centre_rows(self, Q: Matrix) -> Matrix:
        """Return Q J, where J subtracts the mean and so A = J X."""
        return Q - Q.mean(axis=1, keepdims=True) if self.is_centred else Q

    def _checked(self, moments: Moments) -> Moments:
        self._in_range(moments.scatter)
        return moments

    def _in_range(self, squares: Array) -> Array:
        if not squares.sum() < 1e300 or not np.isfinite(squares).all():
            check_finite_table(self.X)
            raise ValueError("X is too large to square in float64. Rescale it.")
        return squares


def _suits_float32(squares: Vector) -> bool:
    return bool(1e-20 < squares.max() < 1e30)
