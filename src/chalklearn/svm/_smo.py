"""Sequential minimal optimisation, or SMO (Platt, 1998; Li Hang, Algorithm 7.5).

SMO solves the dual problem of the support vector machine. We write it in the signed multipliers
β_t = y_t α_t, so that a step is the same whether or not its two labels agree. The constraint
0 <= α_t <= C then puts β_t in [low_t, high_t], which is [0, C] if y_t = 1 and [-C, 0] if y_t = -1.
With K_st = K(x_s, x_t), the problem is:

    minimise  ½ Σ_st β_s β_t K_st - Σ_t y_t β_t   subject to  Σ_t β_t = 0,  low_t <= β_t <= high_t.

1. Start from β = 0.
2. Optimise two variables, with all the others fixed:
   a. Choose the first, β_i: of those that can rise, the one that violates the KKT conditions most.
   b. Choose the second, β_j: of those that can fall, the one that lowers the objective most.
   c. Solve for the two analytically, and clip the result to their bounds.
   d. Update the errors E.
3. If the KKT conditions hold within `tol`, go to step 4. Otherwise repeat step 2.
4. Return β, with the intercept b.

The book's error is f(x_t) - y_t, where f(x) = Σ_s β_s K(x_s, x) + b, and it updates b in every
step. A step uses only differences of errors, in which b cancels. So we leave b out,

    E_t = Σ_s β_s K_st - y_t,

and compute it once, in step 4. This E is also the gradient of the objective.

The KKT conditions say that y_t f(x_t) >= 1 where α_t < C, and y_t f(x_t) <= 1 where α_t > 0. In
our terms, E_t + b >= 0 wherever β_t can rise, and E_t + b <= 0 wherever it can fall. Some b
satisfies them all unless this violation is positive:

    violation = max {E_t : β_t can fall} - min {E_t : β_t can rise}.

The code calls the errors of those two sets E_down and E_up.

Regression has numbers for y, the bounds [-C, C], and one more term in the objective, ε Σ_t |β_t|.
On either side of zero that term is linear, and only adds ±ε to E_t. So we keep each variable to one
side for a while, and take the same steps.

With a large C, step 2 can take millions of turns. `_newton.py` cuts that short.

The decorator `@kernel` marks a compiled function, and has nothing to do with the kernel matrix K.
"""

import math
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn._numerics.wide_vectors import use_wide_vectors
from chalklearn.svm._dual import MIN_CURVATURE, Dual, add_up_to_bound
from chalklearn.svm._newton import optimise_free_variables
from chalklearn.svm._solver.kernel_matrix import KernelMatrix
from chalklearn.svm._solver.submatrix import Submatrix, fill_row
from chalklearn.svm._solver.working_set import (
    STOP_FRACTION,
    Violation,
    active_rows,
    argmax_key,
    next_working_set,
    position_in,
)

_STEPS_PER_ROUND = 30_000  # some tens of milliseconds
_STEPS_BEFORE_NEWTON = 200  # or one for each variable, if that is more
_WORK_PER_VARIABLE = 8  # the multiply-adds that fit in the time that a step spends on a variable


class Settings(NamedTuple):
    tol: float
    max_steps: int
    shrinking: bool
    cache_bytes: float
    n_jobs: int | None
    epsilon: float = 0.0


class Solution(NamedTuple):
    beta: Vector
    b: float
    decisions: Vector  # f(x_t), for every row
    n_steps: int
    violation: float  # what was left when the limit on steps was reached, or else 0


def smo(
    y: Vector, low: Vector, high: Vector, K: KernelMatrix,
    settings: Settings, report: Callable[[float], object], cancelled: Event,
) -> Solution:  # fmt: skip
    """Solve the dual problem. Nothing here needs y to be ±1, and the bounds need only admit 0.

    `report` is given the violation after each round of steps.
    """
    dual = Dual(np.zeros(len(y)), -y, low, high)  # Step 1
    n_steps, violation = optimise_in_rounds(dual, K, settings, report, cancelled)  # Steps 2 and 3
    b = intercept(violation)  # Step 4
    violation_left = violation.size if n_steps == settings.max_steps else 0.0
    return Solution(dual.beta, b, y + dual.E + b, n_steps, violation_left)


def optimise_in_rounds(
    dual: Dual, K: KernelMatrix,
    settings: Settings, report: Callable[[float], object], cancelled: Event,
) -> tuple[int, Violation]:  # fmt: skip
    """Repeat step 2 until the KKT conditions hold. Return the number of steps and the violation.

    Rows of K are far cheaper to compute in blocks than singly. So, unlike the book, we work in
    rounds. A round repeats step 2 within a working set of a few hundred rows, and only then updates
    the errors of the others. It ends early, once its own violation is a fraction of the whole one.

    Late in a fit, most variables rest at a bound. Shrinking then solves for the others alone.
    """
    rows, n_steps, epsilon = np.arange(0), 0, settings.epsilon
    violation = kkt_violation(dual, epsilon)
    while violation.size > settings.tol and n_steps < settings.max_steps and not cancelled.is_set():
        steps_left = settings.max_steps - n_steps
        if settings.shrinking and K.can_shrink and len(active := active_rows(violation)):
            rows, part = active, dual.among(active)
            inner = settings._replace(max_steps=steps_left)
            n_taken, _ = optimise_in_rounds(part, K.among(rows), inner, report, cancelled)
        else:
            rows, fraction = next_working_set(rows, violation, K, settings.shrinking)
            part = dual.among(rows)
            if epsilon:  # the sides may be wrong, so it would be a waste to solve this exactly
                part, fraction = on_one_side(part, epsilon, violation.middle), STOP_FRACTION
            tol = max(settings.tol, fraction * violation.size)
            n_taken = optimise_working_set(part, K.submatrix(rows), tol, steps_left)  # Step 2
        if n_taken == 0:
            break
        update_all_errors(dual, rows, part.beta, K)
        n_steps, violation = n_steps + n_taken, kkt_violation(dual, epsilon)  # Step 3
        report(violation.size)
    return n_steps, violation


def optimise_working_set(dual: Dual, K: Submatrix, tol: float, max_steps: int) -> int:
    """Take a round of steps, and count them. If they are many, Newton's method gets equal time."""
    n, n_steps, max_steps, budget = len(dual.E), 0, min(max_steps, _STEPS_PER_ROUND), 0.0
    while True:
        n_allowed = min(max(n, _STEPS_BEFORE_NEWTON), max_steps - n_steps)
        n_steps += (n_taken := optimise_pairs(dual, K, tol, n_allowed))
        if n_taken < n_allowed or n_steps == max_steps:
            return n_steps
        budget = optimise_free_variables(dual, K, tol, budget + _WORK_PER_VARIABLE * n * n_taken)


@kernel
def optimise_pairs(dual: Dual, K: Submatrix, tol: float, max_steps: int) -> int:
    """Repeat step 2 until these variables meet the KKT conditions. Return the number of steps."""
    use_wide_vectors()
    beta, E, low, high = dual
    for n_steps in range(max_steps):
        i, k = most_violating_pair(dual)  # Step 2a
        if not (beta[i] < high[i] and beta[k] > low[k] and E[k] - E[i] > tol):
            return n_steps  # Step 3, within the working set
        fill_row(K, i)  # computes K.values[i], or copies it from a cache
        j = second_variable(dual, i, K.values[i], K.diagonal)  # Step 2b
        fill_row(K, j)
        update_pair(dual, i, j, K.values[i], K.values[j])  # Steps 2c and 2d
    return max_steps


@kernel(inline=True)
def most_violating_pair(dual: Dual) -> tuple[int, int]:
    """Return argmin {E_t : β_t can rise} and argmax {E_t : β_t can fall}.

    The first is step 2a's variable. The second serves only to measure the violation. If no variable
    can rise, or none can fall, that position is arbitrary.
    """
    beta, E, low, high = dual
    up = down = argmax_key(-np.inf, 0)  # each holds a running maximum and its position
    for t in range(len(E)):
        up = max(up, argmax_key(-E[t] if beta[t] < high[t] else -np.inf, t))
        down = max(down, argmax_key(E[t] if beta[t] > low[t] else -np.inf, t))
    return position_in(up), position_in(down)


@kernel(inline=True)
def second_variable(dual: Dual, i: int, K_i: Vector, diagonal: Vector) -> int:
    """Return argmax {(E_t - E_i)² / η_it : β_t can fall, E_t > E_i}.

    Here η_it = K_ii + K_tt - 2 K_it is the curvature. An unclipped step lowers the objective by
    half of that quotient (Fan, Chen and Lin, 2005). The book takes the largest |E_i - E_t|, which
    ignores the curvature.
    """
    E_i, K_ii, best = dual.E[i], diagonal[i], argmax_key(-1.0, 0)
    for t in range(len(K_i)):
        slope = dual.E[t] - E_i
        gain = slope * slope / curvature(K_ii, diagonal[t], K_i[t])
        is_allowed = (slope > 0) & (dual.beta[t] > dual.low[t])
        best = max(best, argmax_key(gain if is_allowed else -1.0, t))
    return position_in(best)


@kernel(exact=True, inline=True)
def update_pair(dual: Dual, i: int, j: int, K_i: Vector, K_j: Vector) -> None:
    """Raise β_i and lower β_j by the same step, which keeps Σ β = 0, and update the errors.

    The book's update is  α_j <- α_j + y_j (E_i - E_j) / η.  Multiplying it by y_j gives

        β_j <- β_j - (E_j - E_i) / η.

    The book then clips α_j to [L, H]. That shortens the step until neither β passes its bound.
    """
    beta, E, low, high = dual
    unclipped = (E[j] - E[i]) / curvature(K_i[i], K_j[j], K_i[j])  # Step 2c
    step = min(unclipped, high[i] - beta[i], beta[j] - low[j])
    beta[i] = add_up_to_bound(beta[i], step, high[i])
    beta[j] = add_up_to_bound(beta[j], -step, low[j])
    for t in range(len(E)):  # Step 2d
        E[t] += step * (K_i[t] - K_j[t])


@kernel(inline=True)
def curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """η_ij = K_ii + K_jj - 2 K_ij, kept positive for equal rows and indefinite kernels."""
    return max(K_ii + K_jj - 2 * K_ij, MIN_CURVATURE * abs(K_ii + K_jj) + 1e-100)


def update_all_errors(dual: Dual, rows: Indices, beta: Vector, K: KernelMatrix) -> None:
    """Give these rows their new β, and let E <- E + Σ_s Δβ_s K_s."""
    changes = beta - dual.beta[rows]
    (changed,) = changes.nonzero()
    K.add_rows(rows[changed], changes[changed], dual.E)
    dual.beta[rows] = beta


def on_one_side(dual: Dual, epsilon: float, middle: float) -> Dual:
    """Keep each β_t on its side of zero, where ε |β_t| is linear, and add that term's slope to E_t.

    A variable at zero takes the side that it is drawn to: it would rise if its error is below the
    `middle` of the most violating pair's. So that pair can always take its step.
    """
    beta, E, low, high = dual
    is_above = np.where(beta == 0, middle > E, beta > 0)
    slope = np.where(is_above, epsilon, -epsilon)
    return Dual(beta, E + slope, np.where(is_above, 0.0, low), np.where(is_above, high, 0.0))


def kkt_violation(dual: Dual, epsilon: float) -> Violation:
    """Return E_up and E_down, with the least of the one and the greatest of the other."""
    E_up, E_down = np.empty(len(dual.E)), np.empty(len(dual.E))
    least, most = directional_errors(dual, epsilon, E_up, E_down)
    if math.isnan(least):
        raise ValueError("The solution overflows. Scale the columns of X, or lower C.")
    return Violation(E_up, E_down, least, most)


@kernel
def directional_errors(
    dual: Dual, epsilon: float, E_up: Vector, E_down: Vector
) -> tuple[float, float]:
    """Fill in E_up and E_down, and return min E_up and max E_down, or NaN if E has overflowed.

    E_up is E with +∞ wherever β cannot rise, and E_down is E with -∞ wherever β cannot fall. Each
    includes the slope of ε |β| in its own direction, and at β = 0 those two differ.
    """
    beta, E, low, high = dual
    for t in range(len(E)):
        up = E[t] + (-epsilon if beta[t] < 0 else epsilon)
        down = E[t] + (epsilon if beta[t] > 0 else -epsilon)
        E_up[t] = up if beta[t] < high[t] else np.inf
        E_down[t] = down if beta[t] > low[t] else -np.inf
    least, most = np.inf, -np.inf
    for t in range(len(E)):
        if not math.isfinite(E[t]):
            return np.nan, np.nan
        least, most = min(least, E_up[t]), max(most, E_down[t])
    return least, most


def intercept(violation: Violation) -> float:
    """Return b = y_t - Σ_s β_s K_st = -E_t, averaged over the rows with 0 < α_t < C.

    Those are the rows whose β can move both ways, with one slope. If there are none, the KKT
    conditions allow a range of b, and we take its middle.
    """
    on_margin = violation.E_up[violation.E_up == violation.E_down]
    error = on_margin.sum() / len(on_margin) if len(on_margin) else violation.middle
    return float(0 - error)  # -error would turn a zero into -0.0
