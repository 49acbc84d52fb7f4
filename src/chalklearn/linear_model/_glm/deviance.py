"""The Tweedie family, its deviance, and the gradient and Hessian of that.

A row has the score z = a·θ, and y has the mean μ = e^z (the log link) or μ = z (the identity link).
Its variance is φ μ^p, for a dispersion φ and a power p. A row's loss is half its unit deviance,
which is minus its log-likelihood times φ, shifted so that μ = y has the loss 0:

    ℓ = ∫ (m - y) / m^p dm from y to μ
      = (μ^(2-p) - y^(2-p)) / (2-p) - y (μ^(1-p) - y^(1-p)) / (1-p)

Its derivatives are simplest in t = ln μ:

    ∂ℓ/∂t = μ^(2-p) - y μ^(1-p)
    ∂²ℓ/∂t² = (2-p) μ^(2-p) - (1-p) y μ^(1-p),  whose expectation is μ^(2-p), since that of y is μ

With the log link and 1 <= p <= 2, the second derivative is positive, and we use it. Elsewhere it
can be negative, so we use a positive number with the same expectation: μ^(2-p) itself, which is
Fisher scoring, or with the log link and p > 2, y μ^(1-p), which is nearer the truth.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.elementary import exp
from chalklearn._solvers.design import Design, add_transposed_product, multiply_rows
from chalklearn._solvers.loss import LinearLoss
from chalklearn.linear_model._inference import Range


class Family(NamedTuple):
    power: float
    has_log_link: bool

    @classmethod
    def of(cls, power: float, has_log_link: bool) -> "Family":
        return cls(float(power), bool(has_log_link))

    def link(self, mu: Any) -> Any:
        return np.log(mu) if self.has_log_link else mu

    def mean(self, z: Any) -> Any:
        return np.exp(z) if self.has_log_link else z

    @property
    def needs_positive_mean(self) -> bool:
        return self.has_log_link or self.power != 0


@kernel(inline=True)
def _box_cox(k: float, u: float, power: float) -> float:
    """(e^(ku) - 1) / k, given power = e^(ku). Near ku = 0 its series keeps the digits."""
    x = k * u
    tail = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040 + x / 40320)))
    series = u * (1 + x * (1 / 2 + x * (1 / 6 + x * tail)))
    return series if abs(x) < 0.04 else (power - 1) * (1 / k)


@kernel
def tweedie_loss(
    family: Family, t: Vector, y: Vector, log_y: Vector, w: Vector, h: Vector, delta: Vector
) -> float:
    """Return Σ w ℓ, and set δ = w ∂ℓ/∂t and h = ∂²ℓ/∂t² or what stands in for it.

    For y > 0 we write ℓ in u = ln(μ / y), so that large terms do not cancel. With B for `_box_cox`,
    ℓ = y^(2-p) [B(2-p, u) - B(1-p, u)]. That holds at Poisson's p = 1 and the gamma's p = 2 too.
    For y <= 0 the integral starts at 0, and `log_y` must hold 0.
    """
    p, loss = family.power, 0.0
    share_of_y = min(max(p - 1, 0.0), 1.0) if family.has_log_link else 0.0
    for i in range(len(t)):
        u, size = t[i] - log_y[i], exp((2 - p) * log_y[i])
        first, second = exp((2 - p) * u), exp((1 - p) * u)
        a = size * first  # μ^(2-p)
        b = size * second if y[i] > 0 else (y[i] * second if y[i] < 0 else 0.0)  # y μ^(1-p)
        from_y = size * (_box_cox(2 - p, u, first) - _box_cox(1 - p, u, second))
        from_zero = (a * (1 / (2 - p)) if p < 2 else 0.0) - (b * (1 / (1 - p)) if p < 1 else 0.0)
        curvature = (
            (1 - share_of_y) * a + share_of_y * b if y[i] >= 0 else (2 - p) * a - (1 - p) * b
        )
        counts = w[i] > 0  # a row of weight 0 is absent, even if its μ overflows
        loss += w[i] * (from_y if y[i] > 0 else from_zero) if counts else 0.0
        delta[i] = w[i] * (a - b) if counts else 0.0
        h[i] = curvature if counts else 0.0
    return loss


@kernel
def normal_loss(
    has_log_link: bool, z: Vector, y: Vector, w: Vector, h: Vector, delta: Vector
) -> float:
    """At p = 0, ℓ = ½ (μ - y)² for y of either sign. Set δ and h as derivatives in z.

    A negative y pulls e^z towards 0, where the expectation of h is far too small.
    """
    loss = 0.0
    for i in range(len(z)):
        mu = (exp(z[i]) if has_log_link else z[i]) if w[i] > 0 else 0.0
        slope = mu if has_log_link else 1.0  # dμ/dz
        loss += w[i] * (mu - y[i]) * (mu - y[i]) / 2
        delta[i] = w[i] * (mu - y[i]) * slope
        h[i] = mu * (mu - min(y[i], 0.0)) if has_log_link else 1.0
    return loss


@kernel
def half_deviance(
    family: Family, z: Vector, y: Vector, log_y: Vector, w: Vector, h: Vector, delta: Vector
) -> float:
    """Return the loss of rows with the scores z, and fill in their h and δ. It may change z.

    With the identity link, t = ln z and dt/dz = 1 / z. The loss is infinite unless z > 0.
    """
    if family.power == 0:
        return normal_loss(family.has_log_link, z, y, w, h, delta)
    if family.has_log_link:
        return tweedie_loss(family, z, y, log_y, w, h, delta)
    for i in range(len(z)):
        if w[i] > 0 and not z[i] > 0:
            return math.inf
        z[i] = math.log(z[i]) if w[i] > 0 else 0.0
    loss = tweedie_loss(family, z, y, log_y, w, h, delta)
    for i in range(len(z)):
        slope = exp(-z[i])
        delta[i] *= slope
        h[i] = h[i] * slope * slope
    return loss


@kernel
def _add_gradient(
    A: Design, first: int, family: Family, y: Vector, log_y: Vector, w: Vector, Theta: Matrix,
    tile: Matrix, Z: Matrix, Delta: Matrix, h: Vector, G: Matrix,
) -> float:  # fmt: skip
    """Return the loss of the rows from `first` on, and add their gradient Σ δ_i a_i to G."""
    loss = 0.0
    for top in range(0, len(y), len(Z)):
        n = min(len(Z), len(y) - top)
        multiply_rows(A, first + top, Theta, tile, Z[:n])  # z = a θ
        z, delta = flat(Z[:n]), flat(Delta)
        loss += half_deviance(family, z, y[top:], log_y[top:], w[top:], h[top:], delta)
        add_transposed_product(A, first + top, tile, Delta[:n], G)  # G += Aᵀ δ
    return loss


def _logs(y: Vector) -> Vector:
    return np.log(np.where(y > 0, y, 1))


def deviance(family: Family, z: Vector, y: Vector, w: Vector) -> float:
    """2 Σ w ℓ"""
    given = z.astype(np.float64), read_only(y), _logs(y), w.copy()
    return 2 * half_deviance(family, *given, np.empty(len(y)), np.empty(len(y)))


@dataclass
class TweedieLoss(LinearLoss):
    """Half the mean deviance. P holds each row's h."""

    family: Family
    typical_y: float  # the mean of |y|

    def __post_init__(self) -> None:
        super().__post_init__()
        self.y, self._log_y = read_only(self.y), _logs(self.y)

    @property
    def is_smooth(self) -> bool:
        return self.family.has_log_link or self.family.power == 0

    def add_gradient(self, rows: slice, Theta: Matrix, P: Matrix, G: Matrix) -> float:
        given = self.family, self.y[rows], self._log_y[rows], self.weights[rows], Theta
        return _add_gradient(self.A, rows.start, *given, *self.workspace(), P[:, 0], G)

    def least_size(self, is_penalised: bool) -> float:
        """The deviance has the units of y^(2-p). This one is that of relative errors near 1e-8."""
        return float(1e-16 * np.float64(self.typical_y) ** (2 - self.family.power))

    def of_constant(self, score: float) -> Self:
        """Return the loss of least squares on the same rows, with `score` for every target."""
        y, normal = np.full(self.n_rows, score), Family.of(0, has_log_link=False)
        return replace(self, y=y, family=normal, typical_y=abs(score))

    def information(self, Theta: Matrix) -> tuple[Matrix, float]:
        """Return the expectation of H, and Pearson's statistic Σ w (y - μ)² / μ^p.

        A row's expected curvature in z is (dμ/dz)² / μ^p.
        """
        p, mu = self.family.power, self.family.mean(self.scores(Theta)[:, 0])
        is_counted = (self.weights > 0) & ((mu > 0) | (p == 0))
        roots = np.where(is_counted, np.sqrt(self.weights) * mu ** (-p / 2), 0)
        mu = np.where(is_counted, mu, 0)
        H = self.gram(np.square(roots * mu if self.family.has_log_link else roots))
        return H, float(np.square(roots * (self.y - mu)).sum())

    def margin_range(self, Theta: Matrix) -> Range:
        """Return the range of the margins, which are -z where y = 0, and -|z| elsewhere.

        So a direction lowers no margin if it lowers only the means of zeros. Where y may be
        negative, the mean of any row may tend to 0. Under the identity link no margin can grow.
        """
        z = self.scores(Theta)[:, 0]
        may_vanish = self.family.has_log_link & ((self.y == 0) | (self.family.power <= 0))
        return Range.of(-np.where(may_vanish, z, np.abs(z))[self.weights > 0])
