"""What a solver minimises, f(Θ) = loss + penalty, and what it returns."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn._numerics.vectors import dot
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.penalty import Penalty


class Point(NamedTuple):
    Theta: Matrix
    value: float  # f(Θ)
    gradient: Matrix  # of the loss and the L2 term, since the L1 term has none
    P: Matrix  # each row's probabilities, or its ∂²ℓ/∂z², from which the loss forms H

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.value) and np.isfinite(self.gradient).all())


class Result(NamedTuple):
    point: Point
    loss_curve: list[float]  # f after each iteration
    has_converged: bool
    last_step: Matrix  # the last Newton step that was computed


class Objective(NamedTuple):
    loss: LinearLoss
    penalty: Penalty

    def at(self, Theta: Matrix) -> Point:
        """Evaluate f and its gradient."""
        value, gradient, P = self.loss.value_and_gradient(Theta)
        l2_gradient = self.penalty.l2 * Theta
        value += inner(l2_gradient, Theta) / 2
        if self.penalty.has_l1:
            value += float((self.penalty.l1 * np.abs(Theta)).sum())
        return Point(Theta, value, gradient + l2_gradient, P)

    def predicted_decrease(self, point: Point, step: Matrix) -> float:
        """Return by how much f would fall along a step, if its smooth part were linear.

        For Newton's step with no L1 term this is gᵀ H⁻¹ g, the square of the Newton decrement.
        """
        change = inner(point.gradient, step)
        if self.penalty.has_l1:
            moved = np.flatnonzero(step != 0)  # few, with a working set
            theta, l1 = point.Theta.flat[moved], self.penalty.l1[moved // step.shape[1], 0]
            change += float((l1 * (np.abs(theta + step.flat[moved]) - np.abs(theta))).sum())
        return -change


def inner(A: Matrix, B: Matrix) -> float:
    """Σ A_jk B_jk. It avoids BLAS, which would start its threads for so small a sum."""
    return dot(A.ravel(), B.ravel())
