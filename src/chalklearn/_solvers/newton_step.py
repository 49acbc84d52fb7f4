"""Newton's step Δ, which minimises the quadratic model g·Δ + ½ Δᵀ H Δ, plus any L1 penalty.

If H is small enough to form, Δ comes from Cholesky's factorisation, or under an L1 penalty from
coordinate descent on H. If it is too large, Δ comes from conjugate gradients on products H v, or
under an L1 penalty from coordinate descent on a working set of the columns of A.
"""

from functools import cached_property
from typing import NamedTuple

from chalklearn._core.types import Matrix
from chalklearn._solvers.bfgs import bfgs_update
from chalklearn._solvers.cholesky import Solve, cholesky_solver
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Objective, Point
from chalklearn._solvers.proximal_newton_step import WorkingSetSteps, step_from_hessian
from chalklearn._solvers.truncated_newton_step import ConjugateSteps

_MAX_DENSE_COLUMNS, _MAX_SPARSE_COLUMNS = 1024, 256
_MAX_JOINT_PARAMETERS = 256
_SAMPLE_ROWS, _ROWS_PER_COLUMN = 8192, 200
_LEAST_SHARE, _LARGE_SAMPLE = 1 / 9, 2**24  # of the rows, unless that is more entries than this
_SMALL_MOVE = 0.05  # the share by which f may fall before an estimate of H is out of date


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
        self._estimate: _Estimate | None = None

    def solve(self, point: Point, stride: int, precision: float, goal: float = 0.0) -> Matrix:
        """Return the step Δ from this point.

        A direct method estimates H from every stride-th row. An iterative method uses all the
        rows, and stops at the relative `precision`. Coordinate descent also stops once its gains
        are small beside `goal`, which is the predicted decrease that would end the fit.
        """
        if self.penalty.has_l1:
            if self._uses_working_sets(stride):
                return self._working_set_steps.solve(point, precision, goal)
            return step_from_hessian(self._hessian(point, stride), self.penalty, point)
        if self.forms_hessian:
            return -self._inverse(point, stride)(point.gradient.ravel()).reshape(self.loss.shape)
        return self._conjugate_steps.solve(point, stride, precision)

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
            H, l2 = self._hessian(point, stride), self.penalty.l2.repeat(self.loss.shape[1])
            solve, first_value = cholesky_solver(H, l2), point.value
        if stride > 1 and not self.penalty.is_zero:
            self._estimate = _Estimate(solve, stride, first_value, point)
        return solve

    def _hessian(self, point: Point, stride: int) -> Matrix:
        """Return the loss's H from a sample, or from all the rows if that misses a rare column.

        The coefficient of such a column would have no curvature, and so no step.
        """
        H = self.loss.hessian(point.P, stride)
        if stride > 1:
            is_flat = H.diagonal().reshape(self.loss.shape) + self.penalty.l2 == 0
            is_in_use = (abs(point.gradient) > self.penalty.l1) | (point.Theta != 0)
            if (is_flat & is_in_use).any():
                return self.loss.hessian(point.P)
        return H

    def _uses_working_sets(self, stride: int) -> bool:
        """They need the columns of A, which a loss that is summed on other machines lacks."""
        is_large = stride == 1 and self.loss.shape[0] * self.loss.shape[1] > _MAX_JOINT_PARAMETERS
        return not self.forms_hessian or (is_large and isinstance(self.loss, LinearLoss))

    @cached_property
    def _working_set_steps(self) -> WorkingSetSteps:
        return WorkingSetSteps(self.loss, self.penalty)

    @cached_property
    def _conjugate_steps(self) -> ConjugateSteps:
        return ConjugateSteps(self.loss, self.penalty.l2, self.forms_blocks)
