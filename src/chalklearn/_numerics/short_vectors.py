"""Loops over short float64 vectors, such as those with one entry for each state of a chain."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics import lanes


@kernel(inline=True)
def load_whole(x: Vector, j: int) -> Vector:
    """Return x[j : j + LANES], all of which must exist. That spares the test for the end of x."""
    values: Vector = lanes.load(flat(matrix_at(x, j, 1, lanes.LANES)), 0, 0.0)
    return values


@kernel(inline=True)
def store_whole(x: Vector, j: int, values: Vector) -> None:
    """Write to x[j : j + LANES], all of which must exist."""
    lanes.store(flat(matrix_at(x, j, 1, lanes.LANES)), 0, values)


@kernel(inline=True)
def largest(x: Vector) -> float:
    """max_j x_j"""
    best = lanes.load(x, 0, -np.inf)
    for j in range(lanes.LANES, len(x), lanes.LANES):
        best = lanes.maximum(best, lanes.load(x, j, -np.inf))
    return float(lanes.max_across(best))


@kernel(inline=True)
def smallest(x: Vector) -> float:
    """min_j x_j"""
    least = lanes.load(x, 0, np.inf)
    for j in range(lanes.LANES, len(x), lanes.LANES):
        least = lanes.minimum(least, lanes.load(x, j, np.inf))
    return float(lanes.min_across(least))


@kernel(inline=True)
def shift(x: Vector, amount: float) -> None:
    """x_j <- x_j + amount"""
    for j in range(0, len(x), lanes.LANES):
        lanes.store(x, j, lanes.load(x, j, 0.0) + amount)


@kernel(inline=True)
def add_scaled(a: float, x: Vector, y: Vector) -> None:
    """y_j <- y_j + a x_j"""
    for j in range(0, len(y), lanes.LANES):
        lanes.store(y, j, lanes.load(y, j, 0.0) + a * lanes.load(x, j, 0.0))


@kernel(inline=True)
def rescale(x: Vector, factor: float) -> None:
    """x_j <- factor x_j"""
    for j in range(0, len(x), lanes.LANES):
        lanes.store(x, j, lanes.load(x, j, 0.0) * factor)


@kernel(inline=True)
def product_and_sum(x: Vector, y: Vector) -> float:
    """y_j <- x_j y_j, and return the sum of those products"""
    sums = lanes.broadcast(0.0)
    for j in range(0, len(y), lanes.LANES):
        products = lanes.load(x, j, 0.0) * lanes.load(y, j, 0.0)
        lanes.store(y, j, products)
        sums += products
    return float(lanes.sum_across(sums))


@kernel
def normalise_rows(P: Matrix) -> None:
    """P_tj <- P_tj / Σ_j P_tj"""
    for t in range(len(P)):
        sums = lanes.broadcast(0.0)
        for j in range(0, P.shape[1], lanes.LANES):
            sums += lanes.load(P[t], j, 0.0)
        total = lanes.sum_across(sums)
        for j in range(0, P.shape[1], lanes.LANES):
            lanes.store(P[t], j, lanes.load(P[t], j, 0.0) / total)
