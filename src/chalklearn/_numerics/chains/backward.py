"""The backward algorithm (Li Hang, Algorithm 10.3), and the probabilities of states that it gives.

The backward variable β_t(i) is the probability of o_t+1, ..., o_T, given state i at step t.

1. Initialisation:  β_T(i) = 1
2. Recursion:       β_t(i) = Σ_j a_ij b_j(o_t+1) β_t+1(j),  for t = T - 1, ..., 1
3. Termination:     P(O | λ) = Σ_i π_i b_i(o_1) β_1(i)

We skip step 3, because the forward algorithm has already given P(O | λ). Together, α and β give the
probability of each state and each transition, given the whole sequence:

    γ_t(i)    = P(z_t = i | O)            = α_t(i) β_t(i) / P(O | λ)
    ξ_t(i, j) = P(z_t = i, z_t+1 = j | O) = α_t(i) a_ij b_j(o_t+1) β_t+1(j) / P(O | λ)

The forward algorithm divides α_t by c_t, and we divide β_t by c_t+1. The product α_t β_t
has then been divided by every c, and so by P(O | λ) already. With r_t(j) = b_j(o_t) β_t(j) / c_t,

    β_t(i) = Σ_j a_ij r_t+1(j),    γ_t(i) = α_t(i) β_t(i),    ξ_t(i, j) = α_t(i) a_ij r_t+1(j).

The forward algorithm computed α_t(j) as p_t(j) b_j(o_t) / c_t, and has kept p. So
r_t(j) = γ_t(j) / p_t(j), and we need not keep b.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.chains.chain import Chain, Lattice, path_score
from chalklearn._numerics.chains.forward import forward
from chalklearn._numerics.chains.machinery.batches import Batch, chunks, steps_per_block
from chalklearn._numerics.chains.machinery.few_states import of_width, specialised, tables_of
from chalklearn._numerics.chains.machinery.log_space import backward_step_in_logs
from chalklearn._numerics.chains.machinery.simd import divide, smooth
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.row_products import sums_of_products
from chalklearn._numerics.short_vectors import add_scaled, normalise_rows
from chalklearn._numerics.vectors import copy, fill


class _Sums(NamedTuple):
    gamma_1: Vector  # Σ γ_1(i)
    alpha_r: Matrix  # Σ_t α_t(i) r_t+1(j)
    xi_from_logs: Matrix  # the terms ξ_t(i, j) that had to be computed from logarithms


def backward(chain: Chain, lattice: Lattice) -> tuple[Matrix, Vector, Matrix]:
    """Return γ_t(i) at [t, i], γ_1(i) and Σ_t ξ_t(i, j), from the forward algorithm's lattice.

    The last two are added over the sequences. γ takes the place of the lattice's `log_b`.
    """
    k = len(chain.pi)
    sums = _Sums(np.zeros(k), np.zeros((k, k)), np.zeros((k, k)))
    r = np.empty((steps_per_block(k) + 1, k))
    for start, stop in reversed(chunks(lattice.log_b)):  # Steps 1 and 2
        _backward_chunk(chain, lattice, start, stop, r, sums)
    xi = np.exp(chain.log_A) * sums.alpha_r + sums.xi_from_logs  # a_ij Σ_t α_t(i) r_t+1(j)
    return lattice.log_b, sums.gamma_1, xi


@kernel(inline=True)
def _fill_gamma(
    k: int, chain: Chain, lattice: Lattice, start: int, stop: int, r: Matrix, sums: _Sums
) -> None:
    """Steps 1 and 2, for t from `stop` - 1 down to `start`. Store γ_t, and add to the sums.

    Row t - `start` of the buffer `r` takes r_t.
    """
    (gamma, p, alpha), (r,) = tables_of(k, lattice), of_width(k, r)  # γ overwrites ln b
    is_first, beta = lattice.is_first, lattice.scratch
    if not is_first[stop]:
        divide(gamma[stop], p[stop], r[stop - start])
    for t in range(stop - 1, start - 1, -1):
        r_t, next_r = r[t - start], r[t - start + 1]
        if is_first[t + 1]:  # Step 1, where t ends a sequence: β_T(i) = 1, so γ_T = α_T
            copy(alpha[t], gamma[t])
            divide(alpha[t], p[t], r_t)
            fill(next_r, 0.0)  # no transition leads out of a last step
        elif not lattice.is_in_logs[t + 1]:  # Step 2
            sums_of_products(next_r, chain.A_T_rows, beta)  # β_t(i) = Σ_j a_ij r_t+1(j)
            smooth(alpha[t], beta, p[t], gamma[t], r_t)  # γ_t(i) = α_t(i) β_t(i), and r_t
        else:  # Step 2, where a tiny p_t+1(j) is stored as its logarithm
            backward_step_in_logs(chain, lattice, t, next_r, sums.xi_from_logs)
            divide(gamma[t], p[t], r_t)
        if is_first[t]:
            add_scaled(1.0, gamma[t], sums.gamma_1)
    multiply_add(alpha[start:stop].T, r[1 : stop - start + 1], sums.alpha_r)


@kernel
def _backward_chunk(
    chain: Chain, lattice: Lattice, start: int, stop: int, r: Matrix, sums: _Sums
) -> None:
    """Run `_fill_gamma` on as many steps at a time as `r` has room for."""
    mode = flush_denormals()
    for end in range(stop, start, 1 - len(r)):
        first = max(end + 1 - len(r), start)
        specialised(_fill_gamma, len(chain.pi), (chain, lattice, first, end, r, sums))
    restore_denormals(mode)


def marginals(chain: Chain, log_b: Matrix, batch: Batch) -> tuple[float, Matrix]:
    """Return ln P(O | λ) and γ. Each γ_t is normalised again, as rounding errors accumulate."""
    log_Z, lattice = forward(chain, log_b, batch)
    gamma = backward(chain, lattice)[0]
    normalise_rows(gamma)
    return log_Z, gamma


def posterior_decoding(chain: Chain, log_b: Matrix, batch: Batch) -> tuple[float, Indices]:
    """Take z_t = argmax_i γ_t(i) at each step. Return the score of that path, and the path."""
    path = marginals(chain, log_b.copy(), batch)[1].argmax(axis=1)
    return path_score(chain, log_b, batch.is_first(), path), path
