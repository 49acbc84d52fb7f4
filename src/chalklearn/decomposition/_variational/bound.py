"""The evidence lower bound, which variational EM raises.

    ln p(w) ≥ Σ_m ℓ_m − Σ_k KL(Dir(λ_k) ‖ Dir(β))
    ℓ_m = Σ_v c_mv ln Σ_k exp(E[ln θ_mk] + E[ln φ_kv]) − KL(Dir(γ_m) ‖ Dir(α))

The last sum of the first line is the price of learning the topics from the training set. It is no
part of a new document's probability: ℓ_m alone bounds ln p(w_m) when the topics are drawn from q.
"""

import numpy as np
from scipy.special import digamma

from chalklearn.decomposition._variational.corpus import Corpus
from chalklearn.decomposition._variational.dirichlet import Topics, divergence, word_weights
from chalklearn.decomposition._variational.inference import Settings, infer_from_ones


def documents_bound(
    corpus: Corpus, topics: Topics, settings: Settings, n_jobs: int | None
) -> float:
    """Σ_m ℓ_m, with each γ_m inferred from a start of 1"""
    weights, word_scales = word_weights(topics, corpus.columns, n_jobs)
    q = infer_from_ones(corpus, weights, len(topics.lam), settings, n_jobs)
    # Inference has the sum over k as c / ratios, but for a factor of each word and each document.
    document_scales = -1 / q.gamma.max(axis=1) - digamma(q.gamma.sum(axis=1))
    log_sums = word_scales[corpus.words] + document_scales.repeat(np.diff(corpus.starts))
    occurs = q.ratios > 0  # a sparse table may store zeros
    log_sums += np.log(np.divide(corpus.counts, q.ratios, np.ones_like(log_sums), where=occurs))
    return float((corpus.counts * log_sums).sum()) - divergence(q.gamma, settings.alpha, n_jobs)


def perplexity_of(bound: float, n_words: float) -> float:
    """exp(−bound / the number of words)"""
    with np.errstate(over="ignore"):
        return float(np.exp(-bound / n_words)) if n_words else np.nan
