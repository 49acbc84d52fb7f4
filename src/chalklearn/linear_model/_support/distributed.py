"""Linear models on Dask.

Least squares merges the triangular factors of the partitions, and solves once. The lasso and the
elastic net do the same with their comoments. Their cross-validation is in `distributed_folds`, and
the fits by maximum likelihood are in `distributed_likelihoods`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import Same, Schema, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn.linear_model._base import Sample, read_sample
from chalklearn.linear_model._elastic_net.centring import from_comoments, sums_of
from chalklearn.linear_model._elastic_net.given_gram import is_matrix
from chalklearn.linear_model._factorisation.factor import Factor, factor_of
from chalklearn.linear_model._lasso import ElasticNet
from chalklearn.linear_model._lasso_cv import CrossValidatedRegressor
from chalklearn.linear_model._least_squares import LeastSquaresModel
from chalklearn.linear_model._support.distributed_folds import (
    fit_cross_validated,
    refuse_wide_and_sparse,
)
from chalklearn.linear_model._support.distributed_likelihoods import ON_DASK


def fit_least_squares(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt:
        attempt.start_afresh("_factor", "_statistics")
        schema, y_shape, factor = require_rows(blocks.merged(_factor, clone(model)))
        schema.record_on(model)
        solution = model._solve(factor, model._alphas(len(factor.rss)))
        model._keep_solution(*solution, schema.dtype, y_shape.value == ())


def _factor(block: Block, unfitted: Any) -> Any:
    def factor(sample: Sample) -> Any:
        return factor_of(sample, 1, unfitted._alphas(sample.Y.shape[1]).min())

    return _with_schema(factor, block, unfitted)


def fit_elastic_net(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, np.errstate(all="ignore"):
        last_fit = getattr(model, "coef_", None) if model.warm_start else None
        attempt.start_afresh()
        if is_matrix(model.precompute):
            raise ValueError("On Dask the Gram matrix is summed from the rows. Drop precompute.")
        schema, y_shape, sums = require_rows(blocks.merged(_sums, clone(model)))
        schema.record_on(model)
        is_vector = y_shape.value == ()
        if isinstance(sums, Factor):
            (ridge := model._as_ridge(sums.weight)).n_features_in_ = model.n_features_in_
            W, b = ridge._solve(sums, ridge._alphas(len(sums.rss)))
            model._keep_direct_solution(W, b, schema.dtype, is_vector)
        else:
            problem = from_comoments(sums, model.n_features_in_, model.fit_intercept)
            model._fit_centred(problem, last_fit, schema.dtype, is_vector)


def _sums(block: Block, unfitted: Any) -> Any:
    """With no L1 term the fit is `Ridge`'s, which takes a factor."""
    statistic = sums_of if unfitted.alpha * unfitted.l1_ratio else factor_of
    with np.errstate(all="ignore"):
        return _with_schema(lambda sample: statistic(sample, 1), block, unfitted)


def _with_schema(statistic: Callable[[Sample], Any], block: Block, unfitted: Any) -> Any:
    """Return what the partitions must agree on, and a statistic of this one's rows."""
    if not row_weights(block).any():
        return None
    sample, is_vector = read_sample(model := clone(unfitted), block.X, block.y, block.weights)
    refuse_wide_and_sparse(sample.X)
    y_shape = Same("the shape of y", () if is_vector else sample.Y.shape[1:])
    return Schema.of(model, sample.X.dtype), y_shape, statistic(sample)


BY_CLASS: dict[type, OnDask] = {
    LeastSquaresModel: OnDask(fit_least_squares),
    ElasticNet: OnDask(fit_elastic_net),
    CrossValidatedRegressor: OnDask(fit_cross_validated),
    **ON_DASK,
}
