"""Operations on rows with an entry for each state, written in vector instructions.

A step of a chain waits for the one before it, so these are arranged to keep that wait short. Each
matrix A, and the row y in which a product with it is formed, are padded as in `row_products.py`.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.lane_functions import exp, greater_bits
from chalklearn._numerics.lanes import (
    LANES,
    broadcast,
    load,
    max_across,
    maximum,
    store,
    sum_across,
)
from chalklearn._numerics.row_products import maxima_of_sums, sums_of_products
from chalklearn._numerics.short_vectors import largest, load_whole, shift


@kernel(exact=True, inline=True)
def exponentiate_rows(logs: Matrix, offsets: Vector, result: Matrix) -> None:
    """offset_t = max_j logs[t, j], then logs[t, j] -= offset_t, and then result = e^logs"""
    for t in range(len(logs)):
        offsets[t] = offset = largest(logs[t])
        shift(logs[t], -offset)
    _exponentiate(flat(logs), flat(result))


@kernel(exact=True)
def _exponentiate(x: Vector, y: Vector) -> None:
    for cell in range(0, len(x), LANES):
        store(y, cell, exp(load(x, cell, 0.0)))


@kernel(exact=True, inline=True)
def predict_and_update(x: Vector, A: Vector, p: Vector, b: Vector, low: float, y: Vector) -> float:
    """p_j = Σ_i x_i A_ij, and b_j <- p_j b_j. Return Σ_j b_j, or 0 if any p_j is below `low`."""
    sums_of_products(x, A, y)
    sums, are_low = broadcast(0.0), 0
    for j in range(0, len(p), LANES):
        predicted = load_whole(y, j)
        updated = predicted * load(b, j, 0.0)
        store(b, j, updated)
        store(p, j, predicted)
        sums += updated
        are_low |= greater_bits(broadcast(low), predicted)
    return 0.0 if are_low else float(sum_across(sums))


@kernel(exact=True, inline=True)
def smooth(alpha: Vector, beta: Vector, p: Vector, gamma: Vector, r: Vector) -> None:
    """γ_j = α_j β_j for a padded β, and r_j = γ_j / p_j, or 0 where p_j is negative"""
    for j in range(0, len(p), LANES):
        alpha_j, beta_j = load(alpha, j, 0.0), load_whole(beta, j)
        ratio = maximum(alpha_j / load(p, j, 1.0), 0.0)  # the division need not wait for β
        store(r, j, beta_j * ratio)
        store(gamma, j, beta_j * alpha_j)


@kernel(exact=True, inline=True)
def divide(x: Vector, y: Vector, z: Vector) -> None:
    """z_j = x_j / y_j, or 0 where y_j is negative"""
    for j in range(0, len(z), LANES):
        store(z, j, maximum(load(x, j, 0.0) / load(y, j, 1.0), 0.0))


@kernel(exact=True, inline=True)
def add_max_of_sums(x: Vector, A: Vector, z: Vector, offset: float, y: Vector) -> float:
    """z_j <- max_i (x_i + A_ij) + z_j - offset. Return the largest new z_j."""
    maxima_of_sums(x, A, y)
    maxima = broadcast(-np.inf)
    for j in range(0, len(z), LANES):
        values = load_whole(y, j) + (load(z, j, -np.inf) - offset)
        store(z, j, values)
        maxima = maximum(maxima, values)
    return float(max_across(maxima))


@kernel(exact=True, inline=True)
def argmax_of_few(x: Vector, A: Vector, j: int) -> int:
    """argmax_i (x_i + A_ij), for up to LANES states. In a tie, the first wins.

    It compares every column at once, so that only the last few instructions have to wait for j.
    """
    best, maxima = 0, x[0] + load_whole(A, 0)
    for i in range(1, len(x)):
        values = x[i] + load_whole(A, i * LANES)
        best = i if greater_bits(values, maxima) >> j & 1 else best
        maxima = maximum(maxima, values)
    return best


@kernel(exact=True, inline=True)
def argmax_of_sums(x: Vector, y: Vector) -> int:
    """argmax_i (x_i + y_i). In a tie, the first wins."""
    if len(x) > 2 * LANES:  # find the maximum in vector instructions, and then its position
        maxima = broadcast(-np.inf)
        for i in range(0, len(x), LANES):
            maxima = maximum(maxima, load(x, i, -np.inf) + load(y, i, 0.0))
        highest = max_across(maxima)
        for i in range(len(x)):
            if x[i] + y[i] == highest:
                return i
    best, highest = 0, x[0] + y[0]
    for i in range(1, len(x)):
        value = x[i] + y[i]
        best = i if value > highest else best
        highest = value if value > highest else highest
    return best


@kernel(exact=True, inline=True)
def argmax(x: Vector) -> int:
    """argmax_i x_i, which is also that of x_i + x_i"""
    return argmax_of_sums(x, x)
