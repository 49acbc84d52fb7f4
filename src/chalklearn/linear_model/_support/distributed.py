"""Linear models on Dask.

Least squares merges the triangular factors of the partitions, and solves once. The lasso and the
elastic net do the same with their comoments. Logistic regression runs its usual solvers, on a loss
that is summed over the partitions.
"""

import math
from collections.abc import Callable
from functools import partialmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from chalklearn._core.checks import check_finite_table
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import class_numbers, classes_of
from chalklearn._core.progress import progress
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import ByClass, Same, Schema, own_classes, read_table, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn._solvers.design import Design, design_of, typical_row
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective
from chalklearn.linear_model._base import Sample, read_sample
from chalklearn.linear_model._classifier import n_scores
from chalklearn.linear_model._elastic_net.centring import from_comoments, sums_of
from chalklearn.linear_model._elastic_net.given_gram import is_matrix
from chalklearn.linear_model._factorisation.factor import Factor, factor_of
from chalklearn.linear_model._lasso import ElasticNet
from chalklearn.linear_model._least_squares import LeastSquaresModel
from chalklearn.linear_model._logistic.likelihood import LogisticLoss
from chalklearn.linear_model._logistic_regression import LogisticRegression, maximise_likelihood
from chalklearn.linear_model._sparse_least_squares import MAX_FACTORED_COLUMNS, is_wide_and_sparse

_SMALL_SAMPLE = 2**24  # entries, which any process has room for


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
    if is_wide_and_sparse(sample.X):
        raise ValueError(
            f"Least squares on Dask takes sparse X of up to {MAX_FACTORED_COLUMNS:,} columns, "
            f"and this has {sample.X.shape[1]:,}."
        )
    y_shape = Same("the shape of y", () if is_vector else sample.Y.shape[1:])
    return Schema.of(model, sample.X.dtype), y_shape, statistic(sample)


class _Origin(NamedTuple):
    """A typical row. A sparse column is moved only if it is full in every partition."""

    row: Vector
    weight: float
    is_sparse: bool

    def merge(self, other: "_Origin") -> "_Origin":
        weight, is_sparse = self.weight + other.weight, self.is_sparse or other.is_sparse
        row = self.row + other.weight / (weight or 1) * (other.row - self.row)
        has_gap = is_sparse & ((self.row == 0) | (other.row == 0))
        return _Origin(np.where(has_gap, 0, row), weight, is_sparse)


class _Rows(NamedTuple):
    X: Checked
    labels: Indices
    weights: Vector  # which sum to 1 over all the partitions
    first: int  # the number of its first row, in the whole


def fit_logistic(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, progress(model, model.max_iter) as report:
        if not model.warm_start:
            attempt.start_afresh()
        sizes, found = blocks.counts_and_total(_summarise, unfitted := clone(model))
        schema, totals, origin = require_rows(found)
        schema.record_on(model)
        model.classes_ = classes_of(model, totals.as_labels(), None, is_partial=False)
        totals = totals.over(model.classes_)
        factors = model._class_weights(totals, is_partial=False, sizes=totals)
        total = float(totals @ factors)
        firsts = np.cumsum([0, *sizes[:-1]]).tolist()
        rows = blocks.map(_prepare, unfitted, model.classes_, factors / total, each=firsts)
        no_rows = (sparse.csr_array if origin.is_sparse else np.zeros)((0, len(origin.row)))
        A = design_of(no_rows, origin.row * model._may_centre(), model.fit_intercept)
        loss: Any = _SummedLoss(A, rows, sum(sizes), totals * factors / total)
        objective = Objective(loss, model._penalty(total))
        if objective.penalty.has_l1 and not NewtonSystem(objective).forms_hessian:
            raise ValueError(  # coordinate descent by columns is no sum over rows
                "On Dask an L1 penalty takes up to 1,024 coefficients, 255 sparse columns, and "
                "fewer columns than twice the rows. Use l1_ratio=0, or solver='sgd'."
            )
        loss.rows, X = rows.persisted(), schema.no_rows()
        with np.errstate(all="ignore"):
            result = maximise_likelihood(objective, X, model._settings(), report)
            model._check_and_keep(objective, result, X, total)


def _summarise(block: Block, unfitted: Any) -> Any:
    (X, schema), weights = read_table(block, unfitted), row_weights(block)
    check_finite_table(X)
    origin = _Origin(typical_row(X, weights), float(weights.sum()), sparse.issparse(X))
    return len(weights), (schema, ByClass.weights(block, unfitted), origin)


def _prepare(block: Block, first: int, unfitted: Any, classes: Array, factors: Vector) -> _Rows:
    own, positions = own_classes(block, unfitted)
    labels = class_numbers(own, classes, "y")[positions].astype(np.int64)
    weights = row_weights(block) * factors[labels]
    return _Rows(read_table(block, unfitted)[0], labels, weights, first)


class _SummedLoss:
    """Stands in for a `LogisticLoss`. Its own A has no rows, and Θ stands in for P.

    Each partition works out its own P from Θ, so that nothing the size of the data is sent.
    """

    def __init__(self, A: Design, rows: Partitions, n_rows: int, shares: Vector) -> None:
        self.A, self.rows, self.n_rows, self._shares = A, rows, n_rows, shares
        self.shape = len(A.origin) + 1, n_scores(shares)
        self._samples: dict[int, _SummedLoss] = {}

    def subsample(self, stride: int) -> "_SummedLoss":
        """Return the same rows that a fit in memory would sample. Only the last sample is kept."""
        if stride > 1 and stride not in self._samples:
            n = math.ceil(self.n_rows / stride)
            is_small = n * self.shape[0] <= _SMALL_SAMPLE
            rows = self.rows.map(_subsample, stride).persisted(always=is_small)
            self._samples = {stride: _SummedLoss(self.A, rows, n, self._shares)}
        return self._samples.get(stride, self)

    def class_shares(self) -> Vector:
        return self._shares

    def value_and_gradient(self, Theta: Matrix) -> tuple[float, Matrix, Matrix]:
        loss, gradient = self._sum("value_and_gradient", Theta)
        return loss, gradient, Theta

    def hessian(self, Theta: Matrix, stride: int = 1) -> Any:
        return self.subsample(stride)._sum("hessian", Theta)

    def hessian_blocks(self, Theta: Matrix, stride: int = 1) -> Any:
        return self.subsample(stride)._sum("hessian_blocks", Theta)

    def _sum(self, method: str, Theta: Matrix, *more: Matrix) -> Any:
        model = self.A.origin, bool(self.A.constant), self.shape[1]
        return self.rows.merged(_loss_term, *model, method, Theta, *more)

    hessian_times = partialmethod(_sum, "hessian_times")
    curvature_moments = partialmethod(_sum, "curvature_moments")
    margin_range = partialmethod(_sum, "margin_range")


def _subsample(rows: _Rows, stride: int) -> _Rows | None:
    chosen = np.arange(-rows.first % stride, len(rows.labels), stride)
    if not len(chosen):
        return None
    first = math.ceil(rows.first / stride)
    return _Rows(rows.X[chosen], rows.labels[chosen], rows.weights[chosen] * stride, first)


def _loss_term(
    rows: _Rows, origin: Vector, has_intercept: bool, K: int,
    method: str, Theta: Matrix, *more: Matrix,
) -> Any:  # fmt: skip
    loss = LogisticLoss(design_of(rows.X, origin, has_intercept), rows.labels, rows.weights, K, 1)
    with np.errstate(all="ignore"):
        if method == "margin_range":
            return loss.margin_range(Theta)
        value, g, P = loss.value_and_gradient(Theta)
        return (value, g) if method == "value_and_gradient" else getattr(loss, method)(P, *more)


BY_CLASS = {
    LeastSquaresModel: OnDask(fit_least_squares),
    ElasticNet: OnDask(fit_elastic_net),
    LogisticRegression: OnDask(fit_logistic, lambda model: model.solver != "sgd"),
}
