"""What the three classifying trees share: labels, class weights and prediction."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.metadata_routing import UNUSED

from chalklearn._core.alerts import warn
from chalklearn._core.labels import class_weights
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.tree._base import ATTRIBUTES, CATEGORICAL_FEATURES, BaseTree
from chalklearn.tree._fitted.conditions import classes_by_output
from chalklearn.tree._targets import sorted_labels

WEIGHTING = {"class_weight": [dict, list, StrOptions({"balanced"}), None]}
_CLASS_WEIGHT = """\
class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows. Several outputs take a list of dicts."""

_ATTRIBUTES = f"""\
classes_, n_classes_ : array of shape (n_classes,), and int
        The labels and their number; one of each for every output, if there are several.
    {ATTRIBUTES}"""

SECTIONS = {"weight": _CLASS_WEIGHT, "categorical": CATEGORICAL_FEATURES, "attributes": _ATTRIBUTES}


class TreeClassifier(ClassifierMixin, BaseTree):  # type: ignore[misc]
    """A leaf predicts the class with the largest share of its weight, or the first such class."""

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def predict(self, X: Table, check_input: bool = True) -> Array:
        """Return each row's class, or a column of classes for each output."""
        X = self._encoded(X)
        if self.n_outputs_ == 1:
            return np.asarray(self.classes_).take(self._winners(X))
        outputs = zip(classes_by_output(self), self._shares(X), strict=True)
        return np.column_stack([classes[P.argmax(axis=1)] for classes, P in outputs])

    def predict_proba(self, X: Table, check_input: bool = True) -> Any:
        """Return each class's share of each row's leaf; a list, if there are several outputs."""
        shares = self._shares(self._encoded(X))
        return shares[0] if self.n_outputs_ == 1 else shares

    def predict_log_proba(self, X: Table) -> Any:
        """Return the logarithms of those shares: minus infinity for a class that a leaf lacks."""
        with np.errstate(divide="ignore"):
            logs = [np.log(P) for P in self._shares(self._encoded(X))]
        return logs[0] if self.n_outputs_ == 1 else logs

    def _winners(self, X: Checked) -> Indices:
        """With one output, return the position of each row's class."""
        tree = self.tree_
        if X.shape[0] < tree.node_count or tree.is_shared(X):
            return np.asarray(self._values(X).argmax(axis=1))
        return np.asarray(tree.structure.values.argmax(axis=1).take(self._leaves(X)))

    def _shares(self, X: Checked) -> list[Matrix]:
        shares = self._values(X).reshape(X.shape[0], self.n_outputs_, -1)
        return [shares[:, output, :n] for output, n in enumerate(self.tree_.n_classes)]

    def _n_classes(self) -> Indices:
        return np.atleast_1d(self.n_classes_)

    def _learn_targets(self, y: Array) -> Matrix:
        outputs = [sorted_labels(column) for column in y.T]
        classes = [labels for _, labels in outputs]
        counts = np.array([len(labels) for labels in classes])
        self.classes_: Any = classes if y.shape[1] > 1 else classes[0]
        self.n_classes_: Any = counts if y.shape[1] > 1 else counts[0]
        self._factors = self._learn_factors([positions for positions, _ in outputs])
        return np.array([positions for positions, _ in outputs], np.float64)

    def _learn_factors(self, outputs: list[Indices]) -> list[Vector]:
        choice = self.class_weight
        if choice is None:
            return []
        choices = [choice] * len(outputs) if choice == "balanced" else choice
        choices = [choices] if isinstance(choices, dict) else choices
        if len(choices) != len(outputs):
            raise ValueError(f"class_weight needs a dict for each of y's {len(outputs)} columns.")
        return list(map(class_weights, choices, classes_by_output(self), map(np.bincount, outputs)))

    def _class_factors(self, targets: Matrix) -> Vector:
        product = np.ones(targets.shape[1])
        for factors, positions in zip(self._factors, targets, strict=False):
            product *= factors[positions.astype(np.int64)]
        return product

    def _targets(self, y: Array) -> Matrix:
        """Return the positions of held-out labels. A new one is -1, which every node gets wrong."""
        pairs = zip(classes_by_output(self), y.T, strict=True)
        positions = np.array([pd.Index(classes).get_indexer(labels) for classes, labels in pairs])
        if (is_new := positions < 0).any():
            problem = f"y has labels that training lacked, such as {y.T[is_new].tolist()[0]!r}."
            if is_new.all():
                raise ValueError(f"{problem} Spell them as in classes_: {self.classes_}.")
            warn(f"{problem} Their {is_new.sum():,} rows cannot guide the pruning.")
        return positions

    def _losses(self, values: Array, nodes: Indices, targets: Matrix) -> Vector:
        is_wrong = (values.argmax(axis=2)[nodes] != targets.T) & (targets.T >= 0)
        return np.asarray(is_wrong.sum(axis=1))
