"""Self-training (Yarowsky, 1995): a classifier learns from its own most confident predictions.

1. Fit the classifier to the rows that have labels.
2. Predict the class of each unlabelled row. Its confidence is that class's probability.
3. Select the rows whose confidence exceeds a threshold, or else the k most confident.
4. Give those rows their predicted labels. Go back to step 1, unless no row was selected, none is
   left, or the limit on rounds is reached.
5. Fit the classifier once more, to all the labels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from chalklearn._core import parameters as allowed
from chalklearn._core import sklearn_private
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, record_columns
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import class_numbers
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import HasMethods, StrOptions, count_rows, take_rows
from chalklearn._core.snapshots import SnapshotMixin, on_snapshot
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Indices, Table, Vector
from chalklearn.semi_supervised._labels import PartialLabels, read_labels

_METHODS = "fit", "predict", "predict_proba", "predict_log_proba", "decision_function", "score"


def self_train(
    y: Indices, fit: Callable[[], object], predict: Callable[[Indices], tuple[Indices, Vector]],
    threshold: float, k_best: int | None, max_iter: int | None, report: Progress,
) -> tuple[Indices, int]:  # fmt: skip
    """Add labels to y in place. Return the round that labelled each row, and the number of rounds.

    y holds class numbers, with -1 for no label. fit() trains the classifier on y as it then stands,
    and predict(rows) returns those rows' classes and confidences. A `k_best` replaces `threshold`.
    """
    labelled_in, n_rounds = np.where(y < 0, -1, 0), 0
    while n_rounds != max_iter and (y < 0).any():
        n_rounds += 1
        fit()  # Step 1
        unlabelled = np.flatnonzero(y < 0)
        predicted, confidence = predict(unlabelled)  # Step 2
        if k_best is None:  # Step 3
            selected = np.flatnonzero(confidence > threshold)
        else:  # Shuffle first: many rows may tie, and the earliest of them may share one class.
            order = np.random.RandomState(n_rounds).permutation(len(confidence))
            selected = order[np.argsort(-confidence[order], kind="stable")[:k_best]]
        y[unlabelled[selected]] = predicted[selected]  # Step 4
        labelled_in[unlabelled[selected]] = n_rounds
        report.advance(new_labels=len(selected))
        if len(selected) == 0:
            break
    fit()  # Step 5
    return labelled_in, n_rounds


def _if_inner_has(name: str) -> Callable[[Any], Any]:
    """Offer a method only if the inner classifier does: the fitted one, once there is one."""

    def check(model: Any) -> bool:
        return bool(getattr(getattr(model, "estimator_", model.estimator), name))

    return lambda method: available_if(check)(on_snapshot(method))


def _indexable(X: Table) -> Table:
    refuse_damaged(X)
    return indexable(X)[0]


class SelfTrainingClassifier(SnapshotMixin, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Trains any classifier on the labelled rows, then on its own surest predictions too.

    Rows of X are selected and never converted, so X may be whatever the classifier takes, raw
    text included.

    Parameters
    ----------
    estimator : classifier
        A clone of it is trained. It needs `predict_proba`, at least once it is fitted.
    threshold : float, default=0.75
        With criterion="threshold", a row is labelled when its likeliest class is likelier than
        this. That calls for calibrated probabilities.
    criterion : {"threshold", "k_best"}, default="threshold"
        How each round picks its rows.
    k_best : int, default=10
        With criterion="k_best", how many of the surest rows it picks. A fixed shuffle settles
        ties.
    max_iter : int or None, default=10
        The most rounds. None goes on until a round labels nothing or no row is left.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    estimator_ : classifier
        The clone, fitted on the given labels and all those that were added.
    classes_ : array of shape (n_classes,)
        Its labels.
    transduction_ : array of shape (n_samples,)
        y with the added labels.
    labeled_iter_ : array of shape (n_samples,)
        The round in which each row was labelled: 0 if it came so, and -1 if it never was.
    n_iter_ : int
        The number of rounds.
    termination_condition_ : {"all_labeled", "max_iter", "no_change"}
        Why they ended; the first of these that holds.
    n_features_in_ : int
        Columns of X, if it is a table.
    feature_names_in_ : array of str
        Their names, if X had them.

    References
    ----------
    D. Yarowsky (1995). Unsupervised word sense disambiguation rivaling supervised methods.
    Annual Meeting of the Association for Computational Linguistics, 189-196.

    Examples
    --------
    >>> from chalklearn.neighbors import KNeighborsClassifier
    >>> from chalklearn.semi_supervised import SelfTrainingClassifier
    >>> X, y = [[0], [1], [3], [9], [10]], ["low", None, None, None, "high"]
    >>> inner = KNeighborsClassifier(2, weights="distance")
    >>> model = SelfTrainingClassifier(inner).fit(X, y)
    >>> model.transduction_.tolist(), model.labeled_iter_.tolist()
    (['low', 'low', 'low', 'high', 'high'], [0, 1, 2, 1, 0])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit"])],
        "threshold": [allowed.BELOW_ONE],
        "criterion": [StrOptions({"threshold", "k_best"})],
        "k_best": [allowed.COUNT],
        "max_iter": [allowed.COUNT_OR_ZERO, None],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        estimator: Any = None,
        threshold: float = 0.75,
        criterion: str = "threshold",
        k_best: int = 10,
        max_iter: int | None = 10,
        verbose: bool | int = False,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator)
            tags.input_tags, tags.non_deterministic = inner.input_tags, inner.non_deterministic
        return tags

    def get_metadata_routing(self) -> Any:
        """Return the router, which sends each method's metadata to the same method inside."""
        mapping = MethodMapping()
        for method in _METHODS:
            mapping.add(caller=method, callee=method)
        return MetadataRouter(owner=self).add(estimator=self.estimator, method_mapping=mapping)

    def fit(self, X: Table, y: Any, **params: Any) -> Self:
        """Self-train. In y, -1, None and NaN mark the rows that have no label yet.

        With metadata routing on, `params` reach the classifier's `fit`, and those with an entry
        for each row are selected as the rows are.
        """
        with fitting(self):
            params, X = self._routed("fit", params), _indexable(X)
            record_columns(self, X, reset=True)
            labels = read_labels(y, count_rows(X))
            self._warn_if_too_few_unlabelled(int(np.sum(labels.numbers < 0)))
            self.estimator_ = clone(self.estimator)
            y, k_best = labels.numbers, self.k_best if self.criterion == "k_best" else None
            fit = partial(self._fit_inner, X, labels, params)
            predict = partial(self._predict_inner, X, labels.classes)
            with progress(self, self.max_iter) as report:
                self.labeled_iter_, self.n_iter_ = self_train(
                    y, fit, predict, self.threshold, k_best, self.max_iter, report
                )
                ending = "max_iter" if self.n_iter_ == self.max_iter else "no_change"
                self.termination_condition_ = ending if (y < 0).any() else "all_labeled"
                report.say(f"Stopped at iteration {self.n_iter_}: {self.termination_condition_}.")
            self.classes_, self.transduction_ = self.estimator_.classes_, labels.filled(y)
        return self

    def _predict_inner(self, X: Table, classes: Array, rows: Indices) -> tuple[Indices, Vector]:
        P = self.estimator_.predict_proba(self._inputs(take_rows(X, rows)))
        if np.isnan(P).any():
            raise ValueError(f"{type(self.estimator_).__name__}.predict_proba returned NaN.")
        numbers = class_numbers(self.estimator_.classes_, classes, "classes_")
        return numbers[P.argmax(axis=1)], P.max(axis=1)

    def _fit_inner(self, X: Table, labels: PartialLabels, params: dict[str, Any]) -> None:
        is_pairwise = get_tags(self).input_tags.pairwise
        self._columns = np.flatnonzero(labels.numbers >= 0) if is_pairwise else None
        self._on_labelled_rows(self.estimator_.fit, X, labels, params)

    def _on_labelled_rows(
        self, method: Callable[..., Any], X: Table, labels: PartialLabels, params: dict[str, Any]
    ) -> Any:
        rows = np.flatnonzero(labels.numbers >= 0)
        for name, value in params.items():
            refuse_damaged(value, name)
        params = sklearn_private.select_metadata(X, params, rows)
        y = labels.classes[labels.numbers[rows]]
        return method(self._inputs(take_rows(X, rows)), y, **params)

    def _inputs(self, X: Table) -> Table:
        """A precomputed kernel has a column for each training row. Keep those that were used."""
        refuse_damaged(X)
        if self._columns is None:
            return X
        record_columns(self, X, reset=False)
        X = np.asarray(X) if isinstance(X, list) else _indexable(X)
        return take_rows(X, self._columns, axis=1)

    def _warn_if_too_few_unlabelled(self, n_unlabelled: int) -> None:
        if n_unlabelled == 0:
            warn("y contains no unlabeled samples, so there is nothing to self-train on.")
        elif self.criterion == "k_best" and self.k_best > n_unlabelled:
            warn(
                f"k_best is larger than the {n_unlabelled} unlabelled rows, so the first round "
                "labels them all. Lower it."
            )

    def _routed(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, method, **params)["estimator"][method])
        if params:
            raise ValueError(
                f"Passing {list(params)} to {method} is only supported if "
                "enable_metadata_routing=True. Switch it on with sklearn.set_config."
            )
        return {}

    def _call(self, method: str, X: Table, params: dict[str, Any]) -> Any:
        routed = self._routed(method, params)
        check_is_fitted(self, "estimator_")
        return getattr(self.estimator_, method)(self._inputs(X), **routed)

    @_if_inner_has("predict")
    def predict(self, X: Table, **params: Any) -> Any:
        """Return the fitted classifier's labels."""
        return self._call("predict", X, params)

    @_if_inner_has("predict_proba")
    def predict_proba(self, X: Table, **params: Any) -> Any:
        """Return the fitted classifier's probabilities."""
        return self._call("predict_proba", X, params)

    @_if_inner_has("predict_log_proba")
    def predict_log_proba(self, X: Table, **params: Any) -> Any:
        """Return the fitted classifier's log-probabilities."""
        return self._call("predict_log_proba", X, params)

    @_if_inner_has("decision_function")
    def decision_function(self, X: Table, **params: Any) -> Any:
        """Return the fitted classifier's scores."""
        return self._call("decision_function", X, params)

    @_if_inner_has("score")
    def score(self, X: Table, y: Any, **params: Any) -> Any:
        """Return the fitted classifier's score on the rows that have a label in y."""
        routed = self._routed("score", params)
        check_is_fitted(self, "estimator_")
        X = _indexable(X)
        labels = read_labels(y, count_rows(X))
        return self._on_labelled_rows(self.estimator_.score, X, labels, routed)
