"""The distances d_ij between rows, by any metric, computed only as they are asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.memory import read_only, require_memory
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.pairwise import largest_entry, power_of_two_near
from chalklearn.cluster._hierarchy import panels

_COMPILED = {
    **dict.fromkeys(["euclidean", "l2", "minkowski"], panels.EUCLIDEAN),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], panels.MANHATTAN),
    **dict.fromkeys(["cosine", "correlation"], panels.COSINE),
    "sqeuclidean": panels.SQUARED,
    "chebyshev": panels.CHEBYSHEV,
}
_ON_BOOLEANS = {
    *("dice", "jaccard", "matching", "rogerstanimoto"),
    *("russellrao", "sokalsneath", "yule"),
}
_FROM_SCIPY = {"braycurtis", "canberra", "hamming", "mahalanobis", "seuclidean", *_ON_BOOLEANS}
METRIC_NAMES = {"precomputed", "haversine", *_COMPILED, *_FROM_SCIPY}

_LARGEST = 2.0**400  # no sum of squares of such numbers overflows
_ROWS_PER_TASK = 64
_WORK_PER_TASK = 1e7  # about a millisecond


class Distances(ABC):
    """The distances between the rows of X. Times `unit`, they are in the user's units."""

    def __init__(self, X: Matrix, unit: float = 1.0) -> None:
        self.X, self.n, self.unit = read_only(X), len(X), unit

    @abstractmethod
    def between(self, rows: Indices, others: Indices) -> Matrix:
        """Return d_ij for each i of `rows` and each j of `others`."""

    def of_pairs(self, pairs: Indices) -> Vector:
        """Return d_ij for each pair (i, j). The pairs must be sorted by i."""
        rows, starts = np.unique(pairs[:, :1], return_index=True)
        groups = zip(rows[:, None], np.split(pairs[:, 1], starts[1:]), strict=False)
        return np.concatenate([np.empty(0), *(self.between(*group)[0] for group in groups)])

    def condensed(self) -> Vector:
        """Return the lower triangle, row by row: d_ij is at i (i - 1) / 2 + j, for j < i."""
        size = self.n * (self.n - 1) // 2
        remedy = (
            "Use linkage='ward' or 'single', or give a connectivity graph: these need no table."
        )
        require_memory(8 * size, f"The table of distances between {self.n:,} rows", remedy)
        self._fill(table := np.empty(size))
        return table

    def _fill(self, table: Vector) -> None:
        def fill(first: int) -> None:
            rows = np.arange(first, min(first + _ROWS_PER_TASK, self.n))
            for i, d_i in zip(rows, self.between(rows, np.arange(rows[-1] + 1)), strict=True):
                table[i * (i - 1) // 2 :][:i] = d_i[:i]

        parallel_map(fill, range(0, self.n, _ROWS_PER_TASK), None)


class CompiledDistances(Distances):
    """The metrics that have kernels. The rows are rescaled if their squares could overflow."""

    def __init__(self, X: Matrix, name: str) -> None:
        self.metric = _COMPILED[name]
        X, unit = (_directions(X, name), 1.0) if self.metric == panels.COSINE else _rescaled(X)
        super().__init__(X, unit * unit if self.metric == panels.SQUARED else unit)

    def between(self, rows: Indices, others: Indices) -> Matrix:
        D, lengths = np.empty((len(rows), len(others))), np.full(len(rows), len(others))
        self._fill_rows(read_only(self.X[rows]), self.X[others], lengths, D.ravel())
        return D

    def of_pairs(self, pairs: Indices) -> Vector:
        panels.fill_pairs(self.metric, self.X, pairs, distances := np.empty(len(pairs)))
        return distances

    def _fill(self, table: Vector) -> None:
        self._fill_rows(self.X, self.X, np.arange(self.n), table)

    def _fill_rows(self, X: Matrix, Y: Matrix, lengths: Indices, table: Vector) -> None:
        packed, starts = panels.as_panels(Y), np.cumsum(lengths) - lengths
        size = max(_ROWS_PER_TASK, int(_WORK_PER_TASK / (Y.size + 16 * len(Y))))

        def fill(first: int) -> None:
            block = slice(first, first + size)
            panels.fill_rows(self.metric, X[block], packed, starts[block], lengths[block], table)

        parallel_map(fill, range(0, len(X), size)[::-1], None)


class GivenDistances(Distances):
    """A square table of distances, of which only the part above the diagonal is read."""

    def __init__(self, D: Matrix) -> None:
        if D.shape != (len(D), len(D)):
            raise ValueError(
                f"Distance matrix should be square, and this one has shape {D.shape}. With "
                "metric='precomputed', X holds the distance from each row to each other."
            )
        unit = 2.0**64 if largest_entry(D) > _LARGEST else 1.0  # so that sums cannot overflow
        super().__init__(np.ascontiguousarray(D if unit == 1 else D / unit), unit)

    def between(self, rows: Indices, others: Indices) -> Matrix:
        i = rows[:, None]
        return np.asarray(self.X.take(np.minimum(i * self.n + others, others * self.n + i)))

    def of_pairs(self, pairs: Indices) -> Vector:
        return self.X[pairs[:, 0], pairs[:, 1]]

    def _fill(self, table: Vector) -> None:
        def fill(first: int) -> None:
            stop = min(first + _ROWS_PER_TASK, self.n)
            columns = self.X[:stop, first:stop].copy()  # from which a column is quick to read
            for i in range(first, stop):
                table[i * (i - 1) // 2 :][:i] = columns[:i, i - first]

        parallel_map(fill, range(0, self.n, _ROWS_PER_TASK), None)


class OtherDistances(Distances):
    """The distances from a function that takes two tables of rows, as SciPy's `cdist` does."""

    def __init__(self, X: Array, function: Callable[[Array, Array], Matrix], metric: Any) -> None:
        super().__init__(X)
        self._function, self._metric = function, metric

    def between(self, rows: Indices, others: Indices) -> Matrix:
        return self.measure(self.X[rows], self.X[others], ignored=rows[:, None] == others)

    def measure(self, A: Array, B: Array, ignored: Array | bool = False) -> Matrix:
        """Return the distances from A's rows to B's, with zeros for the `ignored` pairs."""
        D = self._function(A, B)
        D[ignored] = 0
        if not largest_entry(D) < _LARGEST:
            raise ValueError(
                f"metric={self._metric!r} gives NaN or overflows on this X. Look for constant "
                "columns, rows of zeros and huge values."
            )
        return D


def distances_of(X: Matrix, metric: Any, *, by_pairs: bool) -> Distances:
    """Return the distances. A callable takes two rows if `by_pairs`, and otherwise all of X."""
    if metric == "precomputed":
        return GivenDistances(X)
    if callable(metric) and not by_pairs:
        return GivenDistances(check_numbers(metric(X), (len(X),) * 2, np.float64, "metric(X)"))
    if not callable(metric) and metric in _COMPILED:
        return CompiledDistances(X, metric)
    rows = X != 0 if not callable(metric) and metric in _ON_BOOLEANS else X
    return OtherDistances(rows, _library_function(X, metric), metric)


def _library_function(X: Matrix, metric: Any) -> Callable[[Array, Array], Matrix]:
    from scipy.spatial.distance import cdist
    from sklearn.metrics.pairwise import haversine_distances

    # SciPy would estimate the variances anew from each block of rows.
    if metric == "seuclidean":
        return partial(cdist, metric=metric, V=X.var(axis=0, ddof=1))
    if metric == "mahalanobis":
        return partial(cdist, metric=metric, VI=_inverse_covariance(X))
    if metric == "haversine":
        return partial(haversine_distances)
    return partial(cdist, metric=metric)


def _inverse_covariance(X: Matrix) -> Matrix:
    standardised = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), np.finfo(float).tiny)
    if np.linalg.matrix_rank(standardised, tol=1e-7 * math.sqrt(len(X))) < X.shape[1]:
        raise ValueError(
            "metric='mahalanobis' needs a covariance that can be inverted. Drop the columns that "
            "are constant or sums of others, and give more rows than columns."
        )
    return np.linalg.inv(np.atleast_2d(np.cov(X.T))).T


def _rescaled(X: Matrix) -> tuple[Matrix, float]:
    """Return X in a unit in which it can be squared, and that unit. It is a power of two."""
    largest = largest_entry(X)
    if largest == 0 or 1 / math.sqrt(_LARGEST) < largest < _LARGEST:
        return X, 1.0
    unit = power_of_two_near(largest) / (_LARGEST if largest > 1 else 1)
    sizes = np.abs(X)
    if largest > 1 and sizes[sizes > 0].min() < unit / _LARGEST:
        raise ValueError(
            f"Row {sizes.max(axis=1).argmax()} of X holds {largest:.3g}, beside which the smaller "
            "values are lost. If that stands for a missing value, replace it."
        )
    return X / unit, unit


def _directions(X: Matrix, name: str) -> Matrix:
    """Scale each row to length 1, after centring it if the metric is the correlation."""
    is_flat = np.equal(X, X[:, :1] if name == "correlation" else 0).all(axis=1)
    if is_flat.any():
        kind = "constant rows" if name == "correlation" else "zero vectors"
        raise ValueError(
            f"metric={name!r} cannot be used when X contains {kind}, such as row "
            f"{is_flat.argmax()}, since they have no direction. Drop those rows."
        )
    X = np.ldexp(X, -np.frexp(np.abs(X).max(axis=1, keepdims=True))[1])
    if name == "correlation":
        X -= X.mean(axis=1, keepdims=True)
    return np.asarray(X / np.linalg.norm(X, axis=1, keepdims=True))
