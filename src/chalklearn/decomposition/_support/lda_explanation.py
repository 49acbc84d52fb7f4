"""Latent Dirichlet allocation: the topics, and how a document's words are shared among them."""

from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.types import Matrix
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._truncation import sum_table, top_columns
from chalklearn.decomposition._support.topics import terms_section
from chalklearn.decomposition._variational import fitted
from chalklearn.decomposition._variational.corpus import Corpus, as_corpus
from chalklearn.decomposition._variational.inference import expected_counts, infer_from_ones

_SHARE_TO_SHOW = 0.01  # of a document's words


def explain_lda(model: Any, question: Question) -> Explanation:
    lam, names = fitted.topics_of(model).lam, question.column_names(model)
    if question.X is None:
        words = np.maximum(lam - fitted.prior(model, "topic_word_prior_"), 0).sum(axis=1)
        facts, formula = {"share of words": words / (words.sum() or 1)}, "their likeliest terms"
        return question.answer(model, [terms_section(lam, names, question, formula, facts=facts)])
    corpus = as_corpus(model._query(question.one_row()))
    gamma, counts = _inferred(model, corpus)
    facts = {"share": gamma / gamma.sum(), "gamma": gamma}
    topics = terms_section(
        lam, names, question, "share = gamma / Σ gamma", facts=facts, sizes=gamma
    )
    if not corpus.counts.any():
        note = "The document has no word that the model knows, so its shares are the prior's."
        return question.answer(model, [topics.noting(note)])
    return question.answer(model, [topics, _words(model, question, corpus, gamma, counts)])


def _inferred(model: Any, corpus: Corpus) -> tuple[Matrix, Matrix]:
    """Return one document's γ_k, and c_v η_vk for each of its words."""
    phi, n_topics = fitted.weights_of(model, corpus.columns), len(model.components_)
    q = infer_from_ones(corpus, phi, n_topics, model._settings(), 1)
    return q.gamma[0], expected_counts(corpus, phi, q, 1)[:, :n_topics]


def _words(
    model: Any, question: Question, corpus: Corpus, gamma: Matrix, counts: Matrix
) -> Section:
    held, names = counts.sum(axis=0), question.column_names(model)[corpus.columns]
    shown, _ = top_columns(held, question.top)
    if question.top is not None:
        shown = shown[held[shown] >= min(_SHARE_TO_SHOW * held.sum(), held.max())]
    cut = f"Cut to the {len(shown)} topics that hold most words." if len(shown) < len(held) else ""
    return sum_table(
        "words",
        "gamma = prior + Σ count * the chance that the word came from the topic",
        pd.DataFrame({"count": corpus.counts}, names.rename("word")),
        counts[:, shown],
        [f"topic {k}" for k in shown],
        question.top,
        before={"(prior)": np.full(len(shown), model.doc_topic_prior_)},
        after={"(gamma)": gamma[shown]},
    ).noting(cut, "The sums agree as closely as mean_change_tol has let gamma settle.")
