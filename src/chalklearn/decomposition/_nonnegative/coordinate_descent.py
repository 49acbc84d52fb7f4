"""Coordinate descent for the Frobenius loss, or hierarchical alternating least squares.

With B fixed, a row a of A minimises aᵀ G a / 2 − a · n, where G = Bᵀ B + l2 I and n = x B − l1.

1. Compute G, and n for every row.
2. For each component t, move a_t to the minimum of its parabola, or to 0 if that is negative:
   a_t <- max(a_t − g_t / G_tt, 0), where g_t = G_t · a − n_t is the gradient.
3. Do steps 1 and 2 for W, and then for H. Repeat until the violation is small.

At a minimum, g_t = 0 where a_t > 0 and g_t ≥ 0 where a_t = 0. The violation is the sum of the
amounts by which these conditions fail.
"""

from collections.abc import Callable, Iterator

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.rows import Rows
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor
from chalklearn.decomposition._nonnegative.objective import Objective, Penalty

_SIDE_BY_SIDE = 64  # rows, which fill the lanes of vector instructions


def coordinate_descent(
    X: Blocks, W: Matrix, Ht: Matrix, objective: Objective, next_order: Callable[[], Indices]
) -> Iterator[float]:
    """Step 3: improve W and Hᵀ in place, and yield each iteration's violation."""
    Xt = X.transposed()
    while True:
        violation = _improve(X, W, FixedFactor(Ht), objective.on_w, next_order())
        yield violation + _improve(Xt, Ht, FixedFactor(W), objective.on_h, next_order())


def _improve(X: Blocks, A: Matrix, B: FixedFactor, penalty: Penalty, order: Indices) -> float:
    G = B.gram

    def in_block(rows: slice, block: Rows) -> float:
        return float(sweep(A[rows], G, B.products(block), penalty, order, 1).sum())

    return sum(X.map(in_block))


def sweep(A: Matrix, G: Matrix, N: Matrix, penalty: Penalty, order: Indices, times: int) -> Vector:
    """Repeat step 2, given G = Bᵀ B and N = X B. Return each row's violation in the last sweep."""
    violations = np.empty(len(A))
    sweep_rows(A, G, N, penalty.l1, penalty.l2, order, times, violations, new_columns(len(G)))
    return violations


def new_columns(k: int) -> Matrix:
    """Return the buffer in which `sweep_rows` holds a, n and g."""
    return np.zeros((2 * k + 1, _SIDE_BY_SIDE))


@kernel
def sweep_rows(
    A: Matrix, G: Matrix, N: Matrix, l1: float, l2: float, order: Indices, times: int,
    violations: Vector, columns: Matrix,
) -> None:  # fmt: skip
    """Turn some rows at a time into columns, so that each a_t is a vector across those rows."""
    k = len(G)
    a, n, g = columns[:k], columns[k : 2 * k], columns[2 * k]
    for first in range(0, len(A), _SIDE_BY_SIDE):
        found = violations[first : first + _SIDE_BY_SIDE]
        for i in range(len(found)):
            for t in range(k):
                a[t, i], n[t, i] = A[first + i, t], N[first + i, t] - l1
        for _ in range(times):
            for i in range(len(found)):
                found[i] = 0
            for t in order:
                _minimise_along(t, a, G[t], n[t], l2, g, found)
        for i in range(len(found)):
            for t in range(k):
                A[first + i, t] = a[t, i]


@kernel(inline=True)
def _minimise_along(
    t: int, a: Matrix, G_t: Vector, n_t: Vector, l2: float, g: Vector, violations: Vector
) -> None:
    """Step 2: g = G_t · a + l2 a_t − n_t, and a_t <- max(a_t − g / (G_tt + l2), 0)"""
    a_t, curvature = a[t], np.float64(G_t[t]) + l2
    step = 1 / curvature if curvature > 1e-300 else 0.0
    for i in range(0, len(violations), lanes.LANES):
        sums = lanes.broadcast(0.0)
        for s in range(len(G_t)):
            sums += np.float64(G_t[s]) * lanes.load(a[s], i, 0.0)
        lanes.store(g, i, sums)
    for i in range(len(violations)):
        gradient = g[i] + l2 * a_t[i] - n_t[i]
        violations[i] += 0.0 if (a_t[i] == 0) & (gradient > 0) else abs(gradient)
        moved = a_t[i] - step * gradient
        a_t[i] = 0.0 if moved < 0 else moved
