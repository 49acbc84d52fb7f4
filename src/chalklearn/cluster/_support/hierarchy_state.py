"""The tree of a fitted `AgglomerativeClustering`: its stored form, its check, and what it tells."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.checks import check_numbers
from chalklearn._core.types import Indices, Vector
from chalklearn._model_files._schema import State


class FittedTree(NamedTuple):
    n_rows: int
    children: Indices
    heights: Vector
    sizes: Indices  # the number of rows under each node
    clusters: Indices  # the label of each node's rows, or -1 if the cut divides them


def fitted_tree(model: Any) -> FittedTree:
    """Return the tree of our model, or of one of scikit-learn's that has `distances_`."""
    if not hasattr(model, "linkage"):
        raise TypeError(f"{type(model).__name__} has no dendrogram. Use AgglomerativeClustering.")
    check_is_fitted(model, "children_")
    heights = getattr(model, "_heights", getattr(model, "distances_", None))
    if heights is None:
        raise ValueError("This model kept no distances. Fit it with compute_distances=True.")
    n, m = int(model.n_leaves_), len(model.children_)
    labels = check_numbers(model.labels_, (n,), np.int64, "labels_")
    children = check_numbers(model.children_, (m, 2), np.int64, "children_")
    is_earlier = (children >= 0) & (children < n + np.arange(m)[:, None])
    if not is_earlier.all() or len(np.unique(children)) < children.size:
        raise ValueError("children_ is not a tree. Fit the model again.")
    sizes, clusters = [1] * n, labels.tolist()
    for left, right in children.tolist():
        sizes.append(sizes[left] + sizes[right])
        clusters.append(clusters[left] if clusters[left] == clusters[right] else -1)
    heights = check_numbers(heights, (m,), np.float64, "distances_")
    return FittedTree(n, children, heights, np.array(sizes), np.array(clusters))


# No kernel reads these fields, and `fitted_tree` checks them as they are used.
HIERARCHY_STATE = State(
    "labels_ n_clusters_ children_ distances_ n_leaves_ n_connected_components_ _heights"
)
