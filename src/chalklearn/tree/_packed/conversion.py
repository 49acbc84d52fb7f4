"""Packing a binary `Tree`, and making a `Tree` of a packed one."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
from chalklearn.tree._fitted.layout import in_preorder
from chalklearn.tree._fitted.nodes import NODE, SUBSET, THRESHOLD, Structure
from chalklearn.tree._fitted.tree import Tree
from chalklearn.tree._packed.trees import (
    IS_SUBSET,
    MISSING_RIGHT,
    SAW_MISSING,
    PackedTrees,
    empty_trees,
)


def packed_order(tree: Tree) -> Indices:
    """Return the number in `tree` of each packed node: the root, and then the pairs of children."""
    return np.concatenate([[0], tree.structure.children])


def packed(tree: Tree, n_categories: Indices) -> PackedTrees:
    """Return the same tree in packed arrays. `n_categories` has an entry for each feature."""
    if not tree.is_binary:
        raise ValueError("This tree has nodes of more than two branches, which CART's do not.")
    nodes, values = tree.structure.nodes, tree.structure.values
    order, n_bytes = packed_order(tree), 0
    if n_categories.any():
        is_subset = (nodes["test"] == SUBSET) & ~tree.is_leaf
        n_bytes = int(((n_categories[nodes["feature"][is_subset]] + 7) // 8).sum())
    result = empty_trees(1, len(nodes), 0, n_bytes)._replace(values=values.take(order, axis=0))
    _pack(tree.structure, order, n_categories, result)
    return result


@kernel
def _pack(tree: Structure, order: Indices, n_categories: Indices, out: PackedTrees) -> None:
    out.roots[0], out.roots[1], n_bytes = 0, len(order), 0
    for t in range(len(order)):
        node, test = tree.nodes[order[t]], out.tests[t]
        out.n_rows[t], out.weights[t], out.impurities[t] = node.n_rows, node.weight, node.impurity
        test.threshold, test.feature, test.left, out.flags[t] = np.inf, 0, t, 0
        if node.n_children == 0:
            continue
        test.threshold, test.feature, test.left = node.threshold, node.feature, node.first_child + 1
        out.flags[t] = node.missing_branch * MISSING_RIGHT + (node.n_missing > 0) * SAW_MISSING
        if node.test == SUBSET:
            n_own, codes = n_categories[node.feature], tree.codes[node.first_code :][: node.n_codes]
            test.threshold, out.flags[t] = 8 * n_bytes, out.flags[t] | IS_SUBSET
            _write_subset(codes, n_own, out.subsets[n_bytes:])
            n_bytes += (n_own + 7) // 8


@kernel(inline=True)
def _write_subset(left_codes: Indices, n_categories: int, bits: Indices) -> None:
    for byte in range((n_categories + 7) // 8):
        bits[byte] = (1 << min(n_categories - 8 * byte, 8)) - 1
    for code in left_codes:
        if 0 <= code < n_categories:
            bits[code // 8] &= 255 - (1 << code % 8)


def unpacked(tree: PackedTrees, n_categories: Indices, n_classes: Indices) -> Tree:
    """Return a single packed tree as a `Tree`, whose nodes are in preorder."""
    nodes = np.zeros(len(tree.tests), NODE)
    tests = tree.tests
    is_subset = tree.flags & IS_SUBSET > 0
    nodes["test"], nodes["feature"] = np.where(is_subset, SUBSET, THRESHOLD), tests["feature"]
    nodes["threshold"] = np.where(is_subset, np.nan, tests["threshold"])
    nodes["first_child"], nodes["n_children"] = tests["left"], 2 * ~tree.is_leaf
    nodes["missing_branch"] = tree.flags & MISSING_RIGHT > 0
    nodes["n_missing"] = tree.flags & SAW_MISSING > 0
    nodes["n_rows"], nodes["weight"], nodes["impurity"] = tree.n_rows, tree.weights, tree.impurities
    codes = [np.empty(0, np.int64)]
    for first_bit, feature, _ in tests[is_subset].tolist():
        bits = tree.subsets[int(first_bit) // 8 :]
        goes_right = np.unpackbits(bits, count=n_categories[feature], bitorder="little")
        codes.append(np.flatnonzero(goes_right == 0))
    nodes["n_codes"][is_subset] = [len(left) for left in codes[1:]]
    nodes["first_code"] = nodes["n_codes"].cumsum() - nodes["n_codes"]
    structure = Structure(nodes, np.arange(len(nodes)), np.concatenate(codes), tree.values)
    return Tree(in_preorder(structure), len(n_categories), n_classes, shares_missing=False)
