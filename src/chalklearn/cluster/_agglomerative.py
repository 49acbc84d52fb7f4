"""Agglomerative clustering (Li Hang, Algorithm 14.1).

1. Compute the distance d_ij between every two of the n rows.
2. Make n clusters of one row each.
3. Merge the two clusters that are nearest by the linkage.
4. Compute the distances from the new cluster to the others. Unless one cluster is left, go to 3.

The merges form a tree, the dendrogram. Undoing the last k - 1 of them leaves k clusters.

The linkages, and step 4's formulas, are in `_linkages.py`. Taken literally, step 3 searches all n²
pairs for each merge. `_hierarchy` finds the same merges with far fewer searches, and computes step
1's distances only as it needs them.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_memory

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_table
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import COUNT, NOT_NEGATIVE, keep_parameters
from chalklearn._core.sklearn_private import HasMethods, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Indices, Matrix, Table
from chalklearn.cluster._hierarchy.chain import NearestNeighborChain
from chalklearn.cluster._hierarchy.connectivity import components_of, edges_of, with_bridges
from chalklearn.cluster._hierarchy.constrained import ConstrainedClusters, ShortestEdges
from chalklearn.cluster._hierarchy.dendrogram import (
    Dendrogram,
    labels_under,
    top_nodes,
    unmerged_nodes,
)
from chalklearn.cluster._hierarchy.metrics import METRIC_NAMES, Distances, distances_of
from chalklearn.cluster._hierarchy.reciprocal import ReciprocalNeighbors
from chalklearn.cluster._hierarchy.spanning_tree import spanning_tree
from chalklearn.cluster._linkages import LINKAGES, SINGLE, WARD

_MOST_ROWS_IN_WARD_TABLE = 2048  # 16 MiB. The table breaks ties as scikit-learn does.
# For these metrics scikit-learn's single linkage lists the lesser child first, as the others do.
_WITH_SORTED_CHILDREN = "precomputed", "cosine", "correlation", "sqeuclidean", "yule"


def agglomerate(
    X: Matrix, metric: Any, linkage: int, edges: Indices | None, n_merges: int
) -> Dendrogram:
    """Return the tree of merges. With `edges`, only clusters that one of them joins may merge."""
    d = distances_of(X, metric, by_pairs=edges is not None)  # Step 1
    clusters = single_rows(d, metric, linkage, edges, n_merges)  # Step 2
    while clusters.n_merges < n_merges:
        clusters.merge_nearest()  # Steps 3 and 4
    return _in_units_of_x(clusters.dendrogram(), d.unit)


class Clusters(Protocol):
    """The clusters so far, kept in a way that makes the nearest two quick to find."""

    n_merges: int

    def merge_nearest(self) -> None:
        """Repeat steps 3 and 4 for a moment."""

    def dendrogram(self) -> Dendrogram:
        """Return the merges in the book's order."""


def single_rows(
    d: Distances, metric: Any, linkage: int, edges: Indices | None, n_merges: int
) -> Clusters:
    """Step 2: return n clusters, in the form that suits the linkage."""
    if edges is not None:
        edges = with_bridges(edges, components_of(edges, d.n), d)
        if linkage == SINGLE:
            return ShortestEdges(d, edges)
        return ConstrainedClusters(d, linkage, edges, n_merges)
    if linkage == SINGLE:
        return spanning_tree(d, not callable(metric) and metric not in _WITH_SORTED_CHILDREN)
    if linkage == WARD and d.n > _MOST_ROWS_IN_WARD_TABLE:
        return ReciprocalNeighbors(d.X)
    return NearestNeighborChain(d, linkage)


def _in_units_of_x(tree: Dendrogram, unit: float) -> Dendrogram:
    with np.errstate(over="ignore", invalid="ignore"):
        heights = tree.heights * unit
    if not np.isfinite(heights).all() or unit == 0:
        raise ValueError("The distances between clusters do not fit in float64. Rescale X.")
    return Dendrogram(tree.children, heights)


class AgglomerativeClustering(SnapshotMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Builds a tree of clusters by merging the nearest two, again and again, and then cuts it.

    Ward's and single linkage take memory in proportion to X. Complete and average linkage keep
    4 n² bytes of distances for n rows, unless there is a `connectivity`.

    Parameters
    ----------
    n_clusters : int or None, default 2
        The number of clusters that the cut leaves. Give None with a `distance_threshold`.
    metric : str or callable, default "euclidean"
        The distance between rows: "euclidean" or "l2", which Ward's linkage requires, "manhattan",
        "cosine", or another of SciPy's names. With "precomputed", X is a square table of distances,
        and the part above its diagonal is used. A callable takes X and returns such a table, or
        with a `connectivity` takes two rows and returns their distance.
    memory : str or joblib.Memory, optional
        A folder in which to cache the tree, so that another cut of the same data reuses it.
    connectivity : array, sparse matrix or callable, optional
        An n x n matrix whose nonzero entries join rows, or a function that makes one from X. Two
        clusters may merge only if some of their rows are joined. If the graph falls into pieces,
        the nearest rows of every two pieces are joined too, with a warning.
    compute_full_tree : "auto" or bool, default "auto"
        With False and a `connectivity`, merging stops at `n_clusters`. "auto" stops there only if
        `n_clusters` is at least 100, and at least 2% of the rows.
    linkage : {"ward", "complete", "average", "single"}, default "ward"
        The distance between clusters: one that grows with the sum of squares that their merge
        adds, or the greatest, mean or least distance between their rows.
    distance_threshold : float, optional
        Undo as many merges as were made at this distance or more, in place of `n_clusters`.
    compute_distances : bool, default False
        Whether to set `distances_` even without a `distance_threshold`. It costs nothing.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, numbered from 0.
    n_clusters_ : int
    children_ : array of shape (n_merges, 2)
        The two nodes of each merge. The rows are the nodes below `n_leaves_`, and merge m makes
        the node `n_leaves_ + m`.
    distances_ : array of shape (n_merges,)
        The distance between those two nodes, if `compute_distances` or `distance_threshold` is set.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The number of pieces of the `connectivity` graph, or 1 if there is none.
    n_features_in_ : int
    feature_names_in_ : array of str
        Set if X had names for its columns.

    Examples
    --------
    >>> from chalklearn.cluster import AgglomerativeClustering
    >>> X = [[0], [1], [4], [10], [12]]
    >>> model = AgglomerativeClustering(linkage="average", compute_distances=True).fit(X)
    >>> model.labels_.tolist()
    [0, 0, 0, 1, 1]
    >>> model.children_.tolist()
    [[0, 1], [3, 4], [2, 5], [6, 7]]
    >>> model.distances_.round(2).tolist()
    [1.0, 2.0, 3.5, 9.33]

    References
    ----------
    Li Hang, *Statistical Learning Methods*, second edition, chapter 14.

    J. H. Ward (1963), "Hierarchical grouping to optimize an objective function".

    G. N. Lance and W. T. Williams (1967), "A general theory of classificatory sorting strategies".

    D. Müllner (2011), "Modern hierarchical, agglomerative clustering algorithms".
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [COUNT, None],
        "metric": [StrOptions(METRIC_NAMES), callable],
        "memory": [str, HasMethods("cache"), None],
        "connectivity": ["array-like", "sparse matrix", callable, None],
        "compute_full_tree": [StrOptions({"auto"}), "boolean"],
        "linkage": [StrOptions(set(LINKAGES))],
        "distance_threshold": [NOT_NEGATIVE, None],
        "compute_distances": ["boolean"],
    }

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str | Callable[..., Any] = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: None = None) -> Self:
        """Build the tree of X's rows, and cut it. y is ignored."""
        with fitting(self) as attempt:
            attempt.start_afresh()
            self._check_settings()
            X = self._checked(X)
            n, edges = len(X), self._edges(X)
            stops_early = edges is not None and self._stops_early(n)
            n_merges = n - int(self.n_clusters) if stops_early else n - 1
            tree = self._builder()(X, self.metric, LINKAGES[self.linkage], edges, n_merges)
            self.n_leaves_, self.children_, self._heights = n, tree.children, tree.heights
            if self.compute_distances or self.distance_threshold is not None:
                self.distances_ = self._heights.copy()
            self._cut(stops_early)
        return self

    def fit_predict(self, X: Table, y: None = None) -> Indices:
        """Build the tree of X's rows, and return `labels_`. y is ignored."""
        with fitting(self):  # so that the labels are this fit's, even if another thread refits
            return self.fit(X).labels_

    def _builder(self) -> Callable[..., Dendrogram]:
        return agglomerate if self.memory is None else check_memory(self.memory).cache(agglomerate)

    def _cut(self, stops_early: bool) -> None:
        n, children, k = self.n_leaves_, self.children_, self.n_clusters
        if k is None:
            k = int(np.count_nonzero(self._heights >= self.distance_threshold)) + 1
        nodes = unmerged_nodes(n, children[: n - k]) if stops_early else top_nodes(children, k)
        self.n_clusters_, self.labels_ = k, labels_under(n, children, nodes)

    def _stops_early(self, n: int) -> bool:
        if self.compute_full_tree == "auto":
            return self.n_clusters is not None and self.n_clusters >= max(100, 0.02 * n)
        return not self.compute_full_tree

    def _check_settings(self) -> None:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold says where to cut the tree. "
                "Give that one, and set the other to None."
            )
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("compute_full_tree must be True or 'auto' with a distance_threshold.")
        if self.linkage == "ward" and self.metric not in ("euclidean", "l2"):
            raise ValueError(
                f"Ward's linkage is defined only for Euclidean distances, and metric is "
                f"{self.metric!r}. Choose another linkage, such as 'average'."
            )

    def _checked(self, X: Table) -> Matrix:
        if sparse.issparse(X):
            raise TypeError("AgglomerativeClustering does not take a sparse X. Pass X.toarray().")
        rows: Matrix = np.asarray(check_table(self, X, reset=True), np.float64)
        if len(rows) < 2:
            raise ValueError("X has 1 sample, and a merge needs two. Give more rows.")
        if self.n_clusters is not None and self.n_clusters > len(rows):
            raise ValueError(
                f"n_clusters is {self.n_clusters:,}, and X has only {len(rows):,} rows. There "
                "cannot be more clusters than samples."
            )
        if isinstance(self.metric, str) and self.metric != "precomputed" and _is_distances(rows):
            warn("X looks like a table of distances. If it is one, set metric='precomputed'.")
        return rows

    def _edges(self, X: Matrix) -> Indices | None:
        """Return the edges of the connectivity graph, if there is one, and count its components."""
        self.n_connected_components_ = 1
        if (connectivity := self.connectivity) is None:
            return None
        edges = edges_of(connectivity(X) if callable(connectivity) else connectivity, len(X))
        self.n_connected_components_ = k = int(components_of(edges, len(X)).max()) + 1
        if k > 1:
            warn(
                f"the number of connected components of the connectivity matrix is {k}, so the "
                "nearest rows of every two are joined. To avoid that, give rows more neighbours."
            )
        return edges


def _is_distances(X: Matrix) -> bool:
    is_hollow = len(X) == X.shape[1] > 2 and not X.diagonal().any()
    return bool(is_hollow and X.min() >= 0 and X.any() and np.allclose(X, X.T))
