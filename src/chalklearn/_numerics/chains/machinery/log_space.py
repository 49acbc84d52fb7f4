"""Steps of the forward and backward algorithms at which a state's probability would underflow.

Rescaling α_t saves the likely states from underflow. It does not save a state that is
e^-1000 times less likely, and that later proves to be the only possible one. So a p_t(j) below TINY
is computed from logarithms, and stored as its logarithm. Its negative sign marks it as that.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.chains.chain import Chain, Lattice
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.row_products import sums_of_products
from chalklearn._numerics.short_vectors import largest, shift
from chalklearn._numerics.vectors import add_multiple, fill, multiply_each, total

TINY = 1e-100  # underflow then changes α by at most 1e-308 / TINY, which is far below TINY


@kernel
def forward_step_in_logs(chain: Chain, lattice: Lattice, t: int) -> float:
    """Replace each tiny p_t(j) by its logarithm. Return Σ_j α_t(j) = Σ_j e^(ln p_t(j) + ln b_j)."""
    lattice.is_in_logs[t] = True
    p, alpha, logs = lattice.p[t], lattice.alpha[t], lattice.scratch[: len(chain.pi)]
    if not lattice.is_first[t]:
        _log_alpha(lattice, t - 1, logs)
    for j in range(len(p)):
        if p[j] < TINY and lattice.is_first[t]:
            p[j] = chain.log_pi[j]
        elif p[j] < TINY:
            m, rest = _sum_of_exponentials(logs, chain.log_A_T[j])
            p[j] = m + np.log(rest)

    _log_p_times_b(lattice, t, logs)
    offset = largest(logs)  # which makes the largest term 1
    shift(lattice.log_b[t], -offset)
    lattice.offsets[t] += offset
    for j in range(len(alpha)):
        alpha[j] = exp(logs[j] - offset)
    return total(alpha)


@kernel(exact=True)
def backward_step_in_logs(
    chain: Chain, lattice: Lattice, t: int, r: Vector, xi_sum: Matrix
) -> None:
    """Compute γ_t(i) = Σ_j ξ_t(i, j), where some p_t+1(j) are stored as logarithms.

    For those j, ξ_t(i, j) = γ_t+1(j) e^(ln α_t(i) + ln a_ij - ln p_t+1(j)) is added to `xi_sum`.
    The other states take the usual step, from r_t+1 in `r`.
    """
    p, next_gamma, gamma = lattice.p[t + 1], lattice.log_b[t + 1], lattice.log_b[t]
    log_alpha = beta = lattice.scratch[: len(p)]
    _log_alpha(lattice, t, log_alpha)
    fill(gamma, 0.0)
    for j in range(len(p)):
        if p[j] < 0 and next_gamma[j] > 0:
            m, rest = _sum_of_exponentials(log_alpha, chain.log_A_T[j])  # p_t+1(j) = e^m rest
            for i in range(len(p)):
                xi = next_gamma[j] * exp(log_alpha[i] + chain.log_A_T[j, i] - m) / rest
                gamma[i] += xi
                xi_sum[i, j] += xi

    sums_of_products(r, chain.A_T_rows, lattice.scratch)
    multiply_each(lattice.alpha[t], beta)
    add_multiple(1.0, beta, gamma)


@kernel
def _log_alpha(lattice: Lattice, t: int, logs: Vector) -> None:
    """ln α_t(j) = ln p_t(j) + ln b_j(o_t) - ln c_t, which is right even where α_t underflows"""
    _log_p_times_b(lattice, t, logs)
    if lattice.c[t] != 1:
        shift(logs, -np.log(lattice.c[t]))


@kernel
def _log_p_times_b(lattice: Lattice, t: int, logs: Vector) -> None:
    """ln p_t(j) + ln b_j(o_t)"""
    p = lattice.p[t]
    for j in range(len(p)):
        logs[j] = (np.log(p[j]) if p[j] > 0 else p[j]) + lattice.log_b[t, j]


@kernel(exact=True)
def _sum_of_exponentials(x: Vector, y: Vector) -> tuple[float, float]:
    """Return the largest exponent m in Σ_i e^(x_i + y_i), and that sum divided by e^m."""
    m, rest = -np.inf, 0.0
    for i in range(len(x)):
        m = max(m, x[i] + y[i])
    for i in range(len(x)):
        if x[i] + y[i] - m > -50:  # the rest are lost in rounding
            rest += np.exp(x[i] + y[i] - m)
    return m, rest
