"""Sequential minimal optimisation of the dual, in the signed variables β_t = y_t α_t:

    maximise  Σ_t y_t β_t - ½ Σ_st β_s β_t K_st   subject to  Σ_t β_t = 0,  low_t <= β_t <= high_t.

Its gradient is g = y - K β. A step raises one β_i and lowers one β_j by the same amount.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple

MOST_ROWS = 1024  # of a working set: a power of two, as positions share a word with values
_FLAT = 1e-12  # the least curvature, relative to K_ii + K_jj
_ROUNDING = 1e-14


class Dual(NamedTuple):
    """The variables, with their bounds and gradient."""

    beta: Vector
    g: Vector
    low: Vector
    high: Vector

    def select(self, rows: Indices) -> "Dual":
        return Dual(*(values[rows] for values in self))


class Block(NamedTuple):
    """The kernel among a working set, K_st = cached[slots[s], rows[t]], gathered as needed."""

    cached: Matrix
    slots: Indices
    rows: Indices
    diagonal: Vector
    K: Matrix
    is_gathered: Array


def new_block(cached: Matrix, slots: Indices, rows: Indices) -> Block:
    n = len(rows)
    return Block(cached, slots, rows, cached[slots, rows], np.empty((n, n)), np.zeros(n, bool))


@kernel
def optimise(dual: Dual, block: Block, tol: float, max_steps: int) -> int:
    """Take steps until no pair violates optimality by more than tol. Return how many."""
    for n_steps in range(max_steps):
        i, lowest = most_violating_pair(dual)
        if i < 0 or lowest < 0 or not dual.g[i] - dual.g[lowest] > tol:
            return n_steps
        _gather(block, i)
        j = best_partner(dual, block, i)
        _gather(block, j)
        step(dual, block, i, j)
    return max_steps


@kernel(inline=True)
def most_violating_pair(dual: Dual) -> tuple[int, int]:
    """Return argmax {g_t : β_t can rise} and argmin {g_t : β_t can fall}, or -1 for none."""
    beta, g, low, high = dual
    rising = falling = none = _ranked(-np.inf, 0)
    for t in range(len(g)):
        rising = max(rising, _ranked(g[t] if beta[t] < high[t] else -np.inf, t))
        falling = max(falling, _ranked(-g[t] if beta[t] > low[t] else -np.inf, t))
    none += MOST_ROWS
    return (rising % MOST_ROWS if rising >= none else -1), (
        falling % MOST_ROWS if falling >= none else -1
    )


@kernel(inline=True)
def best_partner(dual: Dual, block: Block, i: int) -> int:
    """Return argmax {(g_i - g_t)² / η_it : β_t can fall, g_t < g_i}: twice the step's gain."""
    g_i, K_i, K_ii, best = dual.g[i], block.K[i], block.diagonal[i], _ranked(-1.0, 0)
    for t in range(len(K_i)):
        slope = g_i - dual.g[t]
        gain = slope * slope / curvature(K_ii, block.diagonal[t], K_i[t])
        best = max(best, _ranked(gain if (slope > 0) & (dual.beta[t] > dual.low[t]) else -1.0, t))
    return best % MOST_ROWS


@kernel(inline=True)
def curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """η_ij = K_ii + K_jj - 2 K_ij, kept positive for equal rows and indefinite kernels."""
    return max(K_ii + K_jj - 2 * K_ij, _FLAT * abs(K_ii + K_jj) + 1e-100)


@kernel(exact=True)
def step(dual: Dual, block: Block, i: int, j: int) -> None:
    """λ = min((g_i - g_j) / η_ij, high_i - β_i, β_j - low_j)

    β_i <- β_i + λ,   β_j <- β_j - λ,   g <- g - λ (K_i - K_j)
    """
    beta, g, low, high = dual
    K_i, K_j = block.K[i], block.K[j]
    newton = (g[i] - g[j]) / curvature(K_i[i], K_j[j], K_i[j])
    length = min(newton, high[i] - beta[i], beta[j] - low[j])
    beta[i], beta[j] = _moved(beta[i], length, high[i]), _moved(beta[j], -length, low[j])
    for t in range(len(g)):
        g[t] -= length * (K_i[t] - K_j[t])


@kernel
def update_gradient(g: Vector, changes: Vector, cached: Matrix, slots: Indices) -> None:
    """g <- g - Σ_s Δβ_s K_s, over all the rows"""
    for s in range(len(changes)):
        if changes[s] != 0:
            add_multiple(-changes[s], cached[slots[s]], g)


@kernel(exact=True)
def _moved(beta: float, change: float, bound: float) -> float:
    """Return β + change, or the bound itself if only rounding lies between them."""
    is_at_bound = abs(bound - (beta + change)) <= _ROUNDING * (abs(beta) + abs(change))
    return bound if is_at_bound else beta + change


@kernel(inline=True)
def _ranked(value: float, position: int) -> int:
    """Return an integer that sorts as the value does, with the position in its lowest bits.

    The maximum of these vectorises, where a search for the position of a maximum does not.
    """
    bits = np.float64(value).view(np.int64)
    return int((bits ^ ((bits >> 63) & (2**63 - 1))) & -MOST_ROWS | position)


@kernel
def _gather(block: Block, s: int) -> None:
    if not block.is_gathered[s]:
        block.is_gathered[s] = True
        row, K_s = block.cached[block.slots[s]], block.K[s]
        for t in range(len(K_s)):
            K_s[t] = row[np.uint64(block.rows[t])]
