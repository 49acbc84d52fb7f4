"""Putting a tree's arrays in order, and checking arrays that come from outside."""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only
from chalklearn._core.types import Array, Indices
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import copy
from chalklearn.tree._fitted.nodes import EACH_VALUE, NODE, SUBSET, THRESHOLD, Record, Structure

UNDEFINED = -2  # a leaf's feature and threshold
_TYPES: list[Any] = [NODE, np.int64, np.int32, np.float64]


def in_preorder(tree: Structure, is_cut: Array | None = None) -> Structure:
    """Return the tree with each node before its subtrees, and the nodes that are cut as leaves."""
    n_children, n_nodes = tree.nodes["n_children"].copy(), len(tree.nodes)
    if is_cut is not None:
        n_children[is_cut] = 0
    tree, order = _for_kernels(tree), np.empty(n_nodes, np.int64)
    return _renumbered(
        tree, order[: _preorder(tree, n_children, order, np.empty_like(order))], n_children
    )


@kernel
def _preorder(tree: Structure, n_children: Indices, order: Indices, stack: Indices) -> int:
    stack[0], height, n_nodes = 0, 1, 0
    while height:
        node = order[n_nodes] = stack[height - 1]
        height, n_nodes = height - 1, n_nodes + 1
        for branch in range(n_children[node] - 1, -1, -1):
            stack[height] = tree.children[tree.nodes[node].first_child + branch]
            height += 1
    return n_nodes


def in_same_order(tree: Structure, n_children: Indices) -> Structure:
    """Return the tree with its arrays packed, and with this many children for each node."""
    return _renumbered(_for_kernels(tree), np.arange(len(n_children)), n_children.astype(np.int32))


def _renumbered(tree: Structure, order: Indices, n_children: Indices) -> Structure:
    """Keep the nodes in `order`, with their children and codes packed in that order too."""
    children, codes = np.empty(len(order) - 1, np.int64), np.empty(len(tree.codes), np.int32)
    new = Structure(np.zeros(len(order), NODE), children, codes, tree.values.take(order, axis=0))
    n_codes = _copy_nodes(tree, order, n_children, np.empty(len(tree.nodes), np.int64), new)
    return Structure(new.nodes, children, codes[:n_codes].copy(), new.values)


@kernel
def _copy_nodes(
    tree: Structure, order: Indices, n_children: Indices, number: Indices, new: Structure
) -> int:
    for t in range(len(order)):
        number[order[t]] = t
    first_child = first_code = 0
    for t in range(len(order)):
        new.nodes[t] = tree.nodes[order[t]]
        node = new.nodes[t]
        node.n_children = n_children[order[t]]
        if node.n_children == 0:
            node.test = node.n_codes = node.missing_branch = node.n_missing = 0
            node.feature = node.threshold = UNDEFINED
        for branch in range(node.n_children):
            child = tree.children[node.first_child + branch]
            new.children[first_child + branch] = number[child]
            if tree.nodes[child].n_rows == 0:  # such a leaf predicts as its parent does
                copy(new.values[t], new.values[number[child]])
        copy(tree.codes[node.first_code :][: node.n_codes], new.codes[first_code:])
        node.first_child, node.first_code = first_child, first_code
        first_child, first_code = first_child + node.n_children, first_code + node.n_codes
    return first_code


def _for_kernels(tree: Structure) -> Structure:
    """Return read-only arrays of the types that the kernels are compiled for."""
    arrays = [
        np.asarray(x, kind, order="C").view(kind) for x, kind in zip(tree, _TYPES, strict=True)
    ]
    return Structure._make([read_only(x if x.flags.aligned else x.copy()) for x in arrays])


def checked(tree: Structure, n_features: int) -> Structure:
    """Return read-only arrays that form a packed tree, since kernels trust every index in them."""
    nodes, children, codes, values = tree = _for_kernels(tree)
    if not (
        nodes.ndim == children.ndim == codes.ndim == values.ndim - 1 == 1
        and len(nodes) == len(values) == len(children) + 1
        and _is_tree(tree, int(n_features), np.zeros(len(nodes), bool))
    ):
        raise ValueError("These arrays do not form a tree. Fit the model again.")
    return tree


@kernel
def _is_tree(tree: Structure, n_features: int, has_parent: Array) -> bool:
    first_child = first_code = n_finite = 0
    for t in range(len(tree.nodes)):
        node = tree.nodes[t]
        if not (
            node.first_child == first_child
            and node.first_code == first_code
            and 0 <= node.n_children <= len(tree.children) - first_child
            and node.n_codes >= 0
            and (node.n_children == 0 or _is_test(node, n_features))
        ):
            return False
        for child in tree.children[first_child : first_child + node.n_children]:
            if not t < child < len(tree.nodes) or has_parent[child]:
                return False
            has_parent[child] = True
        first_child, first_code = first_child + node.n_children, first_code + node.n_codes
    values = flat(tree.values)
    for i in range(len(values)):
        n_finite += abs(values[i]) < np.inf
    is_packed = first_child == len(tree.children) and first_code == len(tree.codes)
    return is_packed and n_finite == len(values)


@kernel(inline=True)
def _is_test(node: Record, n_features: int) -> bool:
    is_two_way = node.test in (THRESHOLD, SUBSET) and node.n_children == 2
    is_in_range = 0 <= node.feature < n_features and 0 <= node.missing_branch < node.n_children
    return bool((is_two_way or node.test == EACH_VALUE) and is_in_range)
