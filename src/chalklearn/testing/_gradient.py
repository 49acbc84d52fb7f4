"""check_gradient: a derivative against its definition."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._core.types import Array

_STEP = 1e-5


def check_gradient(
    function: Callable[[Array], float],
    gradient: Callable[[Array], ArrayLike],
    x: ArrayLike,
    *,
    tolerance: float = 1e-6,
    step: float = _STEP,
) -> float:
    """Raise AssertionError unless `gradient(x)` is the slope of `function` at x.

    Each entry is compared with (f(x + h) - f(x - h)) / 2h, where h is `step` times the entry's size
    or 1. Differences are relative to the largest slope, so a tiny gradient cannot pass by being
    tiny. Pick an x that is not at a kink or a minimum. Returns the largest difference.

    >>> from chalklearn.testing import check_gradient
    >>> check_gradient(lambda w: (w**3).sum(), lambda w: 3 * w**2, [1.0, -2.0]) < 1e-9
    True
    """
    check_argument("check_gradient", "tolerance", tolerance, allowed.NOT_NEGATIVE)
    check_argument("check_gradient", "step", step, allowed.POSITIVE)
    point = np.array(x, np.float64)
    if point.size == 0 or not np.isfinite(point).all():
        raise ValueError("x must hold one number or more, and all must be finite.")
    claimed = np.array(gradient(point.copy()), np.float64)
    if claimed.shape != point.shape:
        raise AssertionError(f"The gradient has shape {claimed.shape}, and x has {point.shape}.")
    slopes = numerical_gradient(function, point, step)
    if not np.isfinite(slopes).all():
        raise ValueError("The function is not finite around x. Pick another x, or a smaller step.")
    gaps = np.where(np.isfinite(claimed), np.abs(claimed - slopes), np.inf)
    gaps = gaps / (np.abs(slopes).max() or 1)
    worst = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[worst] > tolerance:
        raise AssertionError(
            f"The gradient at {list(map(int, worst))} is {claimed[worst]:.8g}, and the slope is "
            f"{slopes[worst]:.8g}: {gaps[worst]:.1e} apart, against a tolerance of {tolerance:g}."
        )
    return float(gaps[worst])


def numerical_gradient(function: Callable[[Array], float], x: Array, step: float = _STEP) -> Array:
    """(f(x + h e_j) - f(x - h e_j)) / 2h, whose error goes as h²"""
    slopes = np.empty(x.shape)
    for j in np.ndindex(x.shape):
        above, below, h = x.copy(), x.copy(), step * max(abs(x.item(j)), 1)
        above[j], below[j] = x[j] + h, x[j] - h
        width = above[j] - below[j]
        slopes[j] = (float(function(above)) - float(function(below))) / width
    return slopes
