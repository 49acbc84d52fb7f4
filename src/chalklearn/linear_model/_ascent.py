"""The textbook's gradient ascent on the log-likelihood, by whole batches or a row at a time.

    Θ <- Θ + η aᵀ (y - p)

The penalties follow as a proximal step, which cannot overshoot at any rate.
"""

from collections.abc import Callable

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.linear_model._coordinate import soft_threshold
from chalklearn.linear_model._design import Design, add_transposed_times, times
from chalklearn.linear_model._likelihood import Likelihood, loss_of
from chalklearn.linear_model._newton import Result
from chalklearn.linear_model._objective import Objective, Point, inner
from chalklearn.linear_model._steps import Steps

_WORK_PER_CALL = 2**24


def climb(
    objective: Objective,
    start: Point,
    advance: Callable[[Point, int], Matrix],
    tol: float,
    max_iter: int,
    report: Progress,
) -> Result:
    """Repeat Θ <- advance(point, iteration) until within a share `tol` of the optimum.

    Slow progress is no proof of that, so it is put to the test of Newton's estimate of the gap.
    """
    steps, point, step = Steps(objective), start, np.zeros(start.Theta.shape)
    curve: list[float] = []
    next_test = 0.0
    for iteration in range(1, max_iter + 1):
        before, point = point.value, objective.at(advance(point, iteration))
        if not np.isfinite(point.value):
            raise ValueError("The fit diverges to infinity. Lower learning_rate, or scale X.")
        curve.append(point.value)
        report.advance(loss=point.value)
        if abs(before - point.value) <= tol * point.value and iteration >= next_test:
            step, next_test = steps.step(point, 1, precision=0.02), 1.1 * iteration
            if -objective.slope(point, step) <= tol * point.value:
                return Result(point, curve, True, step)
    return Result(point, curve, False, step)


def batch_step(objective: Objective, point: Point, rate: float) -> Matrix:
    """Return Θ after one step along the gradient of the mean log-likelihood."""
    Theta = point.Theta - rate * (point.gradient - objective.l2 * point.Theta)
    _shrink(Theta, objective.l2[:, 0], objective.l1[:, 0], rate)
    return np.asarray(Theta)


def batch_rate(likelihood: Likelihood) -> float:
    """Return 1 / L, where L bounds the loss's curvature: then every step is an improvement."""
    K = likelihood.shape[1]
    P = likelihood.loss_and_gradient(np.zeros(likelihood.shape))[2]  # all classes alike
    V, largest = np.random.default_rng(0).normal(size=likelihood.shape), 1.0
    for _ in range(20):  # the power method
        V = likelihood.hessian_times(P, V / np.sqrt(inner(V, V)))
        if not (largest := np.sqrt(inner(V, V))):
            return 1.0
    return float(min(2 / K, 1) / largest)


def stochastic_rate(likelihood: Likelihood) -> float:
    """Return 1 / mean ‖a‖², at which a typical row's step moves its own score by at most 1."""
    squares = likelihood.column_sums(likelihood.weights)[1].sum() + likelihood.X.constant
    return float(1 / squares) if squares else 1.0


def stochastic_pass(objective: Objective, Theta: Matrix, order: Indices, rate: float) -> Matrix:
    """Return Θ after a step on each row, in this order."""
    likelihood, Theta = objective.likelihood, Theta.copy()
    X, (width, K) = likelihood.X, Theta.shape
    # Shrinking touches every coefficient, so sparse rows take theirs together, every so often.
    period = max(len(order) * (width - 1) // max(np.count_nonzero(X.rows.values), 1), 1)
    rows = X, likelihood.labels, -rate * len(order) * likelihood.weights
    penalties, scratch = (objective.l2[:, 0], objective.l1[:, 0], rate), np.empty((3, K))
    size = period * max(_WORK_PER_CALL // Theta.size // (1 if X.rows.is_sparse else period), 1)
    for part in np.split(order, range(size, len(order), size)):
        _visit(*rows, part, period, *penalties, np.empty((1, width)), scratch, Theta)
    return Theta


@kernel
def _visit(
    X: Design, y: Indices, factors: Vector, order: Indices, period: int,
    l2: Vector, l1: Vector, rate: float, tile: Matrix, scratch: Matrix, Theta: Matrix,
) -> None:  # fmt: skip
    """Θ += aᵀ δ for each row, where δ = factor (p - y) and the factor is -η times its weight."""
    z, p, delta = scratch[:1], scratch[1:2], scratch[2:]
    for start in range(0, len(order), period):
        for i in order[start : start + period]:
            times(X, i, Theta, tile, z)
            loss_of(z, y[i:], factors[i:], p, delta)
            add_transposed_times(X, i, tile, delta, Theta)
        _shrink(Theta, l2, l1, rate * min(period, len(order) - start))


@kernel
def _shrink(Theta: Matrix, l2: Vector, l1: Vector, rate: float) -> None:
    """θ <- soft(θ, η λ₁) / (1 + η λ₂)"""
    for k in range(Theta.shape[1]):
        for j in range(len(Theta)):
            Theta[j, k] = soft_threshold(Theta[j, k], rate * l1[j]) / (1 + rate * l2[j])
