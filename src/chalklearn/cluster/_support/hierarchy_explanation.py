"""Agglomerative clustering: the last merges, their heights, and the clusters below the cut."""

from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.sklearn_private import count_rows
from chalklearn._core.types import Indices
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question
from chalklearn._explanations._truncation import top_rows, truncation_note
from chalklearn.cluster._support.hierarchy_state import FittedTree, fitted_tree

_HEIGHTS = {
    "ward": "√(2 * the rise in the sum of squared distances to the centroids)",
    "complete": "the greatest distance from a row on the left to a row on the right",
    "average": "the mean distance from a row on the left to a row on the right",
    "single": "the least distance from a row on the left to a row on the right",
}


def explain_hierarchy(model: Any, question: Question) -> Explanation:
    """With X, which must be the training rows, list only the merges that one row took part in."""
    tree, name = fitted_tree(model), type(model).__name__
    formula = f"height = {_HEIGHTS[model.linkage]}"
    formula += "" if model.connectivity is None else ", where the graph joins them"
    if question.X is not None and count_rows(question.X) == tree.n_rows:
        row = question.position(tree.n_rows, "row")
        title = f"{name} puts training row {row} in cluster {tree.clusters[row]}"
        merges = _merges(tree, _merges_above(tree, row), formula, question.top)
        return Explanation(title, tree.clusters[row], [merges])
    merges = _merges(tree, np.arange(len(tree.children)), formula, question.top)
    if question.X is not None:
        merges = merges.noting("This model places no new rows. To follow one, pass the training X.")
    return Explanation(name, None, [merges, _clusters(tree, question.top)])


def _merges_above(tree: FittedTree, node: int) -> Indices:
    merges = []
    for m, pair in enumerate(tree.children.tolist()):
        if node in pair:
            merges.append(m)
            node = tree.n_rows + m
    return np.array(merges, np.int64)


def _merges(tree: FittedTree, merges: Indices, formula: str, top: int | None) -> Section:
    shown = merges[::-1][:top]
    left, right = tree.children[shown].T
    columns = {
        "left": left,
        "right": right,
        "left rows": tree.sizes[left],
        "right rows": tree.sizes[right],
        "height": tree.heights[shown],
        "clusters before": tree.n_rows - shown,
        "undone": tree.clusters[tree.n_rows + shown] < 0,
    }
    table = pd.DataFrame(columns, pd.Index(tree.n_rows + shown, name="node"))
    note = truncation_note(len(shown), len(merges), "last", "merges")
    return Section("merges", formula, table).noting(note)


def _clusters(tree: FittedTree, top: int | None) -> Section:
    is_whole = tree.clusters >= 0
    heights = np.concatenate([np.zeros(tree.n_rows), tree.heights])
    nodes = pd.DataFrame({"node": np.arange(len(heights)), "rows": tree.sizes, "height": heights})
    table = nodes[is_whole].groupby(tree.clusters[is_whole]).last().rename_axis("cluster")
    formula = "a cluster is a node whose parent is undone, and its height is that of its last merge"
    return top_rows("clusters", formula, table, table["rows"], top, "largest", "clusters")
