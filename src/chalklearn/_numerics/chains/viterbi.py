"""The Viterbi algorithm (Li Hang, Algorithm 10.5): the path of states with the highest score.

δ_t(j) is the highest score of any path that is in state j at step t, and the back-pointer ψ_t(j) is
the state before j on that path. We depart from the book in adding logarithms, where it multiplies
probabilities that would underflow.

1. Initialisation:  δ_1(j) = ln π_j + ln b_j(o_1)
2. Recursion:       δ_t(j) = max_i [δ_t-1(i) + ln a_ij] + ln b_j(o_t),  for t = 2, ..., T
                    ψ_t(j) = argmax_i [δ_t-1(i) + ln a_ij]
3. Termination:     ln P* = max_j δ_T(j),  and  z*_T = argmax_j δ_T(j)
4. Backtracking:    z*_t = ψ_t+1(z*_t+1),  for t = T - 1, ..., 1

`chain.py` defines the other symbols.
"""

import math
from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.chains.chain import Chain
from chalklearn._numerics.chains.machinery.batches import Batch, chunks
from chalklearn._numerics.chains.machinery.few_states import of_width, specialised
from chalklearn._numerics.chains.machinery.simd import (
    add_max_of_sums,
    argmax,
    argmax_of_few,
    argmax_of_sums,
)
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.row_products import padded_rows
from chalklearn._numerics.short_vectors import largest, shift

_DRIFT = 64.0  # the largest stored δ_t(j) stays within this of zero


def viterbi(chain: Chain, log_b: Matrix, batch: Batch) -> tuple[float, Indices]:
    """Return ln P* and the best path z*, for all of a batch. δ takes the place of `log_b`."""
    delta, is_first, best_score = log_b, batch.is_first(), 0.0
    scratch = padded_rows(1, len(chain.pi))
    for start, stop in chunks(delta):  # Steps 1 and 2
        reached, share = _viterbi_chunk(chain, delta, is_first, start, stop, scratch)
        if reached < stop:
            raise batch.impossible_at(reached)
        best_score += share  # Step 3
    path = np.empty(len(delta), np.int64)
    backtrack(chain, delta, is_first, path, len(path))  # Steps 3 and 4
    return best_score, path


@kernel(exact=True, inline=True)
def _fill_delta(
    k: int, chain: Chain, delta: Matrix, is_first: Array, start: int, stop: int, scratch: Vector
) -> tuple[int, float]:
    """Steps 1 and 2, for t from `start` up to `stop`: turn each row ln b_j(o_t) into δ_t(j).

    We subtract max_j ln b_j(o_t) from row t. When the row has drifted far from zero, we also
    subtract its maximum. That changes no argmax, and the later steps then lose no precision to a
    long sequence or to a far outlier.

    Return two values. One is the first t at which every state is impossible, or else `stop`. The
    other is these steps' share of ln P*, which includes all that was subtracted.
    """
    (delta,), log_A, score = of_width(k, delta), chain.log_A_rows, 0.0
    for t in range(start, stop):
        max_log_b = largest(delta[t])
        if is_first[t]:  # Step 1: δ_1(j) = ln π_j + ln b_j(o_1)
            for j in range(k):
                delta[t, j] = chain.log_pi[j] + (delta[t, j] - max_log_b)
            max_delta = largest(delta[t])
        else:  # Step 2: δ_t(j) = max_i [δ_t-1(i) + ln a_ij] + ln b_j(o_t)
            max_delta = add_max_of_sums(delta[t - 1], log_A, delta[t], max_log_b, scratch)
        if not math.isfinite(max_log_b + max_delta):
            return t, -np.inf
        score += max_log_b
        if is_first[t + 1]:  # Step 3: ln P* = max_j δ_T(j)
            score += max_delta
        elif max_delta < -_DRIFT:
            shift(delta[t], -max_delta)
            score += max_delta
    return stop, score


@kernel(exact=True, inline=True)
def _psi(chain: Chain, delta: Matrix, t: int, j: int) -> int:
    """ψ_t(j) = argmax_i [δ_t-1(i) + ln a_ij]

    The book stores every ψ_t(j) in step 2. Step 4 reads only one for each t, so we compute it then.
    """
    if delta.shape[1] <= LANES:
        return argmax_of_few(delta[t - 1], chain.log_A_rows, j)
    return argmax_of_sums(delta[t - 1], chain.log_A_T[j])


@kernel(exact=True, inline=True)
def _fill_path(
    k: int, chain: Chain, delta: Matrix, is_first: Array, path: Indices, stop: int
) -> None:
    """Steps 3 and 4: fill in the path at the steps before `stop`, from the last to the first."""
    (delta,), z = of_width(k, delta), 0 if is_first[stop] else path[stop]
    for t in range(stop - 1, -1, -1):
        # Step 3, where t ends a sequence: z*_T = argmax_j δ_T(j). Step 4: z*_t = ψ_t+1(z*_t+1).
        path[t] = z = argmax(delta[t]) if is_first[t + 1] else _psi(chain, delta, t + 1, z)


@kernel
def _viterbi_chunk(
    chain: Chain, delta: Matrix, is_first: Array, start: int, stop: int, scratch: Vector
) -> Any:
    return specialised(_fill_delta, len(chain.pi), (chain, delta, is_first, start, stop, scratch))


@kernel
def backtrack(chain: Chain, delta: Matrix, is_first: Array, path: Indices, stop: int) -> None:
    specialised(_fill_path, len(chain.pi), (chain, delta, is_first, path, stop))
