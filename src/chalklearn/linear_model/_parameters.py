"""Between a model's coefficients and the solvers' Θ, whose intercept is that of X - origin."""

import numpy as np

from chalklearn._core.checks import check_finite_table
from chalklearn._core.types import Checked, Matrix
from chalklearn._solvers.objective import Objective, Point


def uncentred(objective: Objective, Theta: Matrix) -> Matrix:
    """Return coef_ᵀ on top of intercept_, for X itself."""
    W, b = Theta[:-1], Theta[-1] - objective.loss.A.origin @ Theta[:-1]
    if len(b) > 1:  # subtracting the same from every score changes no softmax
        b = b - b.mean()
        W = W if objective.penalty.has_l1 else W - W.mean(axis=1, keepdims=True)
    return np.vstack([W, b])


def centred(objective: Objective, last_fit: Matrix) -> Matrix:
    """Return Θ, given coef_ᵀ on top of intercept_."""
    A, W = objective.loss.A, last_fit[:-1]
    return np.ascontiguousarray(np.vstack([W, A.constant * (last_fit[-1] + A.origin @ W)]))


def last_fit_or_zero(objective: Objective, X: Checked, last_fit: Matrix | None) -> Point:
    """Evaluate the last fit, or else Θ = 0."""
    Theta = np.zeros(objective.loss.shape) if last_fit is None else centred(objective, last_fit)
    return checked_point(objective.at(Theta), X)


def checked_point(point: Point, X: Checked, culprits: str = "X") -> Point:
    """Return the point if it is finite. A NaN in X would show here, so X needs no earlier check."""
    if not point.is_finite:
        check_finite_table(X)
        raise ValueError(f"{culprits} is too large for float64. Rescale it.")
    return point
