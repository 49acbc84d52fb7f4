"""The exponential of the digamma function ψ = (ln Γ)′, as arithmetic that vectorises.

For x > 0, in float64, two identities give ψ to rounding:

    ψ(x) = ψ(x + 9) − 1/x − Σ_(i = 1..8) 1/(x + i)
    ψ(y + ½) ~ ln y + Σ_(n ≥ 1) (1 − 2^(1 − 2n)) B_2n / (2n y^2n),  with the Bernoulli numbers B

Taking y = x + 8½ makes nine terms of the series enough, and exp ψ needs no logarithm.
"""

from chalklearn._core.kernel import kernel
from chalklearn._numerics.elementary import exp

_BERNOULLI = 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798
_SERIES = tuple((1 - 2 ** (1 - 2 * n)) * B / (2 * n) for n, B in enumerate(_BERNOULLI, 1))
_LARGE = 1e20  # from here on, all but ln y is below rounding, and x⁹ must not overflow


@kernel(exact=True, inline=True)
def exp_digamma(x: float, shift: float) -> float:
    """exp(ψ(x) + shift)

    Near 0, ψ(x) is about −1/x. A shift of 1/x cancels that exactly, and so prevents underflow.
    """
    return (x + 8.5) * exp((shift - 1 / x) + _regular_part(_LARGE if x > _LARGE else x))


@kernel(exact=True, inline=True)
def _regular_part(x: float) -> float:
    """ψ(x) + 1/x − ln(x + 8½), with one division"""
    # 1/(x + i) + 1/(x + 9 − i) = (2x + 9) / (u + i (9 − i)), where u = x (x + 9).
    y, u = x + 8.5, x * (x + 9)
    outer, inner = (u + 8) * (u + 14), (u + 18) * (u + 20)
    numerator = (2 * x + 9) * ((2 * u + 22) * inner + (2 * u + 38) * outer)
    reciprocal = 1 / (outer * inner * y)
    w = (reciprocal * (outer * inner)) ** 2  # 1/y²
    series = 0.0
    for n in range(len(_SERIES) - 1, -1, -1):
        series = series * w + _SERIES[n]
    return series * w - numerator * y * reciprocal
