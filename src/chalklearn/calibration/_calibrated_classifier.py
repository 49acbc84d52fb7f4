"""Calibration by cross-validation: a classifier's scores become probabilities that hold.

1. Split the rows into folds. Fit the classifier without each fold, and score that fold's rows.
2. Fit a map from those scores to the rows' classes: a sigmoid, an isotonic curve or a temperature.
   The first two map each class against the rest, and the results are divided by their sum.
3. An ensemble keeps each fold's classifier with a map of its own, and averages their probabilities.
   Otherwise one map is fitted to all the folds' scores, and one classifier to all the rows.

A frozen classifier has seen none of the rows, so step 1 only scores them.
"""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, check_weights, record_columns, refuse_no_weight
from chalklearn._core.coverage import CoveragePool
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import check_labels, class_numbers, labels_in
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import HasMethods, StrOptions, count_rows
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn.calibration._calibrated_model import (
    CalibratedModel,
    fit_calibrators,
    places_of,
)
from chalklearn.calibration._cross_validation import (
    Fold,
    Training,
    copy_columns,
    copy_input_tags,
    indexable_rows,
    is_frozen,
)
from chalklearn.calibration._scores import LINKS, choose_link, choose_source, class_scores
from chalklearn.svm import LinearSVC


def calibrated(
    model: Any, scores: Matrix, y: Indices, w: Vector, classes: Array, method: str
) -> CalibratedModel:
    """Step 2. The scores have a column for each class that the model knows."""
    column_of_class = np.full(len(classes), -1)
    column_of_class[places_of(model, classes)] = np.arange(scores.shape[1])
    source = choose_source(model)
    link = choose_link(source, method)
    maps = fit_calibrators(LINKS[link](scores), column_of_class[y], w, method)
    return CalibratedModel(model, maps, classes, method, source, link)


def out_of_fold_scores(
    training: Training, splits: list[Any], classes: Array, n_jobs: int | None
) -> Matrix:
    """Step 1. A class that a fold's classifier never saw gets probability 0, or its least score."""

    def score(fold: Fold) -> tuple[Indices, Matrix]:
        known = _held_out_scores(fold)
        least = 0.0 if choose_source(fold.model) == "predict_proba" else known.min()
        scores = np.full((len(known), len(classes)), least)
        scores[:, places_of(fold.model, classes)] = known
        return fold.test, scores

    tests, scores = zip(*training.on_each_fold(splits, score, n_jobs), strict=True)
    order = np.argsort(rows := np.concatenate(tests))
    if not np.array_equal(rows[order], np.arange(len(training.y))):
        raise ValueError(
            "ensemble=False only works for partitions: cv must hold each row out once."
        )
    return np.asarray(np.concatenate(scores)[order])


def _held_out_scores(fold: Fold) -> Matrix:
    if len(fold.model.classes_) < 2:
        raise ValueError("A fold's training rows have only one class. Use a stratified cv.")
    return class_scores(fold.model, choose_source(fold.model), fold.X_test)


def _with_new_labels(known: Array, labels: Array) -> Array:
    """Return a frozen classifier's classes, and any others that y has."""
    new = [label for label in labels.tolist() if label not in known.tolist()]
    if not new:
        return known
    problem = f"y has the labels {new[:5]}, which are not among the frozen classifier's, {known}."
    if len(new) == len(labels):
        raise ValueError(problem)
    warn(f"{problem} They always get probability 0.")
    return np.union1d(known, labels)


class CalibratedClassifierCV(SnapshotMixin, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Turns any classifier's scores into probabilities that match how often it is right.

    Rows of X are selected and never converted, so X may be whatever the classifier takes.

    Parameters
    ----------
    estimator : classifier or None, default=None
        Its `predict_proba` or `decision_function` is calibrated, whichever the installed
        scikit-learn would take. None is `LinearSVC(random_state=0)`. Wrap a fitted one in
        `sklearn.frozen.FrozenEstimator`, and pass rows that it has not seen.
    method : {"sigmoid", "isotonic", "temperature"}, default="sigmoid"
        The map from scores to probabilities. An isotonic one can take any rising shape, and needs
        more rows. A temperature is one number for all the classes.
    cv : int, splitter, list of splits or None, default=None
        The folds. A number gives that many stratified ones, in the rows' order, and None gives 5.
    n_jobs : int or None, default=None
        How many folds are fitted at once, on threads. With None they take turns.
    ensemble : "auto" or bool, default="auto"
        Whether to average the folds' calibrated classifiers, or to keep one that is fitted on all
        the rows. "auto" averages, unless the classifier is frozen.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels.
    calibrated_classifiers_ : list
        Each has a fitted `estimator`, its `calibrators`, and a `predict_proba` that joins them.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of columns and their names, if the classifier records them.

    References
    ----------
    J. Platt (1999). Probabilistic outputs for support vector machines and comparisons to
    regularized likelihood methods. Advances in Large Margin Classifiers.

    B. Zadrozny and C. Elkan (2002). Transforming classifier scores into accurate multiclass
    probability estimates. KDD.

    C. Guo, G. Pleiss, Y. Sun and K. Q. Weinberger (2017). On calibration of modern neural networks.
    ICML.

    Examples
    --------
    Rows of "a" are positive three times in four, and those of "b" once.

    >>> from chalklearn.calibration import CalibratedClassifierCV
    >>> from chalklearn.naive_bayes import CategoricalNB
    >>> X, y = [["a"] * 3] * 4 + [["b"] * 3] * 4, [1, 1, 1, 0, 0, 0, 0, 1]
    >>> CategoricalNB().fit(X * 5, y * 5).predict_proba(X[:1]).round(2).tolist()
    [[0.05, 0.95]]
    >>> model = CalibratedClassifierCV(CategoricalNB(), method="isotonic").fit(X * 5, y * 5)
    >>> model.predict_proba(X[:1]).round(2).tolist()
    [[0.25, 0.75]]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [
            HasMethods(["fit", "predict_proba"]),
            HasMethods(["fit", "decision_function"]),
            None,
        ],
        "method": [StrOptions({"sigmoid", "isotonic", "temperature"})],
        "cv": ["cv_object"],
        "n_jobs": allowed.N_JOBS,
        "ensemble": ["boolean", StrOptions({"auto"})],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "sigmoid",
        cv: Any = None,
        n_jobs: int | None = None,
        ensemble: bool | str = "auto",
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(super().__sklearn_tags__(), self._estimator())

    def get_metadata_routing(self) -> Any:
        """Return the router, which sends `fit`'s metadata to the classifier and the splitter."""
        to_fit, to_split = (MethodMapping().add(caller="fit", callee=x) for x in ("fit", "split"))
        router = MetadataRouter(owner=self).add_self_request(self)
        router.add(estimator=self._estimator(), method_mapping=to_fit)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Self:
        """Fit and calibrate. Weights count in both, and `fit_params` go to the classifier."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            X = indexable_rows(X, fit_params)
            y = check_labels(self, y, count_rows(X))
            refuse_no_weight(w := check_weights(sample_weight, len(y), "sample_weight"))
            to_estimator, to_splitter = self._routed(w, fit_params)
            training = Training(self._estimator(), X, y, to_estimator)
            self.classes_ = self._classes(y)
            members = self._members(training, np.ones(len(y)) if w is None else w, to_splitter)
            self.calibrated_classifiers_ = members
            if members[0].columns is None:
                copy_columns(self, members[0].estimator)
            else:
                record_columns(self, X, reset=True)
        return self

    def predict_proba(self, X: Table) -> Matrix:
        """Return each row's calibrated probability of each class."""
        check_is_fitted(self)
        first, *others = self.calibrated_classifiers_
        if first.columns is not None:
            record_columns(self, X, reset=False)
        total: Matrix = first.predict_proba(X)
        with CoveragePool().collecting():  # the first has reported any gaps in X
            for member in others:
                total += member.predict_proba(X)
        return total / (1 + len(others))  # Step 3

    def predict(self, X: Table) -> Array:
        """Return the likeliest class after calibration. The classifier's own may differ."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _estimator(self) -> Any:
        return LinearSVC(random_state=0) if self.estimator is None else self.estimator

    def _classes(self, y: Array) -> Array:
        classes = labels_in(y)
        if is_frozen(self.estimator):
            check_is_fitted(self.estimator.estimator)
            classes = _with_new_labels(np.asarray(self.estimator.classes_), classes)
        if len(classes) < 2:
            raise ValueError(
                f"Calibration needs two classes or more, and has one class: {classes}."
            )
        return classes

    def _members(self, training: Training, w: Vector, to_splitter: Any) -> list[CalibratedModel]:
        classes, method, frozen = self.classes_, self.method, is_frozen(self.estimator)
        y = class_numbers(training.y, classes, "y")

        def member(fold: Fold) -> CalibratedModel:
            rows, scores = fold.test, _held_out_scores(fold)
            fitted = calibrated(fold.model, scores, y[rows], w[rows], classes, method)
            return fitted._replace(columns=fold.columns)

        is_ensemble = not frozen if self.ensemble == "auto" else self.ensemble
        if frozen and not is_ensemble:
            scores = class_scores(self.estimator, choose_source(self.estimator), training.X)
            return [calibrated(self.estimator, scores, y, w, classes, method)]
        splits = self._splits(training, to_splitter)
        if is_ensemble:
            return training.on_each_fold(splits, member, self.n_jobs)
        scores = out_of_fold_scores(training, splits, classes, self.n_jobs)
        model = training.on_all_rows()
        return [calibrated(model, scores[:, places_of(model, classes)], y, w, classes, method)]

    def _splits(self, training: Training, to_splitter: dict[str, Any]) -> list[Any]:
        if isinstance(self.cv, LeaveOneOut):
            raise ValueError(
                "LeaveOneOut leaves each fold one class to calibrate on. Use fewer folds."
            )
        n_folds = getattr(self.cv, "n_splits", self.cv)
        if isinstance(n_folds, Integral):
            labels, counts = np.unique(training.y, return_counts=True)
            if counts.min() < n_folds:
                raise ValueError(
                    f"cv has {n_folds} folds, and there are less than {n_folds} examples of the "
                    f"class {labels.tolist()[counts.argmin()]!r}. Use fewer folds."
                )
        splitter = check_cv(self.cv, training.y, classifier=True)
        return list(splitter.split(training.X, training.y, **to_splitter))

    def _routed(self, w: Vector | None, params: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Return what goes to the classifier's `fit`, and what to the splitter."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=w, **params)
            return dict(routed["estimator"]["fit"]), dict(routed["splitter"]["split"])
        if w is None or is_frozen(estimator := self._estimator()):
            return params, {}
        if has_fit_parameter(estimator, "sample_weight"):
            return params | {"sample_weight": w}, {}
        warn(
            f"{type(estimator).__name__}.fit takes no sample_weight, so only the calibration is "
            "weighted. For a pipeline, also pass step__sample_weight."
        )
        return params, {}
