"""Newton's method, which minimises a convex f(Θ) by minimising one quadratic model after another.

The steps are numbered as in Li Hang's algorithm B.1.

1. Choose a starting point Θ.
2. Compute the gradient g. `objective.at` returns it together with f.
3. Stop if g is small.
4. Compute the Hessian H, and solve H Δ = -g for the step Δ.
5. Set Θ <- Θ + Δ. Far from the minimum a whole step can overshoot, so we halve it until f falls.
6. Return to step 2.

The book's test in step 3 is on ‖g‖, which depends on the units of X. Ours is on gᵀ H⁻¹ g = -g·Δ,
which does not. This is the squared Newton decrement. We call it the predicted decrease, because the
gradient predicts that the step lowers f by that much. (The quadratic model predicts half of it.)
It needs Δ, so we make the test after steps 4 and 5.

Under an L1 penalty, step 4 minimises the quadratic model plus the penalty. This is the proximal
Newton method, and the other steps are the same.
"""

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point, Result

ROUGH_TOL, MAX_ROUGH_STEPS = 0.1, 10  # for a fit that is only the start of another
_ROUNDING = 1e-14  # the relative rounding error of f
_TINY_STEP = 1e-8  # a predicted decrease, as a share of f, that the quadratic model gets right


def newton(
    objective: Objective, start: Point, tol: float, max_iter: int, report: Progress,
    stride: int | None = None,
) -> Result:  # fmt: skip
    """Iterate until a step's predicted decrease is at most tol² times f.

    With many rows, H is estimated from every `stride`-th row, and that sample grows if progress is
    slow. The gradient is always exact, and so the minimum is too. Where Δ is found by iteration,
    more precision is asked of it as the minimum comes nearer. The method has stalled if no step
    lowers f by more than rounding error. It then ends, and a looser test says if it has converged.
    """
    system = NewtonSystem(objective)
    point, stride = start, stride or system.sampling_stride()  # steps 1 and 2
    loss_curve: list[float] = []
    step, last_decrease, last_fall = np.zeros(start.Theta.shape), np.inf, 0.0
    has_converged = has_stalled = False
    while len(loss_curve) < max_iter and not (has_converged or has_stalled):
        size_of_f = max(point.value, objective.loss.least_size(not objective.penalty.is_zero))
        precision = min(max((abs(last_decrease) / size_of_f) ** 0.25, 0.02), 0.3)
        step = system.solve(point, stride, precision, tol**2 * size_of_f)  # step 4
        decrease = objective.predicted_decrease(point, step)
        is_tiny = 0 < decrease <= min(min(tol**2, _TINY_STEP) * size_of_f, last_decrease / 8)
        if is_tiny and _may_predict(objective, last_fall, last_decrease):
            new: Point | None = _predicted_minimum(point, step, decrease)  # step 5
        else:
            new = _line_search(objective, point, step, decrease, 60 if stride == 1 else 1)
        if stride > 1 and (new is None or decrease > last_decrease / 8):
            stride = max(stride // 4, 1)  # the sample's Hessian is too far from that of all rows
            if new is None:
                continue
        gains_nothing = new is None or new.value >= point.value or decrease <= _ROUNDING * size_of_f
        has_stalled = new is None or (gains_nothing and decrease >= last_decrease)
        has_converged = is_small_decrease(decrease, size_of_f, tol, has_stalled)  # step 3
        last_decrease, last_fall = decrease, point.value - (new or point).value
        point = new or point  # step 6: the new point holds its g
        loss_curve.append(point.value)
        report.advance(point.Theta, loss=point.value)
    return Result(point, loss_curve, has_converged, step)


def is_small_decrease(decrease: float, size_of_f: float, tol: float, has_stalled: bool) -> bool:
    return bool(abs(decrease) <= (1e-10 if has_stalled else max(tol**2, 1e-24)) * size_of_f)


def _line_search(
    objective: Objective, point: Point, step: Matrix, decrease: float, max_trials: int
) -> Point | None:
    """Halve the step until f falls by a share of the predicted decrease (Armijo's condition).

    Return the new point, or None if none of the trials does so.
    """
    for n_halvings in range(max_trials):
        length = 0.5**n_halvings
        trial = objective.at(point.Theta + length * step)
        if trial.value <= point.value * (1 + _ROUNDING) - 1e-4 * length * decrease:
            return trial
    return None


def _may_predict(objective: Objective, last_fall: float, last_decrease: float) -> bool:
    """Return whether the quadratic model has just been right, and can be trusted for one more step.

    An L1 term is not smooth. With no penalty, the standard errors need P at the minimum itself.
    """
    loss, penalty = objective
    was_right = 0.45 * last_decrease < last_fall < 0.55 * last_decrease
    return was_right and loss.is_smooth and not (penalty.has_l1 or penalty.is_zero)


def _predicted_minimum(point: Point, step: Matrix, decrease: float) -> Point:
    """Take a tiny last step without a pass over the rows. P is left as it was before the step."""
    return Point(point.Theta + step, point.value - decrease / 2, np.zeros(step.shape), point.P)
