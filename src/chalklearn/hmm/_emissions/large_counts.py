"""The logarithm of a Poisson probability, with all its digits however large the count is.

In ln Poisson(x | μ) = x ln μ - μ - ln x!, each term grows as x ln x, while their sum is only about
-ln(2π x) / 2 near the mean. At x = 1e12 that leaves three digits. So for a large count we follow
Loader (2000), and use two terms that do not cancel:

    ln Poisson(x | μ) = ln Poisson(x | x) - D(x, μ),    where D(x, μ) = x ln(x / μ) + μ - x
"""

import math

import numpy as np
from scipy.special import gammaln

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import fill

LARGE = 1024  # below this, the plain formula is right to about 1e-12
LOG_FACTORIALS = read_only(np.append(gammaln(np.arange(LARGE) + 1.0), np.nan))  # NaN from LARGE on
_NEAR = 0.1  # x is near μ if they differ by less than this share of their sum


@kernel(inline=True)
def sum_of_log_factorials(x: Vector, log_factorials: Vector) -> float:
    """Σ_f ln x_f!, or NaN if a count is large or missing"""
    total = 0.0
    for f in range(len(x)):
        total += log_factorials[np.uint64(x[f] if x[f] < LARGE else LARGE)]
    return total


@kernel(exact=True)
def log_poisson_of_row(
    x: Vector, n: float, rates: Matrix, log_rates: Matrix, log_factorials: Vector, out: Vector
) -> None:
    """out_j = Σ_f ln Poisson(x_f | n rates[f, j]), over the counts x_f that are not missing"""
    fill(out, 0.0)
    log_n = math.log(n)
    for f in range(len(x)):
        count, r, log_r = x[f], rates[f], log_rates[f]
        if count < LARGE:
            for j in range(len(out)):
                out[j] += count * (log_n + log_r[j]) - n * r[j] - log_factorials[np.uint64(count)]
        elif count >= LARGE:
            log_count = math.log(count)
            peak = log_poisson_at_mean(count, log_count)
            for j in range(len(out)):
                out[j] += peak - _half_deviance(count, n * r[j], log_count - log_n - log_r[j])


@kernel(exact=True, inline=True)
def log_poisson_at_mean(x: float, log_x: float) -> float:
    """ln Poisson(x | x) = -ln(2π x) / 2 - 1 / 12x + 1 / 360x³, for a large x (Stirling's series)"""
    return -(math.log(2 * math.pi) + log_x) / 2 - (1 / 12 - 1 / (360 * x * x)) / x


@kernel(exact=True, inline=True)
def _half_deviance(x: float, mu: float, log_ratio: float) -> float:
    """D(x, μ), given ln(x / μ).

    Near μ its terms cancel too. With v = (x - μ) / (x + μ), we have ln(x / μ) = 2 atanh v, and so
    D = (x - μ) v + 2x (v³/3 + v⁵/5 + ...).
    """
    v = (x - mu) / (x + mu)
    if abs(v) >= _NEAR:
        return x * log_ratio + mu - x
    series = 0.0
    for power in range(17, 1, -2):
        series = (series + 1 / power) * (v * v)
    return (x - mu) * v + 2 * x * v * series
