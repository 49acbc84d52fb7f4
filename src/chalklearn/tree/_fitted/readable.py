"""The model that an export or a picture reads: one of our trees, or a copy of scikit-learn's."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn.tree._fitted.model import TreeModel
from chalklearn.tree._fitted.nodes import NODE, THRESHOLD, Structure
from chalklearn.tree._fitted.schema import Schema
from chalklearn.tree._fitted.tree import Tree

_COPIED = "criterion", "n_features_in_", "feature_names_in_", "n_outputs_", "classes_", "n_classes_"


def readable_model(caller: str, model: Any, max_depth: int | None) -> TreeModel:
    """Check the arguments that every export takes, and return the model in our form."""
    check_argument(caller, "max_depth", max_depth, allowed.COUNT_OR_ZERO, None)
    if isinstance(model, TreeModel):
        check_is_fitted(model, "tree_")
        return model
    from sklearn.tree import BaseDecisionTree  # slow to import, and seldom needed

    check_argument(caller, "decision_tree", model, TreeModel, BaseDecisionTree)
    check_is_fitted(model, "tree_")
    return _PeerTree(model)


class _PeerTree(TreeModel):
    """A tree that scikit-learn fitted. Its nodes keep their numbers."""

    def __init__(self, peer: Any) -> None:
        self.peer, self._schema, self.tree_ = peer, Schema({}, []), _as_tree(peer.tree_)
        self.__dict__.update({name: getattr(peer, name) for name in _COPIED if hasattr(peer, name)})

    @property
    def categories_(self) -> dict[int, list[Any]]:
        return {}

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.peer)


def _as_tree(peer: Any) -> Tree:
    is_test = peer.children_left >= 0
    if np.any(is_test & (getattr(peer, "split_kind", 0) != 0)):
        raise ValueError(
            "This scikit-learn tree tests categories, and its public arrays do not say which go "
            "left. Fit chalklearn.tree's DecisionTreeClassifier or DecisionTreeRegressor instead."
        )
    nodes = np.zeros(peer.node_count, NODE)
    nodes["test"], nodes["feature"], nodes["threshold"] = THRESHOLD, peer.feature, peer.threshold
    nodes["n_children"], nodes["first_child"] = 2 * is_test, 2 * (is_test.cumsum() - is_test)
    nodes["missing_branch"] = is_test & (peer.missing_go_to_left == 0)
    nodes["n_rows"], nodes["weight"] = peer.n_node_samples, peer.weighted_n_node_samples
    nodes["impurity"] = peer.impurity
    children = np.column_stack([peer.children_left, peer.children_right])[is_test].ravel()
    values = peer.value.reshape(peer.node_count, -1).copy()
    structure = Structure(nodes, children, np.empty(0, np.int32), values)
    return Tree(structure, peer.n_features, peer.n_classes, shares_missing=False)
