"""Choosing how to find the neighbourhoods."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Checked, Indices
from chalklearn._numerics.distances import COSINE
from chalklearn.cluster._neighborhoods import Neighborhoods
from chalklearn.cluster._neighborhoods.coordinates import (
    in_safe_units,
    on_unit_sphere,
    with_covariance,
    without_column_weights,
)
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


def neighborhoods_of(
    X: Checked, eps: float, metric: Metric, algorithm: str, n_jobs: int | None
) -> Neighborhoods:
    """Return the ε-neighbourhoods of the rows of X."""
    if metric.name == "precomputed":
        check_distance_table(X)
        return TableNeighborhoods(X, eps, n_jobs)
    if metric.name == "haversine":
        chord = 2 * math.sin(eps / 2) if eps < math.pi else 3.0
        return _minkowski(on_unit_sphere(X), 2.0, chord, chord * chord, algorithm, n_jobs)
    if metric.power() is None and not sparse.issparse(X):
        X, metric = without_column_weights(X, with_covariance(X, metric))
    if (p := metric.power()) is None:
        return _scan(DistanceTable(X, *metric), eps, n_jobs)
    if p == COSINE:
        return _scan(LinearScan(metric.rescale_rows(X, 1), p), eps, n_jobs)
    if metric.name == "sqeuclidean":
        return _minkowski(X, p, math.sqrt(eps), eps, algorithm, n_jobs)
    X, eps = in_safe_units(X, eps, p)
    limit = eps if p == math.inf else eps * eps if p == 2 else eps**p
    return _minkowski(X, p, eps, limit, algorithm, n_jobs)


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
    method: LinearScan | DistanceTable, radius: float, n_jobs: int | None, **options: Any
) -> Neighborhoods:
    X = method.X

    def mark(block: slice) -> Indices:
        radii = np.full(block.stop - block.start, radius)
        return method.mark_within(X[block], radii, block.start, **options)

    blocks = row_blocks(X.shape[0], X.shape[0] / 8, method.queries_per_block())
    return ScanNeighborhoods(mark, blocks, method.row_numbers, n_jobs)
