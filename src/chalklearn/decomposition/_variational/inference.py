"""Step 1 of variational EM: each document's γ and η, given the topics.

Write θ_k for exp E[ln θ_k], φ_kn for exp E[ln φ_kv] at the document's n-th distinct word, and c_n
for that word's count. Then η is never stored, because it factorises:

    c_n η_nk = θ_k φ_kn ratios_n,  where ratios_n = c_n / Σ_k θ_k φ_kn
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import flush_denormals, restore_denormals
from chalklearn._core.memory import aligned_zeros, require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import flat
from chalklearn._numerics.lanes import LANES
from chalklearn._numerics.vectors import copy, fill, multiply_each
from chalklearn.decomposition._variational.blocks import block, set_block
from chalklearn.decomposition._variational.corpus import Corpus
from chalklearn.decomposition._variational.document import (
    Document,
    divide_counts,
    load_words,
    new_document,
    set_aside_idle,
    set_theta,
    words_in_topic,
)
from chalklearn.decomposition._variational.scheduling import document_ranges, in_parts

_NEGLIGIBLE = 1e-13  # as a share of α


class Settings(NamedTuple):
    alpha: float
    tolerance: float  # of the mean change in γ_k
    max_updates: int


class Posterior(NamedTuple):
    """q(θ_m) = Dir(γ_m) for each document m, and the factors of its η."""

    gamma: Matrix
    theta: Matrix  # exp(ψ(γ_mk) + 1 / max_k γ_mk), in padded rows
    ratios: Vector  # for each entry of the corpus


@kernel
def coordinate_ascent(document: Document, n_blocks: int, settings: Settings, may_skip: bool) -> int:
    """Update η and γ in turn, until γ settles. Return how many topics are still active."""
    gamma, n_topics = document.gamma, len(document.topics)
    n_active = n_topics
    for _ in range(settings.max_updates):
        _update_eta(document, n_blocks, n_active)
        change = 0.0
        for i in range(n_active):
            updated = settings.alpha + words_in_topic(document, n_blocks, i)  # α + Σ_n c_n η_nk
            change += abs(updated - gamma[i])
            gamma[i] = updated
        if change / n_topics < settings.tolerance:
            break
        if may_skip:
            n_active = set_aside_idle(document, n_active, settings.alpha)
    _update_eta(document, n_blocks, n_topics)
    return n_active


@kernel(inline=True)
def _update_eta(document: Document, n_blocks: int, n_active: int) -> None:
    """η_nk ∝ φ_kn exp ψ(γ_k)"""
    set_theta(document, n_active)
    divide_counts(document, n_blocks, n_active)


@kernel
def _infer_document(document: Document, n_blocks: int, start: Vector, settings: Settings) -> None:
    """Skip the idle topics, but start again with all if one of them turns out to hold words."""
    for may_skip in (True, False):
        for k in range(len(start)):
            document.topics[k], document.gamma[k] = k, start[k]
        missed = 0.0
        for i in range(coordinate_ascent(document, n_blocks, settings, may_skip), len(start)):
            missed += words_in_topic(document, n_blocks, i)
        if missed <= _NEGLIGIBLE * settings.alpha:
            return


@kernel
def _infer_documents(
    corpus: Corpus, first: int, stop: int, weights: Matrix,
    settings: Settings, document: Document, q: Posterior,
) -> None:  # fmt: skip
    mode = flush_denormals()
    for m in range(first, stop):
        begin, end = corpus.starts[m], corpus.starts[m + 1]
        n_blocks = load_words(corpus.words[begin:end], corpus.counts[begin:end], weights, document)
        _infer_document(document, n_blocks, q.gamma[m], settings)
        for i in range(len(document.topics)):
            k = document.topics[i]
            q.gamma[m, k], q.theta[m, k] = document.gamma[i], document.theta[i]
        copy(document.ratios[: end - begin], q.ratios[begin:end])
    restore_denormals(mode)


def infer(
    corpus: Corpus, weights: Matrix, start: Callable[[int], Matrix], n_topics: int,
    settings: Settings, n_jobs: int | None,
) -> Posterior:  # fmt: skip
    """Run coordinate ascent on every document. start(n) gives the next n documents' first γ."""
    n_documents, lengths = corpus.n_documents, np.diff(corpus.starts)
    require_memory(16 * n_documents * n_topics, "Inference", "Use fewer topics, or partial_fit.")
    theta = aligned_zeros((n_documents, weights.shape[1]), np.float64)
    q = Posterior(np.empty((n_documents, n_topics)), theta, np.empty(len(corpus.words)))
    tasks = document_ranges(corpus.starts, n_topics, n_jobs)
    remaining, lock = iter(tasks), threading.Lock()

    def run_next(_: object) -> None:
        with lock:  # random starts are drawn in the documents' order, while other threads infer
            first, stop = next(remaining)
            q.gamma[first:stop] = start(stop - first)
        document = new_document(int(lengths[first:stop].max()), n_topics)
        _infer_documents(corpus, first, stop, weights, settings, document, q)

    parallel_map(run_next, tasks, n_jobs)
    return q


def infer_from_ones(
    corpus: Corpus, weights: Matrix, n_topics: int, settings: Settings, n_jobs: int | None
) -> Posterior:
    """Start every γ_k at 1, so that a document's result depends on nothing but its words."""
    return infer(corpus, weights, lambda n: np.ones((n, 1)), n_topics, settings, n_jobs)


def expected_counts(corpus: Corpus, weights: Matrix, q: Posterior, n_jobs: int | None) -> Matrix:
    """Return Σ_m c_mj η_mjk, for each word j of the corpus and each topic k, in padded rows.

    Each thread takes some of the words, and adds in the documents' order.
    """
    sums = aligned_zeros(weights.shape, np.float64)
    work = partial(_add_counts, corpus, weights, q, sums)
    in_parts(work, len(sums), len(q.ratios) * weights.shape[1] / 2, n_jobs)
    return sums


@kernel
def _add_counts(
    corpus: Corpus, weights: Matrix, q: Posterior, sums: Matrix, low: int, high: int
) -> None:
    """sums_jk <- φ_kj Σ_m ratios_mj θ_mk, for low <= j < high"""
    mode = flush_denormals()
    fill(flat(sums[low:high]), 0.0)  # a new page that is read before it is written faults twice
    for m in range(len(q.theta)):
        for p in range(corpus.starts[m], corpus.starts[m + 1]):
            if low <= corpus.words[p] < high:
                row, ratio = sums[corpus.words[p]], q.ratios[p]
                for b in range(len(row) // LANES):
                    set_block(row, b, block(row, b) + ratio * block(q.theta[m], b))
    multiply_each(flat(weights[low:high]), flat(sums[low:high]))
    restore_denormals(mode)
