"""The vectorizers on Dask: each partition's frequencies of terms, merged."""

from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._partitions import Partitions
from chalklearn._text.tallies import Tally
from chalklearn.feature_extraction._broken_words import Sample, warn_of_broken_words
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer


def fit_vectorizer(model: Any, blocks: Partitions) -> None:
    with fitting(model):
        model._start_fit()
        tally, sample = require_rows(blocks.merged(_tally_and_sample, clone(model)))
        warn_of_broken_words(sample.texts)
        if not model.fixed_vocabulary_:
            model._choose_terms(tally.frequencies())
            return
        df_of = dict(zip(tally.terms, tally.df, strict=True))
        df = np.array([df_of.get(term, 0) for term in model.get_feature_names_out()])
        model._learn_weights(df, tally.n_documents)


def _tally_and_sample(block: Block, unfitted: Any) -> tuple[Tally, Sample]:
    if block.weights is not None:
        raise TypeError(f"{type(unfitted).__name__} takes no sample_weight.")
    return Tally.of(unfitted._blocks_of_terms(block.X, sample := Sample())), sample


BY_CLASS = dict.fromkeys([CountVectorizer, TfidfVectorizer], OnDask(fit_vectorizer))
