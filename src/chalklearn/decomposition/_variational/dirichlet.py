"""What inference needs of a Dirichlet distribution, whose parameters are a row of a matrix.

If p ~ Dir(a), then E[ln p_i] = ψ(a_i) − ψ(Σ a), where ψ is the digamma function.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics import lanes
from chalklearn._numerics.digamma import exp_digamma
from chalklearn._numerics.lanes import LANES
from chalklearn.decomposition._variational.blocks import block, padded, set_block
from chalklearn.decomposition._variational.scheduling import in_parts

_ENTRIES_PER_TASK = 2**17
_WORDS_IN_CACHE = 64


class Topics(NamedTuple):
    """q(φ_k) = Dir(λ_k), for each topic k."""

    lam: Matrix
    totals: Vector  # Σ_v λ_kv


class WordWeights(NamedTuple):
    """exp E[ln φ_kv] = weights[j, k] exp(log_scales[j]), for the word j that has column v.

    A word's scale cancels from its shares η, and keeping it apart prevents underflow. The rows are
    padded with zeros to whole vectors.
    """

    weights: Matrix
    log_scales: Vector


def as_topics(lam: Matrix) -> Topics:
    """Return a copy of λ that may be trained."""
    lam = np.array(lam, np.float64, order="C")
    return Topics(lam, lam.sum(axis=1))


def word_weights(topics: Topics, columns: Indices, n_jobs: int | None) -> WordWeights:
    n_words, n_topics = len(columns), len(topics.totals)
    found = WordWeights(aligned_zeros((n_words, padded(n_topics)), np.float64), np.empty(n_words))
    poles, factors = np.zeros((2, padded(n_topics)))  # exp(−ψ(t)) = exp(1/t) exp(−ψ(t + 1))
    poles[:n_topics], factors[:n_topics] = 1 / topics.totals, np.exp(-digamma(topics.totals + 1))
    work = partial(_word_weights, topics.lam, columns, poles, factors, found)
    in_parts(work, n_words, 4 * found.weights.size, n_jobs)
    return found


@kernel
def _word_weights(
    lam: Matrix, columns: Indices, poles: Vector, factors: Vector,
    found: WordWeights, first: int, stop: int,
) -> None:  # fmt: skip
    """weights_jk exp(log_scales_j) = exp(ψ(λ_kv) + poles_k) factors_k, where v = columns_j"""
    mode = flush_denormals()
    for start in range(first, stop, _WORDS_IN_CACHE):
        end = min(start + _WORDS_IN_CACHE, stop)
        some, rows = columns[start:end], found.weights[start:end]
        for k in range(len(lam)):
            for j in range(len(some)):
                rows[j, k] = lam[k, some[j]]
        for j in range(len(some)):
            highest = lanes.broadcast(-np.inf)
            for b in range(len(poles) // LANES):
                highest = lanes.maximum(highest, block(poles, b) - 1.0 / block(rows[j], b))
            found.log_scales[start + j] = lanes.max_across(highest)
        for j in range(len(some)):
            row, log_scale = rows[j], found.log_scales[start + j]
            for b in range(len(poles) // LANES):
                weights = exp_digamma(block(row, b), block(poles, b), log_scale)
                set_block(row, b, weights * block(factors, b))
    restore_denormals(mode)


def exp_expected_log(topics: Topics, n_jobs: int | None) -> Matrix:
    """exp E[ln φ_kv] = exp(ψ(λ_kv) − ψ(Σ_v λ_kv))"""
    result = np.empty_like(topics.lam)
    work = partial(_exp_digammas, topics, digamma(topics.totals + 1), result)
    in_parts(work, len(result), 2 * result.size, n_jobs)
    return result


@kernel
def _exp_digammas(
    topics: Topics, log_scales: Vector, result: Matrix, first: int, stop: int
) -> None:
    for k in range(first, stop):
        pole = 1 / topics.totals[k]
        for v in range(0, result.shape[1], LANES):
            x = lanes.load(topics.lam[k], v, topics.totals[k])
            lanes.store(result[k], v, exp_digamma(x, pole, log_scales[k]))


def divergence(a: Matrix, prior: float, n_jobs: int | None) -> float:
    """Σ KL(Dir(a) ‖ Dir(prior)) over the rows, each of n entries, where the divergence is

    ln Γ(Σ a) − ln Γ(n prior) + Σ_i [(a_i − prior) E[ln p_i] − ln Γ(a_i) + ln Γ(prior)].
    """

    def of_rows(some: slice) -> float:
        totals, n = a[some].sum(axis=1), a.shape[1]
        x = a[some][a[some] != prior]  # most entries equal the prior, and those add nothing
        of_entries = (x - prior) * digamma(x) - (gammaln(x) - gammaln(prior))
        of_totals = (
            gammaln(totals) - gammaln(n * prior) - (a[some] - prior).sum(axis=1) * digamma(totals)
        )
        return float(of_entries.sum() + of_totals.sum())

    size = max(_ENTRIES_PER_TASK // a.shape[1], 1)
    return sum(parallel_map(of_rows, [slice(i, i + size) for i in range(0, len(a), size)], n_jobs))
