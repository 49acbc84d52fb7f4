"""Search in a table of distances: the user's own, or one that scikit-learn computes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from chalklearn._core.checks import check_numbers
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import working_bytes
from chalklearn._core.types import Checked, Indices, Vector
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn.neighbors._search.heap import Neighbors, keep_if_nearer
from chalklearn.neighbors._search.pairs import Pairs, as_marks

_ENTRIES_PER_BLOCK = 2**20


class DistanceTable:
    """Finds neighbours by any metric that scikit-learn can tabulate, or by "precomputed" ones."""

    def __init__(self, X: Checked, metric: Any, parameters: dict[str, Any]) -> None:
        self.metric, self.parameters = metric, parameters
        if metric == "mahalanobis" and "V" in parameters:
            self.parameters = _with_inverse(X.shape[1], **parameters)
        self.X = X if metric == "precomputed" else X.copy()
        self.row_numbers = np.arange(X.shape[0])

    def search(self, Q: Checked, heaps: Neighbors) -> None:
        """Fill each query's heap with its nearest rows."""
        _scan_table(as_rows(self._tabulate(Q)), heaps)

    def within(self, Q: Checked, radii: Vector) -> Iterator[tuple[slice, Pairs]]:
        """Yield all the queries as one run, with the rows that are within each query's radius."""
        table = self._tabulate(Q)
        if sparse.issparse(table):
            queries = np.repeat(np.arange(len(radii)), np.diff(table.indptr))
            stored = Pairs(queries, table.indices.astype(np.int64), table.data.astype(np.float64))
            pairs = stored.where(stored.distances <= radii[queries])
        else:
            entries = np.flatnonzero(table <= radii[:, None])
            pairs = Pairs(*np.divmod(entries, table.shape[1]), table.take(entries).astype(float))
        yield slice(0, len(radii)), pairs

    def mark_within(self, Q: Checked, radii: Vector, first: int) -> Indices:
        """Mark the rows within each query's radius, as `LinearScan.mark_within` does."""
        is_near = np.zeros((len(radii), len(self.row_numbers)), bool)
        is_near[:, first:] = self._tabulate(Q, first) <= radii[:, None]
        return as_marks(is_near)

    def queries_per_block(self) -> int:
        return max(int(min(_ENTRIES_PER_BLOCK, working_bytes() / 8) / len(self.row_numbers)), 1)

    def _tabulate(self, Q: Checked, first: int = 0) -> Checked:
        """Return the distances from each query to the rows from `first` on."""
        if self.metric == "precomputed":
            return Q[:, first:] if first else Q
        X = self.X[first:] if first else self.X
        table = pairwise_distances(Q, X, metric=self.metric, **self.parameters)
        if not (table >= 0).all():
            raise ValueError(f"metric={self.metric!r} gives NaN or negative distances on this X.")
        return np.ascontiguousarray(table, np.float64)


def _with_inverse(n_columns: int, V: Any, VI: Any = None, **others: Any) -> dict[str, Any]:
    """Replace the covariance V by its inverse VI, unless that is given too."""
    if VI is None and V is not None:
        V = check_numbers(np.atleast_2d(V), (n_columns,) * 2, np.float64, "metric_params['V']")
        units = np.sqrt(np.where(V.diagonal() > 0, V.diagonal(), 1))
        correlations = V / units / units[:, None]  # so that rank does not depend on units
        eigenvalues = np.linalg.eigvalsh(correlations + correlations.T)
        if eigenvalues[0] <= n_columns * np.finfo(np.float64).eps * eigenvalues[-1]:
            raise ValueError(
                "metric_params['V'] is not positive definite, as when a column is constant or a "
                "sum of others. Drop such columns, or pass VI=np.linalg.pinv(V) in its place."
            )
        VI = np.linalg.inv(correlations) / units / units[:, None]
    return others if VI is None else {**others, "VI": VI}


@kernel
def _scan_table(table: Rows, heaps: Neighbors) -> None:
    """Keep the least entries of each row. A sparse table's missing entries are not zeros."""
    for i in range(len(heaps.rows)):
        distances, rows = heaps.distances[i], heaps.rows[i]
        if table.is_sparse:
            for p in range(table.spans[i, 0], table.spans[i, 1]):
                keep_if_nearer(distances, rows, np.float64(table.values[p]), int(table.columns[p]))
        else:
            for j in range(table.dense.shape[1]):
                keep_if_nearer(distances, rows, np.float64(table.dense[i, j]), j)
