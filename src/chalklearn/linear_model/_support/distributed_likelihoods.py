"""Logistic regression and the generalised linear models on Dask.

Each runs its usual solvers, on a loss that is summed over the partitions.
"""

import math
from collections.abc import Callable
from functools import partial, partialmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from chalklearn._core.checks import check_finite_table, refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import class_numbers, classes_of
from chalklearn._core.progress import progress
from chalklearn._core.types import Array, Checked, Matrix, Vector
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import Block, require_rows
from chalklearn._dask._metadata import ByClass, Schema, own_classes, read_table, row_weights
from chalklearn._dask._partitions import Partitions
from chalklearn._solvers.design import Design, design_of, typical_row
from chalklearn._solvers.loss import LinearLoss
from chalklearn._solvers.newton_step import NewtonSystem
from chalklearn._solvers.objective import Objective
from chalklearn.linear_model._classifier import n_scores
from chalklearn.linear_model._generalised import GeneralisedLinearModel, Totals
from chalklearn.linear_model._glm.deviance import TweedieLoss
from chalklearn.linear_model._logistic.likelihood import LogisticLoss
from chalklearn.linear_model._logistic_regression import LogisticRegression, maximise_likelihood

_SMALL_SAMPLE = 2**24  # entries, which any process has room for
MakeLoss = Callable[[Design, Array, Vector], LinearLoss]  # of a partition's A, y and weights


class _Origin(NamedTuple):
    """A typical row. A sparse column is moved only if it is full in every partition."""

    row: Vector
    weight: float
    is_sparse: bool

    @classmethod
    def of(cls, X: Checked, weights: Vector) -> "_Origin":
        check_finite_table(X)
        return cls(typical_row(X, weights), float(weights.sum()), sparse.issparse(X))

    def design(self, is_centred: bool, has_intercept: bool) -> Design:
        """Return a design matrix with no rows."""
        no_rows = (sparse.csr_array if self.is_sparse else np.zeros)((0, len(self.row)))
        return design_of(no_rows, self.row * is_centred, has_intercept)

    def merge(self, other: "_Origin") -> "_Origin":
        weight, is_sparse = self.weight + other.weight, self.is_sparse or other.is_sparse
        row = self.row + other.weight / (weight or 1) * (other.row - self.row)
        has_gap = is_sparse & ((self.row == 0) | (other.row == 0))
        return _Origin(np.where(has_gap, 0, row), weight, is_sparse)


class _Rows(NamedTuple):
    X: Checked
    y: Array
    weights: Vector  # which sum to 1 over all the partitions
    first: int  # the number of its first row, in the whole


def fit_logistic(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, progress(model, model.max_iter) as report:
        if not model.warm_start:
            attempt.start_afresh()
        sizes, found = blocks.counts_and_total(summarise_classes, unfitted := clone(model))
        schema, totals, origin = require_rows(found)
        schema.record_on(model)
        model.classes_ = classes_of(model, totals.as_labels(), None, is_partial=False)
        totals = totals.over(model.classes_)
        factors = model._class_weights(totals, is_partial=False, sizes=totals)
        total = float(totals @ factors)
        given = unfitted, model.classes_, factors / total
        rows = blocks.map(prepare_classes, *given, each=first_rows(sizes))
        make = partial(LogisticLoss, n_scores=n_scores(model.classes_), n_jobs=1)
        A = origin.design(model._may_centre(), model.fit_intercept)
        loss: Any = SummedLoss(A, rows, sum(sizes), make, totals * factors / total)
        objective, X = Objective(loss, model._penalty(total)), schema.no_rows()
        refuse_large_l1(objective, "l1_ratio=0, or solver='sgd'")
        loss.rows = rows.persisted()
        with np.errstate(all="ignore"):
            result = maximise_likelihood(objective, X, model._settings(), report)
            model._check_and_keep(objective, result, X, total)


def summarise_classes(block: Block, unfitted: Any) -> Any:
    (X, schema), weights = read_table(block, unfitted), row_weights(block)
    origin = _Origin.of(X, weights)
    return len(weights), (schema, ByClass.weights(block, unfitted), origin)


def prepare_classes(
    block: Block, first: int, unfitted: Any, classes: Array, factors: Vector
) -> _Rows:
    own, positions = own_classes(block, unfitted)
    labels = class_numbers(own, classes, "y")[positions].astype(np.int64)
    weights = row_weights(block) * factors[labels]
    return _Rows(read_table(block, unfitted)[0], labels, weights, first)


def fit_generalised(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, progress(model, model.max_iter) as report:
        if not model.warm_start:
            attempt.start_afresh()
        sizes, found = blocks.counts_and_total(_summarise_numbers, unfitted := clone(model))
        schema, totals, origin = require_rows(found)
        schema.record_on(model)
        refuse_no_weight(np.array([totals.weight]))
        rows = blocks.map(_prepare_numbers, unfitted, totals.weight, each=first_rows(sizes))
        settings = {"family": model._family(), "typical_y": totals.typical_y}
        make = partial(TweedieLoss, n_scores=1, n_jobs=1, **settings)
        A = origin.design(model.fit_intercept, model.fit_intercept)
        loss: Any = SummedLoss(A, rows, sum(sizes), make)
        refuse_large_l1(Objective(loss, model._penalty()), "l1_ratio=0")
        loss.rows = rows.persisted()
        with np.errstate(all="ignore"):
            model._fit_loss(loss, schema.no_rows(), totals, report)


def _summarise_numbers(block: Block, unfitted: Any) -> Any:
    X, y, _ = (model := clone(unfitted))._read(block.X, block.y, None)
    w = row_weights(block)
    return len(y), (Schema.of(model, X.dtype), Totals.of(y, w), _Origin.of(X, w))


def _prepare_numbers(block: Block, first: int, unfitted: Any, total_weight: float) -> _Rows:
    X, y, _ = clone(unfitted)._read(block.X, block.y, None)
    return _Rows(X, y, row_weights(block) / total_weight, first)


def first_rows(sizes: list[int]) -> Any:
    return np.cumsum([0, *sizes[:-1]]).tolist()


def refuse_large_l1(objective: Objective, remedy: str) -> None:
    """Coordinate descent by columns is no sum over rows."""
    if objective.penalty.has_l1 and not NewtonSystem(objective).forms_hessian:
        raise ValueError(
            "On Dask an L1 penalty takes up to 1,024 coefficients, 255 sparse columns, and "
            f"fewer columns than twice the rows. Use {remedy}."
        )


class SummedLoss:
    """Stands in for the loss that `make` returns. Its own A has no rows, and Θ stands in for P.

    Each partition works out its own P from Θ, so that nothing the size of the data is sent.
    """

    def __init__(
        self, A: Design, rows: Partitions, n_rows: int, make: MakeLoss, shares: Vector | None = None
    ) -> None:
        self.A, self.rows, self.n_rows, self._make, self._shares = A, rows, n_rows, make, shares
        self._samples: dict[int, SummedLoss] = {}
        self._of_no_rows = make(A, np.zeros(0), np.zeros(0))

    def __getattr__(self, name: str) -> Any:
        """What does not depend on the rows is that of any partition's loss."""
        if name in ("shape", "is_softmax", "is_smooth", "least_size", "family", "typical_y"):
            return getattr(self._of_no_rows, name)
        raise AttributeError(name)

    def subsample(self, stride: int) -> "SummedLoss":
        """Return the same rows that a fit in memory would sample. Only the last sample is kept."""
        if stride > 1 and stride not in self._samples:
            n = math.ceil(self.n_rows / stride)
            is_small = n * self.shape[0] <= _SMALL_SAMPLE
            rows = self.rows.map(_subsample, stride).persisted(always=is_small)
            self._samples = {stride: SummedLoss(self.A, rows, n, self._make, self._shares)}
        return self._samples.get(stride, self)

    def class_shares(self) -> Vector | None:
        return self._shares

    def of_constant(self, score: float) -> "SummedLoss":
        return SummedLoss(self.A, self.rows, self.n_rows, partial(_of_constant, self._make, score))

    def value_and_gradient(self, Theta: Matrix) -> tuple[float, Matrix, Matrix]:
        loss, gradient = self._sum("value_and_gradient", Theta)
        return loss, gradient, Theta

    def hessian(self, Theta: Matrix, stride: int = 1) -> Any:
        return self.subsample(stride)._sum("hessian", Theta)

    def hessian_blocks(self, Theta: Matrix, stride: int = 1) -> Any:
        return self.subsample(stride)._sum("hessian_blocks", Theta)

    def _sum(self, method: str, Theta: Matrix, *more: Matrix) -> Any:
        model = self.A.origin, bool(self.A.constant), self._make
        return self.rows.merged(_loss_term, *model, method, Theta, *more)

    hessian_times = partialmethod(_sum, "hessian_times")
    curvature_moments = partialmethod(_sum, "curvature_moments")
    information = partialmethod(_sum, "information")
    margin_range = partialmethod(_sum, "margin_range")


def _subsample(rows: _Rows, stride: int) -> _Rows | None:
    chosen = np.arange(-rows.first % stride, len(rows.y), stride)
    if not len(chosen):
        return None
    first = math.ceil(rows.first / stride)
    return _Rows(rows.X[chosen], rows.y[chosen], rows.weights[chosen] * stride, first)


def _of_constant(make: Any, score: float, *rows: Any) -> Any:
    return make(*rows).of_constant(score)


def _loss_term(
    rows: _Rows, origin: Vector, has_intercept: bool, make: MakeLoss,
    method: str, Theta: Matrix, *more: Matrix,
) -> Any:  # fmt: skip
    loss = make(design_of(rows.X, origin, has_intercept), rows.y, rows.weights)
    with np.errstate(all="ignore"):
        if method in ("margin_range", "information"):
            return getattr(loss, method)(Theta)
        value, g, P = loss.value_and_gradient(Theta)
        return (value, g) if method == "value_and_gradient" else getattr(loss, method)(P, *more)


ON_DASK: dict[type, OnDask] = {
    LogisticRegression: OnDask(fit_logistic, lambda model: model.solver != "sgd"),
    GeneralisedLinearModel: OnDask(fit_generalised),
}
