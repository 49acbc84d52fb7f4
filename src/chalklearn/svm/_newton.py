"""Newton's method on the free variables of the dual problem, which are those between their bounds.

With a large C or the linear kernel, the objective has long, narrow valleys. Steps on two variables
zigzag down one for millions of steps, and a step on all the free variables goes straight to its
end. The symbols are those of `_smo.py`.

1. Hold the variables that are at a bound fixed.
2. For the others, find the direction p that minimises E·p + ½ pᵀ K p, subject to Σ p = 0.
3. Move along p to the minimum of the objective, or to the first bound on the way.
4. If a bound stopped the move, go back to step 1.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.vectors import add_multiple, fill, total
from chalklearn.svm._dual import MIN_CURVATURE, Dual, add_up_to_bound
from chalklearn.svm._elimination import solve_positive_definite
from chalklearn.svm._solver.submatrix import Submatrix, fill_row

_EPS = float(np.finfo(np.float64).eps)
_FEWEST_STEPS = 8  # that are worth starting on, since most end at a bound


def optimise_free_variables(dual: Dual, K: Submatrix, tol: float, budget: float) -> float:
    """Take the steps that `budget` multiply-adds pay for, and return what is left of it."""
    free = np.flatnonzero((dual.low < dual.beta) & (dual.beta < dual.high))  # Step 1
    m, n = len(free), len(dual.beta)
    if _FEWEST_STEPS * _cost(m, n) > budget:
        return budget
    return _steps(dual, K, free, tol, budget, np.empty(m * m), np.empty(m), np.empty(n))


@kernel
def _steps(
    dual: Dual, K: Submatrix, free: Indices, tol: float, budget: float,
    buffer: Vector, p: Vector, Kp: Vector,
) -> float:  # fmt: skip
    largest = 0.0
    for s in free:
        fill_row(K, s)
        largest = max(largest, abs(K.diagonal[s]))
    while len(free) > 2 and budget > 0:
        m, budget = len(free), budget - _cost(len(free), len(Kp))
        H, p = matrix_at(buffer, 0, m - 1, m - 1), p[:m]
        newton_direction(dual.E, K.values, free, MIN_CURVATURE * largest, H, p)  # Step 2
        fill(Kp, 0.0)
        for a in range(m):
            add_multiple(p[a], K.values[free[a]], Kp)
        step = step_length(dual, free, p, Kp)  # Step 3
        # An unbounded problem would soon have so large a β that E was only rounding error.
        if not (step > 0 and _EPS * largest * _size_after(dual.beta, free, step, p) <= tol):
            break
        free = free[: _move(dual, free, step, p, Kp)]
        if len(free) == m:  # Step 4
            break
    return budget


@kernel
def newton_direction(
    E: Vector, K: Matrix, free: Indices, ridge: float, H: Matrix, p: Vector
) -> None:
    """Step 2. The last free variable, r, keeps the sum at zero. For the others, H p = -g, where

        H_st = K_st - K_sr - K_rt + K_rr,    g_s = E_s - E_r.

    The ridge, on H's diagonal, makes p long but finite in any direction that has no curvature.
    """
    r, others = free[-1], free[:-1]
    for a in range(len(others)):
        s = others[a]
        for b in range(a, len(others)):
            H[a, b] = K[s, others[b]] - K[s, r] - K[r, others[b]] + K[r, r]
        H[a, a] += ridge
        p[a] = E[r] - E[s]
    solve_positive_definite(H, p[:-1])
    p[-1] = -total(p[:-1])


@kernel
def step_length(dual: Dual, free: Indices, p: Vector, Kp: Vector) -> float:
    """Step 3: return λ = -E·p / pᵀ K p, or less if β + λ p would pass a bound. 0 if p is uphill."""
    slope, curvature, longest = 0.0, 0.0, np.inf
    for a in range(len(free)):
        s = free[a]
        slope += p[a] * (dual.E[s] - dual.E[free[-1]])
        curvature += p[a] * Kp[s]
        if p[a] != 0:
            bound = dual.high[s] if p[a] > 0 else dual.low[s]
            longest = min(longest, (bound - dual.beta[s]) / p[a])
    if not slope < 0:
        return 0.0
    return min(-slope / curvature, longest) if curvature > 0 else longest


@kernel
def _move(dual: Dual, free: Indices, step: float, p: Vector, Kp: Vector) -> int:
    """β <- β + λ p and E <- E + λ K p. List the variables that are still free, and count them."""
    beta, E, low, high = dual
    add_multiple(step, Kp, E)
    n_free = 0
    for a in range(len(free)):
        s = free[a]
        beta[s] = add_up_to_bound(beta[s], step * p[a], high[s] if p[a] > 0 else low[s])
        free[n_free] = s
        n_free += 1 if low[s] < beta[s] < high[s] else 0
    return n_free


@kernel
def _size_after(beta: Vector, free: Indices, step: float, p: Vector) -> float:
    """Σ |β + λ p|, over the free variables"""
    size = 0.0
    for a in range(len(free)):
        size += abs(beta[free[a]] + step * p[a])
    return size


@kernel
def _cost(m: int, n: int) -> float:
    """Estimate the multiply-adds of a step with m of n variables free."""
    return m * (m * m / 6 + 30 * m + n)
