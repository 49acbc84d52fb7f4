"""Fits that take one pass: each partition's statistics, merged, and the estimator's own finish."""

from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.checks import refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn.distributed._blocks import Block, require_rows
from chalklearn.distributed._findings import (
    ByClass,
    Same,
    Schema,
    own_classes,
    read_table,
    row_weights,
)
from chalklearn.distributed._partitions import Partitions
from chalklearn.linear_model._base import read_sample
from chalklearn.linear_model._factor import factor_of
from chalklearn.linear_model._iterative import MOST_FACTORED_COLUMNS, is_wide_and_sparse
from chalklearn.naive_bayes._base import Labelled
from chalklearn.stats import RunningMoments


def fit_moments(moments: RunningMoments, blocks: Partitions) -> None:
    names = "ddof", "nan_policy", "covariance"
    settings = {name: getattr(moments, name) for name in names}
    layout, statistic = require_rows(blocks.merged(_moments, settings))
    moments._statistic, moments._layout = statistic, layout.value[0]


def _moments(block: Block, settings: dict[str, Any]) -> Any:
    seen = RunningMoments(**settings).update(block.X, block.weights)
    layout = np.fromiter([seen._layout], object)  # compared whole
    return Same("its columns", layout), seen._statistic


def fit_scaler(scaler: Any, blocks: Partitions) -> None:
    with fitting(scaler) as attempt:
        attempt.start_afresh()
        schema, moments = require_rows(blocks.merged(_column_moments, clone(scaler)))
        schema.give_to(scaler)
        scaler._estimate(moments)


def _column_moments(block: Block, blank: Any) -> Any:
    (X, schema), weights = read_table(block, blank), row_weights(block)
    if not weights.any():
        return None
    return schema, blank._summarise(X, None if block.weights is None else weights)


def fit_least_squares(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh("_factor", "_statistics")
        schema, y_shape, factor = require_rows(blocks.merged(_factor, clone(model)))
        schema.give_to(model)
        solution = model._solve_and_keep(factor, model._alphas(len(factor.rss)))
        model._keep(*solution, schema.dtype, y_shape.value == ())


def _factor(block: Block, blank: Any) -> Any:
    if not row_weights(block).any():
        return None
    sample, is_vector = read_sample(model := clone(blank), block.X, block.y, block.weights)
    if is_wide_and_sparse(sample.X):
        raise ValueError(
            f"Least squares on Dask takes sparse X of up to {MOST_FACTORED_COLUMNS:,} columns, "
            f"and this has {sample.X.shape[1]:,}."
        )
    factor = factor_of(sample, 1, model._alphas(sample.Y.shape[1]).min())
    y_shape = Same("the shape of y", () if is_vector else sample.Y.shape[1:])
    return Schema.of(model, sample.X.dtype), y_shape, factor


def fit_naive_bayes(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh("_statistics")
        merged = require_rows(blocks.merged(_class_statistics, clone(model)))
        schema, found, n_rows, is_date = merged
        schema.give_to(model)
        model.classes_, (model.class_count_, statistics) = found
        refuse_no_weight(model.class_count_)
        if len(is_date):
            model._is_date = is_date
        model._estimate(statistics)
        model._record_coverage(n_rows)


def _class_statistics(block: Block, blank: Any) -> Any:
    model = clone(blank)
    X, n_rows = model._read(block.X, reset=True)
    classes, labels = own_classes(block, model)
    rows = Labelled(labels, row_weights(block), len(classes))
    counts = np.bincount(labels, rows.weights, len(classes))
    found = ByClass(classes, (counts, model._summarise(X, rows)))
    # Masks merge by `or`, since a partition whose dates are all missing cannot tell.
    return Schema.of(model), found, n_rows, getattr(model, "_is_date", np.zeros(0, bool))
