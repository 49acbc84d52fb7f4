"""Choosing how to find the neighbourhoods. Some metrics are Minkowski's in other coordinates."""

import math
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse

from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_not_negative, check_numbers
from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Checked, Matrix
from chalklearn._numerics.distances import COSINE
from chalklearn._numerics.pairwise import divide_rows, largest_entry, power_of_two_near
from chalklearn.cluster._neighborhoods import Neighborhoods
from chalklearn.cluster._neighborhoods.scan import ScanNeighborhoods
from chalklearn.cluster._neighborhoods.table import TableNeighborhoods
from chalklearn.cluster._neighborhoods.tree import TreeNeighborhoods
from chalklearn.neighbors._support.radius import (
    DistanceTable,
    LinearScan,
    Metric,
    check_distance_table,
)

_MAX_TREE_COLUMNS = 15
_MIN_SCAN_COLUMNS, _MIN_SCAN_ROWS = 6, 512
_MAX_SHARE_COMPARED, _MANY_NEIGHBORS = 0.2, 200
_KNOWN = {"p", "w", "V", "VI"}
_MAX_EXPONENT = 100  # of ten in ε^p, beyond which the rows are rescaled


def neighborhoods_of(
    X: Checked, eps: float, metric: Metric, algorithm: str, n_jobs: int | None
) -> Neighborhoods:
    """Return the ε-neighbourhoods of the rows of X."""
    if metric.name == "precomputed":
        check_distance_table(X)
        return TableNeighborhoods(X, eps, n_jobs)
    if metric.name == "haversine":
        chord = 2 * math.sin(eps / 2) if eps < math.pi else 3.0
        return _minkowski(_on_unit_sphere(X), 2.0, chord, chord * chord, algorithm, n_jobs)
    if metric.power() is None and not sparse.issparse(X):
        X, metric = _without_column_weights(X, with_covariance(X, metric))
    if (p := metric.power()) is None:
        return _scan(DistanceTable(X, *metric), eps, n_jobs)
    if p == COSINE:
        return _scan(LinearScan(metric.rescale_rows(X, 1), p), eps, n_jobs)
    if metric.name == "sqeuclidean":
        return _minkowski(X, p, math.sqrt(eps), eps, algorithm, n_jobs)
    X, eps = _in_safe_units(X, eps, p)
    limit = eps if p == math.inf else eps * eps if p == 2 else eps**p
    return _minkowski(X, p, eps, limit, algorithm, n_jobs)


def with_covariance(X: Checked, metric: Metric) -> Metric:
    """Without a `V`, the standardised and Mahalanobis distances take the covariance of X itself."""
    if metric.parameters or metric.name not in ("seuclidean", "mahalanobis") or sparse.issparse(X):
        return metric
    V = np.cov(X.T) if metric.name == "mahalanobis" else X.var(axis=0, ddof=1, dtype=np.float64)
    return Metric(metric.name, {"V": V})


def _minkowski(
    X: Checked, p: float, eps: float, limit: float, algorithm: str, n_jobs: int | None
) -> Neighborhoods:
    """Choose the tree or the scan. `limit` is ε^p."""
    is_narrow = X.shape[1] <= _MAX_TREE_COLUMNS
    if algorithm != "brute" and (is_narrow or (algorithm != "auto" and not sparse.issparse(X))):
        X = X.toarray() if sparse.issparse(X) else X
        tree = TreeNeighborhoods(X, p, limit, n_jobs)
        if algorithm != "auto" or p != 2 or not _is_scan_faster(tree):
            return tree
    return _scan(LinearScan(X, p), limit if p == 2 else eps, n_jobs, are_squared=p == 2)


def _is_scan_faster(tree: TreeNeighborhoods) -> bool:
    """The scan wins where the tree can skip few leaves, and few neighbours end no count early."""
    n_rows, n_columns = tree.tree.nodes.X.shape
    if n_columns < _MIN_SCAN_COLUMNS or n_rows < _MIN_SCAN_ROWS:
        return False
    share_compared, n_neighbors = tree.sample_work()
    return share_compared > _MAX_SHARE_COMPARED and n_neighbors < _MANY_NEIGHBORS


def _scan(
    method: LinearScan | DistanceTable, radius: float, n_jobs: int | None, **options: bool
) -> Neighborhoods:
    X, mark_within = method.X, partial(method.mark_within, **options)

    def mark(block: slice) -> Matrix:
        return mark_within(X[block], np.full(block.stop - block.start, radius), block.start)

    blocks = row_blocks(X.shape[0], X.shape[0] / 8, method.queries_per_block())
    return ScanNeighborhoods(mark, blocks, method.row_numbers, n_jobs)


def _in_safe_units(X: Checked, eps: float, p: float) -> tuple[Checked, float]:
    """Divide X and ε alike if ε^p could overflow or vanish. Other powers then do so harmlessly."""
    if p == math.inf or abs(p * math.log10(eps)) < _MAX_EXPONENT:
        return X, eps
    scale = power_of_two_near(eps) if p * math.log10(2) < _MAX_EXPONENT else eps
    if largest_entry(X) / 1e300 > scale:
        raise ValueError(f"eps={eps:g} is too small beside the values in X. Raise it.")
    return divide_rows(X, scale), eps / scale


def _without_column_weights(X: Matrix, metric: Metric) -> tuple[Matrix, Metric]:
    """Return rows whose plain Minkowski distances are X's by this metric, if there are such."""
    (name, given), d = metric, X.shape[1]
    if name not in ("minkowski", "seuclidean", "mahalanobis") or given.keys() - _KNOWN:
        return X, metric
    X, euclidean = X - X[0].astype(np.float64), Metric("euclidean", {})  # no offset is multiplied
    if name == "mahalanobis":
        table = DistanceTable(X[:1], name, given)
        VI = check_numbers(table.parameters.get("VI"), (d, d), float, "metric_params['VI']")
        with suppress(np.linalg.LinAlgError):  # a singular VI is left to the table of distances
            return X @ np.linalg.cholesky((VI + VI.T) / 2), euclidean
        return X, metric
    if name == "seuclidean":
        V = check_numbers(given.get("V"), (d,), float, "metric_params['V']")
        if V.min() <= 0:
            raise ValueError("metric='seuclidean' needs a positive variance in every column.")
        return X / np.sqrt(V), euclidean
    w = check_numbers(given["w"], (d,), float, "metric_params['w']")
    check_not_negative(w, "the weights of columns")
    return X * np.where(w > 0, w ** (1 / given["p"]), 0), Metric(name, given | {"w": None})


def _on_unit_sphere(X: Checked) -> Matrix:
    """Turn latitudes and longitudes into points, between which an arc θ has a chord 2 sin(θ/2)."""
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' takes two columns, latitude and longitude, and X has {X.shape[1]}."
        )
    if largest_entry(X) > 2 * math.pi + 1e-6:
        warn("metric='haversine' takes radians, and X seems to be in degrees. Use np.radians(X).")
    latitude, longitude = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64).T
    radius = np.cos(latitude)
    return np.c_[radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
