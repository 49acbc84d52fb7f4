"""The weights W of new rows, with H fixed.

Each row has its own start and stops by its own rule, so the other rows do not change its weights.
The rule is that of the fit, and is applied after every ten iterations.
"""

from collections.abc import Callable

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.decomposition._nonnegative.coordinate_descent import sweep
from chalklearn.decomposition._nonnegative.fit import ROUND, Limits, Outcome
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor, divergences
from chalklearn.decomposition._nonnegative.multiplicative_updates import (
    frobenius_updates,
    update_rows,
)
from chalklearn.decomposition._nonnegative.objective import Objective

_WORK_PER_PART = 1e6  # multiply-adds in one sweep

Advance = Callable[[Indices, int], Vector]
"""Takes some rows through a number of iterations, and returns what is to become small for each."""


def weights_by_descent(
    X: Blocks, H: FixedFactor, objective: Objective, limits: Limits
) -> tuple[Matrix, Outcome]:
    """Start from 0, and stop when a row's violation is `tol` times its first."""
    N = np.concatenate(X.map(lambda _, block: H.products(block)))
    W, order = np.zeros(N.shape), np.arange(N.shape[1])
    N, G = N.astype(np.float64, copy=False), H.gram

    def sweep_part(rows: Indices, times: int) -> Vector:
        violations = sweep(A := W[rows], G, N[rows], objective.on_w, order, times)
        W[rows] = A
        return violations

    def advance(rows: Indices, times: int) -> Vector:
        size = max(int(_WORK_PER_PART / G.size), 64)
        parts = [rows[i : i + size] for i in range(0, len(rows), size)]
        return np.concatenate(parallel_map(lambda x: sweep_part(x, times), parts, X.n_jobs))

    first = advance(np.arange(len(W)), 1)
    return W, _until_each_row_stops(advance, first, 1, limits)


def weights_by_updates(
    X: Blocks, H: FixedFactor, objective: Objective, limits: Limits
) -> tuple[Matrix, Outcome]:
    """Start from equal weights that give the row's total, and stop when its error stops falling."""
    beta, penalty = objective.beta, objective.on_w
    equal = X.row_totals() / (H.totals.sum(dtype=np.float64) or 1)
    W = np.repeat(equal[:, None], H.B.shape[1], axis=1).astype(H.B.dtype)
    errors = np.sqrt(2 * divergences(X, W, H, beta).clip(0))

    def advance(rows: Indices, times: int) -> Vector:
        active, A = X.only(rows), W[rows]
        if beta == 2:
            active.map(lambda i, x: frobenius_updates(A[i], H, H.products(x), penalty, times))
        else:
            for _ in range(times):
                active.map(lambda i, x: update_rows(x, A[i], H, beta, penalty))
        before, after = errors[rows], np.sqrt(2 * divergences(active, A, H, beta).clip(0))
        W[rows], errors[rows] = A, after
        return np.abs(before - after)  # type: ignore[no-any-return]

    return W, _until_each_row_stops(advance, errors.copy(), 0, limits)


def _until_each_row_stops(advance: Advance, first: Vector, n_iter: int, limits: Limits) -> Outcome:
    """Drop rows as they converge. The whole has converged if the rule holds for the rows' sum."""
    latest, rows = first.copy(), np.arange(len(first))
    while len(rows) and n_iter < limits.max_iter:
        times = min(ROUND, limits.max_iter - n_iter)
        latest[rows], n_iter = advance(rows, times), n_iter + times
        rows = rows[latest[rows] > limits.tol * first[rows]]
    return Outcome(n_iter, bool(latest[rows].sum() <= limits.tol * first.sum()))
