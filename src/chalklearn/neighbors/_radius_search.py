"""Search within a radius: each method lists its pairs, and a result too large is refused early."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import sparse

from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn.neighbors._index import Index
from chalklearn.neighbors._search.heap import nearest_first
from chalklearn.neighbors._search.pairs import Pairs

_FEW_PAIRS = 2**24  # which fit in any memory
_MAX_SAMPLED, _MIN_SAMPLED = 256, 32


@dataclass
class RadiusSearch:
    """Query i wants the rows within radii[i]. With no Q, the queries are the index's own rows."""

    index: Index
    Q: Checked | None
    radii: Vector
    bytes_per_pair: int
    n_jobs: int | None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def results(self, is_sorted: bool, has_distances: bool) -> tuple[Array, Array]:
        """Return each query's distances and rows, in the rows' order or the nearest first."""
        self._check_estimated_size()
        n_queries = len(self.radii)
        distances, rows = np.empty(n_queries, object), np.empty(n_queries, object)

        def keep(numbers: Indices, starts: Indices, pairs: Pairs) -> None:
            found = pairs.distances, pairs.rows
            near_distances, near_rows = nearest_first(starts, *found) if is_sorted else found
            rows[numbers] = _split(near_rows, starts)
            if has_distances:
                distances[numbers] = _split(near_distances, starts)

        self._search(np.arange(n_queries), keep)
        return distances, rows

    def _check_estimated_size(self) -> None:
        """Raise MemoryError early if a random sample of the queries shows too many pairs."""
        n_queries = len(self.radii)
        if n_queries * self.index.n_rows > _FEW_PAIRS and n_queries >= _MAX_SAMPLED:
            size = min(max(n_queries // 32, _MIN_SAMPLED), _MAX_SAMPLED)
            sample = np.random.default_rng(0).choice(n_queries, size, replace=False)
            self._search(sample, lambda *_: None)

    def _search(self, places: Indices, keep: Callable[[Indices, Indices, Pairs], None]) -> None:
        """Search for the queries at these places, in the method's order if they are its own rows.

        For each batch, call keep(numbers, starts, pairs): the pairs of query numbers[i] begin at
        starts[i]. Each query stands for its share of all the queries in the check of memory.
        """
        method, n_pairs = self.index.method, 0.0

        def search_block(block: slice) -> None:
            nonlocal n_pairs
            numbers = method.row_numbers[places[block]] if self.Q is None else places[block]
            for queries, pairs in self._batches(places[block], numbers):
                with self._lock:
                    n_pairs += len(pairs.rows) * len(self.radii) / len(places)
                self._require_memory(n_pairs)
                starts = np.searchsorted(pairs.queries, np.arange(queries.start, queries.stop + 1))
                keep(numbers[queries], starts, pairs)

        stays_sparse = sparse.issparse(method.X) and (self.Q is None or sparse.issparse(self.Q))
        bytes_per_query = 32 * (1 if stays_sparse else method.X.shape[1])
        blocks = row_blocks(len(places), bytes_per_query, method.queries_per_block())
        parallel_map(search_block, blocks, self.n_jobs)

    def _batches(self, places: Indices, numbers: Indices) -> Iterator[tuple[slice, Pairs]]:
        """Yield runs of the queries, and their pairs. No row is its own neighbour."""
        metric, scale, radii = self.index.metric, self.index.scale, self.radii[numbers]
        if self.Q is None:
            queries = self.index.method.X[places]
        else:
            queries = metric.rescale_rows(self.Q[places], scale)
        for run, found in self.index.method.within(queries, metric.covering_radii(radii, scale)):
            pairs = found._replace(distances=metric.restore_distances(found.distances, scale))
            is_kept = pairs.distances <= radii[pairs.queries]
            if self.Q is None:
                is_kept &= pairs.rows != numbers[pairs.queries]
            yield run, pairs.where(is_kept)

    def _require_memory(self, n_pairs: float) -> None:
        require_memory(
            self.bytes_per_pair * n_pairs,
            f"A result of about {n_pairs:.1e} pairs or more",
            "Lower the radius, or pass fewer queries at a time.",
        )


def _split(values: Array, starts: Indices) -> Array:
    """Return an array of arrays, which are views of the values between consecutive starts."""
    parts = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(parts, object, len(starts) - 1)
