"""All that an ensemble may use of the trees' private parts.

- `TreeFitter` checks, encodes and sorts a table once, and grows many trees on changing weights.
- `as_member` and `with_tree` make the trees in `estimators_`, and `CartGrower` grows such trees.
- `predict_each` encodes a table once for many fitted trees, if they `share_schema`.
- The imported names read tables and targets as a tree does, store and evaluate packed trees, and
  are the pieces of CART that the ensembles' own growers share.
"""
# ruff: noqa: F401
# mypy: implicit-reexport

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from chalklearn._core.fitting import fitting
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table, Vector
from chalklearn.tree._base import CATEGORICAL_FEATURES, BaseTree
from chalklearn.tree._cart import BaseCart, feature_count
from chalklearn.tree._cart_estimators import SIZE_CONSTRAINTS, SIZE_PARAMETERS
from chalklearn.tree._classifier import TreeClassifier
from chalklearn.tree._fitted.matrix import FeatureMatrix, as_feature_matrix, binary_search, value_at
from chalklearn.tree._fitted.model import TableModel, by_output
from chalklearn.tree._fitted.nodes import Record
from chalklearn.tree._fitted.schema import encode, learn_schema, picks_columns
from chalklearn.tree._heap import ITEM, pop, push
from chalklearn.tree._impurity import (
    COUNT,
    FIRST_BLOCK,
    GINI,
    SQUARED_ERROR,
    WEIGHT,
    entropy,
    gini,
    x_log_x,
)
from chalklearn.tree._packed.bins import find_bins
from chalklearn.tree._packed.conversion import packed, unpacked
from chalklearn.tree._packed.prediction import add_leaf_values, leaves_of
from chalklearn.tree._packed.shapley import expected_values, shapley_values
from chalklearn.tree._packed.trees import (
    IS_SUBSET,
    MISSING_RIGHT,
    SAW_MISSING,
    PackedTrees,
    Packer,
    checked,
    depths_of,
    empty_trees,
    goes_right,
    impurity_falls,
    joined,
)
from chalklearn.tree._pruning import prune_cost_complexity
from chalklearn.tree._splitters.categories import FEW_CATEGORIES, gain_by_chance
from chalklearn.tree._splitters.problem import NO_LIMIT, Settings, as_limit
from chalklearn.tree._splitters.random_splits import is_drawn, uniform
from chalklearn.tree._splitters.search import ROUNDING
from chalklearn.tree._splitters.sorting import rank_of, row_of, sort_table
from chalklearn.tree._splitters.squared_error import Rules, allowed_cuts, best_cut, is_allowed
from chalklearn.tree._splitters.thresholds import midpoint
from chalklearn.tree._targets import sorted_labels, target_array


class TreeFitter:
    """Fits copies of an unfitted tree, which differ only in weights and seeds."""

    def __init__(self, model: BaseTree, X: Table, y: Table, weights: Vector) -> None:
        with fitting(model):
            self._X, targets, weights = model._read(X, y, weights)
        self._model, self._factors = model, model._class_factors(targets)
        self._problem = model._problem(self._X, targets, weights)._replace(is_reused=True)
        self._kept = slice(None) if weights.all() else np.flatnonzero(weights)

    def fit(self, weights: Vector, seeds: dict[str, int]) -> tuple[Any, Array]:
        """Return a fitted tree, and what it predicts for each training row, as `predict_each` does.

        The rows that had no weight at first must have none now. Except in CART, the others must
        have some.
        """
        model = copy.copy(self._model)
        model.__dict__.update(seeds)
        problem = self._problem._replace(weights=(weights * self._factors)[self._kept])
        model.tree_ = model._learn(problem, None)
        return model, _predictions(model, self._X)


def as_member(model: Any, ensemble: Any, n_classes: Indices) -> Any:
    """Give an unfitted CART all that a fit would but its tree, as if it had read the same table.

    Its classes are the positions of the ensemble's.
    """
    names = "_schema", "_coverage", "n_features_in_", "feature_names_in_"
    vars(model).update({x: vars(ensemble)[x] for x in names if x in vars(ensemble)})
    model.n_outputs_ = len(n_classes)
    model.max_features_ = feature_count(model.max_features, model.n_features_in_)
    if isinstance(model, TreeClassifier):
        classes, is_single = [np.arange(n, dtype=float) for n in n_classes], len(n_classes) == 1
        model.classes_, model.n_classes_ = (x[0] if is_single else x for x in (classes, n_classes))
        model._factors = []
    return model


def with_tree(member: Any, tree: PackedTrees, seed: int) -> Any:
    """Return a fitted copy of what `as_member` gave."""
    model, n_categories = copy.copy(member), member._schema.n_categories(member.n_features_in_)
    model.random_state, model.tree_ = seed, unpacked(tree, n_categories, member._n_classes())
    model.tree_.encoded_features = tuple(member._schema.encodings)
    return model


def packed_members(models: list[Any], member: Any) -> PackedTrees:
    """Return the trees of fitted CARTs, which must read and answer as this member does."""

    def facts(model: Any) -> Any:
        return model._schema, model.n_features_in_, model._n_classes().tolist()

    if not models or not all(isinstance(x, BaseCart) and hasattr(x, "tree_") for x in models):
        raise ValueError("estimators_ must hold chalklearn's own decision trees, fitted.")
    if any(facts(model) != facts(member) for model in models):
        raise ValueError(
            "The trees in estimators_ must have the same columns, categories and classes as the "
            "ensemble."
        )
    return joined([model._packed() for model in models])


def cart_rules(member: Any, weights: Vector) -> tuple[int, Settings]:
    """Return the code of a member's criterion, and the limits on its size."""
    return member._criterion(), member._settings(weights)


class CartGrower:
    """Grows a member's trees on a table that is sorted once, for any targets and weights."""

    def __init__(self, member: Any, X: Checked, targets: Matrix) -> None:
        self._member = member
        targets = member._targets(targets.T) if is_regressor(member) else targets
        self._problem = member._problem(X, targets, np.ones(X.shape[0]))._replace(is_reused=True)

    def grow(self, targets: Matrix, weights: Vector, seed: int) -> PackedTrees:
        model = copy.copy(self._member)
        model.random_state, model._is_in_ensemble = seed, True
        model.tree_ = model._learn(self._problem._replace(targets=targets, weights=weights), None)
        tree: PackedTrees = model._packed()
        return tree


def share_schema(models: list[Any]) -> bool:
    """Return whether all the models are our trees, and encode a table alike."""
    return all(isinstance(m, BaseTree) and m._schema == models[0]._schema for m in models)


def predict_each(models: list[BaseTree], X: Table) -> Iterator[Array]:
    """Yield, for each tree, each row's number, or the position in `classes_` of its class."""
    X = models[0]._encoded(X)
    X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X
    return (_predictions(model, X) for model in models)


def _predictions(model: BaseTree, X: Checked) -> Array:
    return model._winners(X) if isinstance(model, TreeClassifier) else model._values(X)[:, 0]
