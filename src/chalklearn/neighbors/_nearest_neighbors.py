"""NearestNeighbors: the search for neighbours by itself, with no target to predict."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from chalklearn._core.checks import check_table
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import Interval
from chalklearn._core.types import Array, Table
from chalklearn.neighbors._base import ATTRIBUTES, CONSTRAINTS, PARAMETERS, BaseNeighbors
from chalklearn.neighbors._index import build_index
from chalklearn.neighbors._radius_search import RadiusSearch


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class NearestNeighbors(BaseNeighbors):
    """Finds the training rows nearest to a query, exactly. Ties go to the earlier row.

    Parameters
    ----------
    {parameters}
    radius : float, default=1.0
        How far `radius_neighbors` looks, unless it is told otherwise.

    Attributes
    ----------
    {attributes}

    References
    ----------
    J. H. Friedman, J. L. Bentley and R. A. Finkel (1977). An algorithm for finding best matches in
    logarithmic expected time. ACM Transactions on Mathematical Software 3(3), 209-226.

    Li Hang. Statistical Learning Methods, Algorithms 3.2 and 3.3.

    Examples
    --------
    >>> from chalklearn.neighbors import NearestNeighbors
    >>> points = [[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]]
    >>> distances, rows = NearestNeighbors(n_neighbors=2).fit(points).kneighbors([[3, 4.5]])
    >>> rows.tolist(), (distances**2).round(2).tolist()
    ([[0, 1]], [[3.25, 4.25]])
    """

    _parameter_constraints = CONSTRAINTS | {
        "radius": [Interval(Real, 0, np.inf, closed="both"), None]
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: object = None) -> Self:
        """Index the rows of X. `y` is there for pipelines, and not used."""
        with fitting(self):
            X = check_table(self, X, reset=True)
            index = build_index(X, self._metric(), self.algorithm, self.leaf_size, self.n_jobs)
            self._store_index(index)
        return self

    def radius_neighbors(
        self,
        X: Table | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Return (distances, rows): for each query, an array of those no farther than `radius`.

        `radius` is one number, or one for each query. The rows come in their own order, or with
        `sort_results` the nearest first.
        """
        distances, rows = self._within(X, radius, sort_results, return_distance, n_copies=1)
        return (distances, rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Table | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """Return `radius_neighbors` as a CSR matrix, of ones or (by `mode`) of distances."""
        distances, rows = self._within(X, radius, sort_results, True, n_copies=2)
        counts: Array = np.array([len(found) for found in rows])
        return self._as_graph(np.concatenate(distances), np.concatenate(rows), counts, mode)

    def _within(
        self, X: Table | None, radius: Any, is_sorted: bool, has_distances: bool, n_copies: int
    ) -> tuple[Array, Array]:
        """Search within the radius, if memory has room for `n_copies` of the result."""
        Q = self._check_queries(X)
        n_queries = self._index.n_rows if Q is None else Q.shape[0]
        radii = np.asarray(self.radius if radius is None else radius, np.float64)
        if radii.shape not in ((), (n_queries,)) or not (radii >= 0).all():
            raise ValueError("radius must be a number from 0 up, or one such for each query.")
        radii = np.broadcast_to(radii, n_queries)
        bytes_per_pair = n_copies * (16 if has_distances else 8)
        search = RadiusSearch(self._index, Q, radii, bytes_per_pair, self.n_jobs)
        return search.results(is_sorted, has_distances)
