"""A quasi-Newton method that starts from a Hessian H of the loss at some point nearby.

Forming H costs as much as many gradients, and along a path it changes slowly.

1. Factorise H plus the penalty's λ₂.
2. Find the step Δ = -H⁻¹ g, with H⁻¹ corrected by the BFGS update for each step since step 1.
3. If Δ should leave less than tol² times f to gain, take it without a pass over the rows, and stop.
4. Take Δ, halving it until f falls, and return to step 2. But if the steps that remain, at the rate
   so far, would cost more than a Hessian, form H afresh, and return to step 1.
"""

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.bfgs import bfgs_update
from chalklearn._solvers.cholesky import Solve, cholesky_solver
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point

_MAX_PARAMETERS, _PARAMETERS_PER_GRADIENT = 1024, 32
_FRESH_STEPS = 3  # how many it takes to finish from a fresh Hessian, or to judge an old one
_QUIET = Progress(is_shown=False)


class KeptHessian:
    """The Hessian of the loss alone, estimated from every stride-th row, or None if it is stale."""

    def __init__(self, objective: Objective) -> None:
        system, size = NewtonSystem(objective), int(np.prod(objective.loss.shape))
        self.can_be_formed = system.forms_blocks and size <= _MAX_PARAMETERS
        self.stride = system.sampling_stride()
        self.cost = 1 + size / _PARAMETERS_PER_GRADIENT / self.stride  # in gradients
        self.H: Matrix | None = None
        self.has_been_slow = False

    def solver(self, objective: Objective, point: Point) -> Solve:
        if self.H is None:
            self.H = objective.loss.hessian(point.P, self.stride)
        return cholesky_solver(self.H, objective.penalty.l2.repeat(point.Theta.shape[1]))


def quasi_newton(
    objective: Objective, point: Point, kept: KeptHessian, tol: float, max_iter: int
) -> tuple[Point, Matrix | None, int]:
    """Return the last point, the optimum or None if it was not reached, and the number of steps."""
    solve, last_decrease = kept.solver(objective, point), 0.0  # step 1
    decreases: list[float] = []  # since step 1
    for n_iter in range(1, max_iter + 1):
        g = point.gradient.ravel()
        step = _without_shift(-solve(g).reshape(point.Theta.shape))  # step 2
        decrease = -float(g @ step.ravel())
        rate = decrease / last_decrease if last_decrease else 0.0
        left = decrease * (min(10 * rate, 1) or 1)  # allowing for a rate ten times as slow
        if 0 <= left <= (enough := max(tol**2, 1e-24) * point.value):  # step 3
            return point, point.Theta + step, n_iter
        trials = (objective.at(point.Theta + step / 2**k) for k in range(5))  # step 4
        new = next((trial for trial in trials if trial.value < point.value), None)
        _QUIET.advance()  # which hears of a cancellation
        if new is None:
            kept.H, kept.stride = None, max(kept.stride // 4, 1)
            return point, None, n_iter
        decreases.append(decrease)
        if _steps_left(decreases, enough) > kept.cost + _FRESH_STEPS:
            kept.H, kept.has_been_slow, decreases = None, True, []
            solve = kept.solver(objective, new)
        else:
            solve = bfgs_update(solve, point, new)
        point, last_decrease = new, decrease
    return point, None, max_iter


def _steps_left(decreases: list[float], enough: float) -> float:
    """Return when the predicted decrease will reach `enough`, if it keeps falling at its rate."""
    if len(decreases) < _FRESH_STEPS:
        return 0.0
    fall_per_step = np.log(decreases[-_FRESH_STEPS] / decreases[-1]) / (_FRESH_STEPS - 1)
    return float(np.log(decreases[-1] / enough) / max(fall_per_step, 0.2))


def _without_shift(step: Matrix) -> Matrix:
    """Adding one vector to every score changes no softmax, and so H says nothing of it."""
    return step if step.shape[1] == 1 else step - step.mean(axis=1, keepdims=True)
