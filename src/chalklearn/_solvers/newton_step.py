"""Newton's step Δ, which minimises the quadratic model g·Δ + ½ Δᵀ H Δ, plus any L1 penalty.

If H is small enough to form, Δ comes from Cholesky's factorisation, or under an L1 penalty from
coordinate descent on H. If it is too large, Δ comes from conjugate gradients on products H v, or
under an L1 penalty from coordinate descent on a working set of the columns of A.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import islice

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn._solvers.cholesky import cholesky_solver
from chalklearn._solvers.conjugate_gradients import conjugate_gradients
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.objective import Objective, Point, inner
from chalklearn._solvers.proximal_newton_step import WorkingSetSteps, step_from_hessian

_MAX_DENSE_COLUMNS, _MAX_SPARSE_COLUMNS = 1024, 256
_MAX_JOINT_PARAMETERS = 256
_MAX_CONJUGATE_STEPS = 1000
_COLUMNS_PER_PRODUCT, _FEW_PRODUCTS = 2, 16
_SAMPLE_ROWS, _ROWS_PER_COLUMN = 8192, 200
Preconditioner = Callable[[Matrix], Matrix]  # R -> M⁻¹ R, for some M that is close to H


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
        self._n_products = 0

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
            H, g = self.loss.hessian(point.P, stride), point.gradient.ravel()
            H[np.diag_indices_from(H)] += l2.repeat(K)
            return -cholesky_solver(H)(g).reshape(width, K)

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
        stride = self.loss.n_rows // max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * self.loss.shape[0])
        return stride | 1 if stride >= 3 and self.forms_blocks else 1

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
        return self._block_inverse or self._diagonal_preconditioner(P)

    def _block_preconditioner(self, P: Matrix, stride: int) -> Preconditioner:
        """M is the block diagonal of H, with one block H_kk for each score.

        Adding one vector to every score's parameters does not change a softmax, so the mean over
        the scores is subtracted from the result.
        """
        blocks = self.loss.hessian_blocks(P, stride)
        inverses = [cholesky_solver(H + np.diag(self.penalty.l2[:, 0])) for H in blocks]

        def precondition(R: Matrix) -> Matrix:
            V = np.column_stack([inverse(r) for inverse, r in zip(inverses, R.T, strict=True)])
            return np.asarray(V - V.mean(axis=1, keepdims=True))

        return precondition

    def _diagonal_preconditioner(self, P: Matrix) -> Preconditioner:
        """M is what H would be if the centred columns were uncorrelated, so units do not matter."""
        (total, moments), l2 = self.loss.curvature_moments(P), self.penalty.l2
        first, second = moments[:, :, None]
        inverse_total = self.loss.A.constant / (total + l2[-1] + np.finfo(float).tiny)
        mean = first * inverse_total
        diagonal = np.maximum(second - mean * first, 1e-12 * second) + l2[:-1]
        inverse_diagonal = 1 / np.where(diagonal > 0, diagonal, np.inf)

        def precondition(R: Matrix) -> Matrix:
            V = np.empty(R.shape)
            np.multiply(R[:-1] - mean * R[-1], inverse_diagonal, out=V[:-1])
            V[-1] = R[-1] * inverse_total - np.einsum("j,jk", mean[:, 0], V[:-1])
            return V

        return precondition
