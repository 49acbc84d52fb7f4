"""Many trees on one table, which is read, encoded and sorted once."""

import copy
from typing import Any

import numpy as np

from chalklearn._core.fitting import fitting
from chalklearn._core.types import Checked, Indices, Table, Vector
from chalklearn.tree._classifier import TreeClassifier


class Replanter:
    """Fits copies of an unfitted tree that differ only in their weights and `random_state`."""

    def __init__(self, model: TreeClassifier, X: Table, y: Table, weights: Vector) -> None:
        with fitting(model):
            self._X, targets, weights = model._read(X, y, weights)
        self._model, self._factors = model, model._class_factors(targets)
        self._problem = model._problem(self._X, targets, weights)
        self._kept = slice(None) if weights.all() else np.flatnonzero(weights)

    def fit(self, weights: Vector, seeds: dict[str, int]) -> tuple[Any, Indices]:
        """Return a fitted tree, and the position of the class that it gives to each training row.

        The rows that had no weight at first must have none now, and the others some.
        """
        model = copy.copy(self._model)
        model.__dict__.update(seeds)
        model._learn(self._problem._replace(weights=(weights * self._factors)[self._kept]))
        return model, predicted_positions(model, self._X)


def predicted_positions(model: TreeClassifier, X: Checked) -> Indices:
    """Return the position in `classes_` of each encoded row's class."""
    tree = model.tree_
    if tree.is_shared(X):
        return np.asarray(tree.predict(X).argmax(axis=1))
    return np.asarray(tree.structure.values.argmax(axis=1).take(tree.apply(X)))


def read_alike(models: list[Any]) -> bool:
    """Return whether all are trees that one encoding of X serves."""
    return all(isinstance(m, TreeClassifier) and m._schema == models[0]._schema for m in models)
