"""The backward algorithm: each state's and each move's probability, given the whole sequence.

In the symbols of the forward algorithm, going back from γ = α at a sequence's last step:

    r_t(j) = γ_t(j) / p_t(j)                      how the rest of the sequence revises a prediction
    ξ_t(i, j) = α_t(i) A_ij r_t+1(j)              P(z_t = i, z_t+1 = j | x)
    γ_t(i) = Σ_j ξ_t(i, j) = α_t(i) β_t(i)        P(z_t = i | x)

Here β_t = A r_t+1 is the textbook's backward variable, divided by the later c's.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.chain import Batch, Chain, stretches
from chalklearn._numerics.elementary import exp
from chalklearn._numerics.forward import Lattice, forward, log_filtered, sum_of_exponentials
from chalklearn._numerics.lanes import LANES, load, maximum, spread, store
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.short_vectors import smallest, sum_of_products
from chalklearn._numerics.vectors import add_multiple, fill


class Posterior(NamedTuple):
    log_total: float  # ln Σ_z e^s(z)
    states: Matrix  # γ
    starts: Vector  # Σ γ_t over the sequences' first steps
    moves: Matrix  # Σ_t ξ_t


def forward_backward(chain: Chain, scores: Matrix, batch: Batch) -> Posterior:
    """Return the expectations over a batch's paths. γ takes the place of the scores."""
    lattice = forward(chain, scores, batch)
    pairs, faint_moves = np.zeros((2, *chain.moves.shape))
    starts = np.zeros(len(pairs))
    for start, stop in reversed(stretches(scores)):
        _retreat(chain, lattice, start, stop, starts, pairs, faint_moves)
    return Posterior(lattice.log_total(), scores, starts, chain.move_weights * pairs + faint_moves)


def marginals(chain: Chain, scores: Matrix, batch: Batch) -> tuple[float, Matrix]:
    """Return ln Σ_z e^s(z), and γ without the drift that rounding leaves in a long sequence."""
    log_total, gamma, _, _ = forward_backward(chain, scores, batch)
    gamma /= np.einsum("tj->t", gamma)[:, None]
    return log_total, gamma


@kernel
def _retreat(
    chain: Chain,
    lattice: Lattice,
    start: int,
    stop: int,
    starts: Vector,
    pairs: Matrix,
    faint_moves: Matrix,
) -> None:
    """Write γ over the scores and r over p, and add Σ_t α_tᵀ r_t+1 to `pairs`."""
    mode = flush_denormals()
    alpha, r, gamma = lattice.filtered, lattice.predicted, lattice.scores
    for t in range(stop - 1, start - 1, -1):
        if lattice.begins[t + 1]:
            _end_sequence(alpha[t], gamma[t])
        elif smallest(r[t + 1]) > 0:
            _smooth(chain, alpha[t], gamma[t + 1], r[t + 1], gamma[t])
        else:
            _smooth_in_logs(chain, lattice, t, faint_moves)
        if lattice.begins[t]:
            _begin_sequence(gamma[t], r[t], starts)
    later = r[start + 1 : stop + 1]
    multiply_add(alpha[start : start + len(later)].T, later, pairs)
    restore_denormals(mode)


@kernel(inline=True)
def _smooth(chain: Chain, alpha: Vector, later: Vector, r: Vector, gamma: Vector) -> None:
    """r_t+1 = γ_t+1 / p_t+1, or 0 where p is stored as a log; then γ_t = α_t ∘ A r_t+1"""
    for j in range(0, len(r), LANES):
        store(r, j, maximum(load(later, j, 0.0) * (1.0 / load(r, j, 1.0)), 0.0))
    for i in range(0, len(r), LANES):
        store(gamma, i, load(alpha, i, 0.0) * sum_of_products(r, chain.arrival_weights, i))


@kernel(exact=True)
def _smooth_in_logs(chain: Chain, lattice: Lattice, t: int, moves: Matrix) -> None:
    """For each faint p_t+1(j): ξ_t(i, j) = γ_t+1(j) e^(ln α_t(i) + moves_ij - ln p_t+1(j))"""
    p, later, gamma = lattice.predicted[t + 1], lattice.scores[t + 1], lattice.scores[t]
    log_alpha = lattice.spare
    log_filtered(lattice, t, log_alpha)
    fill(gamma, 0.0)
    for j in range(len(p)):
        if p[j] < 0 and later[j] > 0:
            m, total = sum_of_exponentials(log_alpha, chain.arrivals[j])  # p = e^m total
            for i in range(len(p)):
                xi = later[j] * exp(log_alpha[i] + chain.arrivals[j, i] - m) / total
                gamma[i] += xi
                moves[i, j] += xi
    _smooth(chain, lattice.filtered[t], later, p, lattice.spare)
    add_multiple(1.0, lattice.spare, gamma)


@kernel(inline=True)
def _end_sequence(alpha: Vector, gamma: Vector) -> None:
    """γ = α, since nothing follows"""
    for j in range(0, len(gamma), LANES):
        store(gamma, j, load(alpha, j, 0.0))


@kernel(inline=True)
def _begin_sequence(gamma: Vector, r: Vector, starts: Vector) -> None:
    """starts += γ, and r = 0, since no move leads here"""
    for j in range(0, len(gamma), LANES):
        store(starts, j, load(starts, j, 0.0) + load(gamma, j, 0.0))
        store(r, j, spread(0.0))
