"""Elementary functions that vectorise, accurate to a few units in the last place (Φ to 1e-14).

A call to the C library's `exp` stops a loop from using vector instructions, and makes it five to
eighty times slower. These functions are straight-line arithmetic, in their argument's precision.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx

from chalklearn._core.compiler.emitters import elementary as emit
from chalklearn._core.kernel import intrinsic, kernel
from chalklearn._core.types import Real


def _polynomial(*, single: Sequence[float], double: Sequence[float]) -> Callable[[Real], Real]:
    """Return x -> c_0 + x (c_1 + x (c_2 + ...)), with the coefficients for x's precision."""

    @intrinsic(emit.polynomial(single, double))
    def horner(x: Real) -> Real:
        *rest, total = single if isinstance(x, np.float32) else double
        for c in reversed(rest):
            total = total * x + c
        return total

    return horner


@intrinsic(emit.power_of_two)
def _power_of_two(n: Real) -> Real:
    """Return 2^n for a float n that is a whole number, or 0 if that is below the normal floats."""
    real = type(n)
    return real(0) if n < np.finfo(real).minexp else real(2) ** n


# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = -2.1219444005469058e-4

_exp_series = _polynomial(  # (e^r - 1) / r, for |r| <= ln(2) / 2
    single=[1 / math.factorial(k + 1) for k in range(7)],
    double=[1 / math.factorial(k + 1) for k in range(13)],
)
_atanh_series = _polynomial(  # atanh(s) / s as a function of s², for |s| <= 1/3
    single=[1 / (2 * k + 1) for k in range(7)],
    double=[1 / (2 * k + 1) for k in range(16)],
)


def _gaussian_tail_fit(degree: int) -> list[float]:
    """Interpolate Φ(-x) e^(x²/2) / t in 2t - 1, where t = 4 / (4 + x) maps x >= 0 into (0, 1]."""

    def smooth_part(u: Any) -> Any:
        t = (u + 1) / 2
        return erfcx((4 / t - 4) / math.sqrt(2)) / 2 / t

    return list(map(float, chebyshev.cheb2poly(chebyshev.chebinterpolate(smooth_part, degree))))


_gaussian_tail = _polynomial(single=_gaussian_tail_fit(9), double=_gaussian_tail_fit(22))


@kernel(exact=True, inline=True)
def _split_exp(x: Real) -> tuple[Real, Real]:
    """Return (2^n, e^r - 1), where x = n ln 2 + r and |r| <= ln(2) / 2.

    x is first clipped to the range at whose ends 2^n becomes 0 and infinity.
    """
    real = type(x)
    top = real(np.finfo(real).maxexp)
    lowest, highest = (real(1) - top) * real(math.log(2)), top * real(math.log(2))
    x = lowest if x < lowest else x  # unlike max and min, these let NaN through
    x = highest if x > highest else x
    n = np.rint(x * real(1 / math.log(2)))
    r = (x - n * real(_LN2_HIGH)) - n * real(_LN2_LOW)
    return _power_of_two(n), r * _exp_series(r)


@kernel(exact=True, inline=True)
def exp(x: Real) -> Real:
    """e^x = 2^n e^r. It underflows and overflows within a factor √2 of the normal floats' range."""
    power, rest = _split_exp(x)
    return power * (type(x)(1) + rest)


@kernel(exact=True, inline=True)
def log(x: float) -> float:
    """ln x = n ln 2 + 2 atanh((m - 1) / (m + 1)) for a float64 x = 2^n m, with √½ <= m < √2

    It gives about -709 for 0 and the subnormal floats, and NaN for infinity and NaN.
    """
    bits = np.float64(x).view(np.int64)
    n = (bits - 0x3FE6A09E667F3BCD) >> 52  # those are the bits of √½
    m = np.int64(bits - (n << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    return float(np.int32(n) * math.log(2) + 2 * s * _atanh_series(s * s) + (x - x))


@kernel(exact=True, inline=True)
def tanh(x: Real) -> Real:
    """tanh |x| = -m / (m + 2), where m = e^(-2|x|) - 1 keeps its digits near 0."""
    real = type(x)
    power, rest = _split_exp(real(-2) * abs(x))
    m = power * rest + (power - real(1))
    return math.copysign(m / (m + real(2)), x)


@kernel(exact=True, inline=True)
def sigmoid(x: Real) -> Real:
    """σ(x) = 1 / (1 + e^-x)"""
    one = type(x)(1)
    return one / (one + exp(-x))


@kernel(exact=True, inline=True)
def softplus(x: Real) -> Real:
    """ln(1 + e^x) = max(x, 0) + ln(1 + u), with u = e^-|x| and ln(1 + u) = 2 atanh(u / (2 + u))"""
    real = type(x)
    u = exp(-abs(x))
    s = u / (real(2) + u)
    return (x if x > 0 else real(0)) + real(2) * s * _atanh_series(s * s)


@kernel(exact=True, inline=True)
def normal_cdf_and_density(x: Real) -> tuple[Real, Real]:
    """Return Φ(x) and φ(x) = e^(-x²/2) / √(2π), of the standard normal distribution."""
    real = type(x)
    bell = exp(real(-0.5) * x * x)
    t = real(4) / (real(4) + abs(x))
    tail = bell * t * _gaussian_tail(real(2) * t - real(1))
    return (tail if x < 0 else real(1) - tail), bell * real(1 / math.sqrt(2 * math.pi))
