"""The tree of an agglomerative clustering, with each merge drawn at its height."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from chalklearn._canvas import GREY, add_legend, axes_for, colours, label, legend_marker
from chalklearn._core.parameters import COUNT, check_argument
from chalklearn._core.snapshots import snapshot
from chalklearn.cluster._support.hierarchy_state import FittedTree, fitted_tree

_MOST_NAMES = 100
_BLACK = (0, 0, 0, 1)


def dendrogram(
    model: Any,
    labels: Sequence[Any] | None = None,
    *,
    max_leaves: int | None = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw the merges of a fitted `AgglomerativeClustering`, or of a pipeline that ends in one.

    Each cluster has a colour, and the merges that the cut undoes are black. Only the last merges
    are drawn, down to `max_leaves` branches; None draws all. A branch of one row is named by
    `labels`, which has a name for each training row, or else by its number. Others give their size.
    """
    check_argument("dendrogram", "max_leaves", max_leaves, COUNT, None)
    with snapshot(model[-1] if hasattr(model, "steps") else model) as fitted:
        tree, linkage = fitted_tree(fitted), fitted.linkage
    n = tree.n_rows
    if len(tree.children) < n - 1:
        raise ValueError("This model stopped short of a whole tree. Set compute_full_tree=True.")
    names = list(range(n) if labels is None else labels)
    if len(names) != n:
        raise ValueError(f"labels has {len(names):,} names, and the model has {n:,} rows.")
    first_merge = max(n - max(max_leaves or n, 2), 0)
    leaves = _leaves_in_order(tree, first_merge)
    ax, palette = axes_for(ax), np.vstack([colours(tree.clusters.max() + 1), _BLACK])
    branches, nodes = _branches(tree, first_merge, leaves)
    ax.add_collection(LineCollection(branches, colors=palette[tree.clusters[nodes]]))
    _draw_cut(ax, tree)
    texts = [label(names[x], 20) if x < n else f"({tree.sizes[x]:,})" for x in leaves]
    texts = texts if len(texts) <= _MOST_NAMES else []
    ax.set_xticks(range(len(texts)), texts, rotation=90, fontsize="x-small")
    ax.autoscale_view()
    ax.set(xlim=(-1, len(leaves)), ylim=(min(tree.heights.min(), 0), None))
    ax.set(xlabel="row, or (number of rows)", ylabel=f"distance by {linkage} linkage")
    shown = np.unique(tree.clusters[nodes][tree.clusters[nodes] >= 0])
    keys = [legend_marker(palette[k], "s") for k in shown]
    if keys:
        add_legend(
            ax, keys, [f"cluster {k}" for k in shown], loc="upper left", bbox_to_anchor=(1, 1)
        )
    return ax


def _leaves_in_order(tree: FittedTree, first_merge: int) -> list[int]:
    """Return the nodes at which the drawn tree ends, from left to right."""
    leaves, stack = [], [2 * tree.n_rows - 2]
    while stack:
        node = stack.pop()
        if node < tree.n_rows + first_merge:
            leaves.append(node)
        else:
            stack += tree.children[node - tree.n_rows, ::-1].tolist()
    return leaves


def _branches(tree: FittedTree, first_merge: int, leaves: list[int]) -> tuple[list[Any], list[int]]:
    """Return a line up from each node and across to its parent, and those nodes."""
    points = {node: (float(x), 0.0) for x, node in enumerate(leaves)}
    branches, nodes = [], []
    for m in range(first_merge, len(tree.children)):
        pair, height = tree.children[m].tolist(), tree.heights[m]
        parent = points[tree.n_rows + m] = (points[pair[0]][0] + points[pair[1]][0]) / 2, height
        branches += [[points[node], (points[node][0], height), parent] for node in pair]
        nodes += pair
    return branches, nodes


def _draw_cut(ax: Axes, tree: FittedTree) -> None:
    """Draw a level line between the merges that are kept and those that are undone, if one fits."""
    is_undone = tree.clusters[tree.n_rows :] < 0
    below, above = tree.heights[~is_undone].max(initial=0), tree.heights[is_undone]
    if len(above) and below <= above.min():
        ax.axhline(below / 2 + above.min() / 2, color=GREY, linestyle="--", linewidth=0.8)
