"""Functions of the eight float64 in a `Lanes`, beyond its arithmetic."""

import math
from typing import Any

import numpy as np

from chalklearn._core.compiler.emitters import lane_functions as emit
from chalklearn._core.kernel import intrinsic, kernel
from chalklearn._core.types import Vector
from chalklearn._numerics.lanes import Lanes, maximum

_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(14))
_ROUNDER = 1.5 * 2.0**52  # adding this leaves no digit after the point
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4  # n times the first part is exact


@intrinsic(emit.greater_bits)
def greater_bits(a: Vector, b: Vector) -> Any:
    """Return an integer whose bit j is set if a > b in lane j."""
    return np.sum(1 << np.flatnonzero(a > b))


@kernel(exact=True, inline=True)
def exp(x: Vector) -> Vector:
    """e^x = 2^n e^r, where |r| <= ln(2) / 2. It is 0 below the normal floats, and wrong above."""
    x = maximum(-1023 * math.log(2), x)
    n = (x * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    power: Vector = _powers_of_two(n)
    return power * polynomial(_EXP_SERIES, (x - n * _LN2_HIGH) - n * _LN2_LOW)


@kernel(exact=True, inline=True)
def polynomial(c: tuple[float, ...], x: Vector) -> Vector:
    """Σ_n c_n x^n, for an even number of terms, by Horner's rule in x², which halves the wait"""
    square = x * x
    total: Vector = c[-2] + c[-1] * x
    for n in range(len(c) - 4, -1, -2):
        total = total * square + (c[n] + c[n + 1] * x)
    return total


@intrinsic(emit.powers_of_two)
def _powers_of_two(n: Vector) -> Any:
    """Return 2^n in each lane, for whole numbers from −1023, which gives 0, up to 1023."""
    return np.where(n < -1022, 0, 2.0**n).view(Lanes)
