"""One document's words, laid out so that the two sums of inference take eight words at a time.

With a small α most topics soon lose all of a document's words, to rounding. They are then idle: the
sums leave them out, which for 50 topics saves most of the work. Vectors over topics list the active
ones first, and `topics` says which topic is in each place.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._core.views import flat, matrix_at
from chalklearn._numerics import lanes
from chalklearn._numerics.digamma import exp_digamma
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.short_vectors import largest
from chalklearn.decomposition._variational.blocks import block, padded, set_block

_TINY = 1e-200  # keeps a word whose every weight has underflowed from dividing by zero


class Document(NamedTuple):
    """Buffers for one document at a time. n numbers its distinct words, and i a topic's place."""

    phi: Vector  # exp E[ln φ_kn], up to a factor for each word; a padded row for each topic k
    counts: Vector  # c_n
    ratios: Vector  # c_n / Σ_k θ_k φ_kn
    topics: Indices
    gamma: Vector
    theta: Vector  # exp E[ln θ_i], up to a factor


def new_document(most_words: int, n_topics: int) -> Document:
    n, k = padded(most_words), padded(n_topics)
    buffer = aligned_zeros(n * n_topics + 2 * n + 2 * k, np.float64)
    counts, ratios, rest = buffer[:n], buffer[n : 2 * n], buffer[2 * n :]
    return Document(rest[2 * k :], counts, ratios, np.arange(n_topics), rest[:k], rest[k : 2 * k])


@kernel
def load_words(words: Indices, counts: Vector, weights: Matrix, document: Document) -> int:
    """Copy a document's counts and its words' weights in. Return how many vectors they fill."""
    n_blocks = (len(words) + LANES - 1) // LANES
    phi = matrix_at(document.phi, 0, len(document.topics), n_blocks * LANES)
    for n in range(n_blocks * LANES):
        document.counts[n] = counts[n] if n < len(words) else 0.0
    last = len(words) - 1  # any finite weights will do in the padding, where the counts are zero
    for n in range(0, len(words), 4):
        for ahead in range(n + 4, min(n + 8, len(words))):
            for k in range(0, len(phi), LANES):
                prefetch(flat(weights), words[ahead] * weights.shape[1] + k)
        a, b = weights[words[n]], weights[words[min(n + 1, last)]]
        c, d = weights[words[min(n + 2, last)]], weights[words[min(n + 3, last)]]
        for k in range(len(phi)):
            four = matrix_at(phi[k], n, 1, 4)[0]
            four[0], four[1], four[2], four[3] = a[k], b[k], c[k], d[k]
    return n_blocks


@kernel(inline=True)
def set_theta(document: Document, n_active: int) -> None:
    """θ_k <- exp(ψ(γ_k) + 1 / max γ). The second term makes the largest more than ½."""
    log_scale = -1 / largest(document.gamma[:n_active])
    for b in range((n_active + LANES - 1) // LANES):
        set_block(document.theta, b, exp_digamma(block(document.gamma, b), 0.0, log_scale))


@kernel(inline=True)
def _set_ratios(document: Document, b: int, sums: Vector) -> None:
    set_block(document.ratios, b, block(document.counts, b) / sums)


@kernel(inline=True)
def divide_counts(document: Document, n_blocks: int, n_active: int) -> None:
    """ratios_n <- c_n / Σ_k θ_k φ_kn, with four sums under way at once where there are enough"""
    phi, whole = document.phi, n_blocks // 4 * 4
    for b in range(0, whole, 4):
        s0 = s1 = s2 = s3 = lanes.broadcast(_TINY)
        for i in range(n_active):
            theta, at = document.theta[i], document.topics[i] * n_blocks + b
            s0, s1 = s0 + theta * block(phi, at), s1 + theta * block(phi, at + 1)
            s2, s3 = s2 + theta * block(phi, at + 2), s3 + theta * block(phi, at + 3)
        _set_ratios(document, b, s0)
        _set_ratios(document, b + 1, s1)
        _set_ratios(document, b + 2, s2)
        _set_ratios(document, b + 3, s3)
    for b in range(whole, n_blocks):
        s0 = lanes.broadcast(_TINY)
        for i in range(n_active):
            s0 += document.theta[i] * block(phi, document.topics[i] * n_blocks + b)
        _set_ratios(document, b, s0)


@kernel(inline=True)
def words_in_topic(document: Document, n_blocks: int, i: int) -> float:
    """Σ_n c_n η_nk = θ_k Σ_n ratios_n φ_kn, for the topic k in place i"""
    phi, ratios, at = document.phi, document.ratios, document.topics[i] * n_blocks
    even = odd = lanes.broadcast(0.0)
    for pair in range(n_blocks // 2):
        even += block(ratios, 2 * pair) * block(phi, at + 2 * pair)
        odd += block(ratios, 2 * pair + 1) * block(phi, at + 2 * pair + 1)
    if n_blocks % 2:
        even += block(ratios, n_blocks - 1) * block(phi, at + n_blocks - 1)
    return float(document.theta[i] * lanes.sum_across(even + odd))


@kernel(inline=True)
def set_aside_idle(document: Document, n_active: int, alpha: float) -> int:
    """Move the topics whose γ_k equals α behind the active ones. Return how many stay active."""
    gamma, topics = document.gamma, document.topics
    for i in range(n_active - 1, -1, -1):
        if gamma[i] == alpha and n_active > 1:
            n_active -= 1
            gamma[i], gamma[n_active] = gamma[n_active], alpha
            topics[i], topics[n_active] = topics[n_active], topics[i]
    return n_active
