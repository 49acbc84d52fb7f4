"""The weights W of new rows, with H fixed.

Each row has its own start and stops by its own rule, so the other rows do not change its weights.
The rule is that of the fit, and is applied after every ten iterations.
"""

from collections.abc import Callable

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.rows import as_rows
from chalklearn.decomposition._nonnegative.coordinate_descent import sweep
from chalklearn.decomposition._nonnegative.fit import ROUND, Limits, Outcome
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor, divergences, products
from chalklearn.decomposition._nonnegative.multiplicative_updates import (
    frobenius_updates,
    update_rows,
)
from chalklearn.decomposition._nonnegative.objective import Objective

_WORK_PER_PART = 5e5  # multiply-adds in one sweep

Advance = Callable[[Indices, int], Vector]
"""Takes some rows through a number of iterations, and returns a measure of each."""


def weights_by_descent(
    X: Blocks, H: FixedFactor, objective: Objective, limits: Limits
) -> tuple[Matrix, Outcome]:
    """Start from 0, and stop when a row's violation is a tenth of `tol` times its first."""
    N = products(X, H)
    W, order = np.zeros_like(N), np.arange(N.shape[1])

    def descend(rows: Indices, times: int) -> Vector:
        violations = sweep(A := W[rows], H.gram, N[rows], objective.on_w, order, times)
        W[rows] = A
        return violations

    advance = _on_threads(descend, len(order), X.n_jobs)
    return W, _until_each_row_stops(advance, advance(np.arange(len(W)), 1), 1, limits, margin=0.1)


def weights_by_updates(
    X: Blocks, H: FixedFactor, objective: Objective, limits: Limits
) -> tuple[Matrix, Outcome]:
    """Start from equal weights that give the row's total, and stop when its error stops falling."""
    equal = X.row_totals() / (H.totals.sum() or 1)
    W = np.repeat(equal[:, None], H.B.shape[1], axis=1).astype(H.B.dtype)
    losses = divergences(X, W, H, objective.beta)
    update = (_frobenius if objective.beta == 2 else _any_beta)(X, W, H, objective, losses)

    def errors(rows: Indices) -> Vector:
        return np.sqrt(2 * np.maximum(losses[rows], 0))  # type: ignore[no-any-return]

    def advance(rows: Indices, times: int) -> Vector:
        before = errors(rows)
        losses[rows] = update(rows, times)
        fall: Vector = before - errors(rows)
        return np.abs(fall) if any(objective.on_w) else fall  # a penalty may trade error for size

    return W, _until_each_row_stops(advance, errors(np.arange(len(W))), 0, limits)


def _frobenius(
    X: Blocks, W: Matrix, H: FixedFactor, objective: Objective, losses: Vector
) -> Advance:
    """X is read once. From a to b, a row's loss falls by (a − b) · (G (a + b) / 2 − n)."""
    N = products(X, H)

    def update(rows: Indices, times: int) -> Vector:
        a, b, n = W[rows], W[rows], N[rows]
        frobenius_updates(b, H, n, objective.on_w, times)
        W[rows] = b
        gradient = FixedFactor(H.gram).products(as_rows((a + b) / 2)) - n
        return losses[rows] - np.einsum("it,it->i", a - b, gradient)  # type: ignore[no-any-return]

    return _on_threads(update, W.shape[1], X.n_jobs)


def _any_beta(X: Blocks, W: Matrix, H: FixedFactor, objective: Objective, _: Vector) -> Advance:
    def update(rows: Indices, times: int) -> Vector:
        active, A = X.only(rows), W[rows]
        for _ in range(times):
            active.map(lambda i, x: update_rows(x, A[i], H, objective.beta, objective.on_w))
        W[rows] = A
        return divergences(active, A, H, objective.beta)

    return update


def _on_threads(advance: Advance, k: int, n_jobs: int | None) -> Advance:
    size = max(int(_WORK_PER_PART / max(k, 8) ** 2), 64)

    def in_parts(rows: Indices, times: int) -> Vector:
        parts = [rows[i : i + size] for i in range(0, len(rows), size)]
        return np.concatenate(parallel_map(lambda part: advance(part, times), parts, n_jobs))

    return in_parts


def _until_each_row_stops(
    advance: Advance, first: Vector, n_iter: int, limits: Limits, margin: float = 1
) -> Outcome:
    """Drop rows as they converge. What is left matters only if it is large beside all the rows."""
    latest, rows = first.copy(), np.arange(len(first))
    while len(rows) and n_iter < limits.max_iter:
        times = min(ROUND, limits.max_iter - n_iter)
        latest[rows], n_iter = advance(rows, times), n_iter + times
        rows = rows[latest[rows] > margin * limits.tol * first[rows]]
    return Outcome(n_iter, bool(latest[rows].sum() <= limits.tol * first.sum()))
