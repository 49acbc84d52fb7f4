"""What a model file holds of these estimators, and the checks that loading makes."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields

from chalklearn._model_files._schema import Part, State
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from chalklearn.tree._fitted.nodes import NODE, Structure
from chalklearn.tree._fitted.schema import Schema
from chalklearn.tree._fitted.tree import Tree


def _split_tree(tree: Any) -> Any:
    nodes, *arrays = tree.structure
    return repack_fields(nodes), *arrays, tree.n_features, tree.n_classes, tree.shares_missing


def _build_tree(nodes: Any, children: Any, codes: Any, values: Any, *rest: Any) -> Any:
    records = np.zeros(nodes.shape, NODE)
    for name in records.dtype.names or ():
        records[name] = nodes[name]
    return Tree(Structure(records, children, codes, values), *rest)


def _split_schema(schema: Any) -> Any:
    """A column that is read as numbers is stored as a pair: its categories, and those numbers."""
    pairs = {j: (schema.categories[j], numbers) for j, numbers in schema.encodings.items()}
    return schema.categories | pairs, schema.dates


def _build_schema(stored: Any, dates: Any) -> Schema:
    encodings = {j: x[1] for j, x in stored.items() if isinstance(x, tuple)}
    return Schema({j: x[0] if j in encodings else x for j, x in stored.items()}, dates, encodings)


SCHEMA = {"schema": Part(Schema, "categories dates", _split_schema, _build_schema)}
_TREE = Part(
    Tree,
    "nodes children codes values n_features n_classes shares_missing",
    _split_tree,
    _build_tree,
)
_SHARED = State(
    "tree_ n_outputs_ _schema",
    parts=SCHEMA | {"tree": _TREE},
    checks={"tree_": lambda model: isinstance(model.tree_, Tree)},
)
_CLASSIFIER = _SHARED.plus("classes_ n_classes_ _factors")
BY_CLASS = {
    ID3Classifier: _CLASSIFIER,
    C45Classifier: _CLASSIFIER,
    DecisionTreeClassifier: _CLASSIFIER.plus("max_features_"),
    DecisionTreeRegressor: _SHARED.plus("max_features_"),
}
