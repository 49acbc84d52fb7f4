"""What logistic regression minimises: mean loss + ½ Σ λ₂ θ² + Σ λ₁ |θ|."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Matrix
from chalklearn.linear_model._likelihood import Likelihood


class Point(NamedTuple):
    Theta: Matrix
    value: float
    gradient: Matrix  # of all but the L1 term
    P: Matrix


class Objective(NamedTuple):
    """The penalties are columns, with an entry for each row of Θ: the intercept's is usually 0."""

    likelihood: Likelihood
    l2: Matrix
    l1: Matrix

    @property
    def is_penalised(self) -> bool:
        return bool(self.l2.any() or self.l1.any())

    def at(self, Theta: Matrix) -> Point:
        loss, gradient, P = self.likelihood.loss_and_gradient(Theta)
        pull = self.l2 * Theta
        value = loss + inner(pull, Theta) / 2 + self.l1_term(Theta)
        return Point(Theta, value, gradient + pull, P)

    def l1_term(self, Theta: Matrix) -> float:
        return float((self.l1 * np.abs(Theta)).sum()) if self.l1[0, 0] else 0.0

    def slope(self, point: Point, step: Matrix) -> float:
        """Return the change along a step, if the loss were as steep all the way as at its start."""
        change = (
            self.l1 * (np.abs(point.Theta + step) - np.abs(point.Theta)) if self.l1[0, 0] else 0
        )
        return inner(point.gradient, step) + float(np.sum(change))

    def every(self, stride: int) -> "Objective":
        return self._replace(likelihood=self.likelihood.every(stride))


def inner(A: Matrix, B: Matrix) -> float:
    """Σ A_jk B_jk, without waking BLAS's threads."""
    return float(np.einsum("jk,jk", A, B))
