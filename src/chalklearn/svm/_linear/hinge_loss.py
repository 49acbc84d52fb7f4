"""The squared hinge loss, and the smoothed hinge, as losses for Newton's method.

A row with label y = ±1 and score z falls short of the margin by r = 1 - y z. Both losses are

    ℓ(r) = max {a r - ½ δ a² : 0 <= a <= cap},   with the slope  ℓ'(r) = a = clip(r / δ, 0, cap).

With δ = ½ and no cap, that is the squared hinge max(r, 0)². With a cap of 1 it is the hinge
max(r, 0), whose corner has been rounded over a width δ. The curvature is 1 / δ where a is not
clipped, and 0 elsewhere, so only some rows have a part in the Hessian.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._solvers.design import Design, add_transposed_product, design_of, multiply_rows
from chalklearn._solvers.loss import LinearLoss


@kernel
def hinge_loss(
    z: Vector, y: Vector, w: Vector, delta: float, cap: float, curvatures: Vector, slopes: Vector
) -> float:
    """Return Σ w ℓ(r), and set each row's ∂²ℓ/∂z² and its w ∂ℓ/∂z = -w y a."""
    loss = 0.0
    for i in range(len(z)):
        sign = 1.0 if y[i] > 0 else -1.0
        r = sign * (y[i] - z[i])
        a = min(max(r / delta, 0.0), cap) if w[i] else 0.0
        loss += w[i] * a * (r - delta * a / 2)
        curvatures[i] = 1 / delta if 0 < a < cap else 0.0
        slopes[i] = -w[i] * sign * a
    return loss


@dataclass
class HingeLoss(LinearLoss):
    """By default, the squared hinge. A label of ±m asks its row for the margin m, in place of 1."""

    delta: float = 0.5
    cap: float = np.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        self._last_hessian: tuple[Any, Any] = 0.0, 0.0  # h, and its H
        self._last_curved: tuple[Any, Any] = None, None  # P, and its rows

    def add_gradient(self, rows: slice, Theta: Matrix, P: Matrix, G: Matrix) -> float:
        given = self.y[rows], self.weights[rows], self.delta, self.cap
        return _add_gradient(self.A, rows.start, *given, Theta, *self.workspace(), P, G)

    def hessian(self, P: Matrix, stride: int = 1) -> Matrix:
        """H = Σ_i h_i a_i a_iᵀ. Where few rows have changed, correct the last H for those alone."""
        if stride > 1:
            return super().hessian(P, stride)
        h, (last_h, H) = self.weights * P[:, 0], self._last_hessian
        if 2 * np.count_nonzero(change := h - last_h) >= np.count_nonzero(h):
            change, H = h, np.zeros((self.shape[0],) * 2)
        H = H + self._gram(np.maximum(change, 0)) - self._gram(np.maximum(-change, 0))
        self._last_hessian = h, H
        return np.array(H)

    def hessian_times(self, P: Matrix, V: Matrix) -> Matrix:
        curved, P = self._curved_rows(P)
        return LinearLoss.hessian_times(curved, P, V)

    def curvature_moments(self, P: Matrix) -> tuple[float, Matrix]:
        return LinearLoss.curvature_moments(*self._curved_rows(P))

    def _gram(self, h: Vector) -> Matrix | float:
        """Σ_i h_i a_i a_iᵀ"""
        rows = np.flatnonzero(h)
        if 2 * len(rows) > len(h):
            return self.scaled_gram(np.sqrt(h[:, None]))
        return self._of_rows(rows).scaled_gram(np.sqrt(h[rows, None])) if len(rows) else 0.0

    def _curved_rows(self, P: Matrix) -> tuple[LinearLoss, Matrix]:
        """Return the loss of the rows that have curvature, and their P, unless that is most."""
        if self._last_curved[0] is not P:
            rows = np.flatnonzero(P)
            are_few = 0 < len(rows) < self.n_rows * (1 if self.A.rows.is_sparse else 0.5)
            self._last_curved = P, (self._of_rows(rows), P[rows]) if are_few else None
        return self._last_curved[1] or (self, P)

    def _of_rows(self, rows: Indices) -> "HingeLoss":
        return replace(self, A=_rows_of(self.A, rows), y=self.y[rows], weights=self.weights[rows])


def _rows_of(A: Design, rows: Indices) -> Design:
    """Sparse rows are shared, and dense ones are copied."""
    if A.rows.is_sparse:
        return A._replace(rows=A.rows._replace(spans=A.rows.spans[rows]))
    values, steps = A.rows.values, np.array([A.row_step, A.column_step])
    X = as_strided(values, (rows[-1] + 1, len(A.origin)), steps * values.itemsize)
    return design_of(X[rows], A.origin, bool(A.constant))


@kernel
def _add_gradient(
    A: Design, first: int, y: Vector, w: Vector, delta: float, cap: float, Theta: Matrix,
    tile: Matrix, Z: Matrix, D: Matrix, P: Matrix, G: Matrix,
) -> float:  # fmt: skip
    """Return the loss of the rows from `first` on, and add their gradient to G, tile by tile."""
    loss = 0.0
    for top in range(0, len(y), len(Z)):
        n = min(len(Z), len(y) - top)
        multiply_rows(A, first + top, Theta, tile, Z[:n])
        loss += hinge_loss(flat(Z)[:n], y[top:], w[top:], delta, cap, flat(P)[top:], flat(D))
        add_transposed_product(A, first + top, tile, D[:n], G)
    return loss
