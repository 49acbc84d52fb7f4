"""A fitted tree, with scikit-learn's names for its arrays."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.memory import read_only, require_memory, row_blocks
from chalklearn._core.sparse_checks import refuse_damaged
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Matrix, Vector
from chalklearn.tree._fitted.layout import checked, in_preorder
from chalklearn.tree._fitted.matrix import as_feature_matrix
from chalklearn.tree._fitted.nodes import EACH_VALUE, Structure
from chalklearn.tree._fitted.thresholds import guarded
from chalklearn.tree._fitted.traversal import Visits, find_leaves, list_visits

_BLOCK_ROWS, _ROWS_IN_FLIGHT = 16_384, 64


def _field(name: str, meaning: str) -> Any:
    return property(lambda tree: tree.structure.nodes[name], doc=meaning)


class Tree:
    """Arrays with an entry for each node. They are read-only: pruning makes a new tree.

    X holds numbers and the codes of categories, as an array or a CSR matrix.
    """

    feature = _field("feature", "The column that each node tests, or -2 in a leaf.")
    impurity = _field("impurity", "The impurity of each node's training rows.")
    n_node_samples = _field("n_rows", "How many training rows reach each node.")
    weighted_n_node_samples = _field("weight", "The weight of those rows.")
    encoded_features: tuple[int, ...] = ()  # whose categories an ensemble replaced by numbers

    def __init__(
        self, structure: Structure, n_features: int, n_classes: Any, shares_missing: bool
    ) -> None:
        self.structure, self.n_features = checked(structure, n_features), n_features
        self.n_classes, self.shares_missing = np.array(n_classes), bool(shares_missing)
        self.n_outputs, self.max_n_classes = len(self.n_classes), int(max(self.n_classes.tolist()))
        self.node_count = self.capacity = len(self.structure.nodes)

    def __reduce__(self) -> Any:
        arguments = self.structure, self.n_features, self.n_classes, self.shares_missing
        if not self.encoded_features:
            return Tree, arguments
        return Tree, arguments, {"encoded_features": self.encoded_features}

    @cached_property
    def threshold(self) -> Any:
        """The greatest value that goes left. A test of categories has NaN, which is guarded."""
        thresholds = self.structure.nodes["threshold"]
        is_encoded = np.isin(self.feature, self.encoded_features)
        return guarded(thresholds, np.isnan(thresholds) | is_encoded)

    @property
    def value(self) -> Array:
        """[node, output, class]: the shares of the classes, or in regression the one prediction."""
        return self.structure.values.reshape(-1, self.n_outputs, self.max_n_classes)

    @property
    def is_leaf(self) -> Array:
        return np.asarray(self.structure.nodes["n_children"] == 0)

    @cached_property
    def is_binary(self) -> bool:
        """Whether every test is of a threshold or a subset."""
        return bool((self.structure.nodes["test"] != EACH_VALUE).all())

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def max_depth(self) -> int:
        return int(self.compute_node_depths().max()) - 1

    @property
    def missing_go_to_left(self) -> Array:
        is_left = (self.structure.nodes["missing_branch"] == 0) & ~self.is_leaf
        return read_only(is_left.astype(np.uint8))

    @cached_property
    def children_left(self) -> Indices:
        """Each node's first child, or -1."""
        return self._child(0)

    @cached_property
    def children_right(self) -> Indices:
        """Each node's second child, or -1."""
        return self._child(1)

    def _child(self, branch: int) -> Indices:
        nodes, children = self.structure[:2]
        if nodes["n_children"].max() > 2:
            raise AttributeError("This tree has nodes of more than two branches: use children_of.")
        result = np.full(self.node_count, -1)
        result[~self.is_leaf] = children[branch::2]
        return read_only(result)

    def children_of(self, node: int) -> Indices:
        """Return a node's children, in the order of its branches."""
        record = self.structure.nodes[node]
        return self.structure.children[record["first_child"] :][: record["n_children"]]

    @cached_property
    def parents(self) -> Indices:
        """Each node's parent, or -1 for the root."""
        nodes, children = self.structure[:2]
        parents = np.full(self.node_count, -1)
        parents[children] = np.arange(self.node_count).repeat(nodes["n_children"])
        return read_only(parents)

    def compute_node_depths(self) -> Indices:
        """Return how many nodes lie on the path to each, counting both ends."""
        depths = [1]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def sum_over_children(self, amounts: Vector) -> Vector:
        return np.bincount(self.parents[1:], amounts[1:], self.node_count)

    def compute_feature_importances(self, normalize: bool = True) -> Vector:
        """Return the fall in weighted impurity over each column's tests, as shares of their sum."""
        costs, is_test = self.weighted_n_node_samples * self.impurity, ~self.is_leaf
        gains = np.maximum(costs - self.sum_over_children(costs), 0)[is_test]
        totals = np.bincount(self.feature[is_test], gains, self.n_features)
        scale = totals.sum() if normalize and totals.any() else self.weighted_n_node_samples[0]
        return np.asarray(totals / scale)

    def cut(self, is_cut: Array) -> "Tree":
        """Return a tree in which the marked nodes are leaves."""
        structure = in_preorder(self.structure, is_cut)
        return Tree(structure, self.n_features, self.n_classes, self.shares_missing)

    def apply(self, X: Checked) -> Indices:
        """Return each row's leaf. A value that the branches would share takes the heaviest one."""
        blocks = self._in_blocks(self._leaves_of, X)
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    def _leaves_of(self, X: Checked) -> Indices:
        leaves = np.zeros(X.shape[0], np.uint64)  # unsigned indices need no test of sign
        active = np.empty(_ROWS_IN_FLIGHT, np.uint32)
        find_leaves(self.structure, as_feature_matrix(X), active, leaves)
        return leaves.view(np.int64)

    def predict(self, X: Checked) -> Matrix:
        """Return the `value` of each row's leaf, or the mean over the leaves that share it."""
        values = self.structure.values
        if self.is_shared(X):
            blocks = self._in_blocks(lambda block: self._visits(block, True) @ values, X)
            return np.concatenate(blocks)
        return values.take(self.apply(X), axis=0)

    def is_shared(self, X: Checked) -> bool:
        """Return whether a row of X may reach more than one leaf."""
        return self.shares_missing and bool(np.isnan(X.data if sparse.issparse(X) else X).any())

    def visits(self, X: Checked) -> Any:
        """Return a CSR matrix of the share of each row that reaches each node."""
        return sparse.vstack(self._in_blocks(lambda block: self._visits(block, False), X), "csr")

    def decision_path(self, X: Checked) -> Any:
        """Return a CSR matrix with a one for each node that a row visits."""
        return as_configured_csr(self.visits(X).astype(bool).astype(np.int64))

    def _visits(self, X: Checked, only_leaves: bool) -> Any:
        rows, starts = as_feature_matrix(X), np.zeros(X.shape[0] + 1, np.int64)
        stack = _empty_visits(len(self.structure.nodes))
        for _ in "count", "fill":
            out = _empty_visits(starts[-1])
            list_visits(self.structure, rows, self.shares_missing, only_leaves, stack, out, starts)
        return sparse.csr_array((out.shares, out.nodes, starts), (X.shape[0], self.node_count))

    def _in_blocks(self, function: Callable[[Checked], Any], X: Checked) -> list[Any]:
        if X.shape[1:] != (self.n_features,):
            raise ValueError(f"X has shape {X.shape}, and this tree has {self.n_features} columns.")
        if type(X) is np.ndarray and len(X) <= _ROWS_IN_FLIGHT:
            return [function(X)]
        is_sparse = sparse.issparse(X)
        refuse_damaged(X)
        X = X.tocsr() if is_sparse else X
        blocks = row_blocks(X.shape[0], 8 if is_sparse else 8 * X.shape[1], _BLOCK_ROWS)
        if len(blocks) == 1:
            return [function(X)]
        return parallel_map(lambda rows: function(X[rows]), blocks, None)


def _empty_visits(n_visits: int) -> Visits:
    require_memory(16 * n_visits, "Listing the nodes that X visits", "Pass fewer rows at a time.")
    return Visits(np.empty(n_visits, np.int64), np.empty(n_visits))
