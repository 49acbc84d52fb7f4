"""L-BFGS (Nocedal, 1980) on L(θ) + c1 ‖θ‖₁, for a convex L.

The L1 penalty is smooth within an orthant, so each step stays in one (Andrew and Gao, 2007): a
weight that would change sign stops at zero. SciPy's L-BFGS has no such penalty, and on half a
million weights it takes longer than the gradient does.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Vector
from chalklearn._numerics.vectors import add_multiple, dot

_SUFFICIENT = 1e-4  # the share of the slope's promise that a step must keep


class Point(NamedTuple):
    theta: Vector
    value: float  # with the L1 penalty
    gradient: Vector  # of L
    slope: Vector  # the least steep of the subgradients of the whole


class Change(NamedTuple):
    s: Vector  # in θ, over one step
    y: Vector  # in ∇L
    curvature: float  # s · y


class Descent(NamedTuple):
    loss: Callable[[Vector], tuple[float, Vector]]
    scales: Vector  # a guess at the diagonal of the inverse Hessian, up to a factor
    c1: float
    n_memories: int
    n_trials: int

    def points(self) -> Iterator[Point]:
        """Yield zero, and then ever lower points, for as long as a line search finds one."""
        changes: deque[Change] = deque(maxlen=self.n_memories)
        here = self._at(np.zeros(len(self.scales)))
        yield here
        while there := self._search(here, self._direction(here.slope, changes)):
            s, y = there.theta - here.theta, there.gradient - here.gradient
            if (curvature := dot(s, y)) > 0:
                changes.append(Change(s, y, curvature))
            yield (here := there)

    def _at(self, theta: Vector) -> Point:
        value, gradient = self.loss(theta)
        if not self.c1:
            return Point(theta, value, gradient, gradient)
        slope = np.empty_like(theta)
        _least_slope(theta, gradient, self.c1, slope)
        return Point(theta, value + self.c1 * np.abs(theta).sum(), gradient, slope)

    def _direction(self, slope: Vector, changes: deque[Change]) -> Vector:
        """d = -H g, where H is the diagonal guess, corrected so that H y = s for each change"""
        d, shares = -slope, []
        for s, y, curvature in reversed(changes):
            shares.append(dot(s, d) / curvature)
            add_multiple(-shares[-1], y, d)
        d *= self.scales
        if changes:
            d *= changes[-1].curvature / dot(changes[-1].y, self.scales * changes[-1].y)
        else:
            d /= math.sqrt(dot(d, d))
        for s, y, curvature in changes:
            add_multiple(shares.pop() - dot(y, d) / curvature, s, d)
        return d

    def _search(self, here: Point, d: Vector) -> Point | None:
        """Shorten the step until it falls far enough, each time to the foot of a parabola."""
        step = 1.0
        for _ in range(self.n_trials):
            theta = here.theta + step * d
            if self.c1:
                _keep_in_orthant(here.theta, here.slope, theta)
            there, promise = self._at(theta), -dot(here.slope, theta - here.theta)
            fall = here.value - there.value
            if fall > _SUFFICIENT * promise > 0:
                return there
            step *= np.clip(promise / (2 * (promise - fall)), 0.1, 0.5) if promise > fall else 0.1
        return None


@kernel
def _least_slope(theta: Vector, g: Vector, c1: float, slope: Vector) -> None:
    """g_j + c1 sign(θ_j), or at θ_j = 0 whatever c1 cannot cancel of g_j"""
    for j in range(len(g)):
        pull = min(max(-g[j], -c1), c1) if theta[j] == 0 else math.copysign(c1, theta[j])
        slope[j] = g[j] + pull


@kernel
def _keep_in_orthant(before: Vector, slope: Vector, theta: Vector) -> None:
    """θ_j <- 0 if it has crossed zero, or has left zero other than downhill"""
    for j in range(len(theta)):
        side = before[j] if before[j] != 0 else -slope[j]
        theta[j] = theta[j] if theta[j] * side > 0 else 0.0
