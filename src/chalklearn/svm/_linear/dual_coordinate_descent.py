"""Dual coordinate descent for the linear SVM (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).

The intercept has a penalty, so the dual problem has no equality constraint, and a step can change
one multiplier where SMO needs two. With w = Σ_i α_i y_i x_i, S = Σ_i α_i y_i and b = s² S, it is:

    minimise  ½ ‖w‖² + ½ s² S² + ½ Σ_i D_i α_i² - Σ_i α_i   subject to  0 <= α_i <= U_i.

The hinge loss has D_i = 0 and U_i = C_i. The squared hinge has D_i = 1 / (2 C_i) and U_i = ∞.

1. Start from α = 0, so that w = 0 and b = 0.
2. Sweep over the active rows, in a random order. For each:
   a. Compute the gradient G = y_i (x_i·w + b) - 1 + D_i α_i.
   b. If α_i is at a bound, and G holds it there firmly, make the row inactive.
   c. Otherwise set α_i <- clip(α_i - ω G / (‖x_i‖² + ρ + D_i), 0, U_i).
   d. Add the change in α_i y_i to S, x_i times it to w, and ρ times it to b.
3. Move b towards s² S:  b <- b + ρ (S - b / s²).
4. Stop if b, and every α_i that could move, is within `tol` of its condition. Else go to step 2.

Keeping w up to date makes a step cost only as much as the stored entries of its row.

The paper has ω = 1 and ρ = s², so that step 3 does nothing. But every row shares the term in S, and
its curvature shortens all their steps. A smaller ρ treats that term by the method of multipliers,
and ω > 1 is over-relaxation. Neither moves the optimum, and on text they halve the work.
"""

from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.rows import Rows
from chalklearn.svm._linear.problem import Fit, Settings, add_whole_row, prefetch_row, row_dot
from chalklearn.svm._linear.shrinking import PlainState, State, after_sweep, descend, shuffle_anew

_OMEGA = 1.35
_RHO = 0.1  # relative to the mean of ‖x‖² + D
_LEAST_TOL = 1e-12
_AHEAD = 4  # rows


class Dual(NamedTuple):
    alpha: Vector
    theta: Vector  # w, and then b
    S: Vector  # one number
    y: Vector
    D: Vector
    U: Vector
    rates: Vector  # ω / (‖x_i‖² + ρ + D_i)
    rho: float
    s: float


def dual_coordinate_descent(
    X: Rows, norms: Vector, y: Vector, C: Vector, settings: Settings, report: Progress
) -> tuple[Fit, Vector]:
    """Return the fit to y = ±1, and α. Row i has ‖x_i‖² = norms[i], and no part if C[i] is 0."""
    used, s, alpha = np.flatnonzero(C), settings.scaling, np.zeros(len(y))  # Step 1
    D, U = (0.5 / C, np.full(len(y), np.inf)) if settings.is_squared else (np.zeros(len(y)), C)
    rho = min(s * s, _RHO * float((norms + D)[used].mean()) or 1.0)
    rates = _OMEGA / np.maximum(norms + rho + D, np.finfo(float).tiny)
    dual = Dual(alpha, np.zeros(X.dense.shape[1] + 1), np.zeros(1), y, D, U, rates, rho, s)
    fit = descend(sweep_until, X, dual, used, settings, report)
    if fit.has_converged and not settings.is_squared:
        # The objective is about Σ α, and a shortfall r adds C r. If α ≪ C, r must be smaller still.
        share = 8 * alpha.sum() / C[alpha > 0].sum()
        if (tol := max(share * settings.tol, _LEAST_TOL)) < settings.tol:
            finer = settings._replace(
                tol=tol, max_iter=min(settings.max_iter - fit.n_iter, fit.n_iter)
            )
            more = descend(sweep_until, X, dual, used, finer, report)
            fit = Fit(more.Theta, fit.n_iter + more.n_iter, True)
    return fit, alpha


@kernel
def sweep_until(
    X: Rows, dual: Dual, order: Indices, state: State, limit: int, tol: float, seed: int
) -> PlainState:
    """Repeat steps 2 to 4, until they converge or have made `limit` visits to rows in all."""
    while not state.has_converged and state.n_visits < limit:
        active = order[: state.n_active]
        shuffle_anew(active, seed + state.n_visits)
        n_kept, violation = sweep(X, dual, active, state.violation)  # Step 2
        change = dual.rho * (dual.S[0] - dual.theta[-1] / dual.s**2) if dual.rho else 0.0
        dual.theta[-1] += change  # Step 3
        state = after_sweep(state, len(order), n_kept, max(violation, abs(change)), tol)  # Step 4
    return state[:]


@kernel
def sweep(X: Rows, dual: Dual, active: Indices, firm: float) -> tuple[int, float]:
    """Take step 2. Return how many rows stay active, now at the front, and the largest |G|."""
    alpha, w, S, y, D, U, rates, rho, _ = dual
    b, n_kept, violation = w[-1], 0, 0.0
    for t in range(len(active)):
        i: Any = np.uint64(active[t])  # unsigned, which spares each index a check of its sign
        prefetch_row(X, active[min(t + _AHEAD, len(active) - 1)])
        G = y[i] * (row_dot(X, i, w) + b) - 1 + D[i] * alpha[i]  # Step 2a
        if alpha[i] != (0.0 if G > 0 else U[i]):
            best = min(max(alpha[i] - rates[i] * G, 0.0), U[i])  # Step 2c
            change, alpha[i], violation = (best - alpha[i]) * y[i], best, max(violation, abs(G))
            add_whole_row(X, i, change, w)  # Step 2d
            S[0] += change
            b += rho * change
        elif abs(G) > firm:  # Step 2b
            continue
        active[t], active[n_kept] = active[n_kept], i
        n_kept += 1
    w[-1] = b
    return n_kept, violation
