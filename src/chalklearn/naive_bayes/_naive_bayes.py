"""Naive Bayes (Li Hang, algorithm 4.1).

A row x has the features x_j, which are assumed to be independent within a class c (the book's c_k).

1. From the N training rows, of which N_c are in class c, estimate
   a. the prior, P(c) = N_c / N;
   b. the conditional probabilities P(x_j | c). For counts, these are the relative frequencies after
      a number α (the book's λ) is added to every count.
2. For a new row x, compute P(c) Π_j P(x_j | c) for every class.
3. Predict the class for which that is largest. It has the largest posterior P(c | x).

`fit` runs step 1, and `predict` runs steps 2 and 3. Each subclass supplies one model of P(x_j | c).
We depart from the book in two ways. Step 2 adds logarithms, since a long product would underflow.
And as in scikit-learn, α does not smooth the prior.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, check_numbers, check_weights, refuse_no_weight
from chalklearn._core.coverage import coverage_of
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import check_labels, class_numbers, classes_of
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn._numerics.distributions import log
from chalklearn._numerics.merging import merge
from chalklearn._numerics.scores import log_probabilities, probabilities
from chalklearn.naive_bayes._machinery.best_classes import add_prior
from chalklearn.naive_bayes._machinery.class_statistics import Targets


class NaiveBayes(SnapshotMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The steps that all naive Bayes models share. A subclass supplies these methods.

    `_check_input(X, reset)`
        Returns X, checked, and its number of rows.
    `_sufficient_statistics(X, targets)`
        Returns the counts or moments that step 1b needs. Each array has a row for each class.
    `_estimate_conditionals(statistics)`
        Runs step 1b.
    `_log_likelihood(X)`
        Returns Σ_j ln P(x_j | c) for step 2, with a column for each class.
    """

    _statistics_attribute = "_statistics"  # holds the sufficient statistics, for `partial_fit`
    _input_tags: tuple[str, ...] = ()  # scikit-learn's names for what X may hold
    _has_poor_score = False  # tells scikit-learn's checks to expect a low accuracy on their data

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the model from X and its labels. A weight counts its row that many times."""
        with fitting(self) as attempt:
            attempt.start_afresh("_statistics", "_coverage")
            return self._fit(X, y, None, sample_weight, is_partial=False)

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Take in more rows, as if one `fit` had seen them all. The first call needs `classes`."""
        with fitting(self):
            return self._fit(X, y, classes, sample_weight, is_partial=True)

    def _fit(self, X: Table, y: Any, classes: Any, weights: Any, is_partial: bool) -> Self:
        """Step 1: count the rows by class, add the counts of earlier calls, and estimate."""
        is_first = not hasattr(self, "classes_")
        X, n_rows = self._check_input(X, reset=is_first)
        y, weights = check_labels(self, y, n_rows), check_weights(weights, n_rows, "sample_weight")
        if is_first:
            refuse_no_weight(weights)
        n_rows_before = 0 if is_first else self._n_rows_seen()
        self.classes_ = classes_of(self, y, classes, is_partial=is_partial)
        y, w = class_numbers(y, self.classes_, "y"), np.ones(n_rows) if weights is None else weights

        N_c = np.bincount(y, w, len(self.classes_))
        self.class_count_: Vector = N_c if is_first else self.class_count_ + N_c
        statistics = self._sufficient_statistics(X, Targets(y, w, len(N_c)))
        earlier = getattr(self, self._statistics_attribute, None)
        self._estimate(statistics if earlier is None else merge(earlier, statistics))
        self._record_coverage(n_rows_before + n_rows)
        return self

    def _estimate(self, statistics: Any) -> None:
        setattr(self, self._statistics_attribute, statistics)
        self._estimate_prior()  # step 1a
        self._estimate_conditionals(statistics)  # step 1b

    def _estimate_prior(self) -> None:
        N_c = self.class_count_ if self.fit_prior else np.ones(len(self.classes_))
        self.class_log_prior_ = log(prior(N_c, self.class_prior, "class_prior"))

    def predict(self, X: Table) -> Array:
        """Return the class with the largest posterior probability, for each row."""
        _, best = self._unnormalised_log_posterior(X)  # steps 2 and 3
        return np.asarray(self.classes_).take(best)

    def predict_proba(self, X: Table) -> Matrix:
        """Return the posterior P(c | x) = P(x, c) / Σ_c P(x, c)."""
        return probabilities(self._unnormalised_log_posterior(X)[0])

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return ln P(c | x)."""
        return log_probabilities(self._unnormalised_log_posterior(X)[0])

    def predict_joint_log_proba(self, X: Table) -> Matrix:
        """Return ln P(x, c) = ln P(c) + Σ_j ln P(x_j | c)."""
        return self._log_joint(X, self._log_likelihood)[0]

    def _log_joint(
        self, X: Table, log_likelihood: Callable[[Any], Matrix]
    ) -> tuple[Matrix, Indices, int]:
        """Steps 2 and 3: return ln P(c) + Σ_j ln P(x_j | c), and each row's best class.

        The third result is the number of rows that have probability zero in every class.
        """
        check_is_fitted(self, "classes_")
        joint = log_likelihood(self._check_input(X, reset=False)[0])
        log_prior = np.array(self._log_prior(), np.float64)
        if joint.shape[1:] == log_prior.shape == (len(self.classes_),):
            best, n_not_finite = add_prior(joint, log_prior, getattr(self, "n_jobs", 1))
            if not n_not_finite or joint.max() < np.inf:
                return joint, best, n_not_finite
        raise ValueError("X is too large for float64, or the model's attributes are damaged.")

    def _unnormalised_log_posterior(self, X: Table) -> tuple[Matrix, Indices]:
        """Return ln P(x, c) plus any constant for each row, which cancels, and the best classes."""
        joint, best, n_impossible = self._log_joint(X, self._relative_log_likelihood)
        if n_impossible:
            is_impossible = joint.max(axis=1) == -np.inf
            warn(
                f"{n_impossible} rows, the first being row {is_impossible.argmax()}, have "
                "probability zero in every class, and get the prior. Smooth more, or check their "
                "units."
            )
            joint[is_impossible] = self._log_prior()
            best[is_impossible] = self._log_prior().argmax()
        return joint, best

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        for name in self._input_tags:
            setattr(tags.input_tags, name, True)
        tags.classifier_tags.poor_score = self._has_poor_score
        return tags

    def _log_prior(self) -> Vector:
        return np.asarray(self.class_log_prior_)

    def _relative_log_likelihood(self, X: Any) -> Matrix:
        """Return `_log_likelihood`. A subclass may leave out the terms that all classes share."""
        return np.asarray(self._log_likelihood(X))

    def _n_rows_seen(self) -> int:
        coverage = coverage_of(self)
        return coverage.n_rows if coverage else int(np.sum(self.class_count_))

    def _record_coverage(self, n_rows: int) -> None:
        """A subclass may record how often to expect missing and unseen values, to warn of more."""


def prior(N_c: Vector, given: ArrayLike | None, name: str) -> Vector:
    """Step 1a: return P(c) = N_c / N, unless the user has given a prior in the parameter `name`."""
    if given is None:
        return np.asarray(N_c / N_c.sum())
    P = check_numbers(given, N_c.shape, np.float64, name)
    if P.min() < 0 or not P.any():
        raise ValueError(f"{name} is {P}. A prior must be nonnegative, and not all zero.")
    return P.copy()


def log_frequencies(counts: Array) -> Array:
    return log(frequencies(counts, axis=-1))


def frequencies(counts: Array, axis: int) -> Array:
    """Return n_v / Σ n for the counts n along an axis. If all are zero, they count as equal."""
    totals = counts.sum(axis, keepdims=True)
    if not np.isfinite(totals).all():
        raise ValueError("The counts are too large for float64. Rescale X or its weights.")
    if not totals.all() and counts.size:
        return frequencies(counts + (totals == 0), axis)
    return np.asarray(counts / totals)


def sum_with_log_zero(weighted_sum: Callable[..., Matrix], *logs: Matrix) -> Matrix:
    """Return `weighted_sum(*logs)` where some logs are ln 0 = −∞, as they can be with α = 0.

    Each matrix of logs has a row for each class. We take 0 ln 0 to be 0. A value that is impossible
    in every class says nothing about the class, so it is skipped.
    """
    L = weighted_sum(*(np.where(x == -np.inf, 0, x) for x in logs))
    rules_out = [(x == -np.inf) & (x != -np.inf).any(axis=0) for x in logs]
    n_impossible = weighted_sum(*(mask.astype(np.float64) for mask in rules_out))
    return np.where(n_impossible > 0, -np.inf, L)
