"""The exponential of the digamma function ψ = (ln Γ)′, for eight float64 at a time.

For x > 0, two identities give ψ to rounding:

    ψ(x) = ψ(x + 9) − 1/x − Σ_(i = 1..8) 1/(x + i)
    ψ(y + ½) ~ ln y + Σ_(n ≥ 1) (1 − 2^(1 − 2n)) B_2n / (2n y^2n),  with the Bernoulli numbers B

Taking y = x + 8½ makes nine terms of the series enough, and exp ψ needs no logarithm.
"""

import math

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.lane_functions import exp, polynomial

_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798
_DIGAMMA_SERIES = (0.0, *((1 - 2 / 4**n) * B / (2 * n) for n, B in enumerate(_BERNOULLI, 1)))
_LARGE = 1e20  # from here on, all but ln y is below rounding, and x⁹ must not overflow


@kernel(exact=True, inline=True)
def exp_digamma(x: Vector, shift: Vector | float, log_scale: float) -> Vector:
    """exp(ψ(x) + shift − log_scale) in each lane, if that does not overflow

    Near 0, ψ(x) is about −1/x. A `log_scale` of shift − 1/x cancels that to the last bit, and so
    prevents underflow however small x is.
    """
    pole = lanes.maximum((shift - 1.0 / x) - log_scale, -math.inf)  # ∞ − ∞ gives 0, not NaN
    return (x + 8.5) * exp(pole + _regular_part(lanes.minimum(x, _LARGE)))


@kernel(exact=True, inline=True)
def _regular_part(x: Vector) -> Vector:
    """ψ(x) + 1/x − ln(x + 8½), with one division"""
    # 1/(x + i) + 1/(x + 9 − i) = (2x + 9) / (u + i (9 − i)), where u = x (x + 9).
    y, u = x + 8.5, x * (x + 9.0)
    outer, inner = (u + 8.0) * (u + 14.0), (u + 18.0) * (u + 20.0)
    numerator = (2.0 * x + 9.0) * ((2.0 * u + 22.0) * inner + (2.0 * u + 38.0) * outer)
    reciprocal = 1.0 / (outer * inner * y)
    over_y = reciprocal * (outer * inner)
    return polynomial(_DIGAMMA_SERIES, over_y * over_y) - numerator * y * reciprocal
