"""What the three neighbour estimators share: their parameters, their checks and `kneighbors`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_not_negative, check_table
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Checked, Indices, Table, Vector
from chalklearn.neighbors._index import Index
from chalklearn.neighbors._metrics import METRIC_NAMES, VALID_POWER, Metric, effective_metric

CONSTRAINTS: dict[str, Any] = {
    "n_neighbors": [allowed.COUNT, None],
    "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
    "leaf_size": [allowed.COUNT],
    "metric": [StrOptions(METRIC_NAMES), callable],
    "p": [VALID_POWER, None],
    "metric_params": [dict, None],
    "n_jobs": allowed.N_JOBS,
}

PARAMETERS = """\
n_neighbors : int, default=5
        The number k of neighbours to find, unless a call asks for another number.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        Either tree means a k-d tree, where the data and metric allow one. All give the same answer.
    leaf_size : int, default=30
        The most rows in a leaf of the tree. It affects only speed.
    metric : str or callable, default="minkowski"
        "minkowski", "euclidean", "sqeuclidean", "manhattan", "chebyshev" and "cosine" are compiled.
        With "precomputed", X holds each query's distances to the training rows. A function of two
        rows, or another of SciPy's names, is evaluated by scikit-learn, a block at a time.
    p : float, default=2
        The power of the Minkowski distance (Σ |q - x| ** p) ** (1 / p).
    metric_params : dict or None, default=None
        Further arguments of the metric, such as Minkowski's column weights `w`, or for
        "mahalanobis" the covariance `V` or its inverse `VI`.
    {n_jobs}"""

ATTRIBUTES = """\
effective_metric_, effective_metric_params_ : str or callable, and dict
        The metric in use: "euclidean", for example, for "minkowski" with p=2.
    n_samples_fit_, n_features_in_ : int
        The numbers of rows and columns in the training table.
    feature_names_in_ : array of str
        The columns' names, if X had them."""


class BaseNeighbors(SnapshotMixin, MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    """Exact search, in float64. If two rows are equally far, the earlier one counts as nearer."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def kneighbors(
        self, X: Table | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Return (distances, rows), each of shape (n_queries, n_neighbors), the nearest first.

        With no X, the queries are the training rows, and none counts as its own neighbour.
        """
        Q, k = self._check_queries(X), self._check_k(n_neighbors)
        distances, rows = self._index.k_nearest(Q, k, self.n_jobs)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Table | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return a CSR matrix from queries to neighbours, of ones or (by `mode`) of distances."""
        distances, rows = self.kneighbors(X, n_neighbors)
        counts = np.full(len(rows), rows.shape[1])
        return self._as_graph(distances.ravel(), rows.ravel(), counts, mode)

    def _metric(self) -> Metric:
        return effective_metric(self.metric, self.p, self.metric_params, type(self).__name__)

    def _store_index(self, index: Index) -> None:
        self._index = index
        self.effective_metric_, self.effective_metric_params_ = index.metric
        self.n_samples_fit_ = index.n_rows

    def _check_queries(self, X: Table | None) -> Checked | None:
        if not hasattr(self, "_index"):
            check_is_fitted(self, "_index")
        if X is None:
            return None
        Q = check_table(self, X, reset=False)
        if self._index.metric.name == "precomputed":
            check_not_negative(Q, "a table of distances")
        return Q

    def _check_k(self, n_neighbors: int | None) -> int:
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_argument(type(self).__name__, "n_neighbors", k, allowed.COUNT)
        return int(k)

    def _as_graph(self, distances: Vector, rows: Indices, counts: Indices, mode: str) -> Any:
        """Return the CSR matrix in which query i has the next counts[i] of these neighbours."""
        check_argument(type(self).__name__, "mode", mode, StrOptions({"connectivity", "distance"}))
        values = distances if mode == "distance" else np.ones(len(rows))
        starts = np.concatenate([[0], np.cumsum(counts)])
        shape = len(counts), self._index.n_rows
        # A matrix narrows its indices to 32 bits, which scikit-learn's estimators need.
        return as_configured_csr(sparse.csr_matrix((values, rows, starts), shape))
