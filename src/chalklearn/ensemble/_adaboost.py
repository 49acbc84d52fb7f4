"""AdaBoostClassifier: a weighted vote of classifiers, each stressing earlier mistakes."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from chalklearn._core.alerts import warn
from chalklearn._core.checks import (
    check_is_fitted,
    record_columns,
)
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.types import Array, Matrix, Seed, Table
from chalklearn._numerics.scores import log_probabilities, probabilities
from chalklearn.ensemble._adaboost_base import CONSTRAINTS, AdaBoost
from chalklearn.ensemble._learners import predictions, weak_learner
from chalklearn.ensemble._samme import Boosted, boost
from chalklearn.ensemble._training.targets import read_vector, weights_or_ones
from chalklearn.tree import DecisionTreeClassifier
from chalklearn.tree._support.ensembles import sorted_labels

_OVERCONFIDENT_MARGIN = 20  # log-odds


class AdaBoostClassifier(ClassifierMixin, AdaBoost):  # type: ignore[misc]
    """AdaBoost, in its form for many classes (SAMME), over any classifier that takes weights.

    X is passed to the weak learner unchanged, so it may be anything that the learner accepts.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The weak learner; None is a decision stump. Our trees sort X once for all rounds.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1
        A factor on each learner's vote.
    random_state : int, RandomState or None, default=None
        The source of a separate seed for each learner.

    Attributes
    ----------
    estimators_, estimator_ : list of classifiers, and a classifier
        The fitted learners, and the one that they are copies of.
    estimator_weights_, estimator_errors_ : arrays of shape (n_estimators,)
        Each learner's vote and weighted error; 0 and 1 for the rounds that were not run.
    stop_reason_ : "n_estimators", "perfect" or "useless"
        Whether every round ran, or a learner made no mistake, or one did no better than chance.
    feature_importances_ : array of shape (n_features,)
        The mean of the learners', weighted by their votes.
    classes_, n_classes_ : array of shape (n_classes,), and int
        The labels and their number.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of columns, and their names if X had them.

    Examples
    --------
    >>> from chalklearn.ensemble import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], list("+++---+++-")
    >>> model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    >>> model.estimator_errors_.round(3).tolist(), model.score(X, y)
    ([0.3, 0.214, 0.182], 1.0)

    References
    ----------
    Freund, Y. and Schapire, R. E. (1997). A decision-theoretic generalization of on-line learning
    and an application to boosting. *Journal of Computer and System Sciences* 55(1), 119-139.

    Zhu, J., Zou, H., Rosset, S. and Hastie, T. (2009). Multi-class AdaBoost. *Statistics and Its
    Interface* 2(3), 349-360.

    Li Hang. *Statistical Learning Methods*, algorithm 8.1.
    """

    _parameter_constraints = CONSTRAINTS
    _is_overconfident = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the learners, starting from `sample_weight` or from equal weights."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            self.estimator_ = self._learner()
            if not has_fit_parameter(self.estimator_, "sample_weight"):
                raise ValueError(f"{self.estimator_} cannot be boosted: it takes no sample_weight.")
            refuse_damaged(X)
            positions, self.classes_ = sorted_labels(y := read_vector(y))
            self.n_classes_ = len(self.classes_)
            weights = weights_or_ones(sample_weight, len(y))
            rng = check_random_state(self.random_state)
            learn = weak_learner(self.estimator_, X, y, self.classes_, weights, rng)
            rounds, rate = self.n_estimators, self.learning_rate
            self._store_result(boost(learn, positions, weights, self.n_classes_, rounds, rate))
            record_columns(self, X, reset=True)
        return self

    def predict(self, X: Table) -> Array:
        """Return the class with the most votes."""
        return self._winners(self._votes(X))

    def predict_proba(self, X: Table) -> Matrix:
        """Return softmax V: the probabilities at which the votes V have least exponential loss."""
        self._warn_if_overconfident()
        return probabilities(self._votes(X))

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return the log-probabilities, which stay finite where the probabilities round to zero."""
        self._warn_if_overconfident()
        return log_probabilities(self._votes(X))

    def decision_function(self, X: Table) -> Array:
        """Return each class's share of the votes, stretched to [-1 / (K - 1), 1].

        With two classes, return the score of the second minus that of the first.
        """
        return _decision_scores(self._votes(X))

    def staged_predict(self, X: Table) -> Iterator[Array]:
        """Yield `predict` as it stands after each round."""
        return (self._winners(votes) for votes in self._staged_votes(X))

    def staged_predict_proba(self, X: Table) -> Iterator[Matrix]:
        """Yield `predict_proba` as it stands after each round."""
        self._warn_if_overconfident()
        return (probabilities(votes) for votes in self._staged_votes(X))

    def staged_decision_function(self, X: Table) -> Iterator[Array]:
        """Yield `decision_function` as it stands after each round."""
        return (_decision_scores(votes) for votes in self._staged_votes(X))

    def staged_score(
        self, X: Table, y: Table, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round."""
        stages = self.staged_predict(X)
        return (accuracy_score(y, labels, sample_weight=sample_weight) for labels in stages)

    def _learner(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _store_result(self, boosted: Boosted) -> None:
        self.estimators_, alphas, errors, self.stop_reason_, margins = boosted
        # A few rows may have copies in another class, and so no margin.
        self._is_overconfident = bool(
            len(alphas) > 1 and np.mean(margins > _OVERCONFIDENT_MARGIN) > 0.98
        )
        if not alphas:
            raise ValueError(
                "The first learner is no better than random guessing, so there is nothing to "
                "boost. Use a stronger estimator, such as a deeper tree."
            )
        if errors == [0] and self.n_estimators > 1:
            warn(
                "The first learner makes no mistake on the training rows, so boosting stops with "
                "it alone. If it overfits, use a weaker estimator, such as a shallower tree."
            )
        self._store_votes(alphas, errors)

    def _warn_if_overconfident(self) -> None:
        if self._is_overconfident:
            warn(
                "Boosting went on until it was certain of its training rows, so its probabilities "
                "are overconfident on new rows. Use shallower trees or fewer rounds, or wrap it in "
                "CalibratedClassifierCV. Its predicted classes are not affected."
            )

    def _staged_votes(self, X: Table) -> Iterator[Matrix]:
        """Yield V[i, k] = Σ_m α_m [G_m(x_i) = k] after each round, in one array that is updated."""
        check_is_fitted(self, "estimators_")
        refuse_damaged(X)
        votes = None
        alphas, each = self._alphas(), predictions(self.estimators_, X, self.classes_)
        for alpha, choices in zip(alphas, each, strict=True):
            if votes is None:
                votes = np.zeros((len(choices), self.n_classes_))
                row_starts = np.arange(len(choices)) * self.n_classes_
            votes.ravel()[row_starts + choices] += alpha
            yield votes

    def _votes(self, X: Table) -> Matrix:
        return deque(self._staged_votes(X), maxlen=1).pop()

    def _winners(self, votes: Matrix) -> Array:
        return np.asarray(np.take(self.classes_, votes.argmax(axis=1)))


def _decision_scores(votes: Matrix) -> Array:
    n_classes = votes.shape[1]
    shares = votes / votes.sum(axis=1, keepdims=True)
    margins = (n_classes * shares - 1) / max(n_classes - 1, 1)
    return np.asarray(margins[:, 1] - margins[:, 0] if n_classes == 2 else margins)
