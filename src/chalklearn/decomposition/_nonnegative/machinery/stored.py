"""Sums over only the stored entries of a sparse X, in float64. They serve β = 1 and β = 2."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.rows import Rows
from chalklearn.decomposition._nonnegative.objective import kept_from_zero, kullback_leibler


@kernel
def products(X: Rows, B: Matrix, N: Matrix) -> None:
    """N <- X B"""
    for i in range(len(N)):
        values, columns = _row(X, i)
        _combine_rows(values, columns, B, N[i])


@kernel
def ratio_products(X: Rows, A: Matrix, B: Matrix, least: float, N: Matrix, buffer: Vector) -> None:
    """N <- (X / Y) B, where Y = A Bᵀ"""
    for i in range(len(N)):
        x, columns = _row(X, i)
        ratios = buffer[: len(x)]
        for p in range(len(x)):
            ratios[p] = _dot(A[i], B[np.uint32(columns[p])])
        for p in range(len(x)):
            ratios[p] = x[p] / kept_from_zero(x[p], ratios[p], least)
        _combine_rows(ratios, columns, B, N[i])


@kernel
def divergences(
    X: Rows, A: Matrix, B: Matrix, whole: Matrix, beta: float, least: float, result: Vector
) -> None:
    """result_i <- Σ_j d_β(0, y_ij) + Σ_(stored j) (d_β(x_ij, y_ij) − d_β(0, y_ij))

    The first sum is a_iᵀ (Bᵀ B) a_i / 2 for β = 2, and a_i · Σ_j b_j for β = 1. `whole` is that
    matrix, or that sum as a row.
    """
    for i in range(len(A)):
        x, columns = _row(X, i)
        total = 0.0
        for t in range(len(whole)):
            total += _dot(A[i], whole[t]) * (A[i, t] / 2 if beta == 2 else 1.0)
        for p in range(len(x)):
            y = _dot(A[i], B[np.uint32(columns[p])])
            if beta == 2:
                total += x[p] * (x[p] / 2 - y)
            else:
                y = kept_from_zero(x[p], y, least)
                total += kullback_leibler(x[p], y) - y
        result[i] = total


@kernel(inline=True)
def _row(X: Rows, i: int) -> tuple[Vector, Indices]:
    start, stop = X.spans[i, 0], X.spans[i, 1]
    return X.values[start:stop], X.columns[start:stop]


@kernel(inline=True)
def _dot(a: Vector, b: Vector) -> float:
    sums = lanes.broadcast(0.0)
    for t in range(0, len(a), LANES):
        sums += lanes.load(a, t, 0.0) * lanes.load(b, t, 0.0)
    return float(lanes.sum_across(sums))


@kernel(inline=True)
def _combine_rows(values: Vector, rows: Indices, B: Matrix, result: Vector) -> None:
    """result <- Σ_p values_p B[rows_p], with three vectors of sums in registers at a time"""
    for t in range(0, len(result), 3 * LANES):
        first = second = third = lanes.broadcast(0.0)
        for p in range(len(values)):
            b = B[np.uint32(rows[p])]
            first += values[p] * lanes.load(b, t, 0.0)
            second += values[p] * lanes.load(b, t + LANES, 0.0)
            third += values[p] * lanes.load(b, t + 2 * LANES, 0.0)
        lanes.store(result, t, first)
        lanes.store(result, t + LANES, second)
        lanes.store(result, t + 2 * LANES, third)
