"""Newton's step: the minimum of the objective's quadratic model, Δ = -H⁻¹ g.

With few parameters H is formed and factorised. With many, conjugate gradients find Δ from
products H v. Where there are many rows, H is estimated from every `stride`-th.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn.linear_model._cholesky import inverse_of
from chalklearn.linear_model._columns import Columns, columns_of, step_by_columns
from chalklearn.linear_model._coordinate import step_by_hessian
from chalklearn.linear_model._objective import Objective, Point, inner

_MOST_DENSE_COLUMNS, _MOST_SPARSE_COLUMNS = 1024, 256
_MOST_JOINT_PARAMETERS = 256
_MOST_CONJUGATE_STEPS = 1000
_COLUMNS_PER_PRODUCT, _FEW_PRODUCTS = 2, 16


class Steps:
    def __init__(self, objective: Objective) -> None:
        self.objective, likelihood = objective, objective.likelihood
        (width, K), is_sparse = likelihood.shape, likelihood.is_sparse
        most = _MOST_SPARSE_COLUMNS if is_sparse else _MOST_DENSE_COLUMNS
        self.has_blocks = width <= min(most, max(2 * likelihood.n_rows, _MOST_SPARSE_COLUMNS))
        most_joint = _MOST_JOINT_PARAMETERS * (4 if objective.l1.any() else 1)
        self.has_hessian = self.has_blocks and (K == 1 or width * K <= most_joint)
        self._blocks: Callable[[Matrix], Matrix] | None = None
        self._n_products = 0

    def step(self, point: Point, stride: int, precision: float) -> Matrix:
        """Return the step, to within a share `precision` where it is found by iterating."""
        objective, shape = self.objective, point.Theta.shape
        if self.has_hessian:
            H = objective.likelihood.hessian(point.P, stride)
            H[np.diag_indices_from(H)] += objective.l2.repeat(shape[1])
            if objective.l1.any():
                return step_by_hessian(objective, point, H)
            return -inverse_of(H)(point.gradient.ravel()).reshape(shape)
        if objective.l1.any():
            return step_by_columns(objective, point, self._columns, precision)

        def times(V: Matrix) -> Matrix:
            self._n_products += 1
            return np.asarray(objective.likelihood.hessian_times(point.P, V) + objective.l2 * V)

        return conjugate_gradients(times, self._guess(point, stride), -point.gradient, precision)

    def _guess(self, point: Point, stride: int) -> Callable[[Matrix], Matrix]:
        """Blocks save products, and are made anew once as much has been spent on products."""
        (width, _), n_rows = point.Theta.shape, self.objective.likelihood.n_rows
        price = width / _COLUMNS_PER_PRODUCT * (1 / stride + width / n_rows)
        if self.has_blocks and (self._n_products >= price or price < _FEW_PRODUCTS):
            self._blocks, self._n_products = self._block_inverse(point, stride), 0
        return self._blocks or self._diagonal_inverse(point)

    @cached_property
    def _columns(self) -> Columns:
        return columns_of(self.objective.likelihood)

    def _block_inverse(self, point: Point, stride: int) -> Callable[[Matrix], Matrix]:
        """Guess H⁻¹ by leaving out the terms that join two classes."""
        blocks = self.objective.likelihood.hessian_blocks(point.P, stride)
        inverses = [inverse_of(H + np.diag(self.objective.l2[:, 0])) for H in blocks]
        return lambda R: _balanced(
            np.column_stack([f(r) for f, r in zip(inverses, R.T, strict=True)])
        )

    def _diagonal_inverse(self, point: Point) -> Callable[[Matrix], Matrix]:
        """Guess H⁻¹ as if the centred columns were uncorrelated. Units then do not matter."""
        likelihood, l2 = self.objective.likelihood, self.objective.l2
        total, sums = likelihood.curvature_sums(point.P)
        linear, square = sums[:, :, None]
        per_total = likelihood.constant / (total + l2[-1] + np.finfo(float).tiny)
        mean = linear * per_total
        diagonal = np.maximum(square - mean * linear, 1e-12 * square) + l2[:-1]
        per_diagonal = 1 / np.where(diagonal > 0, diagonal, np.inf)

        def guess(R: Matrix) -> Matrix:
            V = np.empty(R.shape)
            np.multiply(R[:-1] - mean * R[-1], per_diagonal, out=V[:-1])
            V[-1] = R[-1] * per_total - np.einsum("j,jk", mean[:, 0], V[:-1])
            return V

        return guess


def _balanced(V: Matrix) -> Matrix:
    """Adding one vector to every class's parameters changes no probability, so never do it."""
    return np.asarray(V - V.mean(axis=1, keepdims=True))


def conjugate_gradients(
    times: Callable[[Matrix], Matrix],
    guess: Callable[[Matrix], Matrix],
    B: Matrix,
    precision: float,
) -> Matrix:
    """Solve H X = B, given V -> H V and a `guess` at R -> H⁻¹ R (Hestenes and Stiefel, 1952)."""
    X, R = np.zeros(B.shape), B.copy()
    D = guess(R)
    size = inner(R, D)
    enough = precision**2 * size
    for _ in range(_MOST_CONJUGATE_STEPS):
        if not size > enough:
            break
        HD = times(D)
        if not (curvature := inner(D, HD)) > 0:
            break
        X += size / curvature * D
        R -= size / curvature * HD
        G = guess(R)
        size, before = inner(R, G), size
        D = G + size / before * D
    return X
