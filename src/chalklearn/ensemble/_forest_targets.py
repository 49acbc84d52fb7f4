"""What a forest does with numbers and with classes: reading them, weighting and predicting."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from chalklearn._core.labels import class_weights
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Indices, Matrix, Table, Vector
from chalklearn.ensemble._forest import CONSTRAINTS, Forest
from chalklearn.ensemble._training.targets import numbers, same_classes
from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from chalklearn.tree._support.ensembles import (
    sorted_labels,
)


class ForestRegressor(RegressorMixin, Forest):  # type: ignore[misc]
    _tree_class = DecisionTreeRegressor
    _parameter_constraints = CONSTRAINTS | {
        "criterion": [StrOptions({"squared_error", "friedman_mse", "absolute_error", "poisson"})]
    }

    def predict(self, X: Table) -> Array:
        """Return the mean of the trees' predictions, or a column of them for each output."""
        return np.asarray(self._shaped(self._mean_values(X)))

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        return numbers(y).T.copy()

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        self.oob_prediction_ = self._shaped(means)
        return r2_score, self.oob_prediction_


class ForestClassifier(ClassifierMixin, Forest):  # type: ignore[misc]
    _tree_class = DecisionTreeClassifier
    _parameter_constraints = CONSTRAINTS | {
        "criterion": [StrOptions({"gini", "entropy", "log_loss"})],
        "class_weight": [dict, list, StrOptions({"balanced", "balanced_subsample"}), None],
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict(self, X: Table) -> Array:
        """Return the class with the largest mean share, or a column of classes for each output."""
        return self._winners(self._mean_values(X))

    def predict_proba(self, X: Table) -> Any:
        """Return each class's mean share of the row's leaves; a list, for several outputs."""
        return self._shaped(self._mean_values(X))

    def predict_log_proba(self, X: Table) -> Any:
        """Return the logarithms of those shares: minus infinity for a class that no leaf has."""
        with np.errstate(divide="ignore"):
            return self._shaped(np.log(self._mean_values(X)))

    def _winners(self, shares: Matrix) -> Array:
        if self.n_outputs_ == 1:
            return np.asarray(np.take(self.classes_, shares.argmax(axis=1)))
        outputs = zip(self.classes_, self._shaped(shares), strict=True)
        return np.column_stack([np.take(labels, P.argmax(axis=1)) for labels, P in outputs])

    def _read_targets(self, y: Array, is_warm: bool) -> Matrix:
        positions, classes = map(list, zip(*map(sorted_labels, y.T), strict=True))
        counts = [len(labels) for labels in classes]
        if is_warm:
            same_classes(classes, self._classes())
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        self.n_classes_: Any = counts if len(classes) > 1 else counts[0]
        return np.array(positions, np.float64)

    def _classes(self) -> list[Array]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _member_classes(self) -> Indices:
        return np.atleast_1d(self.n_classes_)

    def _with_class_weights(self, weights: Vector | None, targets: Matrix) -> Vector | None:
        choice = self.class_weight
        if choice is None or (choice == "balanced_subsample" and self.bootstrap):
            return weights
        return self._weighted_by(
            choice, np.ones(targets.shape[1]) if weights is None else weights, targets
        )

    def _rebalanced(self, weights: Vector, targets: Matrix) -> Vector:
        if self.class_weight == "balanced_subsample" and self.bootstrap:
            return self._weighted_by("balanced", weights, targets)
        return weights

    def _weighted_by(self, choice: Any, weights: Vector, targets: Matrix) -> Vector:
        choices = [choice] * len(targets) if isinstance(choice, str) else choice
        choices = [choices] if isinstance(choices, dict) else choices
        if len(choices) != len(targets):
            raise ValueError(f"class_weight needs a dict for each of y's {len(targets)} columns.")
        product = weights.copy()
        for own, labels, y in zip(choices, self._classes(), targets.astype(int), strict=True):
            product *= class_weights(own, labels, np.bincount(y, weights, len(labels)))[y]
        return product

    def _store_out_of_bag(self, means: Matrix) -> tuple[Any, Array]:
        by_class = means.reshape(len(means), self.n_outputs_, -1).transpose(0, 2, 1)
        self.oob_decision_function_ = means if self.n_outputs_ == 1 else by_class
        return accuracy_score if self.n_outputs_ == 1 else _all_outputs_right, self._winners(means)


def _all_outputs_right(y: Array, predictions: Array) -> float:
    return float(np.mean((y == predictions).all(axis=1)))
