"""The index of the training rows: it chooses a search method, and gives it blocks of queries.

The methods are the k-d tree, the linear scan, and for other metrics a table of distances. Each
keeps the rows as `X`, in an order of its own, with their original positions in `row_numbers`.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_not_negative
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices
from chalklearn._numerics.pairwise import largest_entry, power_of_two_near
from chalklearn.neighbors._kd_tree import KDTree
from chalklearn.neighbors._linear_scan import TRIAL_QUERIES, LinearScan
from chalklearn.neighbors._metrics import RESCALABLE, Metric
from chalklearn.neighbors._search.distance_table import DistanceTable
from chalklearn.neighbors._search.heap import Neighbors, empty_heaps, sort_heaps

_MAX_TREE_COLUMNS = 7
_NEIGHBORS_PER_BLOCK = 2**17  # some tens of milliseconds in the heaps
_MIN_SAFE, _MAX_SAFE = 1e-100, 1e100  # entries whose squares neither vanish nor overflow


def build_index(
    X: Checked, metric: Metric, algorithm: str, leaf_size: int, n_jobs: int | None
) -> "Index":
    """Index X, with a k-d tree if it is dense, has few columns and the metric allows one."""
    if metric.name == "precomputed":
        check_distance_table(X)
    size = largest_entry(X) if metric.name in RESCALABLE else 1.0
    scale = 1.0 if _MIN_SAFE < size < _MAX_SAFE else power_of_two_near(size)
    wants_tree = X.shape[1] <= _MAX_TREE_COLUMNS if algorithm == "auto" else algorithm != "brute"
    has_tree = wants_tree and metric.power() in (1, 2, math.inf) and not sparse.issparse(X)
    X = metric.rescale_rows(X, scale)
    return Index(X, metric, scale, int(leaf_size) if has_tree else None, n_jobs)


def check_distance_table(X: Checked) -> None:
    if X.shape[0] != X.shape[1]:
        raise ValueError(f"Precomputed distances must be square, and X is {X.shape}.")
    check_not_negative(X, "a table of distances")


class Index:
    """Searches a copy of the training rows X, with a k-d tree unless `leaf_size` is None.

    X has been divided by `scale`, so that no distance overflows. Queries are divided by it too.
    """

    def __init__(
        self, X: Checked, metric: Metric, scale: float, leaf_size: int | None, n_jobs: int | None
    ) -> None:
        self.metric, self.scale, self.leaf_size = metric, scale, leaf_size
        self.n_rows, p = X.shape[0], metric.power()
        self.method: KDTree | LinearScan | DistanceTable
        if p is None:
            self.method = DistanceTable(X, *metric)
        else:
            self.method = LinearScan(X, p) if leaf_size is None else KDTree(X, p, leaf_size, n_jobs)

    def k_nearest(self, Q: Checked | None, k: int, n_jobs: int | None) -> Neighbors:
        """Return the k nearest rows to each query, or raise an error if one has fewer."""
        if k > (available := self.n_candidates(Q)):
            raise ValueError(
                f"n_neighbors={k} exceeds the {available} rows that a query can have as neighbours "
                f"(n_samples = {self.n_rows}). Ask for fewer."
            )
        found = self.search(Q, k, n_jobs)
        if np.isinf(farthest := found.distances[:, -1]).any():
            is_table = self.metric.name == "precomputed"
            cause = "the sparse table stores too few" if is_table else "they overflow: scale X"
            raise ValueError(f"Query {farthest.argmax()} lacks {k} finite distances, as {cause}.")
        return found

    def n_candidates(self, Q: Checked | None) -> int:
        """Return how many rows can be the neighbours of one query."""
        return int(self.n_rows - 1 if Q is None else self.n_rows)

    def search(
        self, Q: Checked | None, k: int, n_jobs: int | None, subset: Indices | None = None
    ) -> Neighbors:
        """Return up to k nearest rows for each query, or for a sorted `subset` of the queries.

        With no Q, the queries are the rows themselves, and none is its own neighbour. They are
        taken in the method's order, so that consecutive queries walk the same branches of a tree.
        The i-th in that order is query numbers[i], and its answer goes to result[places[i]].
        """
        queries = self.method.X if Q is None else Q
        numbers = places = self.method.row_numbers if Q is None else np.arange(Q.shape[0])
        if subset is not None:
            is_wanted = np.isin(numbers, subset)
            queries, numbers = queries[is_wanted], numbers[is_wanted]
            places = np.searchsorted(subset, numbers)
        require_memory(16 * k * len(places), "The table of neighbours", "Ask for fewer at a time.")
        result = Neighbors(np.empty((len(places), k)), np.empty((len(places), k), np.int64))

        n_wanted = k + 1 if Q is None else k  # one more, in case a query finds itself

        def rescaled(part: Checked) -> Checked:
            return part if Q is None else self.metric.rescale_rows(part, self.scale)

        def search_block(block: slice) -> None:
            heaps = empty_heaps(block.stop - block.start, n_wanted)
            fill_heaps(rescaled(queries[block]), heaps)
            sort_heaps(heaps)
            found = _without_self(numbers[block], heaps) if Q is None else heaps
            distances = self.metric.restore_distances(found.distances, self.scale)
            result.distances[places[block]], result.rows[places[block]] = distances, found.rows

        stays_sparse = sparse.issparse(self.method.X) and sparse.issparse(queries)
        bytes_per_query = 32 * (k if stays_sparse else k + queries.shape[1])
        fill_heaps, most_rows = self._plan(queries, rescaled, n_wanted, n_jobs)
        most_rows = min(most_rows, _NEIGHBORS_PER_BLOCK // max(k, 1))
        parallel_map(search_block, row_blocks(len(places), bytes_per_query, most_rows), n_jobs)
        return result

    def _plan(
        self, queries: Checked, rescaled: Callable[[Checked], Checked], k: int, n_jobs: int | None
    ) -> tuple[Callable[[Checked, Neighbors], None], int]:
        """Return the quickest way to fill the heaps of these queries, and the size of a block."""
        method, n_queries = self.method, queries.shape[0]
        if isinstance(method, LinearScan) and method.suits_grid(n_queries, k):
            sample = queries[np.linspace(0, n_queries - 1, TRIAL_QUERIES).astype(np.intp)]
            if method.passes_trial(rescaled(sample), k, n_jobs):
                return method.search_on_grid, method.queries_per_block(is_on_grid=True)
        return method.search, method.queries_per_block()


def _without_self(own_numbers: Indices, found: Neighbors) -> Neighbors:
    """Drop each query from its own neighbours. If duplicates displaced it, drop the last one."""
    is_kept = found.rows != own_numbers[:, None]
    is_kept[is_kept.all(axis=1), -1] = False
    return Neighbors(*(array[is_kept].reshape(len(own_numbers), -1) for array in found))
