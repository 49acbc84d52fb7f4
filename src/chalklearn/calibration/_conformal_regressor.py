"""Intervals round any regressor's predictions, by cross-validation.

1. Fit the regressor without each fold, and predict that fold's rows.
2. From those predictions' errors, learn the intervals, as `_conformal_intervals` describes.
3. Fit the regressor to all the rows.

A frozen regressor has seen none of the rows, so it only predicts them.
"""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, is_classifier
from sklearn.model_selection import GroupKFold, KFold, check_cv
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_consistent_length

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_weights, refuse_no_weight
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import check_labels
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import HasMethods, count_rows, take_rows
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn.calibration._conformal_intervals import ConformalIntervals, check_vector, floor_of
from chalklearn.calibration._cross_validation import (
    Fold,
    Training,
    copy_columns,
    copy_input_tags,
    indexable_rows,
    is_frozen,
    unfrozen,
)
from chalklearn.ensemble import HistGradientBoostingRegressor


def held_out_predictions(
    training: Training, splits: list[Any], n_jobs: int | None
) -> tuple[Vector, Indices]:
    """Step 1. Return each row's prediction from the first fold that held it out, and that fold.

    A row that was never held out has the fold -1.
    """

    def predict(fold: Fold) -> tuple[Indices, Vector]:
        return fold.test, check_vector(fold.model.predict(fold.X_test), "A held-out prediction")

    f, folds = np.zeros(len(training.y)), np.full(len(training.y), -1)
    for k, (rows, found) in reversed(
        list(enumerate(training.on_each_fold(splits, predict, n_jobs)))
    ):
        f[rows], folds[rows] = found, k
    return f, folds


class ConformalRegressor(SnapshotMixin, RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Gives any regressor prediction intervals, which are wider where its error is larger.

    Rows of X are selected and never converted, so X may be whatever the regressor takes.

    Parameters
    ----------
    estimator : regressor or None, default=None
        A clone of it is trained. None is `HistGradientBoostingRegressor`, with smaller leaves below
        100 rows. Wrap a fitted one in `sklearn.frozen.FrozenEstimator`, and pass rows that it has
        not seen.
    cv : int, splitter or list of splits, default=5
        The folds. A number gives that many shuffled ones, which keep any `groups` whole. A frozen
        regressor needs none.
    n_jobs : int or None, default=None
        How many folds are fitted at once, on threads. With None they take turns.
    random_state : int, RandomState or None, default=0
        The seed of the folds, and of the default regressor.

    Attributes
    ----------
    estimator_ : regressor
        The clone, fitted on all the rows, or else the model that was frozen.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of columns and their names, if the regressor records them.

    References
    ----------
    J. Lei, M. G'Sell, A. Rinaldo, R. J. Tibshirani and L. Wasserman (2018). Distribution-free
    predictive inference for regression. Journal of the American Statistical Association 113.

    Examples
    --------
    The noise is 1 in the rows of the first kind, and 5 in the others.

    >>> from chalklearn.calibration import ConformalRegressor
    >>> from chalklearn.linear_model import LinearRegression
    >>> X, y = [[0], [0], [1], [1]] * 500, [9, 11, 15, 25] * 500
    >>> model = ConformalRegressor(LinearRegression()).fit(X, y)
    >>> model.predict_interval([[0], [1]], 0.9).round().tolist()
    [[9.0, 11.0], [15.0, 25.0]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "cv": ["cv_object"],
        "n_jobs": allowed.N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(super().__sklearn_tags__(), self._estimator())

    def get_metadata_routing(self) -> Any:
        """Return the router, which sends `fit`'s metadata to the regressor."""
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self._estimator(), method_mapping=to_fit)

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the regressor, and learn the size of its errors on held-out rows.

        With `groups`, the intervals are for rows of new groups. Weights and `fit_params` go to the
        regressor. In the coverage, every row whose weight is not zero counts once.
        """
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = indexable_rows(X, fit_params)
            y = check_vector(check_labels(self, y, count_rows(X)), "y")
            check_consistent_length(y, groups)
            refuse_no_weight(w := check_weights(sample_weight, len(y), "sample_weight"))
            training = Training(self._regressor(len(y)), X, y, self._routed(w, fit_params))
            self.estimator_ = unfrozen(
                training.on_all_rows()
            )  # first, to report a fault in any row
            self._intervals = self._fit_intervals(training, w, groups)
            copy_columns(self, self.estimator_)
        return self

    def predict(self, X: Table) -> Array:
        """Return the regressor's own predictions."""
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(X))

    def predict_interval(self, X: Table, coverage: float = 0.9) -> Matrix:
        """Return each row's lower and upper bound, in an array of shape (n_samples, 2).

        About the share `coverage` of new rows have their y within the bounds, if those rows are
        like the training rows. If no training y was negative, no bound is.
        """
        predictions = self.predict(X)
        return self._intervals.bounds(X, predictions, coverage)

    def _estimator(self) -> Any:
        return HistGradientBoostingRegressor() if self.estimator is None else self.estimator

    def _regressor(self, n_rows: int) -> Any:
        estimator = self._estimator()
        if self.estimator is None:  # with leaves of 20 rows, a small fold could not be split
            leaf = min(max(n_rows // 5, 1), estimator.min_samples_leaf)
            return estimator.set_params(min_samples_leaf=leaf, random_state=self.random_state)
        if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator):
            name = type(unfrozen(estimator)).__name__
            raise ValueError(f"estimator is a classifier, {name}. Use CalibratedClassifierCV.")
        return estimator

    def _fit_intervals(
        self, training: Training, w: Vector | None, groups: ArrayLike | None
    ) -> ConformalIntervals:
        X, y = training.X, training.y
        if is_frozen(self.estimator):
            f, folds = np.asarray(self.estimator_.predict(X)), np.zeros(len(y), int)
        else:
            splits = list(self._splitter(groups).split(X, y, groups))
            f, folds = held_out_predictions(training, splits, self.n_jobs)
        rows = np.flatnonzero((folds >= 0) & (w is None or w > 0))
        # The error model keeps to the same folds, and so to their groups or periods.
        blocks = folds if len(set(folds[rows])) > 1 else groups
        blocks = None if blocks is None else np.asarray(blocks)[rows]
        table = None if get_tags(self).input_tags.pairwise else X
        table = table if table is None or len(rows) == len(y) else take_rows(table, rows)
        intervals = ConformalIntervals(self.random_state).fit(table, y[rows], f[rows], blocks)
        intervals.floor_ = floor_of(y if w is None else y[w > 0])  # some were never held out
        return intervals

    def _splitter(self, groups: ArrayLike | None) -> Any:
        if not (self.cv is None or isinstance(self.cv, Integral)):
            return check_cv(self.cv)
        cls = KFold if groups is None else GroupKFold
        return cls(self.cv or 5, shuffle=True, random_state=self.random_state)

    def _routed(self, w: Vector | None, params: dict[str, Any]) -> dict[str, Any]:
        params = params if w is None else params | {"sample_weight": w}
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **params)["estimator"]["fit"])
        return params
