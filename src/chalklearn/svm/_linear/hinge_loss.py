"""The squared hinge loss, and the smoothed hinge, as losses for Newton's method.

A row with label y = ±1 and score z falls short of the margin by r = 1 - y z. Both losses are

    ℓ(r) = max {u r - ½ δ u² : 0 <= u <= cap},   with the slope  ℓ'(r) = u = clip(r / δ, 0, cap).

With δ = ½ and no cap, that is the squared hinge max(r, 0)². With a cap of 1 it is the hinge
max(r, 0), whose corner has been rounded over a width δ. The curvature is 1 / δ where u is not
clipped, and 0 elsewhere. So the sums over the rows a_i of the design can skip many of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.moments import mirrored
from chalklearn._numerics.tall_gram import add_gram
from chalklearn._numerics.vectors import add_multiple, dot, scale
from chalklearn._solvers.design import Design, load_rows
from chalklearn._solvers.loss import TILE_ROWS, LinearLoss
from chalklearn.svm._linear.problem import add_whole_row, row_dot


@kernel(inline=True)
def hinge_loss(r: float, delta: float, cap: float) -> tuple[float, float, float]:
    """Return ℓ(r), and its first and second derivatives."""
    if r <= 0:
        return 0.0, 0.0, 0.0
    if r >= delta * cap:
        return cap * (r - delta * cap / 2), cap, 0.0
    return r * r / (2 * delta), r / delta, 1 / delta


@dataclass
class HingeLoss(LinearLoss):
    """By default, the squared hinge. A label of ±m asks its row for the margin m, in place of 1."""

    delta: float = 0.5
    cap: float = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self._last_hessian: tuple[Any, Any] = 0.0, 0.0  # h, and its H

    @property
    def is_smooth(self) -> bool:
        return False

    def add_gradient(self, rows: slice, Theta: Matrix, P: Matrix, G: Matrix) -> float:
        given = self.y[rows], self.weights[rows], self.delta, self.cap
        return _add_gradient(
            self.A, rows.start, *given, Theta.ravel(), self._one_row(), P, G.ravel()
        )

    def hessian(self, P: Matrix, stride: int = 1) -> Matrix:
        """H = Σ_i h_i a_i a_iᵀ. Where few rows have changed, correct the last H for those alone."""
        if stride > 1:
            return self.subsample(stride).hessian(P[::stride])
        h, (last_h, H) = self.weights * P[:, 0], self._last_hessian
        if np.count_nonzero(change := h - last_h) < np.count_nonzero(h) / 2:
            H = H + self._gram(np.maximum(change, 0)) - self._gram(np.maximum(-change, 0))
        else:
            H = self._gram(h)
        self._last_hessian = h, H
        return mirrored(H)

    def hessian_times(self, P: Matrix, V: Matrix) -> Matrix:
        """H v = Σ_i h_i (a_i·v) a_i"""

        def add(rows: slice, G: Matrix) -> None:
            h = self.weights[rows] * P[rows, 0]
            _add_hessian_times(self.A, rows.start, h, V.ravel(), self._one_row(), G.ravel())

        return self._sum(add, self.shape, passes=np.count_nonzero(P) / len(P) + 1e-9)

    def _gram(self, h: Vector) -> Matrix:
        """One triangle of Σ_i h_i a_i a_iᵀ"""
        width = self.shape[0]

        def add(rows: slice, G: Matrix) -> None:
            _add_gram(self.A, rows.start, h[rows], np.empty((TILE_ROWS, width)), G)

        share = (np.count_nonzero(h) + 1) / len(h)
        return self._sum(add, (width, width), passes=share * width**2 / (8 * self._row_cost))

    def _one_row(self) -> Matrix:
        return np.empty((1, self.shape[0]))


@kernel
def _add_gradient(
    A: Design, first: int, y: Vector, w: Vector, delta: float, cap: float,
    theta: Vector, row: Matrix, P: Matrix, g: Vector,
) -> float:  # fmt: skip
    """Return Σ w ℓ for the rows from `first` on, and add their gradient -Σ w y ℓ' a to g."""
    total = 0.0
    for i in range(len(y)):
        sign = 1.0 if y[i] > 0 else -1.0
        r = sign * (y[i] - _score(A, first + i, theta, row)) if w[i] else 0.0
        loss, slope, P[i, 0] = hinge_loss(r, delta, cap)
        if slope:
            total += w[i] * loss
            _add_scored_row(A, first + i, -w[i] * sign * slope, row, g)
    return total


@kernel
def _add_hessian_times(A: Design, first: int, h: Vector, v: Vector, row: Matrix, g: Vector) -> None:
    """g += Σ_i h_i (a_i·v) a_i"""
    for i in range(len(h)):
        if h[i]:
            _add_scored_row(A, first + i, h[i] * _score(A, first + i, v, row), row, g)


@kernel
def _add_gram(A: Design, first: int, h: Vector, B: Matrix, G: Matrix) -> None:
    """G += Bᵀ B, where B has the row √h_i a_i for each h_i that is not 0."""
    n = 0
    for i in range(len(h)):
        if h[i]:
            load_rows(A, first + i, B[n : n + 1])
            scale(np.sqrt(h[i]), B[n])
            n += 1
        if n == len(B) or (n and i == len(h) - 1):
            add_gram(B[:n], G)
            n = 0


@kernel(inline=True)
def _score(A: Design, i: int, theta: Vector, row: Matrix) -> float:
    """a_i·θ. A dense a_i is left in `row`."""
    if A.rows.is_sparse:
        return row_dot(A.rows, i, theta) + A.constant * float(theta[-1])
    load_rows(A, i, row)
    return dot(row[0], theta)


@kernel(inline=True)
def _add_scored_row(A: Design, i: int, factor: float, row: Matrix, g: Vector) -> None:
    """g += factor a_i, for the row that `_score` has just read"""
    if A.rows.is_sparse:
        add_whole_row(A.rows, i, factor, g)
        g[-1] += factor * A.constant
    else:
        add_multiple(factor, row[0], g)
