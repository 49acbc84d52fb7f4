"""Packing a binary `Tree`, and making a `Tree` of a packed one."""

import numpy as np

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
    order = packed_order(tree)
    nodes = tree.structure.nodes.take(order)
    is_test, is_subset = nodes["n_children"] > 0, nodes["test"] == SUBSET
    result = empty_trees(1, len(nodes), 0, 0)
    result.roots[:], tests = (0, len(nodes)), result.tests
    tests["threshold"] = np.where(is_test, nodes["threshold"], np.inf)
    tests["feature"] = nodes["feature"] * is_test
    tests["left"] = np.where(is_test, nodes["first_child"] + 1, np.arange(len(nodes)))
    flags = nodes["missing_branch"] * MISSING_RIGHT + (nodes["n_missing"] > 0) * SAW_MISSING
    result.flags[:], result.n_rows[:] = flags + is_subset * IS_SUBSET, nodes["n_rows"]
    result.weights[:], result.impurities[:] = nodes["weight"], nodes["impurity"]
    subsets, n_bytes = [result.subsets], 0
    for t in np.flatnonzero(is_subset).tolist():
        goes_right = np.ones(n_categories[nodes["feature"][t]], bool)
        goes_right[tree.structure.codes[nodes["first_code"][t] :][: nodes["n_codes"][t]]] = False
        subsets.append(np.packbits(goes_right, bitorder="little"))
        tests["threshold"][t], n_bytes = 8 * n_bytes, n_bytes + len(subsets[-1])
    return result._replace(values=tree.structure.values[order], subsets=np.concatenate(subsets))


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
