"""Hidden units: each activation f with its derivative, and dropout."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Real, Vector
from chalklearn._numerics import elementary

ACTIVATIONS = ("identity", "logistic", "tanh", "relu", "leaky_relu", "gelu")
IDENTITY, LOGISTIC, TANH, RELU, LEAKY_RELU, GELU = range(len(ACTIVATIONS))


@kernel(inline=True)
def logistic(z: Real) -> tuple[Real, Real]:
    """f = 1 / (1 + e^-z),  f' = f (1 - f)"""
    f = elementary.sigmoid(z)
    return f, f * (type(z)(1) - f)


@kernel(inline=True)
def tanh(z: Real) -> tuple[Real, Real]:
    """f = tanh z,  f' = 1 - f²"""
    f = elementary.tanh(z)
    return f, type(z)(1) - f * f


@kernel
def relu(z: Real) -> tuple[Real, Real]:
    """f = max(z, 0),  f' = 1 where z > 0 and 0 elsewhere"""
    zero, one = type(z)(0), type(z)(1)
    return (zero if z < 0 else z), (one if z > 0 else zero)


@kernel
def leaky_relu(z: Real) -> tuple[Real, Real]:
    """f = z f',  f' = 1 where z > 0 and 0.01 elsewhere"""
    slope = type(z)(1) if z > 0 else type(z)(0.01)
    return z * slope, slope


@kernel(inline=True)
def gelu(z: Real) -> tuple[Real, Real]:
    """f = z Φ(z),  f' = Φ(z) + z φ(z)  (Hendrycks and Gimpel, 2016)"""
    cdf, density = elementary.normal_cdf_and_density(z)
    return z * cdf, cdf + z * density


@kernel
def activate(kind: int, z: Vector, slope: Vector) -> None:
    """z_j <- f(z_j) and slope_j <- f'(z_j). Each kind has its own loop so that it vectorises."""
    if kind == RELU:
        for j in range(len(z)):
            z[j], slope[j] = relu(z[j])
    elif kind == TANH:
        for j in range(len(z)):
            z[j], slope[j] = tanh(z[j])
    elif kind == LOGISTIC:
        for j in range(len(z)):
            z[j], slope[j] = logistic(z[j])
    elif kind == LEAKY_RELU:
        for j in range(len(z)):
            z[j], slope[j] = leaky_relu(z[j])
    elif kind == GELU:
        for j in range(len(z)):
            z[j], slope[j] = gelu(z[j])
    else:
        for j in range(len(z)):
            slope[j] = 1


@kernel
def drop_out(rate: float, key: int, a: Vector, slope: Vector) -> None:
    """Multiply a_j and its slope by 0 with probability `rate`, and otherwise by 1 / (1 - rate).

    The mean of a_j stays as it was, so prediction needs no correction (Srivastava et al., 2014).
    """
    dropped, kept = a.dtype.type(0), a.dtype.type(1 / (1 - rate))
    for j in range(len(a)):
        factor = dropped if _uniform(key + j) < rate else kept
        a[j] *= factor
        slope[j] *= factor


@kernel
def _uniform(position: int) -> float:
    """Return a number in [0, 1): the one at `position` in the SplitMix64 sequence.

    A generator that can be read anywhere gives the same masks whichever thread takes a row.
    """
    x = np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int32(x >> np.uint64(33))) / 2**31
