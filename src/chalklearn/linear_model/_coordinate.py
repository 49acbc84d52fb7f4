"""Newton's step under an L1 penalty, by coordinate descent on the quadratic model

g·Δ + ½ Δᵀ H Δ + Σ λ₁ |θ + Δ|
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn.linear_model._cholesky import inverse_of
from chalklearn.linear_model._objective import Objective, Point

_MOST_ROUNDS, _SWEEPS_PER_ROUND = 100, 10


@kernel(inline=True)
def soft_threshold(x: float, threshold: float) -> float:
    """sign(x) max(|x| - threshold, 0): the minimum over u of ½ (u - x)² + threshold |u|"""
    return x - min(max(x, -threshold), threshold)


def step_by_hessian(objective: Objective, point: Point, H: Matrix) -> Matrix:
    """Sweeps find which coefficients are zero, and a linear solve then finds the rest exactly."""
    theta, slopes = point.Theta.flatten(), point.gradient.flatten()
    l1 = objective.l1.repeat(point.Theta.shape[1])
    for _ in range(_MOST_ROUNDS):
        _sweep_hessian(H, l1, theta, slopes)
        free = np.flatnonzero((theta != 0) | (l1 == 0))
        signs = np.sign(theta[free]) * (l1[free] > 0)
        change = -inverse_of(H[np.ix_(free, free)])(slopes[free] + l1[free] * signs)
        # Go no further than to where the first coefficient would change its sign.
        is_crossing = signs * (theta[free] + change) < 0
        reach = np.divide(-theta[free], change, out=np.ones(len(free)), where=is_crossing)
        slopes += (change * reach.min()) @ H[free]
        theta[free] = np.where(
            is_crossing & (reach == reach.min()), 0, theta[free] + change * reach.min()
        )
        if (
            not is_crossing.any()
            and (np.abs(slopes) <= l1 * (1 + 1e-9))[(theta == 0) & (l1 > 0)].all()
        ):
            break
    return np.asarray(theta.reshape(point.Theta.shape) - point.Theta)


@kernel
def _sweep_hessian(H: Matrix, l1: Vector, theta: Vector, slopes: Vector) -> None:
    """θ_j <- soft(θ_j - s_j / H_jj, λ₁ / H_jj) for each j in turn, keeping s = g + H Δ."""
    for _ in range(_SWEEPS_PER_ROUND):
        for j in range(len(theta)):
            best = best_coordinate(theta[j], slopes[j], H[j, j], l1[j])
            if best != theta[j]:
                add_multiple(best - theta[j], H[j], slopes)
                theta[j] = best


@kernel
def best_coordinate(theta: float, slope: float, curvature: float, l1: float) -> float:
    """The minimum over u of slope (u - θ) + ½ curvature (u - θ)² + λ₁ |u|"""
    if curvature > 0:
        return soft_threshold(theta - slope / curvature, l1 / curvature)
    return 0.0 if l1 > 0 else theta
