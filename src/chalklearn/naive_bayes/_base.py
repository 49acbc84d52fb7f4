"""What every naive Bayes model does: count by class, and apply Bayes' rule in logs."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers, check_weights, refuse_no_weight
from chalklearn._core.coverage import coverage_of
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import check_labels, class_numbers, classes_of
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn._numerics.distributions import log
from chalklearn._numerics.merging import merge
from chalklearn._numerics.scores import log_probabilities, probabilities

SMOOTHING_CONSTRAINTS = {
    "alpha": [allowed.NOT_NEGATIVE, "array-like"],
    "force_alpha": ["boolean"],
    "fit_prior": ["boolean"],
    "class_prior": ["array-like", None],
}
SMOOTHING = """
    alpha : float or array of shape (n_features,), default 1
        What is added to every count. 1 is Laplace's smoothing, and 0 is none.
    force_alpha : bool, default True
        If false, raise an alpha below 1e-10 to that.
    fit_prior : bool, default True
        Learn the classes' prior from their counts. Otherwise it is uniform.
    class_prior : array of shape (n_classes,), optional
        A prior to use in place of either.
"""
_LEAST_ALPHA = 1e-10


class Labelled(NamedTuple):
    """Each row's class number and weight."""

    labels: Indices
    weights: Vector
    n_classes: int


class NaiveBayes(SnapshotMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass says how to read rows, summarise them, estimate from that, and score."""

    _kept_as = "_statistics"

    def _read(self, X: Table, reset: bool) -> tuple[Any, int]:
        """Return X, checked, and its number of rows."""
        raise NotImplementedError

    def _summarise(self, X: Any, rows: Labelled) -> Any:
        """Return these rows' statistics, in which every array has a row for each class."""
        raise NotImplementedError

    def _estimate(self, statistics: Any) -> None:
        """Keep the statistics as `_kept_as`, and estimate the model from them."""
        raise NotImplementedError

    def _record_coverage(self, n_rows: int) -> None:
        """A model of raw tables notes how often it should meet missing and unseen values."""

    def _log_likelihood(self, X: Any) -> Matrix:
        """Return Σ_j ln P(x_j | class), with a column for each class."""
        raise NotImplementedError

    def _relative_log_likelihood(self, X: Any) -> Matrix:
        """The same, but it may leave out terms that all classes share."""
        return self._log_likelihood(X)

    def _log_prior(self) -> Vector:
        return np.asarray(self.class_log_prior_)

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the model from X and its labels. A weight counts its row that many times."""
        with fitting(self) as attempt:
            attempt.start_afresh("_statistics", "_coverage")
            return self._add(X, y, None, sample_weight, is_partial=False)

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take in more rows, as if one `fit` had seen them all. The first call needs `classes`."""
        with fitting(self):
            return self._add(X, y, classes, sample_weight, is_partial=True)

    def _add(self, X: Table, y: Any, classes: Any, weights: Any, is_partial: bool) -> Self:
        is_first = not hasattr(self, "classes_")
        X, n_rows = self._read(X, reset=is_first)
        y, weights = check_labels(self, y, n_rows), check_weights(weights, n_rows, "sample_weight")
        if is_first:
            refuse_no_weight(weights)
        n_rows_before = 0 if is_first else self._n_rows_seen()
        self.classes_ = classes_of(self, y, classes, is_partial=is_partial)
        labels = class_numbers(y, self.classes_, "y")
        rows = Labelled(labels, np.ones(n_rows) if weights is None else weights, len(self.classes_))
        counts = np.bincount(labels, rows.weights, rows.n_classes)
        self.class_count_: Vector = counts if is_first else self.class_count_ + counts
        statistics, earlier = self._summarise(X, rows), getattr(self, self._kept_as, None)
        self._estimate(statistics if earlier is None else merge(earlier, statistics))
        self._record_coverage(n_rows_before + n_rows)
        return self

    def _n_rows_seen(self) -> int:
        coverage = coverage_of(self)
        return coverage.n_rows if coverage else int(np.sum(self.class_count_))

    def predict_joint_log_proba(self, X: Table) -> Matrix:
        """Return ln P(x, class) = ln P(class) + Σ_j ln P(x_j | class)."""
        return self._joint(X, self._log_likelihood)

    def _joint(self, X: Table, log_likelihood: Callable[[Any], Matrix]) -> Matrix:
        check_is_fitted(self, "classes_")
        joint = log_likelihood(self._read(X, reset=False)[0])
        joint += self._log_prior()
        if joint.shape[1] != len(self.classes_) or not joint.max() < np.inf:
            raise ValueError("X is too large for float64, or the model's attributes are damaged.")
        return joint

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return ln P(class | x)."""
        return log_probabilities(self._scores(X))

    def predict_proba(self, X: Table) -> Matrix:
        """Return P(class | x)."""
        return probabilities(self._scores(X))

    def predict(self, X: Table) -> Array:
        """Return each row's likeliest class."""
        best = self._scores(X).argmax(axis=1)
        return np.asarray(np.asarray(self.classes_)[best])

    def _scores(self, X: Table) -> Matrix:
        joint = self._joint(X, self._relative_log_likelihood)
        if joint.min() == -np.inf and (is_lost := joint.max(axis=1) == -np.inf).any():
            warn(
                f"{is_lost.sum()} rows, the first being row {is_lost.argmax()}, have probability "
                "zero in every class, and get the prior. Smooth more, or check their units."
            )
            joint[is_lost] = self._log_prior()
        return joint


def class_prior(given: ArrayLike | None, counts: Vector, name: str) -> Vector:
    """Return the prior that was given, or else each class's share of the counts."""
    if given is None:
        return np.asarray(counts / counts.sum())
    prior = check_numbers(given, counts.shape, np.float64, name)
    if prior.min() < 0 or not prior.any():
        raise ValueError(f"{name} is {prior}. A prior is not negative, and not all zero.")
    return prior.copy()


def smoothed_log_prior(model: Any) -> Vector:
    counts = model.class_count_ if model.fit_prior else np.ones(len(model.classes_))
    return log(class_prior(model.class_prior, counts, "class_prior"))


def checked_alpha(model: Any) -> Vector:
    """Return the smoothing of each column."""
    alpha = np.full(model.n_features_in_, model.alpha) if np.ndim(model.alpha) == 0 else model.alpha
    alpha = check_numbers(alpha, (model.n_features_in_,), np.float64, "alpha")
    if alpha.min() < 0:
        raise ValueError(f"alpha cannot be negative, and goes down to {alpha.min()}.")
    if alpha.min() < _LEAST_ALPHA and not model.force_alpha:
        warn(f"alpha is raised to {_LEAST_ALPHA}. Pass force_alpha=True to keep it.")
        return np.asarray(np.maximum(alpha, _LEAST_ALPHA))
    return alpha


def log_shares(counts: Array, axis: int = -1) -> Array:
    """ln(n_v / Σ n) along an axis. Where all counts are zero, the shares are equal."""
    totals = counts.sum(axis, keepdims=True)
    if not np.isfinite(totals).all():
        raise ValueError("The counts are too large for float64. Rescale X or its weights.")
    if not totals.all() and counts.size:
        return log_shares(counts + (totals == 0), axis)
    return log(counts / totals)
