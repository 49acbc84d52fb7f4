"""How near θ is to the minimum of a smooth function plus Σ λ₁ |θ| + ½ Σ λ₂ θ².

Let s be the slopes of the smooth function. At the minimum, each coefficient meets its condition:

    s_j + λ₂ θ_j + λ₁ sign(θ_j) = 0    if θ_j ≠ 0
    |s_j| ≤ λ₁                         if θ_j = 0   (or -s_j ≤ λ₁, where θ may not be negative)

Its violation is the amount by which it fails, as a share of its penalty's slope λ₁ + λ₂ |θ_j|. If
no violation is above ε, then θ is the exact minimum for penalties that are within a share ε of
those asked for. That holds in any units, and however large the other coefficients are.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._solvers.penalty import best_coordinate

_ROUNDING = 2.0**-49  # of a slope, as a share of the terms that were summed for it


class Coordinates(NamedTuple):
    """The coefficients θ, with all that their conditions depend on."""

    theta: Vector
    slopes: Vector  # of the smooth function, without the L2 term
    l1: Vector
    l2: Vector
    lengths: Vector  # of the columns, √H_jj
    target_length: float  # ‖y‖ in least squares. With `lengths`, it bounds the rounding in a slope.
    is_positive: bool

    def subset(self, chosen: Indices) -> "Coordinates":
        """Return a copy of some of them."""
        theta, slopes, l1, l2, lengths = (x[chosen] for x in self[:5])
        return Coordinates(theta, slopes, l1, l2, lengths, self.target_length, self.is_positive)

    def pulls(self) -> Vector:
        """Return the steepest descent of the smooth function in each coefficient that is 0."""
        return -self.slopes if self.is_positive else np.abs(self.slopes)


@kernel
def worst_violation(x: Coordinates) -> float:
    """Return the largest violation, less what rounding can explain. It is NaN if a slope is."""
    size, worst = x.target_length, 0.0
    for j in range(len(x.theta)):
        size += x.lengths[j] * abs(x.theta[j])
    for j in range(len(x.theta)):
        theta, slope, l1 = x.theta[j], x.slopes[j], x.l1[j]
        if theta != 0:
            excess = abs(slope + x.l2[j] * theta + (l1 if theta > 0 else -l1))
        else:
            excess = (-slope if x.is_positive else abs(slope)) - l1
        penalty = l1 + x.l2[j] * abs(theta)
        excess -= _ROUNDING * (x.lengths[j] * size + penalty)
        if not excess <= worst * penalty:
            if not (excess > 0 and penalty > 0):
                return np.inf if excess > 0 else np.nan
            worst = excess / penalty
    return worst


@kernel(inline=True)
def best_value(x: Coordinates, j: int, slope: float, curvature: float) -> float:
    """Return the θ_j that is best with the others fixed, from the smooth function's derivatives."""
    theta, l2 = x.theta[j], x.l2[j]
    best = best_coordinate(theta, slope + l2 * theta, curvature + l2, x.l1[j])
    return max(best, 0.0) if x.is_positive else best


def duality_gap(x: Coordinates, squared_error: float) -> float:
    """Bound how far ½ ‖y - A θ‖² plus the penalty is above its minimum, given ‖y - A θ‖².

    The dual point is the residual. With an L2 term it is feasible as it is, and the gap is
    R(θ) + R*(-s) + s·θ for the penalty R and its conjugate R*. For the lasso it must be scaled by
    c ≤ 1, until no slope is above λ₁. With no penalty there is no bound, and we return ‖s‖².
    """
    theta, l1, l2 = x.theta, x.l1[0], x.l2[0]
    excesses = np.maximum(x.pulls() - l1, 0)
    if not (l1 or l2):
        return float(excesses @ excesses)
    slopes, l1_term, l2_term = x.slopes + l2 * theta, l1 * np.abs(theta).sum(), l2 * theta @ theta
    steepest = x._replace(slopes=slopes).pulls().max()
    c = l1 / steepest if steepest > l1 else 1.0
    gap = (1 - c) ** 2 * (squared_error + l2_term) / 2 + l1_term + c * slopes @ theta
    if l2:
        gap = min(gap, l1_term + l2_term / 2 + excesses @ excesses / (2 * l2) + x.slopes @ theta)
    return max(float(gap), 0.0)
