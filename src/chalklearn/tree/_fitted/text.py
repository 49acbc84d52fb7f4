"""export_text: a tree as an indented outline."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._core.types import Indices, Vector
from chalklearn.tree._fitted.conditions import Wording, class_labels, conditions_at
from chalklearn.tree._fitted.readable import readable_model
from chalklearn.tree._fitted.tree import Tree


def export_text(
    decision_tree: Any,
    *,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Return a fitted tree as text, with a line for each branch and each leaf.

    Parameters
    ----------
    decision_tree : a fitted tree
        One of ours, or one of scikit-learn's.
    feature_names, class_names : lists of str, default=None
        Names to use in place of those that the tree was fitted with.
    max_depth : int or None, default=10
        Tests below this depth are summarised.
    spacing, decimals : int, default=3 and 2
        The width of an indent, and the digits after the point.
    show_weights : bool, default=False
        Whether a leaf shows the weight of each class.

    Examples
    --------
    >>> from chalklearn.tree import DecisionTreeClassifier, export_text
    >>> print(export_text(DecisionTreeClassifier().fit([[1], [2]], ["low", "high"])), end="")
    |--- feature_0 <= 1.50
    |   |--- class: low
    |--- feature_0 >  1.50
    |   |--- class: high
    """
    model = readable_model("export_text", decision_tree, max_depth)
    check_argument("export_text", "spacing", spacing, allowed.COUNT)
    check_argument("export_text", "decimals", decimals, allowed.COUNT_OR_ZERO)
    words = Wording(model, feature_names, "feature_{}", f"{{:.{decimals}f}}".format, "> ")
    labels = class_labels(model, class_names) if is_classifier(model) else None
    tree, heights, lines = model.tree_, _heights(model.tree_), []
    pending: list[tuple[int, int, str]] = [(0, 0, "")]
    while pending:
        node, depth, condition = pending.pop()
        if depth:
            lines.append((depth - 1, condition))
        if heights[node] == 1:
            lines.append((depth, _leaf(tree, node, labels, words, show_weights)))
        elif max_depth is not None and depth > max_depth:
            lines.append((depth, f"truncated branch of depth {heights[node]}"))
        else:
            branches = zip(tree.children_of(node), conditions_at(tree, node), strict=True)
            pending += reversed([(child, depth + 1, words(x)) for child, x in branches])
    indent, connector = "|" + " " * spacing, "|" + "-" * spacing
    return "".join(f"{indent * depth}{connector} {text}\n" for depth, text in lines)


def _heights(tree: Tree) -> Indices:
    heights = np.ones(tree.node_count, np.int64)
    for node in range(tree.node_count - 1, 0, -1):
        heights[tree.parents[node]] = max(heights[tree.parents[node]], heights[node] + 1)
    return heights


def _leaf(tree: Tree, node: int, labels: Any, words: Wording, show_weights: bool) -> str:
    def listed(numbers: Vector) -> str:
        return f"[{', '.join(map(words.number, numbers))}]"

    if labels is None:
        return f"value: {listed(tree.value[node, :, 0])}"
    outputs = []
    for names, shares in zip(labels, tree.value[node], strict=True):
        weights = listed(shares[: len(names)] * tree.weighted_n_node_samples[node])
        label = f"class: {names[shares.argmax()]}"
        outputs.append(f"weights: {weights} {label}" if show_weights else label)
    return "; ".join(outputs)
