"""The forward algorithm (Li Hang, Algorithm 10.2): the probability of the observations.

The forward variable α_t(j) is the probability of o_1, ..., o_t, with state j at step t.

1. Initialisation:  α_1(j) = π_j b_j(o_1)
2. Recursion:       α_t(j) = [Σ_i α_t-1(i) a_ij] b_j(o_t),  for t = 2, ..., T
3. Termination:     P(O | λ) = Σ_j α_T(j)

These products underflow within a few hundred steps. So we depart from the book, and divide α_t by
its sum c_t (Rabiner, 1989). It is enough to do that when the sum has drifted far from 1, and at the
last step. At the other steps c_t = 1. Step 3 then becomes P(O | λ) = Π_t c_t. A density b_j(o_t)
can itself be out of range, so we first divide it by e^offset_t, where offset_t = max_j ln b_j(o_t).
In all,

    ln P(O | λ) = Σ_t (offset_t + ln c_t).

We write p_t(j) for the factor in front of b_j(o_t) in steps 1 and 2. It is proportional to the
probability of state j before o_t is seen. `chain.py` defines the other symbols.
"""

import math

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.chains.chain import Chain, Lattice
from chalklearn._numerics.chains.machinery.batches import Batch, chunks, steps_per_block
from chalklearn._numerics.chains.machinery.few_states import specialised, tables_of
from chalklearn._numerics.chains.machinery.log_space import TINY, forward_step_in_logs
from chalklearn._numerics.chains.machinery.simd import exponentiate_rows, predict_and_update
from chalklearn._numerics.row_products import padded_rows
from chalklearn._numerics.short_vectors import normalise_rows, product_and_sum, rescale, smallest
from chalklearn._numerics.vectors import copy, total

_DRIFT = 1e15  # the sum of α_t stays within this factor of 1


def forward(chain: Chain, log_b: Matrix, batch: Batch) -> tuple[float, Lattice]:
    """Return ln P(O | λ), which for a CRF is ln Z, and the lattice that holds α."""
    T, k = log_b.shape
    p, alpha, offsets, c = np.empty((T, k)), np.empty((T, k)), np.empty(T), np.empty(T)
    is_in_logs, log_Z = np.zeros(T, bool), 0.0
    lattice = Lattice(batch.is_first(), log_b, offsets, p, is_in_logs, alpha, c, padded_rows(1, k))
    for start, stop in chunks(log_b):  # Steps 1 and 2
        reached, increase = _forward_chunk(chain, lattice, start, stop, steps_per_block(k))
        if reached < stop:
            raise batch.impossible_at(reached)
        log_Z += increase  # Step 3
    return log_Z, lattice


@kernel(inline=True)
def _fill_alpha(k: int, chain: Chain, lattice: Lattice, start: int, stop: int) -> tuple[int, float]:
    """Steps 1 and 2, for t from `start` up to `stop`.

    Return two values. One is the first t at which every state is impossible, or else `stop`. The
    other is Σ_t (offset_t + ln c_t).
    """
    is_first, offsets, c, log_c = lattice.is_first, lattice.offsets, lattice.c, 0.0
    log_b, p, alpha = tables_of(k, lattice)
    b = alpha  # each row holds b_j(o_t), until α_t(j) = p_t(j) b_j(o_t) overwrites it
    exponentiate_rows(log_b[start:stop], offsets[start:stop], b[start:stop])
    for t in range(start, stop):
        if is_first[t]:  # Step 1: p_1(j) = π_j
            copy(chain.pi, p[t])
            size = product_and_sum(chain.pi, b[t]) if smallest(chain.pi) >= TINY else 0.0
        else:  # Step 2: p_t(j) = Σ_i α_t-1(i) a_ij
            size = predict_and_update(alpha[t - 1], chain.A_rows, p[t], b[t], TINY, lattice.scratch)
        if size == 0:  # The same step again, since some p_t(j) may have underflowed
            size = forward_step_in_logs(chain, lattice, t)
        if not (size > 0 and math.isfinite(offsets[t])):
            return t, -np.inf
        c[t] = 1
        if is_first[t + 1] or not 1 / _DRIFT < size < _DRIFT:
            rescale(alpha[t], 1 / size)
            c[t], log_c = size, log_c + math.log(size)
    return stop, total(offsets[start:stop]) + log_c


@kernel
def _forward_chunk(
    chain: Chain, lattice: Lattice, start: int, stop: int, n: int
) -> tuple[int, float]:
    """Run `_fill_alpha` on n steps at a time."""
    mode, k, log_Z = flush_denormals(), len(chain.pi), 0.0
    end = start
    while start == end < stop:  # `start` falls short of `end` at an impossible step
        end = min(start + n, stop)
        start, increase = specialised(_fill_alpha, k, (chain, lattice, start, end))
        log_Z += increase
    restore_denormals(mode)
    return start, log_Z


def log_partition(chain: Chain, log_b: Matrix, batch: Batch) -> float:
    """Return only ln Z from the forward algorithm. In a hidden Markov model it is ln P(O | λ)."""
    return forward(chain, log_b, batch)[0]


def filtering(chain: Chain, log_b: Matrix, batch: Batch) -> tuple[float, Matrix]:
    """Return ln P(O | λ), and P(z_t = j | o_1, ..., o_t) for every step: α_t, normalised."""
    log_Z, lattice = forward(chain, log_b, batch)
    normalise_rows(lattice.alpha)
    return log_Z, lattice.alpha


def last_alpha(chain: Chain, log_b: Matrix, sequence: Batch) -> Vector | None:
    """Return α_T of a single sequence, which sums to 1, or None if it is empty."""
    return forward(chain, log_b, sequence)[1].alpha[-1].copy() if len(log_b) else None
