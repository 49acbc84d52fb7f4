"""What inference needs of a Dirichlet distribution, whose parameters are a row of a matrix.

If p ~ Dir(a), then E[ln p_i] = ψ(a_i) − ψ(Σ a), where ψ is the digamma function.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.digamma import exp_digamma
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.short_vectors import largest

_ENTRIES_PER_TASK = 2**17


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


def padded(n: int) -> int:
    return -(-n // LANES) * LANES


def word_weights(topics: Topics, columns: Indices, n_jobs: int | None) -> WordWeights:
    n_topics = len(topics.totals)
    found = WordWeights(
        aligned_zeros((len(columns), padded(n_topics)), float), np.empty(len(columns))
    )
    factors = np.exp(-digamma(topics.totals))

    def fill(some: slice) -> None:
        _word_weights(
            topics.lam, columns[some], factors, found.weights[some], found.log_scales[some]
        )

    parallel_map(fill, _slices(len(columns), n_topics), n_jobs)
    return found


@kernel
def _word_weights(
    lam: Matrix, columns: Indices, factors: Vector, weights: Matrix, log_scales: Vector
) -> None:
    """weights_jk exp(log_scales_j) = exp ψ(λ_kv) factors_k, where v = columns_j"""
    for j in range(len(columns)):
        row = weights[j]
        for k in range(len(lam)):
            row[k] = lam[k, columns[j]]
        log_scales[j] = scaled_exp_digamma(row, len(lam))
        for k in range(len(lam)):
            row[k] *= factors[k]


@kernel
def scaled_exp_digamma(x: Vector, n: int) -> float:
    """x_k <- exp(ψ(x_k) − s) for k < n, and return s = −1 / max x, which leaves the largest over ½.

    x must be padded to whole vectors. A loop of a known length becomes one vector's instructions.
    """
    shift = 1 / largest(x[:n])
    for start in range(0, n, LANES):
        block = matrix_at(x, start, 1, LANES)[0]
        for lane in range(LANES):
            block[lane] = exp_digamma(block[lane], shift)
    return -shift


def exp_expected_log(topics: Topics, n_jobs: int | None) -> Matrix:
    """exp E[ln φ_kv] = exp(ψ(λ_kv) − ψ(Σ_v λ_kv))"""
    result, shifts = np.empty_like(topics.lam), -digamma(topics.totals)

    def fill(some: slice) -> None:
        _exp_digammas(topics.lam[some], shifts[some], result[some])

    parallel_map(fill, _slices(*result.shape), n_jobs)
    return result


@kernel
def _exp_digammas(a: Matrix, shifts: Vector, result: Matrix) -> None:
    for k in range(len(a)):
        row, target, shift = a[k], result[k], shifts[k]
        for v in range(len(row)):
            target[v] = exp_digamma(row[v], shift)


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

    return sum(parallel_map(of_rows, _slices(*a.shape), n_jobs))


def _slices(n_rows: int, width: int) -> list[slice]:
    size = max(_ENTRIES_PER_TASK // width, 1)
    return [slice(start, start + size) for start in range(0, n_rows, size)]
