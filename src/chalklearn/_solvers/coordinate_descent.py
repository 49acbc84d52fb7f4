"""Coordinate descent on a penalised quadratic whose Hessian H is at hand, finished exactly.

    q(θ) = ½ θᵀ H θ - b·θ + Σ λ₁ |θ| + ½ Σ λ₂ θ²

1. Sweep: minimise q over each coefficient in turn, by soft thresholding. A few sweeps find which
   coefficients are zero. The others are the active set.
2. With their signs fixed q is smooth in those, so one linear solve finds its minimum. Sweeps alone
   would take thousands of steps to it if the columns are correlated.
3. Move towards that minimum. If a coefficient reaches zero on the way, stop there, take it out of
   the active set, and return to step 2.
4. Stop if every coefficient meets its optimality condition. Else return to step 1.

References
----------
Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via
coordinate descent. Journal of Statistical Software 33(1).

Osborne, Presnell and Turlach (2000). A new approach to variable selection in least squares
problems. IMA Journal of Numerical Analysis 20(3).
"""

from functools import partial

import numpy as np

from chalklearn._core.interruptible import interruptibly
from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import add_multiple, copy, fill
from chalklearn._solvers import cholesky_updates as cholesky
from chalklearn._solvers.cholesky_updates import UpdatedCholesky
from chalklearn._solvers.optimality import Coordinates, best_value, worst_violation

_LONG_CALL = 1000  # coefficients, with which an iteration may take longer than Ctrl-C should wait
_SWEEPS_PER_MEMBER = 1 / 48  # about what it costs to add a member to the factor


def coordinate_descent(
    H: Matrix, x: Coordinates, factor: UpdatedCholesky, tol: float, max_iter: int
) -> int:
    """Update x until no violation is above tol, and return the number of iterations.

    H may have rows and columns to spare. `factor` is empty, or is left from an earlier call with
    the same H and no smaller λ₂. Its active set is likely to be nearly right, so step 2 is first.
    """
    buffers = np.empty((3, len(x.theta)))
    for n_iter in range(1, max_iter + 1):
        is_warm = n_iter == 1 and bool(factor.size[0])
        iterate = partial(_iterate, H, x, factor, tol, is_warm, buffers)
        if not (interruptibly(iterate) if len(x.theta) > _LONG_CALL else iterate()) > tol:  # step 4
            return n_iter
    return max_iter


@kernel
def _iterate(
    H: Matrix, x: Coordinates, factor: UpdatedCholesky, tol: float, is_warm: bool, buffers: Matrix
) -> float:
    """Take steps 1 to 3, and return the worst violation that remains.

    Sweeps go on until they have cost as much as step 2 would. On columns that are nearly
    uncorrelated they reach the minimum before that.
    """
    for n_sweeps in range(1, 1 if is_warm else len(x.theta) + 1):
        n_joining = _sweep(H, x) - factor.size[0]
        if n_sweeps >= _SWEEPS_PER_MEMBER * n_joining:
            break
        if worst_violation(x) <= tol:
            return worst_violation(x)
    _factorise_active_set(H, x, factor, buffers[0])
    _move_to_minimum(H, x, factor, buffers[0], buffers[1], buffers[2])
    return worst_violation(x)


@kernel
def _sweep(H: Matrix, x: Coordinates) -> int:
    """θ_j <- soft(θ_j - slope_j / H_jj, λ₁ / H_jj) for each j. Return how many are not zero."""
    n_active = 0
    for j in range(len(x.theta)):
        best = best_value(x, j, x.slopes[j], H[j, j])
        if best != x.theta[j]:
            add_multiple(best - x.theta[j], H[j][: len(x.theta)], x.slopes)
            x.theta[j] = best
        n_active += best != 0
    return n_active


@kernel
def _factorise_active_set(
    H: Matrix, x: Coordinates, factor: UpdatedCholesky, is_in: Vector
) -> None:
    """Make the members of the factor the coefficients that are not zero."""
    members, n_leaving = factor.members, 0
    for p in range(factor.size[0]):
        n_leaving += x.theta[members[p]] == 0
    is_quicker_afresh = n_leaving > 4 + factor.size[0] // 16
    for p in range(factor.size[0] - 1, -1, -1):
        if x.theta[members[p]] == 0:
            if is_quicker_afresh:
                factor.size[0] = p
            else:
                cholesky.remove(factor, p)
    fill(is_in, 0.0)
    size = factor.size[0]
    for p in range(size):
        is_in[members[p]] = 1.0
    for j in range(len(x.theta)):
        if x.theta[j] != 0 and not is_in[j]:
            members[size], size = j, size + 1
    cholesky.extend(factor, H, x.l2, size)


@kernel
def _move_to_minimum(
    H: Matrix, x: Coordinates, factor: UpdatedCholesky, start: Vector, g: Vector, step: Vector
) -> None:
    """Take steps 2 and 3. The gradient g of q on the active set shrinks by the share moved."""
    theta, members = x.theta, factor.members
    copy(theta, start)
    for j in range(len(theta)):
        g[j] = x.slopes[j] + x.l2[j] * theta[j] + x.l1[j] * np.sign(theta[j])
    while True:
        for p in range(factor.size[0]):
            step[p] = -g[members[p]]
        cholesky.solve(factor, step)  # step 2
        share, first_at_zero = 1.0, -1  # step 3
        for p in range(factor.size[0]):
            j = members[p]
            is_bounded = x.l1[j] > 0 or x.is_positive
            if is_bounded and np.sign(start[j]) * (theta[j] + share * step[p]) < 0:
                share, first_at_zero = max(-theta[j] / step[p], 0.0) if step[p] else 0.0, p
        for p in range(factor.size[0]):
            theta[members[p]] += share * step[p]
            g[members[p]] *= 1 - share
        if first_at_zero < 0:
            break
        theta[members[first_at_zero]] = 0.0
        cholesky.remove(factor, first_at_zero)
    for j in range(len(theta)):
        if theta[j] != start[j]:
            add_multiple(theta[j] - start[j], H[j][: len(theta)], x.slopes)
