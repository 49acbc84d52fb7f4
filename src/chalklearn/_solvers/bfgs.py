"""The BFGS update, which corrects an estimate of H⁻¹ by what a step has shown of the curvature."""

import numpy as np

from chalklearn._core.types import Vector
from chalklearn._solvers.cholesky import Solve
from chalklearn._solvers.objective import Point


def bfgs_update(solve: Solve, before: Point, after: Point) -> Solve:
    """H⁻¹ <- (I - s yᵀ / s·y) H⁻¹ (I - y sᵀ / s·y) + s sᵀ / s·y, so that H⁻¹ y = s

    Here s is the step between two points, and y is the change in the gradient over it.
    """
    s, y = (after.Theta - before.Theta).ravel(), (after.gradient - before.gradient).ravel()
    if not (curvature := s @ y) > 0:
        return solve

    def corrected(g: Vector) -> Vector:
        along = s @ g / curvature
        x = solve(g - along * y)
        return np.asarray(x + (along - y @ x / curvature) * s)

    return corrected
