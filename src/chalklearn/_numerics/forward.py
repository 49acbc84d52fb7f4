"""The forward algorithm: the total weight of all paths, and each state's share of it so far.

With A = e^moves and b_t = e^scores[t]:

    p_t(j) = Σ_i α_t-1(i) A_ij      predict
    α_t(j) = p_t(j) b_t(j) / c_t    update, where c_t makes α_t sum to one

and the total weight is Π_t c_t. Scaling by c_t saves the likely states from underflow. It does not
save one that is e^-1000 times less likely, and that later proves to be the only way on. So a
prediction below FAINT is worked out in logs, and stored as its log: the sign tells which it is.
"""

import math
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.chain import Batch, Chain, stretches
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.lanes import LANES, load, store
from chalklearn._numerics.short_vectors import (
    largest,
    normalised_product,
    shift,
    smallest,
    sum_of_products,
)

FAINT = 1e-100  # α loses 1e-308 / FAINT at most to underflow, which is nothing beside FAINT


class Lattice(NamedTuple):
    """A row for each step."""

    begins: Array  # whether a sequence does
    scores: Matrix  # ln b_t, less its level
    levels: Vector
    predicted: Matrix  # p_t(j) ∝ P(z_t = j | x before t), or its log if that is faint
    filtered: Matrix  # α_t(j) = P(z_t = j | x up to t)
    totals: Vector  # c_t / e^level
    spare: Vector  # one row to work in

    def log_total(self) -> float:
        """ln Σ_z e^s(z) = Σ_t ln c_t"""
        return float(self.levels.sum() + np.log(self.totals).sum())


def forward(chain: Chain, scores: Matrix, batch: Batch) -> Lattice:
    """Run through a batch from its first step to its last."""
    (levels, totals), spare = np.empty((2, len(scores))), np.empty(scores.shape[1])
    predicted, filtered = np.empty_like(scores), np.empty_like(scores)
    lattice = Lattice(batch.beginnings(), scores, levels, predicted, filtered, totals, spare)
    for start, stop in stretches(scores):
        if (reached := _advance(chain, lattice, start, stop)) < stop:
            raise batch.impossible_at(reached)
    return lattice


@kernel
def _advance(chain: Chain, lattice: Lattice, start: int, stop: int) -> int:
    """Predict and update at each step. Return the first that no path reaches, or else `stop`."""
    mode = flush_denormals()
    _weigh(lattice.scores[start:stop], lattice.levels[start:stop], lattice.filtered[start:stop])
    for t in range(start, stop):
        _predict(chain, lattice, t)
        if smallest(lattice.predicted[t]) >= FAINT:
            lattice.totals[t] = normalised_product(lattice.predicted[t], lattice.filtered[t])
        else:
            _predict_in_logs(chain, lattice, t)
            _update_in_logs(lattice, t)
        if not (lattice.totals[t] > 0 and math.isfinite(lattice.levels[t])):
            stop = t
            break
    restore_denormals(mode)
    return stop


@kernel
def _weigh(scores: Matrix, levels: Vector, b: Matrix) -> None:
    """b_t = e^(scores[t] - level_t), where the level is the step's highest score"""
    for t in range(len(scores)):
        levels[t] = largest(scores[t])
    for t in range(len(scores)):
        shift(scores[t], -levels[t])
    logs, weights = flat(scores), flat(b)
    for cell in range(len(logs)):
        weights[cell] = exp(logs[cell])


@kernel(inline=True)
def _predict(chain: Chain, lattice: Lattice, t: int) -> None:
    """p_t = α_t-1 A, or e^start where a sequence begins"""
    p = lattice.predicted[t]
    for j in range(0, len(p), LANES):
        if lattice.begins[t]:
            store(p, j, load(chain.start_weights, j, 0.0))
        else:
            store(p, j, sum_of_products(lattice.filtered[t - 1], chain.move_weights, j))


@kernel
def _predict_in_logs(chain: Chain, lattice: Lattice, t: int) -> None:
    """Replace each faint p_t(j) by ln Σ_i e^(ln α_t-1(i) + moves_ij)."""
    p, begins = lattice.predicted[t], lattice.begins[t]
    if not begins:
        log_filtered(lattice, t - 1, lattice.spare)
    for j in range(len(p)):
        if p[j] < FAINT and begins:
            p[j] = chain.start[j]
        elif p[j] < FAINT:
            m, total = sum_of_exponentials(lattice.spare, chain.arrivals[j])
            p[j] = m + math.log(total)


@kernel
def _update_in_logs(lattice: Lattice, t: int) -> None:
    """α_t ∝ e^(ln p_t + ln b_t), at a level that makes the largest term 1"""
    alpha, logs = lattice.filtered[t], lattice.spare
    _log_products(lattice, t, logs)
    level = largest(logs)
    shift(lattice.scores[t], -level)
    lattice.levels[t] += level
    for j in range(len(alpha)):
        alpha[j], logs[j] = exp(logs[j] - level), 1.0
    lattice.totals[t] = normalised_product(logs, alpha)


@kernel
def log_filtered(lattice: Lattice, t: int, logs: Vector) -> None:
    """ln α_t = ln p_t + ln b_t - ln c_t, which is right even where α_t has underflowed"""
    _log_products(lattice, t, logs)
    shift(logs, -math.log(lattice.totals[t]))


@kernel
def _log_products(lattice: Lattice, t: int, logs: Vector) -> None:
    """ln p_t + ln b_t"""
    p = lattice.predicted[t]
    for j in range(len(p)):
        logs[j] = (math.log(p[j]) if p[j] > 0 else p[j]) + lattice.scores[t, j]


@kernel(exact=True)
def sum_of_exponentials(x: Vector, y: Vector) -> tuple[float, float]:
    """Return the largest exponent m in Σ_i e^(x_i + y_i), and the sum over e^m."""
    m, total = -np.inf, 0.0
    for i in range(len(x)):
        m = max(m, x[i] + y[i])
    for i in range(len(x)):
        if x[i] + y[i] - m > -50:  # the rest are lost in rounding
            total += math.exp(x[i] + y[i] - m)
    return m, total
