"""The elastic net penalty, of which ridge (λ₁ = 0) and the lasso (λ₂ = 0) are special cases.

    R(Θ) = ½ Σ λ₂ θ² + Σ λ₁ |θ|

The L2 term is smooth, so it joins the gradient and the Hessian of the loss. The L1 term has no
derivative at zero, so the solvers treat it by soft thresholding.
"""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector


class Penalty:
    """Each row of Θ has its own λ₂ and λ₁, so that the intercept's can be 0."""

    def __init__(self, l2: Vector, l1: Vector) -> None:
        self.l2, self.l1 = l2[:, None], l1[:, None]
        self.has_l1 = bool(l1.any())
        self.is_zero = not (self.has_l1 or l2.any())


@kernel
def add_penalty(l2: Matrix, l1: Matrix, Theta: Matrix, gradient: Matrix) -> float:
    """Return R(Θ), and add the gradient of its L2 term, λ₂ θ."""
    value = 0.0
    for k in range(Theta.shape[1]):
        for j in range(len(Theta)):
            theta = Theta[j, k]
            gradient[j, k] += l2[j, 0] * theta
            value += l2[j, 0] * theta * theta / 2 + l1[j, 0] * abs(theta)
    return value


@kernel
def l1_change(l1: Matrix, Theta: Matrix, step: Matrix) -> float:
    """Σ λ₁ (|θ + Δ| - |θ|)"""
    change = 0.0
    for k in range(Theta.shape[1]):
        for j in range(len(Theta)):
            change += l1[j, 0] * _growth(Theta[j, k], step[j, k])
    return change


@kernel(exact=True, inline=True)
def _growth(theta: float, step: float) -> float:
    """As an exact kernel, it stops the compiler from splitting a sum of these differences."""
    return abs(theta + step) - abs(theta)


@kernel(inline=True)
def soft_threshold(x: float, threshold: float) -> float:
    """sign(x) max(|x| - threshold, 0), which is the u that minimises ½ (u - x)² + threshold |u|"""
    return x - min(max(x, -threshold), threshold)


@kernel
def best_coordinate(theta: float, slope: float, curvature: float, l1: float) -> float:
    """Return the u that minimises slope (u - θ) + ½ curvature (u - θ)² + λ₁ |u|."""
    if curvature > 0:
        return soft_threshold(theta - slope / curvature, l1 / curvature)
    return 0.0 if l1 > 0 else theta


@kernel
def proximal_step(Theta: Matrix, l2: Matrix, l1: Matrix, rate: float) -> None:
    """θ <- soft(θ, η λ₁) / (1 + η λ₂). Unlike a gradient step, it cannot overshoot zero."""
    for k in range(Theta.shape[1]):
        for j in range(len(Theta)):
            Theta[j, k] = soft_threshold(Theta[j, k], rate * l1[j, 0]) / (1 + rate * l2[j, 0])
