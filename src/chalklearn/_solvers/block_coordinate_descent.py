"""Least squares on several targets, with a penalty that drops a column for all of them together.

Row θ_j of Θ holds column j's coefficient for each target, and the penalty is
Σ λ₁ ‖θ_j‖ + ½ Σ λ₂ ‖θ_j‖². The steps are those of `working_sets`, with rows for coefficients.

1. Compute the slopes, and stop if each row meets its optimality condition.
2. Choose the working set.
3. Sweep: minimise over each of its rows in turn, by shrinking that row's length.
4. Extrapolate by Anderson acceleration. Return to step 3 until the set is solved, and then to 1.

References
----------
Yuan and Lin (2006). Model selection and estimation in regression with grouped variables. Journal
of the Royal Statistical Society, Series B, 68(1).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn._solvers.anderson import extrapolate
from chalklearn._solvers.optimality import Coordinates, worst_violation
from chalklearn._solvers.quadratics import Quadratic
from chalklearn._solvers.working_sets import working_set

_SWEEPS_PER_ITERATION = 12


class Blocks(NamedTuple):
    """Like `Coordinates`, but each matrix has a row for each target, and so is Θᵀ."""

    theta: Matrix
    slopes: Matrix
    l1: float
    l2: float
    lengths: Vector
    target_length: float

    def as_coordinates(self) -> Coordinates:
        """Return one coefficient for each block, with the block's size and violation."""
        sizes = np.linalg.norm(self.theta, axis=0)
        directions = self.theta / np.where(sizes > 0, sizes, 1)
        residuals = self.slopes + self.l2 * self.theta + self.l1 * directions
        slopes = np.linalg.norm(residuals, axis=0) - (self.l1 + self.l2 * sizes) * (sizes > 0)
        l1, l2 = np.full(len(sizes), self.l1), np.full(len(sizes), self.l2)
        return Coordinates(sizes, slopes, l1, l2, self.lengths, self.target_length, False)

    def duality_gap(self, squared_error: float) -> float:
        """The dual point is the residual, scaled by c ≤ 1 until no block's slope is above λ₁."""
        sizes, slopes = np.linalg.norm(self.theta, axis=0), self.slopes + self.l2 * self.theta
        steepest = np.linalg.norm(slopes, axis=0).max()
        if not self.l1:
            return float(np.square(slopes).sum() / (2 * self.l2 or 1))
        c = self.l1 / max(steepest, self.l1)
        gap = (1 - c) ** 2 * (squared_error + self.l2 * sizes @ sizes) / 2 + self.l1 * sizes.sum()
        return max(float(gap + c * (slopes * self.theta).sum()), 0.0)


def block_coordinate_descent(
    targets: Sequence[Quadratic], start: Matrix, l1: float, l2: float, tol: float, max_iter: int
) -> tuple[Blocks, int, bool]:
    """Return the minimum, the number of iterations, and whether they converged."""
    theta, n_iter, lengths = start.copy(), 0, targets[0].lengths
    target_length = float(np.linalg.norm([q.target_length for q in targets]))
    while True:
        slopes = np.array([q.slopes(row) for q, row in zip(targets, theta, strict=True)])  # step 1
        x = Blocks(theta, slopes, float(l1), float(l2), lengths, target_length)
        violation = worst_violation(sizes := x.as_coordinates())
        if not violation > tol or n_iter == max_iter:
            return x, n_iter, violation <= tol
        chosen = working_set(sizes)  # step 2
        require_memory(24.0 * len(chosen) ** 2, "The multi-task path", "Use larger penalties.")
        H = np.ascontiguousarray(targets[0].hessian(chosen, chosen))
        part = x._replace(theta=theta.take(chosen, 1), slopes=slopes.take(chosen, 1))
        part = part._replace(lengths=lengths[chosen])
        while n_iter < max_iter:
            _iterate(H, part)  # steps 3 and 4
            n_iter += 1
            if not worst_violation(part.as_coordinates()) > max(tol / 2, min(violation, 1) / 100):
                break
        theta[:, chosen] = part.theta


def _iterate(H: Matrix, x: Blocks) -> None:
    iterates = []
    for _ in range(_SWEEPS_PER_ITERATION):
        _sweep(H, x)
        iterates.append(x.theta.flatten())
    estimate = extrapolate(np.array(iterates), np.tile(x.lengths, len(x.theta)))
    step = (estimate.reshape(x.theta.shape) - x.theta) * x.theta.any(axis=0)
    curved = step @ H
    smooth = (step * (x.slopes + curved / 2 + x.l2 * (x.theta + step / 2))).sum()
    growth = np.linalg.norm(x.theta + step, axis=0) - np.linalg.norm(x.theta, axis=0)
    if smooth + x.l1 * growth.sum() < 0:
        x.theta[:] += step
        x.slopes[:] += curved


@kernel
def _sweep(H: Matrix, x: Blocks) -> None:
    """θ_j <- u max(1 - λ₁ / ‖u‖, 0) / (H_jj + λ₂), where u = H_jj θ_j - slope_j"""
    for j in range(len(H)):
        squares, curvature = 0.0, H[j, j] + x.l2
        for k in range(len(x.theta)):
            squares += (H[j, j] * x.theta[k, j] - x.slopes[k, j]) ** 2
        size = np.sqrt(squares)
        factor = (1 - x.l1 / size) / curvature if size > x.l1 and curvature > 0 else 0.0
        for k in range(len(x.theta)):
            best = factor * (H[j, j] * x.theta[k, j] - x.slopes[k, j])
            if best != x.theta[k, j]:
                add_multiple(best - x.theta[k, j], H[j], x.slopes[k])
                x.theta[k, j] = best
