"""The distance between q, which is row i of Q, and x, which is row j of X.

It is computed in float64 and from the differences q_k - x_k, so that a common offset cancels.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Vector
from chalklearn._numerics.rows import Rows
from chalklearn._numerics.vectors import dot

COSINE = 0.0  # stands for the cosine distance where a Minkowski power p is expected


@kernel
def distance(Q: Rows, i: int, X: Rows, j: int, p: float) -> float:
    """The cosine distance if p is COSINE, and otherwise the Minkowski distance."""
    return cosine(Q, i, X, j) if p == COSINE else minkowski(Q, i, X, j, p)


@kernel
def minkowski(Q: Rows, i: int, X: Rows, j: int, p: float) -> float:
    """(Σ_k |q_k - x_k|^p)^(1/p), or the largest |q_k - x_k| where p is infinite"""
    if p == 2:
        return math.sqrt(power_sum(Q, i, X, j, 2.0, 1.0))
    if p == 1 or p == math.inf:
        return power_sum(Q, i, X, j, p, 1.0)
    if p < 1:  # a low power cannot overflow, and scaling would add a rounding error
        return float(power_sum(Q, i, X, j, p, 1.0) ** (1 / p))
    # A high power overflows or vanishes unless the largest difference is about 1.
    largest = power_sum(Q, i, X, j, math.inf, 1.0)
    scale = largest if p > 900 and largest else math.ldexp(1.0, math.frexp(largest)[1])
    return float(scale * power_sum(Q, i, X, j, p, 1 / scale) ** (1 / p))


@kernel
def cosine(Q: Rows, i: int, X: Rows, j: int) -> float:
    """1 - q·x, for rows of length 1 or 0. Near zero, ‖q - x‖² / 2 is the same with more digits."""
    d = 1 - _dot(Q, i, X, j)
    return min(d, 2.0) if d > 0.01 else power_sum(Q, i, X, j, 2.0, 1.0) / 2


@kernel
def power_sum(Q: Rows, i: int, X: Rows, j: int, p: float, factor: float) -> float:
    """Σ_k |factor (q_k - x_k)|^p. The factor applies only where p is not 1, 2 or infinite."""
    if not X.is_sparse:
        return _dense_power_sum(Q.dense[i], X.dense[j], p, factor)
    total, a, b = 0.0, Q.spans[i, 0], X.spans[j, 0]
    while a < Q.spans[i, 1] or b < X.spans[j, 1]:
        a, b, q, x = _next_column(Q, i, a, X, j, b)
        total = _add_power(total, q - x, p, factor)
    return total


@kernel
def _dense_power_sum(q: Vector, x: Vector, p: float, factor: float) -> float:
    total = 0.0
    if p == 2:  # the two common powers have loops of their own, which vectorise
        for k in range(len(q)):
            total += (np.float64(q[k]) - np.float64(x[k])) ** 2
    elif p == 1:
        for k in range(len(q)):
            total += abs(np.float64(q[k]) - np.float64(x[k]))
    else:
        for k in range(len(q)):
            total = _add_power(total, np.float64(q[k]) - np.float64(x[k]), p, factor)
    return total


@kernel(inline=True)
def _add_power(total: float, difference: float, p: float, factor: float) -> float:
    """Add |factor · difference|^p to the total, or for an infinite p take the larger."""
    size = abs(difference)
    if p == math.inf:
        return max(total, size)
    return total + (size * size if p == 2 else size if p == 1 else float((factor * size) ** p))


@kernel
def _dot(Q: Rows, i: int, X: Rows, j: int) -> float:
    if not X.is_sparse:
        return dot(Q.dense[i], X.dense[j])
    total, a, b = 0.0, Q.spans[i, 0], X.spans[j, 0]
    while a < Q.spans[i, 1] and b < X.spans[j, 1]:
        a, b, q, x = _next_column(Q, i, a, X, j, b)
        total += q * x
    return total


@kernel(inline=True)
def _next_column(Q: Rows, i: int, a: int, X: Rows, j: int, b: int) -> tuple[int, int, float, float]:
    """Return (a, b, q_k, x_k) for the next column k that either of two sparse rows stores.

    a and b are positions among the entries of Q and X, and are returned moved past that column.
    """
    q_column = Q.columns[a] if a < Q.spans[i, 1] else 2**31
    x_column = X.columns[b] if b < X.spans[j, 1] else 2**31
    q = np.float64(Q.values[a]) if q_column <= x_column else 0.0
    x = np.float64(X.values[b]) if x_column <= q_column else 0.0
    return a + (q_column <= x_column), b + (x_column <= q_column), q, x
