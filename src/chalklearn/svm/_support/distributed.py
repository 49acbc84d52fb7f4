"""LinearSVC on Dask: Newton's method on the squared hinge loss, summed over the partitions."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from chalklearn._core.fitting import fitting
from chalklearn._core.labels import classes_of
from chalklearn._core.progress import Progress, progress
from chalklearn._core.types import Array, Matrix, Vector
from chalklearn._dask import OnDask
from chalklearn._dask._blocks import require_rows
from chalklearn._dask._partitions import Partitions
from chalklearn._numerics.scores import linear_scores
from chalklearn._solvers.design import Design
from chalklearn.linear_model._support.distributed_likelihoods import (
    SummedLoss,
    first_rows,
    prepare_classes,
    refuse_large_l1,
    summarise_classes,
)
from chalklearn.svm import LinearSVC
from chalklearn.svm._linear import intercept
from chalklearn.svm._linear.hinge_loss import HingeLoss
from chalklearn.svm._linear.problem import Fit, Settings
from chalklearn.svm._linear.training import against_the_rest, by_newton, objective_of, together


class _Data(NamedTuple):
    rows: Partitions  # with their class numbers, and sample weights alone
    n_rows: int
    totals: Vector  # of those weights, by class
    factors: Vector  # the class weights

    def loss(self, A: Design, k: int) -> tuple[Any, float]:
        """Return the mean loss of class k against the rest, and the total weight of its rows."""
        classes, factors = np.arange(len(self.totals)), self.factors
        if len(classes) > 2:
            factors = against_the_rest(k, classes, factors, np.ones(len(classes)))[1]
        make = partial(_loss_of_partition, k, factors / (total := float(self.totals @ factors)))
        return SummedLoss(A, self.rows, self.n_rows, make), total

    def train(self, A: Design, settings: Settings, report: Progress) -> Fit:
        fits = []
        for k in range(len(self.totals)) if len(self.totals) > 2 else [1]:
            loss, total = self.loss(A, k)
            objective = objective_of(loss, settings.C * total, settings)
            refuse_large_l1(objective, "penalty='l2'")
            fits.append(by_newton(objective, None, settings, report))
        return together(fits)

    def tally(self, Theta: Matrix, origin: Vector) -> Any:
        return self.rows.merged(_tally, Theta[:-1], Theta[-1] - origin @ Theta[:-1], self.factors)


def fit_linear_svc(model: Any, blocks: Partitions) -> None:
    with fitting(model) as attempt, progress(model, None) as report, np.errstate(all="ignore"):
        attempt.start_afresh()
        settings, unfitted = model._settings(), clone(model)
        sizes, found = blocks.counts_and_total(summarise_classes, unfitted)
        schema, totals, origin = require_rows(found)
        schema.record_on(model)
        model.classes_ = classes_of(model, totals.as_labels(), None, is_partial=False)
        totals = totals.over(model.classes_)
        factors = model._class_weights(totals, is_partial=False, sizes=totals)
        given = unfitted, model.classes_, np.ones(len(totals))
        rows = blocks.map(prepare_classes, *given, each=first_rows(sizes)).persisted()
        data = _Data(rows, sum(sizes), totals, factors)
        model._keep(fit := data.train(origin.design(False, model.fit_intercept), settings, report))
        if model.fit_intercept and fit.has_converged and origin.row.any():
            _check_intercept(data, origin.design(True, True), fit.Theta, settings)


def _check_intercept(data: _Data, centred: Design, Theta: Matrix, settings: Settings) -> None:
    """Take the steps of `intercept.py`. At Θ = 0 every row has the same curvature."""
    loss, origin = data.loss(centred, 1)[0], centred.origin
    total, moments = loss.curvature_moments(np.zeros(loss.shape))
    means, squares = moments[:, origin != 0] / total
    spreads, totals = (origin[origin != 0] + means, squares - means**2), data.totals * data.factors
    if not intercept.may_be_spoilt(Theta[-1], *spreads, totals, settings):
        return
    if intercept.could_be_clearly_better(as_given := data.tally(Theta, 0 * origin)):
        other = data.train(centred, settings, Progress(is_shown=False))
        intercept.warn_if_clearly_better(as_given, data.tally(other.Theta, origin))


def _loss_of_partition(k: int, factors: Vector, A: Design, labels: Array, w: Vector) -> HingeLoss:
    return HingeLoss(A, np.where(labels == k, 1.0, -1.0), w * factors[labels.astype(int)], 1, 1)


def _tally(rows: Any, W: Matrix, b: Vector, factors: Vector) -> Matrix:
    Z = linear_scores(rows.X, W, b, 1)
    return intercept.tally(Z, rows.y, rows.weights * factors[rows.y], len(factors))


def _is_a_smooth_sum(model: Any) -> bool:
    return bool(model.loss == "squared_hinge" and model.multi_class == "ovr")


BY_CLASS = {LinearSVC: OnDask(fit_linear_svc, _is_a_smooth_sum)}
