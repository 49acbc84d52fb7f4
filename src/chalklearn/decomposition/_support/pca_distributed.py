"""PCA on Dask: each partition's factor, merged in one pass."""

from typing import Any, NamedTuple

from scipy.sparse import issparse
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._dask import refuse_arguments
from chalklearn._dask._blocks import Block, n_rows, require_rows
from chalklearn._dask._metadata import First, Schema, read_table
from chalklearn._dask._partitions import Partitions
from chalklearn.decomposition._linear_algebra.factor import Factor


class _Summary(NamedTuple):
    schema: Schema
    is_sparse: First
    factor: Factor


def fit_pca(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh("_factor")
        schema, is_sparse, factor = require_rows(blocks.merged(_summary, clone(model)))
        schema.record_on(model)
        model._finish(factor, schema.dtype, is_sparse.value)


def _summary(block: Block, unfitted: Any) -> _Summary | None:
    refuse_arguments(unfitted, [] if block.weights is None else ["sample_weight"])
    if not n_rows(block.X):
        return None
    X, schema = read_table(block, unfitted)
    return _Summary(schema, First(issparse(X)), unfitted._factor_of(X))
