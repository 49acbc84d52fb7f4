"""What the three neighbour estimators share: the metric, the index and the queries."""

import math
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_not_negative, check_table
from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Checked, Indices, Table, Vector
from chalklearn.neighbors._heap import Found
from chalklearn.neighbors._index import POWERS, Index, Metric

_POWER = Interval(Real, 0, math.inf, closed="right")
_NAME_OF_POWER = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_TABULATED = {
    *("braycurtis", "canberra", "correlation", "dice", "hamming", "haversine", "jaccard"),
    *("mahalanobis", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule"),
}

PARAMETERS = """\
n_neighbors : int, default=5
        How many neighbours a query gets, unless it asks for another number.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        Either tree means a k-d tree, where the data and metric allow one. All give the same answer.
    leaf_size : int, default=30
        Rows in a leaf of the tree. It affects only speed.
    metric : str or callable, default="minkowski"
        "minkowski", "euclidean", "sqeuclidean", "manhattan", "chebyshev" and "cosine" are compiled.
        With "precomputed", X holds each query's distances to the training rows. A function of two
        rows, or another of SciPy's names, is tabulated block by block.
    p : float, default=2
        The power of the Minkowski distance (Σ |q - x| ** p) ** (1 / p).
    metric_params : dict or None, default=None
        Further arguments of the metric, such as Minkowski's column weights `w`, or for
        "mahalanobis" the covariance `V` or its inverse `VI`.
    n_jobs : int or None, default=None
        The most threads to use; None takes all that are allowed."""

ATTRIBUTES = """\
effective_metric_, effective_metric_params_ : str or callable, and dict
        The metric in use: "euclidean", for example, for "minkowski" with p=2.
    n_samples_fit_, n_features_in_ : int
        Rows and columns of the training table.
    feature_names_in_ : array of str
        The columns' names, if X had them."""


class BaseNeighbors(SnapshotMixin, MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    """Exact search. Distances are float64, and of two at one distance the earlier row is nearer."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [allowed.COUNT, None],
        "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
        "leaf_size": [allowed.COUNT],
        "metric": [StrOptions({"minkowski", "p", "precomputed", *POWERS, *_TABULATED}), callable],
        "p": [_POWER, None],
        "metric_params": [dict, None],
        "n_jobs": allowed.N_JOBS,
    }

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
        found = self._nearest(X, n_neighbors)
        return (found.distances, found.rows) if return_distance else found.rows

    def kneighbors_graph(
        self, X: Table | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """Return a CSR matrix from queries to neighbours, of ones or with mode="distance" those."""
        distances, rows = self._nearest(X, n_neighbors)
        return self._graph(distances.ravel(), rows.ravel(), np.full(len(rows), rows.shape[1]), mode)

    def _build(self, X: Checked) -> None:
        metric = self._metric()
        if metric.name == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"Precomputed distances must be square, and X is {X.shape}.")
            check_not_negative(X, "a table of distances")
        self._index = Index(X, metric, self.algorithm, int(self.leaf_size), self.n_jobs)
        self.effective_metric_, self.effective_metric_params_ = metric
        self.n_samples_fit_ = X.shape[0]

    def _metric(self) -> Metric:
        extra = dict(self.metric_params or {})
        if self.metric in ("minkowski", "p"):
            if "p" in extra and self.p is not None:
                warn("p is given in metric_params too, and that one is used.", SyntaxWarning)
            p, w = extra.pop("p", self.p), extra.pop("w", None)
            check_argument(type(self).__name__, "p", p, _POWER)
            is_named = w is None and p in _NAME_OF_POWER
            metric = (
                Metric(_NAME_OF_POWER[p], {}) if is_named else Metric("minkowski", {"p": p, "w": w})
            )
        elif callable(self.metric) or self.metric in _TABULATED:
            return Metric(self.metric, extra)
        else:
            metric = Metric(self.metric, {})
        if extra:
            raise ValueError(f"metric={self.metric!r} has no use for metric_params {list(extra)}.")
        return metric

    def _queries(self, X: Table | None) -> Checked | None:
        if not hasattr(self, "_index"):
            check_is_fitted(self, "_index")
        if X is None:
            return None
        Q = check_table(self, X, reset=False)
        if self._index.metric.name == "precomputed":
            check_not_negative(Q, "a table of distances")
        return Q

    def _nearest(self, X: Table | None, n_neighbors: int | None = None) -> Found:
        Q = self._queries(X)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_argument(type(self).__name__, "n_neighbors", k, allowed.COUNT)
        available = self._index.n_rows - (Q is None)
        if k > available:
            raise ValueError(
                f"n_neighbors={k} exceeds the {available} rows that a query can have as neighbours "
                f"(n_samples = {self._index.n_rows}). Ask for fewer."
            )
        found = self._index.nearest(Q, int(k), self.n_jobs)
        if np.isinf(farthest := found.distances[:, -1]).any():
            is_given = self._index.metric.name == "precomputed"
            cause = "the sparse table stores too few" if is_given else "they overflow: scale X"
            raise ValueError(f"Query {farthest.argmax()} lacks {k} finite distances, as {cause}.")
        return found

    def _graph(self, distances: Vector, rows: Indices, counts: Indices, mode: str) -> Any:
        check_argument(type(self).__name__, "mode", mode, StrOptions({"connectivity", "distance"}))
        values = distances if mode == "distance" else np.ones(len(rows))
        starts = np.concatenate([[0], np.cumsum(counts)])
        shape = len(counts), self._index.n_rows
        # A matrix narrows its indices to 32 bits, which scikit-learn's estimators need.
        return as_configured_csr(sparse.csr_matrix((values, rows, starts), shape))
