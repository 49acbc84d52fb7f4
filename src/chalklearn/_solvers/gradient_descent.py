"""Gradient descent, with the penalty as a proximal step.

1. Choose a starting point Θ.
2. Compute the gradient g of the loss.
3. Set Θ <- Θ - η g for a learning rate η, and then shrink Θ by the penalty.
4. Stop if f has hardly changed, and otherwise return to step 2. Slow progress does not prove that
   the minimum is near, so we also require that a step of Newton's method would lower f by little.

Li Hang's algorithm A.1 finds each η by a line search. Here it is fixed.
"""

from collections.abc import Callable

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective, Point, Result
from chalklearn._solvers.penalty import proximal_step


def gradient_descent(
    objective: Objective, start: Point, rate: float, tol: float, max_iter: int, report: Progress,
    stochastic_pass: Callable[[Matrix, float], Matrix] | None = None,
) -> Result:  # fmt: skip
    """Iterate until f is above its minimum by at most tol times f.

    For stochastic gradient descent, stochastic_pass(Θ, η) takes steps 2 and 3 on one row after
    another, and returns the new Θ. Pass number k has the rate η / k. Newton's step is costly, so
    after it has failed the test, it is not computed again until k has grown by a tenth.
    """
    point, l2, l1 = start, objective.penalty.l2, objective.penalty.l1  # steps 1 and 2
    loss_curve: list[float] = []
    system, step, next_newton_test = NewtonSystem(objective), np.zeros(start.Theta.shape), 0.0
    for k in range(1, max_iter + 1):
        if stochastic_pass:
            Theta = stochastic_pass(point.Theta, rate / k)
        else:
            g = point.gradient - l2 * point.Theta  # of the loss alone
            Theta = point.Theta - rate * g  # step 3
            proximal_step(Theta, l2, l1, rate)
        last_value, point = point.value, objective.at(Theta)  # step 2
        if not np.isfinite(point.value):
            raise ValueError("The fit diverges to infinity. Lower learning_rate, or scale X.")
        loss_curve.append(point.value)
        report.advance(point.Theta, loss=point.value)
        if abs(last_value - point.value) <= tol * point.value and k >= next_newton_test:  # step 4
            step, next_newton_test = system.solve(point, stride=1, precision=0.02), 1.1 * k
            if objective.predicted_decrease(point, step) <= tol * point.value:
                return Result(point, loss_curve, True, step)
    return Result(point, loss_curve, False, step)
