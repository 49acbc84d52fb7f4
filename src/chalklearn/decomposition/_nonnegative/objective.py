"""What is minimised: Σ_ij d_β(x_ij, y_ij) for Y = W H, plus a penalty on each factor.

The β-divergence is d_β(x, y) = (x^β + (β − 1) y^β − β x y^(β−1)) / (β (β − 1)). Three have names:

    β = 2   Frobenius          (x − y)² / 2
    β = 1   Kullback-Leibler   x ln(x / y) − x + y
    β = 0   Itakura-Saito      x / y − ln(x / y) − 1

Its derivative is ∂d/∂y = y^(β−1) − x y^(β−2), a difference of two parts that are not negative.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Real, Vector
from chalklearn._numerics.elementary import exp, log

_LEAST_SHARE = 1e-12


class Penalty(NamedTuple):
    """l1 Σ a + l2 Σ a² / 2, over the entries a of one factor"""

    l1: float
    l2: float


class Objective(NamedTuple):
    beta: float
    on_w: Penalty
    on_h: Penalty


@cache
def least_value(dtype: np.dtype[Any]) -> Real:
    """Return the least number whose square is a normal float. Arithmetic on less is very slow."""
    return np.sqrt(np.finfo(dtype).tiny)


@kernel(inline=True)
def kept_from_zero(x: Real, y: Real, least: Real) -> Real:
    """Return y, raised if need be so that x / y is finite. The bound is in x's own units."""
    bound = type(y)(_LEAST_SHARE) * x + least
    return bound if y < bound else y


@kernel
def divergence(x: Vector, y: Vector, beta: float, least: Real) -> float:
    """Σ_j d_β(x_j, y_j), in float64. It overwrites y."""
    total = 0.0
    if beta == 2:
        for j in range(len(x)):
            total += (np.float64(x[j]) - np.float64(y[j])) ** 2 / 2
        return total
    for j in range(len(x)):
        y[j] = kept_from_zero(x[j], y[j], least)
    if beta == 1:
        for j in range(len(x)):
            a, b = np.float64(x[j]), np.float64(y[j])
            total += a * log(a / b) - a + b  # where 0 ln 0 = 0
    elif beta == 0:
        for j in range(len(x)):
            ratio = np.float64(x[j]) / np.float64(y[j])
            total += ratio - log(ratio) - 1
    else:
        for j in range(len(x)):
            a, b = np.float64(x[j]), np.float64(y[j])
            total += power(a, beta) + ((beta - 1) * b - beta * a) * power(b, beta - 1)
        total /= beta * (beta - 1)
    return total


@kernel
def split_derivative(x: Vector, y: Vector, beta: float, least: Real) -> None:
    """x_j <- x_j y_j^(β−2) and y_j <- y_j^(β−1): the negative and positive parts of ∂d/∂y"""
    one = type(least)(1)
    for j in range(len(x)):
        y[j] = kept_from_zero(x[j], y[j], least)
        x[j] /= y[j]
    if beta == 1:  # y^0 is left out, since the caller knows it
        return
    if beta == 0:
        for j in range(len(y)):
            y[j] = one / y[j]
    elif beta == 0.5:
        for j in range(len(y)):
            y[j] = one / np.sqrt(y[j])
    elif beta == 1.5:
        for j in range(len(y)):
            y[j] = np.sqrt(y[j])
    else:
        for j in range(len(y)):
            y[j] = exp(type(least)((beta - 1) * log(np.float64(y[j]))))
    for j in range(len(x)):
        x[j] *= y[j]


@kernel(inline=True)
def power(x: float, p: float) -> float:
    """x^p, where p > 0 if x = 0"""
    result: float = exp(p * log(x))
    return 0.0 if x == 0 else result


def error_of(divergences: Vector) -> float:
    """√(2 Σ d_β), which for β = 2 is ‖X − W H‖"""
    return math.sqrt(2 * max(float(divergences.sum()), 0))
