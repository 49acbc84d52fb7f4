"""The scaler and the vectorizer on Dask: each partition's moments or frequencies, merged."""

from typing import Any

from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import read_table, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn._text.tallies import Tally
from chalklearn.preprocessing import StandardScaler, TextVectorizer


def fit_scaler(scaler: Any, blocks: Partitions) -> None:
    with fitting(scaler) as attempt:
        attempt.start_afresh()
        schema, moments = require_rows(blocks.merged(_column_moments, clone(scaler)))
        schema.record_on(scaler)
        scaler._estimate(moments)


def _column_moments(block: Block, unfitted: Any) -> Any:
    (X, schema), weights = read_table(block, unfitted), row_weights(block)
    if not weights.any():
        return None
    return schema, unfitted._column_moments(X, None if block.weights is None else weights)


def fit_vectorizer(model: Any, blocks: Partitions) -> None:
    with fitting(model):
        model._choose_terms(require_rows(blocks.merged(_tally, clone(model))).frequencies())


def _tally(block: Block, unfitted: Any) -> Tally:
    if block.weights is not None:
        raise TypeError("TextVectorizer takes no sample_weight.")
    return Tally.of(unfitted._blocks_of_terms(block.X))


BY_CLASS = {StandardScaler: OnDask(fit_scaler), TextVectorizer: OnDask(fit_vectorizer)}
