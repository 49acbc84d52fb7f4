"""Newton's step where H is too large to form: conjugate gradients on products H v, cut short."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._solvers.cholesky import cholesky_solver
from chalklearn._solvers.conjugate_gradients import conjugate_gradients
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Point, inner

_MAX_CONJUGATE_STEPS = 1000
_COLUMNS_PER_PRODUCT, _FEW_PRODUCTS, _PRODUCTS_PER_DIAGONAL = 2, 16, 24
_WIDE_CURVATURE = 0.1
Preconditioner = Callable[[Matrix], Matrix]  # R -> M⁻¹ R, for some M that is close to H


class ConjugateSteps:
    """The steps of one fit, which share their preconditioners."""

    def __init__(self, loss: LinearLoss, l2: Matrix, forms_blocks: bool) -> None:
        self.loss, self.l2, self._forms_blocks = loss, l2, forms_blocks
        self._is_wide, self._Q = loss.shape[0] > loss.n_rows, None
        has_one_penalty = l2[0, 0] > 0 and (l2[:-1] == l2[0]).all()
        if has_one_penalty and not forms_blocks and isinstance(loss, LinearLoss) and loss.merged:
            self.loss, self._Q = loss.merged
            self.l2 = l2[-self.loss.shape[0] :]
        self._block_inverse: Preconditioner | None = None
        self._diagonal_inverse: Preconditioner | None = None
        self._n_products = self._diagonal_expiry = 0

    def solve(self, point: Point, stride: int, precision: float) -> Matrix:
        """Return Δ, to a relative `precision`.

        With merged columns, Δ is Q times their own step, plus a part that Q cannot reach. That part
        changes no score, so its only curvature is the penalty's λ, and it is -(g - Q Qᵀ g) / λ.
        """
        if (Q := self._Q) is None:
            return self._iterate(point.P, point.gradient, stride, precision)
        g, inverse_l2 = Q.T @ point.gradient, 1 / self.l2[0, 0]
        step = self._iterate(point.P, g, stride, precision)
        return np.asarray(Q @ step - inverse_l2 * (point.gradient - Q @ g))

    def _iterate(self, P: Matrix, g: Matrix, stride: int, precision: float) -> Matrix:
        def hessian_times(V: Matrix) -> Matrix:
            self._n_products += 1
            product = self.loss.hessian_times(P, V)
            product += self.l2 * V
            return product

        M_inverse = self._preconditioner(P, stride)
        iterates = conjugate_gradients(hessian_times, -g, M_inverse, inner, precision)
        *_, last = islice(iterates, _MAX_CONJUGATE_STEPS + 1)
        return last.x

    def _preconditioner(self, P: Matrix, stride: int) -> Preconditioner:
        """Return the block preconditioner if it is worth its cost, and else the diagonal one.

        Forming the blocks costs as much as `cost` products H v. Unless that is little, it is done
        only when conjugate gradients has made that many since the last time.
        """
        width = self.loss.shape[0]
        cost = width / _COLUMNS_PER_PRODUCT * (1 / stride + width / self.loss.n_rows)
        if self._forms_blocks and (self._n_products >= cost or cost < _FEW_PRODUCTS):
            self._block_inverse, self._n_products = self._block_preconditioner(P, stride), 0
        if self._block_inverse:
            return self._block_inverse
        if not self._diagonal_inverse or self._n_products >= self._diagonal_expiry:
            self._diagonal_inverse = self._diagonal_preconditioner(P)
            self._diagonal_expiry = self._n_products + _PRODUCTS_PER_DIAGONAL
        return self._diagonal_inverse

    def _block_preconditioner(self, P: Matrix, stride: int) -> Preconditioner:
        """M is the block diagonal of H, with one block H_kk for each score.

        Adding one vector to every score's parameters does not change a softmax, so the mean over
        the scores is subtracted from the result.
        """
        blocks = self.loss.hessian_blocks(P, stride)
        inverses = [cholesky_solver(H, self.l2.ravel()) for H in blocks]

        def precondition(R: Matrix) -> Matrix:
            V = np.array([inverse(r) for inverse, r in zip(inverses, R.T, strict=True)])
            return np.ascontiguousarray((V - V.sum(axis=0) / len(V)).T)

        return precondition

    def _diagonal_preconditioner(self, P: Matrix) -> Preconditioner:
        """M is what H would be if the centred columns were uncorrelated, so units do not matter.

        With more columns than rows, most directions have no curvature but the penalty's. M is then
        nearer to H if the loss counts for less in it.
        """
        (total, moments), l2 = self.loss.curvature_moments(P), self.l2.ravel()
        if self._is_wide:
            total, moments = _WIDE_CURVATURE * total, _WIDE_CURVATURE * moments
        first, second = moments
        inverse_total = float(self.loss.A.constant / (total + l2[-1] + np.finfo(float).tiny))
        mean = first * inverse_total
        diagonal = np.maximum(second - mean * first, 1e-12 * second) + l2[:-1]
        inverse_diagonal = 1 / np.where(diagonal > 0, diagonal, np.inf)

        def precondition(R: Matrix) -> Matrix:
            V = np.empty(R.shape)
            _divide_centred(R, mean, inverse_diagonal, inverse_total, V)
            return V

        return precondition


@kernel
def _divide_centred(
    R: Matrix, mean: Vector, inverse_diagonal: Vector, inverse_total: float, V: Matrix
) -> None:
    """v_j = (r_j - mean_j r_b) / diagonal_j, and for the intercept b, v_b = r_b / total - mean·v"""
    b = len(mean)
    for k in range(R.shape[1]):
        r_b, shift = R[b, k], 0.0
        for j in range(b):
            V[j, k] = (R[j, k] - mean[j] * r_b) * inverse_diagonal[j]
            shift += mean[j] * V[j, k]
        V[b, k] = r_b * inverse_total - shift
