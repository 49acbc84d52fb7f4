"""The optima of logistic regression under one penalty after another, from the strongest down.

1. Start from the optimum under the last penalty. The loss and its gradient there are known, so
   changing the penalty takes no pass over the rows.
2. Find Newton's step from the Hessian H that is at hand. If it predicts a small enough decrease,
   take it and stop.
3. Take the step, and correct H by the change in the gradient (the BFGS update). If the loss has
   changed much since H was computed, or progress is slow, compute H again. Return to step 2.

If H is too large to form, or a step fails, `newton` finishes the work.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.cholesky import cholesky_solver
from chalklearn._solvers.newton import newton
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point, inner
from chalklearn._solvers.penalty import Penalty
from chalklearn.linear_model._parameters import uncentred

_MAX_STEPS = 20
_STALE = 1.3  # the factor by which the loss may change before H is computed again
_QUIET = Progress(is_shown=False)


class Optimum(NamedTuple):
    coefficients: Matrix  # coef_ᵀ on top of intercept_
    n_iter: int
    has_converged: bool


def regularisation_path(
    first: Objective, point: Point, penalties: Iterable[Penalty], tol: float, max_iter: int
) -> Iterator[Optimum]:
    """Yield the optimum of the loss under each penalty, starting from a point of `first`."""
    objective, hessian = first, _RunningHessian(first)
    for penalty in penalties:
        point = _under(penalty, point, objective.penalty)  # step 1
        objective, Theta, n_iter = objective._replace(penalty=penalty), None, 0
        if hessian.can_be_formed and not (penalty.has_l1 or penalty.is_zero):
            point, Theta, n_iter = _quasi_newton(objective, point, hessian, tol, max_iter)
        has_converged = Theta is not None
        if Theta is None:
            point, curve, has_converged, _ = newton(
                objective, point, tol, max_iter - n_iter, _QUIET
            )
            Theta, n_iter = point.Theta, n_iter + len(curve)
        yield Optimum(uncentred(objective, Theta), n_iter, has_converged)


def _under(new: Penalty, point: Point, old: Penalty) -> Point:
    """Exchange the penalty in a point's value and gradient."""
    value = point.value - _size(old, point.Theta) + _size(new, point.Theta)
    return point._replace(value=value, gradient=point.gradient + (new.l2 - old.l2) * point.Theta)


def _size(penalty: Penalty, Theta: Matrix) -> float:
    return inner(penalty.l2 * Theta / 2 + penalty.l1 * np.sign(Theta), Theta)


class _RunningHessian:
    """The Hessian of the loss alone, which is kept from one step and one penalty to the next."""

    def __init__(self, objective: Objective) -> None:
        system = NewtonSystem(objective)
        self.can_be_formed, self.stride = system.forms_hessian, system.sampling_stride()
        self._H, self._loss_then = np.empty((0, 0)), 0.0

    def forget(self) -> None:
        self._loss_then = 0.0

    def step(self, objective: Objective, point: Point) -> Matrix:
        """Δ = -(H + λ₂)⁻¹ g"""
        loss = point.value - _size(objective.penalty, point.Theta)
        if not self._loss_then / _STALE < loss < self._loss_then * _STALE:
            self._H, self._loss_then = objective.loss.hessian(point.P, self.stride), loss
        H = self._H + np.diag(objective.penalty.l2.repeat(point.Theta.shape[1]))
        return -cholesky_solver(H)(point.gradient.ravel()).reshape(point.Theta.shape)

    def update(self, step: Matrix, gradient_change: Matrix) -> None:
        """H <- H + y yᵀ / s·y - Hs (Hs)ᵀ / s·Hs, so that H s = y for the step s and the change y"""
        s, y = step.ravel(), gradient_change.ravel()
        Hs = self._H @ s
        if min(s @ y, s @ Hs) > 0:
            self._H += np.outer(y, y / (s @ y)) - np.outer(Hs, Hs / (s @ Hs))


def _quasi_newton(
    objective: Objective, point: Point, hessian: _RunningHessian, tol: float, max_iter: int
) -> tuple[Point, Matrix | None, int]:
    """Return the last point, the optimum or None if it was not reached, and the number of steps."""
    last_decrease, n_iter = np.inf, 0
    while n_iter < min(max_iter, _MAX_STEPS):
        step = hessian.step(objective, point)  # step 2
        decrease = objective.predicted_decrease(point, step)
        if 0 <= decrease <= max(tol**2, 1e-24) * point.value:
            return point, point.Theta + step, n_iter + 1
        new = objective.at(point.Theta + step)  # step 3
        _QUIET.advance()  # which hears of a cancellation
        if not new.value < point.value:
            hessian.stride = max(hessian.stride // 4, 1)
            break
        hessian.update(step, new.gradient - point.gradient - objective.penalty.l2 * step)
        if decrease > last_decrease / 8:
            hessian.forget()
        point, last_decrease, n_iter = new, decrease, n_iter + 1
    hessian.forget()
    return point, None, n_iter
