"""Sums over only the stored entries of a sparse X, in float64. They serve β = 1 and β = 2."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes, vectors
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.rows import Rows
from chalklearn.decomposition._nonnegative.objective import divergence, kept_from_zero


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
        _fit_columns(A[i], B, columns, ratios)
        for p in range(len(x)):
            ratios[p] = x[p] / kept_from_zero(x[p], ratios[p], least)
        _combine_rows(ratios, columns, B, N[i])


@kernel
def squared_errors(X: Rows, A: Matrix, G: Matrix, N: Matrix, result: Vector) -> None:
    """result_i <- ‖x − B a‖² / 2 = ‖x‖² / 2 − a · n + aᵀ G a / 2, given G = Bᵀ B and N = X B"""
    for i in range(len(A)):
        total = vectors.squared_norm(_row(X, i)[0]) / 2 - _dot(A[i], N[i])
        for t in range(len(G)):
            total += A[i, t] * _dot(A[i], G[t]) / 2
        result[i] = total


@kernel
def kullback_leiblers(
    X: Rows, A: Matrix, B: Matrix, totals: Vector, least: float, result: Vector, buffer: Vector
) -> None:
    """result_i <- Σ_j d_1(x_ij, y_ij). Since d_1(0, y) = y, the zeros add what is left of Σ_j y."""
    for i in range(len(A)):
        x, columns = _row(X, i)
        y = buffer[: len(x)]
        _fit_columns(A[i], B, columns, y)
        of_zeros = _dot(A[i], totals) - vectors.total(y)
        result[i] = of_zeros + divergence(x, y, 1.0, least)


@kernel(inline=True)
def _fit_columns(a: Vector, B: Matrix, columns: Indices, y: Vector) -> None:
    """y_p <- a · B[columns_p]"""
    for p in range(len(columns)):
        y[p] = _dot(a, B[np.uint32(columns[p])])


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
            if t + LANES < len(result):
                second += values[p] * lanes.load(b, t + LANES, 0.0)
            if t + 2 * LANES < len(result):
                third += values[p] * lanes.load(b, t + 2 * LANES, 0.0)
        lanes.store(result, t, first)
        lanes.store(result, t + LANES, second)
        lanes.store(result, t + 2 * LANES, third)
