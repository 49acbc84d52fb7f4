"""Output units, each with the loss that is its negative log-likelihood.

In all four pairs the loss's derivative by the output's input z is prediction minus target. Each
function takes z and the target y, and leaves the loss in z and δ = ∂loss/∂z in `delta`. Losses
come from z itself and not from a rounded probability, so none needs clipping.
"""

import math

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.elementary import exp, sigmoid, softplus
from chalklearn._numerics.softmax import softmax

OUTPUTS = ("identity", "exp", "logistic", "softmax")
IDENTITY, EXP, LOGISTIC, SOFTMAX = range(len(OUTPUTS))


@kernel
def squared_error(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = (z - y)² / 2,  δ = z - y"""
    for j in range(len(z)):
        delta[j] = z[j] - y[j]
        z[j] = z.dtype.type(0.5) * delta[j] * delta[j]


@kernel
def poisson_deviance(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = y (ln y - z) + e^z - y,  δ = e^z - y"""
    for j in range(len(z)):
        delta[j] = exp(z[j]) - y[j]
        z[j] = (y[j] * (math.log(y[j]) - z[j]) if y[j] > 0 else 0) + delta[j]


@kernel
def binary_cross_entropy(z: Vector, y: Vector, delta: Vector) -> None:
    """loss = ln(1 + e^-z) where y = 1 and ln(1 + e^z) where y = 0,  δ = σ(z) - y"""
    for j in range(len(z)):
        delta[j] = sigmoid(z[j]) - y[j]
        z[j] = softplus(-z[j] if y[j] else z[j])


@kernel
def cross_entropy(Z: Matrix, labels: Vector, delta: Matrix) -> None:
    """loss = -ln p_y,  δ_j = p_j - [j = y], where p = softmax(z) and y is the row's label"""
    softmax(Z, delta)
    for i in range(len(Z)):
        y = int(labels[i])
        delta[i, y] -= 1
        for j in range(Z.shape[1]):
            Z[i, j] = -Z[i, j] if j == y else 0


@kernel
def losses_and_deltas(kind: int, Z: Matrix, Y: Matrix, delta: Matrix) -> None:
    """Apply the loss of one kind of output. For softmax, Y is one column of class numbers."""
    if kind == SOFTMAX:
        cross_entropy(Z, flat(Y), delta)
    elif kind == LOGISTIC:
        binary_cross_entropy(flat(Z), flat(Y), flat(delta))
    elif kind == EXP:
        poisson_deviance(flat(Z), flat(Y), flat(delta))
    else:
        squared_error(flat(Z), flat(Y), flat(delta))
