"""A fitted model's methods, applied lazily to each partition."""

from contextlib import suppress
from typing import Any
from uuid import uuid4

import dask.array as da
import dask.bag as db
import numpy as np
import pandas as pd
from dask.dataframe.utils import meta_nonempty
from dask.highlevelgraph import HighLevelGraph
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.alerts import quietly
from chalklearn._core.types import Table
from chalklearn.distributed._blocks import (
    FRAMES,
    Block,
    check_collection,
    in_whole_rows,
    n_rows,
    read_blocks,
)
from chalklearn.distributed._partitions import Job, Partitions, shipped
from chalklearn.distributed._sequences import with_lengths
from chalklearn.hmm._base import BaseHMM
from chalklearn.pipeline._step import Step


def predict(estimator: Any, X: Any, *, lengths: Any = None) -> Any:
    """Return a fitted estimator's predictions, lazily, in the same partitions as X.

    An array gives an array. A frame gives a series or a frame with X's index. A bag gives an
    array, or a bag where the items are sequences. An HMM takes a bag of sequences, or `lengths`.

    >>> import dask.array as da
    >>> from chalklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[0], [3]], ["low", "high"])
    >>> predict(tree, da.arange(4, chunks=2)[:, None]).compute().tolist()
    ['low', 'low', 'high', 'high']
    """
    return _lazily(estimator, "predict", X, lengths)


def predict_proba(estimator: Any, X: Any, *, lengths: Any = None) -> Any:
    """Return probabilities as `predict` does predictions. A frame has a column for each class."""
    return _lazily(estimator, "predict_proba", X, lengths)


def transform(estimator: Any, X: Any) -> Any:
    """Return X transformed, as `predict` does predictions. Sparse output is always an array."""
    return _lazily(estimator, "transform", X, None)


def _lazily(estimator: Any, method: str, X: Any, lengths: Any) -> Any:
    check_collection(X, "X", f"For data in memory, call the estimator's own {method}.")
    getattr(estimator, method)  # its own error says why it has none
    X, blocks = in_whole_rows(X), read_blocks(X, {}, persist=False)
    if isinstance(estimator, BaseHMM):
        return _of_sequences(estimator, method, X, with_lengths(X, blocks, lengths))
    if lengths is not None:
        raise TypeError(f"lengths is for HMMs, and this is a {type(estimator).__name__}.")
    if not Step("", estimator).is_fitted():
        check_is_fitted(estimator)
    example = _example(estimator, method, X, blocks)
    if isinstance(X, db.Bag) and isinstance(example, list):
        return X.map_partitions(_apply_to_list, shipped(_call, estimator, method))
    if isinstance(X, FRAMES) and not sparse.issparse(example):
        return _as_frame(estimator, method, X, example)
    empty = (example.tocsr() if sparse.issparse(example) else np.asarray(example))[:0]
    return _as_array(X, blocks.map(_array_of, estimator, method, empty), empty)


def _example(estimator: Any, method: str, X: Any, blocks: Partitions) -> Any:
    """Return the output for a row that is made up or, if the model rejects that, for a real one."""
    with quietly(), suppress(Exception):
        row = (
            meta_nonempty(X._meta) if isinstance(X, FRAMES) else np.ones((1, *X.shape[1:]), X.dtype)
        )
        is_dense = isinstance(X, FRAMES) or not sparse.issparse(X._meta)
        return _call(row if is_dense else sparse.csr_matrix(row), estimator, method)
    for number in range(len(blocks.parts)):
        if (row := blocks.one(number, _first_row)) is not None:
            return _call(row, estimator, method)
    raise ValueError("X has no rows, so the shape of the result is unknown.")


def _first_row(block: Block) -> Table:
    X = block.X.tocsr() if sparse.issparse(block.X) else block.X
    return getattr(X, "iloc", X)[:1].copy()


def _call(X: Table, estimator: Any, method: str) -> Any:
    return getattr(estimator, method)(X)


def _apply_to_list(items: Any, job: Job) -> list[Any]:
    return list(job(items)) if (items := list(items)) else []


def _array_of(block: Block, estimator: Any, method: str, empty: Any) -> Any:
    result = getattr(estimator, method)(block.X, *([] if block.y is None else [block.y]))
    result = type(empty)(result) if sparse.issparse(empty) else _dense(result)
    _check_shape(result, block.X, empty)
    return result


def _dense(result: Any) -> Any:
    return result.toarray() if sparse.issparse(result) else np.asarray(result)


def _check_shape(result: Any, X: Table, empty: Any) -> None:
    if result.shape != (wanted := (n_rows(X), *empty.shape[1:])):
        raise ValueError(
            f"A partition gave a result of shape {result.shape}, and {wanted} was expected. The "
            "model must answer each row by itself, always in the same columns."
        )


def _as_array(X: Any, results: Partitions, empty: Any) -> Any:
    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(results.parts)
    name, zeros = f"result-{uuid4().hex}", [0] * (empty.ndim - 1)
    # Concatenating the parts would drop those that are empty, and no longer line up with X.
    layer = {(name, i, *zeros): (_or_else, part.key, empty) for i, part in enumerate(results.parts)}
    graph = HighLevelGraph.from_collections(name, layer, results.parts)
    return da.Array(graph, name, (tuple(sizes), *zip(empty.shape[1:])), meta=empty)


def _or_else(result: Any, empty: Any) -> Any:
    return empty if result is None else result


def _as_frame(estimator: Any, method: str, X: Any, example: Any) -> Any:
    """Mapping over X itself tells Dask that the two line up, so that one can join the other."""
    if not isinstance(example, pd.DataFrame | pd.Series):
        example = _labelled(estimator, method, np.asarray(example))
    empty = example.iloc[:0].set_axis(X._meta.index)
    job = shipped(_frame_of, estimator, method, empty)
    return X.map_partitions(_apply, job, meta=empty, enforce_metadata=False)


def _labelled(estimator: Any, method: str, example: Any) -> Any:
    if example.ndim == 1:
        return pd.Series(example, name="prediction")
    names = None
    with suppress(AttributeError):
        is_proba = method == "predict_proba"
        names = estimator.classes_ if is_proba else estimator.get_feature_names_out()
    fits = names is not None and np.shape(names) == example.shape[1:]
    return pd.DataFrame(example, columns=names if fits else None)


def _apply(part: Any, job: Job) -> Any:
    return job(part)


def _frame_of(X: Any, estimator: Any, method: str, empty: Any) -> Any:
    if not len(X):
        return empty
    result = _call(X, estimator, method)
    result = result if isinstance(result, pd.DataFrame | pd.Series) else _dense(result)
    _check_shape(result, X, empty)
    if empty.ndim == 1:
        return pd.Series(result, name=empty.name).set_axis(X.index)
    return pd.DataFrame(result).set_axis(X.index).set_axis(empty.columns, axis=1)


def _of_sequences(hmm: Any, method: str, X: Any, blocks: Partitions) -> Any:
    if isinstance(X, db.Bag):
        hmm._model()
        return X.map_partitions(_apply_to_list, shipped(_each_sequence, hmm, method))
    empty = getattr(hmm, method)(hmm.sample(2, random_state=0)[0], [2])[:0]
    return _as_array(X, blocks.map(_array_of, hmm, method, empty), empty)


def _each_sequence(sequences: list[Any], hmm: Any, method: str) -> list[Any]:
    return [getattr(hmm, method)(sequence) if len(sequence) else [] for sequence in sequences]
