"""The methods that need only a fitted tree, however it was grown."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier

from chalklearn._core.checks import check_is_fitted
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.tree._fitted.rules import rule_table
from chalklearn.tree._fitted.schema import Schema, encode
from chalklearn.tree._fitted.tree import Tree


class TableModel(SnapshotMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit leaves the schema by which trees read a table."""

    _schema: Schema

    @property
    def categories_(self) -> dict[int, list[Any]]:
        check_is_fitted(self, "_schema")
        return {j: list(values) for j, values in self._schema.categories.items()}

    @property
    def is_categorical_(self) -> Array | None:
        check_is_fitted(self, "_schema")
        mask = np.isin(np.arange(self.n_features_in_), list(self._schema.categories))
        return mask if mask.any() else None

    def _encoded(self, X: Table) -> Checked:
        if not hasattr(self, "_schema"):
            check_is_fitted(self, "_schema")
        return encode(self, X, self._schema)


class TreeModel(TableModel):
    """An estimator whose fit leaves one tree."""

    tree_: Tree

    def apply(self, X: Table, check_input: bool = True) -> Indices:
        """Return the number of each row's leaf."""
        return self._leaves(self._encoded(X))

    def decision_path(self, X: Table, check_input: bool = True) -> Any:
        """Return a CSR matrix with a one for each node that each row visits."""
        X = self._encoded(X)
        return self.tree_.decision_path(X)

    def get_depth(self) -> int:
        """Return the most tests on a path from the root to a leaf."""
        check_is_fitted(self, "tree_")
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves, with those that no training row reached."""
        check_is_fitted(self, "tree_")
        return self.tree_.n_leaves

    def rules(self, *, feature_names: ArrayLike | None = None) -> pd.DataFrame:
        """Return a row for each leaf, indexed as by `apply`: its conditions and what it holds."""
        check_is_fitted(self, "tree_")
        return rule_table(self, feature_names)

    @property
    def feature_importances_(self) -> Vector:
        check_is_fitted(self, "tree_")
        return self.tree_.compute_feature_importances()

    def _leaves(self, X: Checked) -> Indices:
        return self.tree_.apply(X)

    def _values(self, X: Checked) -> Matrix:
        """Do as `tree_.predict` does."""
        if self.tree_.is_shared(X):
            return self.tree_.predict(X)
        return self.tree_.structure.values.take(self._leaves(X), axis=0)


def by_output(model: Any, values: Array) -> Any:
    """Give an array whose last axis runs over a node's values the shape of the model's answers.

    One number loses that axis. Several outputs of classes become a list, with an array for each.
    """
    if not is_classifier(model):
        return values[..., 0][()] if values.shape[-1] == 1 else values
    if model.n_outputs_ == 1:
        return values
    blocks = np.split(values, model.n_outputs_, axis=-1)
    return [block[..., :n] for block, n in zip(blocks, model.n_classes_, strict=True)]
