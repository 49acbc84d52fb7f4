"""The function ½ ‖y - A θ‖² = ½ θᵀ H θ - b·θ + ½ ‖y‖², where H = Aᵀ A and b = Aᵀ y.

A tall A is summed up by H and b, after which its rows are not needed. For a wide A, H would be
larger than A, so only the entries that a working set needs are ever computed.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn._solvers.columns import add_combination, columns_of, dense_if_quicker
from chalklearn._solvers.coordinate_descent_by_columns import (
    ColumnQuadratic,
    with_one_score,
)


class FromGram(NamedTuple):
    H: Matrix
    b: Vector
    lengths: Vector  # of the columns of A
    target_length: float  # ‖y‖

    def slopes(self, theta: Vector) -> Vector:
        """H θ - b"""
        _add_rows(self.H, theta, slopes := -self.b)
        return slopes

    def squared_error(self, theta: Vector) -> float:
        """‖y - A θ‖²"""
        return max(float(self.target_length**2 + theta @ (self.slopes(theta) - self.b)), 0.0)

    def hessian(self, rows: Indices, columns: Indices) -> Matrix:
        return np.asarray(self.H[np.ix_(rows, columns)])


class FromRows(NamedTuple):
    """A is X - offsets, and row i has the weight w_i. X is in F order or CSC, and float64.

    The offsets are either all zero, or the columns' weighted means.
    """

    X: Any
    offsets: Vector
    weights: Vector  # which sum to 1
    y: Vector
    lengths: Vector  # of the columns of X
    target_length: float

    def slopes(self, theta: Vector) -> Vector:
        """Aᵀ diag(w) (A θ - y)"""
        r = self.weights * self._errors(theta)
        return np.asarray(self.X.T @ r - self.offsets * r.sum())

    def squared_error(self, theta: Vector) -> float:
        return float(self.weights @ self._errors(theta) ** 2)

    def hessian(self, rows: Indices, columns: Indices) -> Matrix:
        """Return one block of H = Aᵀ diag(w) A."""
        left, right = self.X[:, rows], self.X[:, columns]  # which are copies
        if not sparse.issparse(left):
            return np.asarray((left.T * self.weights) @ right)
        left.data *= self.weights[left.indices]
        products = (right.T @ dense_if_quicker(left)).T
        products = products.toarray() if sparse.issparse(products) else products
        return np.asarray(products - np.outer(self.offsets[rows], self.offsets[columns]))

    def by_columns(self, chosen: Indices) -> ColumnQuadratic:
        return with_one_score(columns_of(self.X, chosen), self.offsets[chosen] != 0, self.weights)

    def _errors(self, theta: Vector) -> Vector:
        used = np.flatnonzero(theta != 0)
        errors = -self.y - self.offsets[used] @ theta[used]
        add_combination(columns_of(self.X, used), theta[used], errors)
        return np.asarray(errors)


Quadratic = FromGram | FromRows


@kernel
def _add_rows(H: Matrix, theta: Vector, total: Vector) -> None:
    """total += H θ for a symmetric H. A zero in θ costs nothing."""
    for j in range(len(theta)):
        if theta[j]:
            add_multiple(theta[j], H[j], total)
