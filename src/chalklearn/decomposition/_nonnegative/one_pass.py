"""Both solvers for the Frobenius loss on a dense X, rearranged to read X once in an iteration.

The update of H needs only Xᵀ W and Wᵀ W, which are sums over rows. So as soon as a few rows have
their new weights, they are added to those sums, while they are still in the cache. The steps and
their results are those of `coordinate_descent.py` and `multiplicative_updates.py`.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Indices, Matrix, Real, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.products import multiply, multiply_add
from chalklearn._numerics.rows import Rows
from chalklearn._numerics.vectors import add_multiple, fill, total
from chalklearn.decomposition._nonnegative.coordinate_descent import new_columns, sweep_rows
from chalklearn.decomposition._nonnegative.machinery import dense
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.multiplicative_updates import update_with_gram
from chalklearn.decomposition._nonnegative.objective import Objective, least_value

_CACHED_ROWS = 48
_LONGEST_SUM = 8192  # in float32, where a longer one would lose digits


class _Workspace(NamedTuple):
    """One block's share of Wᵀ X and Wᵀ W, and its buffers."""

    WtX: Matrix
    WtW: Matrix
    N: Matrix
    D: Matrix
    violations: Vector
    columns: Matrix


def suits(X: Blocks, k: int, beta: float) -> bool:
    """Each block keeps its own Wᵀ X, which must be small beside the block."""
    height = X.table.shape[0] / len(X.parts)
    is_precise = X.table.dtype == np.float64 or height <= _LONGEST_SUM
    return isinstance(X.table, np.ndarray) and beta == 2 and height >= 4 * k and is_precise


def alternate(
    X: Blocks, W: Matrix, Ht: Matrix, objective: Objective, next_order: Callable[[], Indices]
) -> Iterator[float]:
    """Improve W and Hᵀ in place, and yield each iteration's violation.

    `next_order` gives the coordinates to descend along. None at all means a multiplicative update.
    """
    (d, k), least = Ht.shape, least_value(W.dtype)
    on_w, on_h = objective.on_w, objective.on_h
    WtX, WtW = (aligned_zeros((len(X.parts), k, width), W.dtype) for width in (d, k))
    spaces = {rows.start: _new_workspace(WtX[b], WtW[b]) for b, rows in enumerate(X.parts)}
    HHt, order = np.empty((k, k), W.dtype), np.arange(0)
    dense.gram(Ht, HHt, WtW[0])

    def in_block(rows: slice, block: Rows) -> float:
        space = spaces[rows.start]
        return _improve_w(block.dense, W[rows], Ht, HHt, on_w.l1, on_w.l2, order, least, space)

    while True:
        order = next_order()
        violation = sum(X.map(in_block))
        yield violation + _improve_h(
            WtX, WtW, Ht, HHt, on_h.l1, on_h.l2, next_order(), least, spaces[0]
        )


def _new_workspace(WtX: Matrix, WtW: Matrix) -> _Workspace:
    N, D = aligned_zeros((2, _CACHED_ROWS, len(WtW)), WtW.dtype)
    return _Workspace(WtX, WtW, N, D, np.zeros(_CACHED_ROWS), new_columns(len(WtW)))


@kernel
def _improve_w(
    X: Matrix, W: Matrix, Ht: Matrix, HHt: Matrix, l1: float, l2: float, order: Indices,
    least: Real, space: _Workspace,
) -> float:  # fmt: skip
    """Improve a block of W, and then compute its Wᵀ X and Wᵀ W."""
    fill(flat(space.WtX), 0)
    fill(flat(space.WtW), 0)
    violation = 0.0
    for i in range(0, len(W), _CACHED_ROWS):
        x, w = X[i : i + _CACHED_ROWS], W[i : i + _CACHED_ROWS]
        multiply(x, Ht, space.N[: len(w)])
        violation += _step(w, HHt, l1, l2, order, least, space)
        multiply_add(w.T, x, space.WtX)
        multiply_add(w.T, w, space.WtW)
    return violation


@kernel
def _improve_h(
    WtX: Matrix, WtW: Matrix, Ht: Matrix, HHt: Matrix, l1: float, l2: float, order: Indices,
    least: Real, space: _Workspace,
) -> float:  # fmt: skip
    """Add the blocks' sums to the first block's, improve H, and then compute H Hᵀ."""
    for b in range(1, len(WtX)):
        add_multiple(1, flat(WtX[b]), flat(WtX[0]))
        add_multiple(1, flat(WtW[b]), flat(WtW[0]))
    fill(flat(HHt), 0)
    violation = 0.0
    for j in range(0, len(Ht), _CACHED_ROWS):
        h = Ht[j : j + _CACHED_ROWS]
        for t in range(h.shape[1]):
            for r in range(len(h)):
                space.N[r, t] = WtX[0, t, j + r]
        violation += _step(h, WtW[0], l1, l2, order, least, space)
        multiply_add(h.T, h, HHt)
    return violation


@kernel
def _step(
    A: Matrix, G: Matrix, l1: float, l2: float, order: Indices, least: Real, space: _Workspace
) -> float:
    """Step 2 of either solver, for a few rows whose X B is in the workspace."""
    N, violations = space.N[: len(A)], space.violations[: len(A)]
    if len(order):
        sweep_rows(A, G, N, l1, l2, order, 1, violations, space.columns)
    else:
        update_with_gram(A, G, N, space.D, l1, l2, least, 1)
    return total(violations)
