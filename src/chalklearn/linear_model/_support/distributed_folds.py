"""The cross-validated lasso and elastic net on Dask.

One pass counts the partitions' rows, which says where each fold starts. A second sums each fold's
comoments, and the paths are then followed from those sums alone, as they are in memory.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, check_cv

from chalklearn._core.fitting import fitting
from chalklearn._core.threads import single_threaded_blas
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._dask._blocks import Block, block_size, require_rows
from chalklearn._dask._metadata import Schema, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn._numerics.moments import Comoments
from chalklearn.linear_model._base import Sample
from chalklearn.linear_model._elastic_net import folds
from chalklearn.linear_model._elastic_net.centring import Centred, sums_of
from chalklearn.linear_model._sparse_least_squares import MAX_FACTORED_COLUMNS, is_wide_and_sparse


class _ByFold(dict[int, Comoments]):
    """The comoments of those folds that have rows with weight in some partitions."""

    def merge(self, other: "_ByFold") -> "_ByFold":
        shared = {k: self[k].merge(other[k]) for k in self.keys() & other.keys()}
        return _ByFold(self | other | shared)


def fit_cross_validated(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, np.errstate(all="ignore"):
        attempt.start_afresh()
        n_folds, unfitted = _number_of_folds(model.cv), clone(model)
        edges = _edges([size or 0 for size in blocks.map(block_size).computed()], n_folds)
        schema, sums = require_rows(blocks.map(_sums, unfitted, each=edges).total())
        if len(sums) < n_folds:
            raise ValueError(folds.EMPTY_FOLD)
        schema.record_on(model)

        def by_rows(k: int, training: Centred, W: Matrix) -> Vector:
            means, own = training._replace(quadratics=[]), [x[k : k + 2] for x in edges]
            total = blocks.map(_squared_errors, unfitted, means, W, each=own).total()
            return np.asarray(total / sums[k].weight)

        held_out = [sums[k] for k in range(n_folds)]
        with single_threaded_blas():
            summed = folds.folds_from_sums(held_out, model.fit_intercept, by_rows)
            model._fit_folds(summed, schema.dtype)


def refuse_wide_and_sparse(X: Checked) -> None:
    if is_wide_and_sparse(X):
        raise ValueError(
            f"Least squares on Dask takes sparse X of up to {MAX_FACTORED_COLUMNS:,} columns, "
            f"and this has {X.shape[1]:,}."
        )


def _number_of_folds(cv: Any) -> int:
    if type(splitter := check_cv(cv)) is not KFold or splitter.shuffle:
        raise ValueError(
            "On Dask each fold is a run of neighbouring rows, so cv must be their number. "
            "For random folds, shuffle the rows first."
        )
    return int(splitter.n_splits)


def _edges(sizes: list[int], n_folds: int) -> list[Indices]:
    """Return for each partition where the folds start and end in it. The first take spare rows."""
    (length, n_spare), k = divmod(sum(sizes), n_folds), np.arange(n_folds + 1)
    edges, starts = k * length + np.minimum(k, n_spare), np.cumsum([0, *sizes[:-1]])
    return [np.clip(edges - start, 0, size) for start, size in zip(starts, sizes, strict=True)]


def _by_fold(block: Block, edges: Indices, model: Any) -> dict[int, Sample]:
    """Return this partition's rows of each fold, if any of them has weight."""
    weights, runs = row_weights(block), [slice(*ends) for ends in pairwise(edges)]
    if not (present := [k for k, run in enumerate(runs) if weights[run].any()]):
        return {}
    sample = model._read(block.X, block.y, block.weights)
    refuse_wide_and_sparse(sample.X)
    return {k: sample.rows(runs[k]) for k in present}


def _sums(block: Block, edges: Indices, unfitted: Any) -> tuple[Schema, _ByFold] | None:
    if not (parts := _by_fold(block, edges, model := clone(unfitted))):
        return None
    with np.errstate(all="ignore"):
        sums = _ByFold({k: sums_of(rows, 1) for k, rows in parts.items()})
    return Schema.of(model, parts[min(parts)].X.dtype), sums


def _squared_errors(
    block: Block, ends: Indices, unfitted: Any, training: Centred, W: Matrix
) -> Vector | None:
    """Σ weight (y - prediction)² over this partition's rows of one fold, for each row of W"""
    if (rows := _by_fold(block, ends, clone(unfitted)).get(0)) is None:
        return None
    return np.asarray(rows.all_weights().sum() * folds.mean_squared_errors(rows, training, W))
