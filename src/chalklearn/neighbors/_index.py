"""A searchable table: it reads the metric, picks a method, and feeds it blocks of queries."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.pairwise import in_unit, largest_entry, power_of_two_near
from chalklearn.neighbors._heap import Found
from chalklearn.neighbors._scan import COSINE, Scan
from chalklearn.neighbors._table import DistanceTable
from chalklearn.neighbors._tree import Tree

POWERS = {
    **dict.fromkeys(["euclidean", "l2", "sqeuclidean"], 2.0),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["chebyshev", "infinity"], math.inf),
    "cosine": COSINE,
}
# Multiplying the rows by c multiplies these metrics' distances by c ** degree.
_DEGREES = {
    **dict.fromkeys([*POWERS.keys() - {"cosine"}, "minkowski", "mahalanobis", "seuclidean"], 1),
    "correlation": 0,
}
_MOST_TREE_COLUMNS = 7
_FOUND_PER_BLOCK = 2**17  # neighbours: some tens of milliseconds in the heaps
_SAFE_SIZES = 1e-100, 1e100  # where squares and their sums neither overflow nor vanish
_LEAST_TO_SQUARE = math.sqrt(np.finfo(np.float64).tiny)


class Metric(NamedTuple):
    """A metric as `effective_metric_` and `effective_metric_params_` give it."""

    name: Any
    parameters: dict[str, Any]

    def power(self) -> float | None:
        """Return its p (or COSINE) if our own kernels compute it."""
        if self.name == "minkowski":
            return float(self.parameters["p"]) if self.parameters["w"] is None else None
        return POWERS.get(self.name) if isinstance(self.name, str) else None

    def degree(self) -> int | None:
        """Return its degree (before "sqeuclidean" is squared), if rows may be rescaled for it."""
        return _DEGREES.get(self.name) if isinstance(self.name, str) else None


class Index:
    """Holds a private copy of the rows, so that later changes to the user's do not reach it."""

    def __init__(
        self, X: Checked, metric: Metric, algorithm: str, leaf_size: int, n_jobs: int | None
    ) -> None:
        self.metric, self.unit, p = metric, 1.0, metric.power()
        size = 1.0 if metric.degree() is None else largest_entry(X)
        if not _SAFE_SIZES[0] < size < _SAFE_SIZES[1]:
            self.unit = power_of_two_near(size)
        suits_tree = (
            X.shape[1] <= _MOST_TREE_COLUMNS if algorithm == "auto" else algorithm != "brute"
        )
        is_tree = suits_tree and p in (1, 2, math.inf) and not sparse.issparse(X)
        self._arrange(self._prepared(X), leaf_size if is_tree else None, n_jobs)

    @classmethod
    def of_prepared(cls, X: Checked, metric: Metric, unit: float, leaf_size: int | None) -> "Index":
        """Rebuild an index from `prepared_rows`. Preparing them again would round them again."""
        index = cls.__new__(cls)
        index.metric, index.unit = metric, unit
        index._arrange(X, leaf_size, 1)
        return index

    def prepared_rows(self) -> Checked:
        X, numbers = self.method.own_rows()
        return X[np.argsort(numbers)]

    def _arrange(self, X: Checked, leaf_size: int | None, n_jobs: int | None) -> None:
        (self.n_rows, self.n_columns), self.leaf_size = X.shape, leaf_size
        self.is_sparse, p = sparse.issparse(X), self.metric.power()
        self.method: Scan | Tree | DistanceTable
        if p is None:
            self.method = DistanceTable(X, *self.metric)
        else:
            self.method = Scan(X, p) if leaf_size is None else Tree(X, p, leaf_size, n_jobs)

    def nearest(
        self, Q: Checked | None, k: int, n_jobs: int | None, among: Indices | None = None
    ) -> Found:
        """Return the k nearest rows to each query, or to those at the positions `among`.

        With no Q, the queries are the rows themselves, and none is its own neighbour.
        """
        queries, numbers = self.method.own_rows() if Q is None else (Q, np.arange(Q.shape[0]))
        places = numbers
        if among is not None:
            is_wanted = np.isin(numbers, among)
            queries, numbers = queries[is_wanted], numbers[is_wanted]
            places = np.searchsorted(among, numbers)
        require_memory(16 * k * len(places), "The table of neighbours", "Ask for fewer at a time.")
        result = Found(np.empty((len(places), k)), np.empty((len(places), k), np.int64))

        def search(block: slice) -> None:
            if Q is None:
                found = _without(numbers[block], self.method.nearest(queries[block], k + 1))
            else:
                found = self.method.nearest(self._prepared(queries[block]), k)
            distances = self._in_users_unit(found.distances)
            result.distances[places[block]], result.rows[places[block]] = distances, found.rows

        per_query = 32 * (
            k + (0 if self.is_sparse and sparse.issparse(queries) else queries.shape[1])
        )
        most_rows = min(self.method.block_size(), _FOUND_PER_BLOCK // max(k, 1))
        parallel_map(search, row_blocks(len(places), per_query, most_rows), n_jobs)
        return result

    def _in_users_unit(self, distances: Matrix) -> Matrix:
        with np.errstate(over="ignore"):  # callers report infinite distances
            distances = distances * self.unit if self.metric.degree() else distances
            if self.metric.name != "sqeuclidean":
                return distances
            if ((distances > 0) & (distances < _LEAST_TO_SQUARE)).any():
                raise ValueError("The squared distances underflow. Scale X, or use 'euclidean'.")
            return distances * distances

    def _prepared(self, X: Checked) -> Checked:
        if self.metric.name == "cosine":
            return _unit_rows(X)
        return X if self.unit == 1 else in_unit(X, self.unit)


def _without(own: Indices, found: Found) -> Found:
    """Drop each query from its neighbours; or the last of them, if copies crowded it out."""
    is_kept = found.rows != own[:, None]
    is_kept[is_kept.all(axis=1), -1] = False
    return Found(*(array[is_kept].reshape(len(own), -1) for array in found))


def _unit_rows(X: Checked) -> Checked:
    """Scale each row to length 1, by way of its largest entry so that no square overflows."""
    X, is_sparse = X.astype(np.float64), sparse.issparse(X)
    _divide_rows(X, abs(X).max(axis=1).toarray().ravel() if is_sparse else abs(X).max(axis=1))
    _divide_rows(X, np.sqrt((X * X).sum(axis=1)))
    return X


def _divide_rows(X: Checked, divisors: Vector) -> None:
    divisors[divisors == 0] = 1
    if sparse.issparse(X):
        X.data /= np.repeat(divisors, np.diff(X.indptr))
    else:
        X /= divisors[:, None]
