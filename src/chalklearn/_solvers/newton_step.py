"""Newton's step Δ, which minimises the quadratic model g·Δ + ½ Δᵀ H Δ, plus any L1 penalty.

If H is small enough to form, Δ comes from Cholesky's factorisation, or under an L1 penalty from
coordinate descent on H. If it is too large, Δ comes from conjugate gradients on products H v, or
under an L1 penalty from coordinate descent on a working set of the columns of A.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._solvers.bfgs import bfgs_update
from chalklearn._solvers.cholesky import Solve, cholesky_solver
from chalklearn._solvers.conjugate_gradients import conjugate_gradients
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Objective, Point, inner
from chalklearn._solvers.proximal_newton_step import WorkingSetSteps, step_from_hessian

_MAX_DENSE_COLUMNS, _MAX_SPARSE_COLUMNS = 1024, 256
_MAX_JOINT_PARAMETERS = 256
_MAX_CONJUGATE_STEPS = 1000
_COLUMNS_PER_PRODUCT, _FEW_PRODUCTS = 2, 16
_SAMPLE_ROWS, _ROWS_PER_COLUMN = 8192, 200
_LEAST_SHARE, _LARGE_SAMPLE = 1 / 9, 2**24  # of the rows, unless that is more entries than this
_SMALL_MOVE = 0.05  # the share by which f may fall before an estimate of H is out of date
_WIDE_CURVATURE, _PRODUCTS_PER_DIAGONAL = 0.1, 24
Preconditioner = Callable[[Matrix], Matrix]  # R -> M⁻¹ R, for some M that is close to H


class _Estimate(NamedTuple):
    """H⁻¹ from a sample of the rows."""

    solve: Solve
    stride: int
    first_value: float  # f where it was formed
    point: Point  # where it was last used


class NewtonSystem:
    """Solves H Δ = -g in each iteration of one fit, by the method that suits the size of H.

    `forms_blocks` says whether H_kk, the Hessian in one score's parameters, is small enough to
    form, and `forms_hessian` whether the whole of H is.
    """

    def __init__(self, objective: Objective) -> None:
        self.loss, self.penalty = objective
        (width, K), is_sparse = self.loss.shape, self.loss.A.rows.is_sparse
        most = _MAX_SPARSE_COLUMNS if is_sparse else _MAX_DENSE_COLUMNS
        self.forms_blocks = width <= min(most, max(2 * self.loss.n_rows, _MAX_SPARSE_COLUMNS))
        most_joint = _MAX_JOINT_PARAMETERS * (4 if self.penalty.has_l1 else 1)
        self.forms_hessian = self.forms_blocks and (K == 1 or width * K <= most_joint)
        self._block_inverse: Preconditioner | None = None
        self._diagonal_inverse: Preconditioner | None = None
        self._n_products = self._diagonal_expiry = 0
        self._estimate: _Estimate | None = None

    def solve(self, point: Point, stride: int, precision: float, goal: float = 0.0) -> Matrix:
        """Return the step Δ from this point.

        A direct method estimates H from every stride-th row. An iterative method uses all the
        rows, and stops at the relative `precision`. Coordinate descent also stops once its gains
        are small beside `goal`, which is the predicted decrease that would end the fit.
        """
        l2, (width, K) = self.penalty.l2, self.loss.shape
        if self.penalty.has_l1:
            if self._uses_working_sets(stride):
                return self._working_set_steps.solve(point, precision, goal)
            return step_from_hessian(self.loss.hessian(point.P, stride), self.penalty, point)
        if self.forms_hessian:
            return -self._inverse(point, stride)(point.gradient.ravel()).reshape(width, K)

        def hessian_times(V: Matrix) -> Matrix:
            self._n_products += 1
            return np.asarray(self.loss.hessian_times(point.P, V) + l2 * V)

        M_inverse = self._preconditioner(point.P, stride)
        iterates = conjugate_gradients(hessian_times, -point.gradient, M_inverse, inner, precision)
        *_, last = islice(iterates, _MAX_CONJUGATE_STEPS + 1)
        return last.x

    def sampling_stride(self) -> int:
        """Return s such that every s-th row is enough to estimate H.

        It is odd, and so less likely to coincide with a period in the order of the rows.
        """
        n, width = self.loss.n_rows, self.loss.shape[0]
        affordable = min(int(_LEAST_SHARE * n), _LARGE_SAMPLE // width)
        stride = n // max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * width, affordable)
        return stride | 1 if stride >= 3 and self.forms_blocks else 1

    def _inverse(self, point: Point, stride: int) -> Solve:
        """Return g -> H⁻¹ g.

        Near the minimum, H changes by less than a sample's error. So an estimate from a sample is
        kept, and corrected by what each step shows of the curvature on all the rows. With no
        penalty it is not, since only a true Newton step shows whether the minimum is at infinity.
        """
        last = self._estimate
        if last and last.stride == stride and point.value > (1 - _SMALL_MOVE) * last.first_value:
            solve, first_value = bfgs_update(last.solve, last.point, point), last.first_value
        else:
            H, l2 = self.loss.hessian(point.P, stride), self.penalty.l2.repeat(self.loss.shape[1])
            solve, first_value = cholesky_solver(H, l2), point.value
        if stride > 1 and not self.penalty.is_zero:
            self._estimate = _Estimate(solve, stride, first_value, point)
        return solve

    def _uses_working_sets(self, stride: int) -> bool:
        """They need the columns of A, which a loss that is summed on other machines lacks."""
        is_large = stride == 1 and self.loss.shape[0] * self.loss.shape[1] > _MAX_JOINT_PARAMETERS
        return not self.forms_hessian or (is_large and isinstance(self.loss, LinearLoss))

    @cached_property
    def _working_set_steps(self) -> WorkingSetSteps:
        return WorkingSetSteps(self.loss, self.penalty)

    def _preconditioner(self, P: Matrix, stride: int) -> Preconditioner:
        """Return the block preconditioner if it is worth its cost, and else the diagonal one.

        Forming the blocks costs as much as `cost` products H v. Unless that is little, it is done
        only when conjugate gradients has made that many since the last time.
        """
        width = self.loss.shape[0]
        cost = width / _COLUMNS_PER_PRODUCT * (1 / stride + width / self.loss.n_rows)
        if self.forms_blocks and (self._n_products >= cost or cost < _FEW_PRODUCTS):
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
        inverses = [cholesky_solver(H, self.penalty.l2.ravel()) for H in blocks]

        def precondition(R: Matrix) -> Matrix:
            V = np.column_stack([inverse(r) for inverse, r in zip(inverses, R.T, strict=True)])
            return np.asarray(V - V.mean(axis=1, keepdims=True))

        return precondition

    def _diagonal_preconditioner(self, P: Matrix) -> Preconditioner:
        """M is what H would be if the centred columns were uncorrelated, so units do not matter.

        With more columns than rows, most directions have no curvature but the penalty's. M is then
        nearer to H if the loss counts for less in it.
        """
        (total, moments), l2 = self.loss.curvature_moments(P), self.penalty.l2.ravel()
        if self.loss.shape[0] > self.loss.n_rows:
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
