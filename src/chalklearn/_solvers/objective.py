"""What a solver minimises, f(Θ) = loss + penalty, and what it returns."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn._numerics.vectors import dot
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.penalty import Penalty, add_penalty, l1_change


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
        value += add_penalty(self.penalty.l2, self.penalty.l1, Theta, gradient)
        return Point(Theta, value, gradient, P)

    def predicted_decrease(self, point: Point, step: Matrix) -> float:
        """Return by how much f would fall along a step, if its smooth part were linear.

        For Newton's step with no L1 term this is gᵀ H⁻¹ g, the square of the Newton decrement.
        """
        change = inner(point.gradient, step)
        if self.penalty.has_l1:
            change += l1_change(self.penalty.l1, point.Theta, step)
        return -change


def inner(A: Matrix, B: Matrix) -> float:
    """Σ A_jk B_jk. It avoids BLAS, which would start its threads for so small a sum."""
    return dot(A.ravel(), B.ravel())
