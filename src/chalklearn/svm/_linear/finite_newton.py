"""The finite Newton method for the squared hinge loss (Keerthi and DeCoste, 2005).

Row a_i falls short of the margin by r_i = 1 - y_i a_i·θ, and is active if r_i > 0. The objective

    f(θ) = ½ Σ_j λ_j θ_j² + Σ_(active i) C_i r_i²

is quadratic for as long as the same rows are active.

1. Compute the gradient  g = λ θ - 2 Σ C_i r_i y_i a_i  over the active rows.
2. Their Hessian is  H = diag(λ) + 2 Σ C_i a_i a_iᵀ.  Correct it for the rows that came and went.
3. Solve H Δ = -g.
4. Move θ to the exact minimum of f along Δ, which takes no pass over the table.
5. Stop if the predicted decrease -g·Δ was small. Otherwise return to step 1.

A whole step is one kernel. On a small table, `newton` would spend most of its time between kernels.
"""

from collections.abc import Sequence

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.vectors import add_multiple, dot, fill
from chalklearn._solvers import cholesky_updates as cholesky
from chalklearn._solvers.cholesky import JITTER
from chalklearn._solvers.cholesky_updates import UpdatedCholesky
from chalklearn._solvers.matrix_vector import rows_times
from chalklearn._solvers.newton import MAX_ROUGH_STEPS, ROUGH_TOL, is_small_decrease
from chalklearn.svm._linear.problem import Fit, Settings

_TILE_ROWS, _MAX_TRIALS = 48, 60


def finite_newton(
    A: Matrix, y: Vector, C: Vector, shares: Sequence[float], settings: Settings, report: Progress
) -> Fit:
    """Minimise f on the design matrix A, after a rough fit for each of these shares of C."""
    (n, width), total, n_iter = A.shape, float(C.sum()), 0
    l2, weights = np.full(width, 1 / total), C / total  # so that the loss is a mean
    l2[-1] *= np.float64(settings.scaling or 1) ** -2
    theta, r, H = np.zeros(width), np.ones(n), np.zeros((width, width))
    state = theta, r, np.zeros(n), H, cholesky.empty_cholesky(width, JITTER)
    buffers = np.empty(n), np.zeros((3, width)), np.empty((2, _TILE_ROWS, width))
    for share in *shares, 1:
        tol, most = (ROUGH_TOL, MAX_ROUGH_STEPS) if share < 1 else (settings.tol, np.inf)
        stop, penalty = min(n_iter + most, settings.max_iter), l2 / share
        last_value, has_converged, has_stalled = np.inf, False, False
        while n_iter < stop and not (has_converged or has_stalled):
            value, decrease = _step(A, y, weights, penalty, *state, *buffers)  # steps 1 to 4
            has_stalled, last_value, n_iter = not value < last_value, value, n_iter + 1
            has_converged = is_small_decrease(decrease, value, tol, has_stalled)  # step 5
            report.advance(loss=value)
    return Fit(theta[:, None], n_iter, has_converged)


@kernel
def _step(
    A: Matrix, y: Vector, C: Vector, l2: Vector,
    theta: Vector, r: Vector, h: Vector, H: Matrix, factor: UpdatedCholesky,
    u: Vector, vectors: Matrix, tiles: Matrix,
) -> tuple[float, float]:  # fmt: skip
    """Update θ and r. Return f after the step, and the step's predicted decrease."""
    g, step, no_origin = vectors[0], vectors[1], vectors[2]
    for j in range(len(g)):  # step 1
        g[j] = l2[j] * theta[j]
    for i in range(len(r)):
        if r[i] > 0:
            add_multiple(-2 * C[i] * r[i] * y[i], A[i], g)
    _update_hessian(A, C, r, h, H, tiles[0], tiles[1])  # step 2
    factor.size[0], factor.jitter[0] = 0, JITTER  # step 3
    cholesky.extend(factor, H, l2, len(g))
    for j in range(len(g)):
        step[j] = -g[j]
    cholesky.solve(factor, step)
    fill(u, 0.0)  # step 4
    rows_times(flat(A), len(g), no_origin, step, u)
    for i in range(len(u)):
        u[i] *= y[i]
    length = _best_length(C, l2, theta, r, step, u)
    add_multiple(length, step, theta)
    add_multiple(-length, u, r)
    return _value(C, l2, theta, r), -dot(g, step)


@kernel
def _value(C: Vector, l2: Vector, theta: Vector, r: Vector) -> float:
    value = 0.0
    for j in range(len(theta)):
        value += l2[j] * theta[j] * theta[j] / 2
    for i in range(len(r)):
        value += C[i] * r[i] * r[i] if r[i] > 0 else 0.0
    return value


@kernel
def _update_hessian(
    A: Matrix, C: Vector, r: Vector, h: Vector, H: Matrix, rows: Matrix, weighted: Matrix
) -> None:
    """Keep H = Σ_i h_i a_i a_iᵀ, where h_i is 2 C_i for an active row, and otherwise 0."""
    n_active = n_changed = n = 0
    for i in range(len(r)):
        n_active += r[i] > 0 and C[i] > 0
        n_changed += (r[i] > 0 and C[i] > 0) != (h[i] > 0)
    if 2 * n_changed > n_active:  # then a fresh sum costs little more, and has less rounding error
        fill(h, 0.0)
        fill(flat(H), 0.0)
    for i in range(len(r)):
        wanted = 2 * C[i] if r[i] > 0 else 0.0
        if wanted != h[i]:
            a, row, scaled, change = A[i], rows[n], weighted[n], wanted - h[i]
            for j in range(len(a)):
                row[j], scaled[j] = a[j], change * a[j]
            h[i], n = wanted, n + 1
        if n == len(rows) or i == len(r) - 1:
            multiply_add(rows[:n].T, weighted[:n], H)
            n = 0


@kernel
def _best_length(C: Vector, l2: Vector, theta: Vector, r: Vector, step: Vector, u: Vector) -> float:
    """Return the t that minimises f(θ + t Δ), along which row i's shortfall is r_i - t u_i.

    The slope in t is piecewise linear and increasing. Newton's method finds its root once it is on
    the right piece, and bisection takes over if that leaves the interval known to hold the root.
    """
    at_zero = rate = 0.0  # of the penalty's slope
    for j in range(len(step)):
        at_zero, rate = at_zero + l2[j] * step[j] * theta[j], rate + l2[j] * step[j] * step[j]
    t, low, high = 1.0, 0.0, np.inf
    for _ in range(_MAX_TRIALS):
        slope, curvature = at_zero + t * rate, rate
        for i in range(len(r)):
            shortfall = r[i] - t * u[i]
            pull = 2 * C[i] * u[i] if shortfall > 0 else 0.0
            slope, curvature = slope - pull * shortfall, curvature + pull * u[i]
        if not abs(slope) > 1e-9 * t * curvature or not curvature > 0:
            break
        low, high = (low, t) if slope > 0 else (t, high)
        root = t - slope / curvature
        t = root if low < root < high else (low + high) / 2
    return t
