"""Latent Dirichlet allocation on Dask: each pass sums the partitions' expected counts."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._core.types import Matrix
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import Schema
from chalklearn._dask._partitions import Partitions
from chalklearn.decomposition._lda import Batch, WordCounts, e_step, near_one
from chalklearn.decomposition._variational.bound import documents_bound
from chalklearn.decomposition._variational.corpus import Corpus, as_corpus, total_count
from chalklearn.decomposition._variational.dirichlet import Topics
from chalklearn.decomposition._variational.inference import Settings


def fit_lda(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh()
        sizes, found = blocks.counts_and_total(_summarise, unfitted := clone(model))
        schema, n_words = require_rows(found)
        schema.record_on(model)
        corpora = blocks.map(_prepare, unfitted).persisted()
        topics, settings = model._start(), model._settings()
        step = partial(_e_step_of_all, corpora, sizes, settings, model.random_state_)

        def bound(topics: Topics) -> float:
            return float(corpora.merged(documents_bound, topics, settings, 1))

        model._train(topics, [Batch(step, 1.0)], bound, n_words)
        model._store(topics, schema.dtype)


def _summarise(block: Block, unfitted: Any) -> Any:
    X = (model := clone(unfitted))._counts(block.X, reset=True)
    return X.shape[0], (Schema.of(model, X.dtype), total_count(X))


def _prepare(block: Block, unfitted: Any) -> Corpus:
    return as_corpus(clone(unfitted)._counts(block.X, reset=True))


def _e_step_of_all(
    corpora: Partitions, sizes: list[int], settings: Settings,
    random: np.random.RandomState, topics: Topics,
) -> WordCounts:  # fmt: skip
    """Send each partition the generator as a fit in memory has it on reaching those documents."""
    generators = []
    for size in sizes:
        generators.append(deepcopy(random))
        near_one(random, size, len(topics.lam))
    counts = corpora.map(_e_step, topics, settings, each=generators).total()
    return WordCounts(np.arange(len(counts)), counts)


def _e_step(
    corpus: Corpus, random: np.random.RandomState, topics: Topics, settings: Settings
) -> Matrix:
    found = e_step(corpus, topics, settings, deepcopy(random), 1)  # the task may be run again
    counts = np.zeros((topics.lam.shape[1], found.counts.shape[1]))
    counts[found.columns] = found.counts
    return counts


LDA_ON_DASK = OnDask(fit_lda, applies=lambda model: model.learning_method == "batch")
