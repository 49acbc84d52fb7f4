"""Update rules: each is one pass over a stretch of the flat parameter buffer."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import add_multiple

ADAM, MOMENTUM, NESTEROV, ACCUMULATE = range(4)


class Optimizer(NamedTuple):
    """An update rule, its constants and its state."""

    rule: int
    parameters: Vector
    moments: Matrix  # (m, v) for Adam and (velocity,) for SGD, each as long as `parameters`
    gradient: Vector  # ACCUMULATE takes no step, but adds b g up here for batches of b rows
    rate: float = 0.0
    beta_1: float = 0.0  # for SGD, the momentum
    beta_2: float = 0.0
    epsilon: float = 0.0


@kernel
def adam(theta: Vector, g: Vector, m: Vector, v: Vector, optimizer: Optimizer, t: float) -> None:
    """Take step number t = 1, 2, ... (Kingma and Ba, 2015, in the form that ends section 2).

    m <- β1 m + (1 - β1) g
    v <- β2 v + (1 - β2) g²
    θ <- θ - η_t m / (√v + ε),  where η_t = η √(1 - β2^t) / (1 - β1^t)
    """
    real = theta.dtype.type
    eta, beta_1, beta_2 = optimizer.rate, optimizer.beta_1, optimizer.beta_2
    eta_t, epsilon = real(eta * np.sqrt(1 - beta_2**t) / (1 - beta_1**t)), real(optimizer.epsilon)
    for j in range(len(g)):
        m_j = m[j] = real(beta_1) * m[j] + real(1 - beta_1) * g[j]
        v_j = v[j] = real(beta_2) * v[j] + real(1 - beta_2) * g[j] * g[j]
        theta[j] -= eta_t * m_j / (np.sqrt(v_j) + epsilon)


@kernel
def sgd(theta: Vector, g: Vector, u: Vector, optimizer: Optimizer) -> None:
    """Take a step with momentum μ (Sutskever et al., 2013).

    u <- μ u - η g
    θ <- θ + u,  or with Nesterov's look-ahead  θ <- θ + μ u - η g
    """
    eta, mu = theta.dtype.type(optimizer.rate), theta.dtype.type(optimizer.beta_1)
    for j in range(len(g)):
        u[j] = mu * u[j] - eta * g[j]
        theta[j] += mu * u[j] - eta * g[j] if optimizer.rule == NESTEROV else u[j]


@kernel
def update(optimizer: Optimizer, t: int, b: int, start: int, g: Vector) -> None:
    """Apply the rule to the parameters from `start` on, whose gradient is g in step t of b rows."""
    theta, moments = optimizer.parameters[start:], optimizer.moments
    if optimizer.rule == ADAM:
        adam(theta, g, moments[0][start:], moments[1][start:], optimizer, float(t))
    elif optimizer.rule == ACCUMULATE:
        add_multiple(float(b), g, optimizer.gradient[start:])
    else:
        sgd(theta, g, moments[0][start:], optimizer)
