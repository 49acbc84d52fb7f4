"""The method of multipliers, which fits the hinge loss by Newton's method.

The hinge has a corner, and no curvature elsewhere. But it is max {a r : 0 <= a <= 1}, where r is
the row's shortfall from the margin and a = α / C is its multiplier. Subtracting ½ δ (a - a')², for
an estimate a', rounds the corner. That changes nothing once the estimate is right.

1. Start from estimates a', and a width δ.
2. Minimise the smoothed objective by Newton's method. Its loss is `HingeLoss`, at r + δ a'.
3. Update the multipliers:  a = clip(a' + r / δ, 0, 1).
4. Stop if δ |a - a'| is small for every row. That is how far the row is from its KKT condition.
5. Otherwise set a' <- a, narrow δ, and return to step 2.

Unlike coordinate descent, this is not slowed by correlated or unscaled columns.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Checked, Vector
from chalklearn._numerics.scores import linear_scores
from chalklearn._solvers.newton import newton
from chalklearn._solvers.objective import Objective
from chalklearn.svm._linear.problem import Fit, Settings

_FIRST_WIDTH, _NARROWING = 3.0, 0.5
_PRECISION = 0.01  # of step 2, relative to the last violation


def method_of_multipliers(
    objective: Objective, X: Checked, start: Fit, a: Vector, settings: Settings, report: Progress
) -> Fit:
    """Minimise the hinge loss on the objective's rows, which are those of X, from `start` and a."""
    loss: Any = objective.loss
    y, (Theta, n_iter, _) = loss.y, start
    delta, violation = _FIRST_WIDTH, 1.0  # Step 1
    while n_iter < settings.max_iter:
        rounded = replace(loss, y=y * (1 + delta * a), delta=delta, cap=1.0)
        smoothed = objective._replace(loss=rounded)
        limits = max(settings.tol, _PRECISION * violation), settings.max_iter - n_iter
        result = newton(smoothed, smoothed.at(Theta), *limits, report)  # Step 2
        Theta, n_iter = result.point.Theta, n_iter + len(result.loss_curve)
        r: Vector = 1 - y * linear_scores(X, Theta[:-1], Theta[-1], settings.n_jobs)[:, 0]
        a, previous = np.where(loss.weights > 0, np.clip(a + r / delta, 0, 1), 0), a  # Step 3
        violation = delta * np.abs(a - previous).max()
        if violation <= settings.row_tol and limits[0] == settings.tol:  # Step 4
            return Fit(Theta, n_iter, result.has_converged)
        delta *= _NARROWING  # Step 5
    return Fit(Theta, n_iter, False)
