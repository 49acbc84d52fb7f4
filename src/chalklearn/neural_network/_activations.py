"""Activation functions. Each takes a unit's net input z, and returns a(z) and a'(z)."""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Real, Vector
from chalklearn._numerics import elementary
from chalklearn._numerics.wide_vectors import use_wide_vectors

ACTIVATIONS = ("identity", "logistic", "tanh", "relu", "leaky_relu", "gelu")
IDENTITY, LOGISTIC, TANH, RELU, LEAKY_RELU, GELU = range(len(ACTIVATIONS))
OUTPUTS = ("identity", "exp", "logistic", "softmax")  # the output layer's; see `apply_loss`


@kernel(inline=True)
def logistic(z: Real) -> tuple[Real, Real]:
    """a = 1 / (1 + e^-z),  a' = a (1 - a)"""
    a = elementary.sigmoid(z)
    return a, a * (type(z)(1) - a)


@kernel(inline=True)
def tanh(z: Real) -> tuple[Real, Real]:
    """a = tanh z,  a' = 1 - a²"""
    a = elementary.tanh(z)
    return a, type(z)(1) - a * a


@kernel
def relu(z: Real) -> tuple[Real, Real]:
    """a = max(z, 0),  a' = 1 where z > 0 and 0 elsewhere"""
    zero, one = type(z)(0), type(z)(1)
    return (zero if z < 0 else z), (one if z > 0 else zero)


@kernel
def leaky_relu(z: Real) -> tuple[Real, Real]:
    """a = z a',  a' = 1 where z > 0 and 0.01 elsewhere"""
    slope = type(z)(1) if z > 0 else type(z)(0.01)
    return z * slope, slope


@kernel(inline=True)
def gelu(z: Real) -> tuple[Real, Real]:
    """a = z Φ(z),  a' = Φ(z) + z φ(z), for the normal CDF Φ (Hendrycks and Gimpel, 2016)"""
    cdf, density = elementary.normal_cdf_and_density(z)
    return z * cdf, cdf + z * density


@kernel
def activate(kind: int, z: Vector, derivative: Vector) -> None:
    """Replace each z_j by a(z_j), and store a'(z_j). A loop for each kind lets it vectorise."""
    use_wide_vectors()
    if kind == RELU:
        for j in range(len(z)):
            z[j], derivative[j] = relu(z[j])
    elif kind == TANH:
        for j in range(len(z)):
            z[j], derivative[j] = tanh(z[j])
    elif kind == LOGISTIC:
        for j in range(len(z)):
            z[j], derivative[j] = logistic(z[j])
    elif kind == LEAKY_RELU:
        for j in range(len(z)):
            z[j], derivative[j] = leaky_relu(z[j])
    elif kind == GELU:
        for j in range(len(z)):
            z[j], derivative[j] = gelu(z[j])
    else:
        for j in range(len(z)):
            derivative[j] = 1
