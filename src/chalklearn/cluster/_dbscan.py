"""DBSCAN: clusters as regions of high density (Ester, Kriegel, Sander and Xu, 1996).

The ε-neighbourhood N(p) of a row p is the set of rows within a distance ε of it, p included.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_array

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_table, check_weights, refuse_masked, refuse_no_weight
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Indices, Table, Vector
from chalklearn.cluster._neighborhoods import Neighborhoods
from chalklearn.cluster._neighborhoods.choice import neighborhoods_of
from chalklearn.neighbors._support.radius import METRIC_NAMES, Metric, effective_metric

NOISE = -1


def density_clusters(
    N: Neighborhoods, min_samples: int, weights: Vector | None
) -> tuple[Array, Indices]:
    """Return whether each row is a core point, and its cluster.

    1. A row p is a core point if |N(p)| >= MinPts. With weights, |N(p)| is their sum.
    2. A core point reaches the rows in N(p), and all that the core points among those reach. The
       core points that reach one another form a cluster. Number the clusters by their first rows.
    3. Any other row that a core point reaches is a border point, and joins the first such cluster.
    4. The remaining rows are noise.
    """
    can_stop_early = weights is None or weights.min() >= 0
    sizes = N.sizes(weights, enough=float(min_samples) if can_stop_early else math.inf)
    is_core = sizes >= min_samples  # Step 1

    first_rows = N.components(is_core)  # Step 2
    is_first = is_core & (first_rows == np.arange(len(is_core)))
    numbers = np.cumsum(is_first) - 1
    labels = np.where(is_core, numbers[first_rows], NOISE)  # Step 4, unless step 3 finds otherwise

    return is_core, N.least_label(labels, is_asked=~is_core)  # Step 3


@with_sections()
class DBSCAN(SnapshotMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Finds clusters of any shape as dense regions, and marks the rows between them as noise.

    Memory grows with the number of rows, however many neighbours each has.

    Parameters
    ----------
    eps : float, default=0.5
        The radius ε of a row's neighbourhood, in the units of the metric.
    min_samples : int, default=5
        How many rows, or how much weight, a core point has within `eps`. It counts itself.
    metric : str or callable, default="euclidean"
        Any metric of `NearestNeighbors`. "haversine" takes latitudes and longitudes in radians.
        With "precomputed", X holds the distances, and if it is sparse only its entries can be near.
    metric_params : dict or None, default=None
        Further arguments of the metric, such as the covariance `V` for "mahalanobis".
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        Either tree means a k-d tree, where the data and metric allow one. "auto" takes it for up
        to 15 columns, unless a sample shows that it would skip few pairs.
    leaf_size : int, default=30
        Changes nothing, since a leaf holds as many rows as one machine word has bits.
    p : float or None, default=None
        The power for metric="minkowski". None means 2.
    {n_jobs}

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Each row's cluster, or -1 for noise. Clusters are numbered by their first core points.
    core_sample_indices_ : array of shape (n_core,)
        The numbers of the rows that are core points, in order.
    components_ : array or sparse matrix of shape (n_core, n_features_in_)
        A copy of those rows.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : array of str
        The columns' names, if X had them.

    References
    ----------
    M. Ester, H.-P. Kriegel, J. Sander and X. Xu (1996). A density-based algorithm for discovering
    clusters in large spatial databases with noise. Proceedings of KDD-96, 226-231.

    Examples
    --------
    >>> from chalklearn.cluster import DBSCAN
    >>> X = [[0], [1], [2], [3], [10], [20], [21], [22]]
    >>> model = DBSCAN(eps=1, min_samples=3).fit(X)
    >>> model.labels_.tolist(), model.core_sample_indices_.tolist()
    ([0, 0, 0, 0, -1, 1, 1, 1], [1, 2, 6])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "eps": [allowed.POSITIVE],
        "min_samples": [allowed.COUNT],
        "metric": [StrOptions(METRIC_NAMES | {"nan_euclidean"}), callable],
        "metric_params": [dict, None],
        "algorithm": [StrOptions({"auto", "ball_tree", "kd_tree", "brute"})],
        "leaf_size": [allowed.COUNT],
        "p": [allowed.NOT_NEGATIVE, None],
        "n_jobs": allowed.N_JOBS,
    }

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def fit(self, X: Table, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. `y` is there for pipelines, and not used.

        A row's weight counts towards `min_samples`. A negative one counts against it.
        """
        with fitting(self):
            rows = check_table(self, X, reset=True)
            self._weights = _check_signed_weights(sample_weight, rows.shape[0])
            N = self._neighborhoods(rows, self._metric())
            is_core, self.labels_ = density_clusters(N, self.min_samples, self._weights)
            self.core_sample_indices_ = np.flatnonzero(is_core)
            self.components_ = _in_type_of(X, rows[self.core_sample_indices_])
        return self

    def fit_predict(
        self, X: Table, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indices:
        """Cluster the rows of X, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def _metric(self) -> Metric:
        name = "euclidean" if self.metric == "nan_euclidean" else self.metric  # X has no NaN
        p = 2 if self.p is None and "p" not in (self.metric_params or {}) else self.p
        return effective_metric(name, p, self.metric_params, type(self).__name__)

    def _neighborhoods(self, X: Checked, metric: Metric) -> Neighborhoods:
        return neighborhoods_of(X, float(self.eps), metric, self.algorithm, self.n_jobs)


def dbscan(
    X: Table,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: str | Callable[..., float] = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[Indices, Indices]:
    """Return `core_sample_indices_` and `labels_` of a `DBSCAN` with these parameters.

    Examples
    --------
    >>> from chalklearn.cluster import dbscan
    >>> dbscan([[0], [1], [2], [9]], eps=1, min_samples=3)[1].tolist()
    [0, 0, 0, -1]
    """
    metrics = {"metric": metric, "metric_params": metric_params, "p": p}
    search = {"algorithm": algorithm, "leaf_size": leaf_size, "n_jobs": n_jobs}
    model = DBSCAN(eps).set_params(min_samples=min_samples, **metrics, **search)
    model.fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_


def _check_signed_weights(weights: ArrayLike | None, n_rows: int) -> Vector | None:
    """Check weights as other estimators do, except that they may be negative."""
    if weights is None:
        return None
    refuse_masked(weights, "sample_weight")
    values = np.full(n_rows, weights) if np.isscalar(weights) else weights
    options = {"ensure_2d": False, "dtype": np.float64, "copy": True}
    signed: Vector = check_array(values, input_name="sample_weight", **options)
    refuse_no_weight(check_weights(np.abs(signed), n_rows, "sample_weight"))
    return signed


def _in_type_of(X: Table, rows: Checked) -> Checked:
    """Return some of X's checked rows with X's own sparse interface and integer type."""
    X = np.asarray(X) if isinstance(X, list | tuple) else X
    dtypes = list(X.dtypes) if isinstance(X, pd.DataFrame) else [getattr(X, "dtype", None)]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biu" for dtype in dtypes):
        rows = rows.astype(np.result_type(*set(dtypes)))
    return sparse.csr_matrix(rows) if isinstance(X, sparse.spmatrix) else rows
