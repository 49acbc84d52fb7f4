"""Crammer and Singer's machine, which fits the scores of all the classes at once.

Row i's own class must outscore every other by 1. With the scores z_ik = x_i·w_k + b_k, and e_ik = 0
if k is its class and else 1, the objective is

    ½ Σ_k (‖w_k‖² + b_k² / s²) + Σ_i C_i (max_k (z_ik + e_ik) - z_i,own).

In the dual, w_k = Σ_i α_ik x_i and b_k = s² Σ_i α_ik. Each row's multipliers sum to 0, and are at
most U_ik, which is C_i for its own class and else 0. Dual coordinate descent then takes a row's
multipliers together (Keerthi, Sundararajan, Chang, Hsieh and Lin, 2008):

1. Compute the gradient G_k = z_ik + e_ik.
2. The row's violation is max G_k, less the least G_k of a multiplier that is below its bound.
3. Step to t_k = α_ik - G_k / (‖x_i‖² + s²), and project that on the constraints.
4. Update w and b.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.svm._linear.problem import Fit, Settings, add_whole_row, row_dot
from chalklearn.svm._linear.shrinking import PlainState, State, after_sweep, descend, shuffle_anew


class Dual(NamedTuple):
    alpha: Matrix
    theta: Matrix  # w_k and then b_k, for each class
    labels: Indices
    C: Vector
    curvatures: Vector  # ‖x_i‖² + s²
    s: float
    G: Vector  # of the row in hand


def crammer_singer(
    X: Rows, norms: Vector, labels: Indices, C: Vector, n_classes: int,
    settings: Settings, report: Progress,
) -> Fit:  # fmt: skip
    """Row i has ‖x_i‖² = norms[i]. It is left out if C[i] is 0, or if no weight can score it."""
    alpha, theta = np.zeros((len(C), n_classes)), np.zeros((n_classes, X.dense.shape[1] + 1))
    s, curvatures = settings.scaling, norms + settings.scaling**2
    dual = Dual(alpha, theta, labels, C, curvatures, s, np.empty(n_classes))
    used = np.flatnonzero((C > 0) & (curvatures > 0))
    return descend(sweep_until, X, dual, used, settings, report)


@kernel
def sweep_until(
    X: Rows, dual: Dual, order: Indices, state: State, limit: int, tol: float, seed: int
) -> PlainState:
    """Sweep over the active rows, until they converge or have had `limit` visits in all."""
    while not state.has_converged and state.n_visits < limit:
        active, n_kept, worst = order[: state.n_active], 0, 0.0
        shuffle_anew(active, seed + state.n_visits)
        for t in range(len(active)):
            i = active[t]
            excess = violation(X, dual, i)
            if excess > 0:
                update_row(X, dual, i)
            if excess >= -state.violation:
                active[t], active[n_kept] = active[n_kept], i
                n_kept, worst = n_kept + 1, max(worst, excess)
        state = after_sweep(state, len(order), n_kept, worst, tol)
    return state[:]


@kernel
def violation(X: Rows, dual: Dual, i: int) -> float:
    """Take steps 1 and 2. A negative result says how firmly the row rests where it is."""
    n_free, least_free, most_free, most_bound = 0, np.inf, -np.inf, -np.inf
    for k in range(len(dual.G)):
        G = dual.G[k] = row_dot(X, i, dual.theta[k]) + dual.theta[k, -1] + (k != dual.labels[i])
        if dual.alpha[i, k] < bound(dual, i, k):
            n_free, least_free, most_free = n_free + 1, min(least_free, G), max(most_free, G)
        else:
            most_bound = max(most_bound, G)
    return (most_bound if n_free == 1 else max(most_bound, most_free)) - least_free


@kernel(exact=True)
def update_row(X: Rows, dual: Dual, i: int) -> None:
    """Take steps 3 and 4. The projection is min(t_k + μ, U_k), for the μ that makes the sum 0.

    Each round finds μ as if no more multipliers met their bounds. So μ rises until none does.
    """
    alpha, t, mu = dual.alpha[i], dual.G, -np.inf
    for k in range(len(t)):
        t[k] = alpha[k] - dual.G[k] / dual.curvatures[i]
    for _ in range(len(t)):
        total, n_free = 0.0, 0
        for k in range(len(t)):
            is_free = t[k] + mu < bound(dual, i, k)
            total, n_free = total + (t[k] if is_free else bound(dual, i, k)), n_free + int(is_free)
        if not n_free or -total / n_free <= mu:
            break
        mu = -total / n_free
    for k in range(len(t)):
        best = min(t[k] + mu, bound(dual, i, k))
        if best != alpha[k]:
            add_whole_row(X, i, best - alpha[k], dual.theta[k])
            dual.theta[k, -1] += (best - alpha[k]) * dual.s**2
            alpha[k] = best


@kernel(inline=True)
def bound(dual: Dual, i: int, k: int) -> float:
    """U_ik"""
    return dual.C[i] if k == dual.labels[i] else 0.0
