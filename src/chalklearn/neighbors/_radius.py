"""Search within a radius: ask for more and more neighbours, until the last lies outside it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.types import Checked, Indices, Vector
from chalklearn.neighbors._heap import NOBODY, Found
from chalklearn.neighbors._index import Index

_FIRST_GUESS, _GROWTH = 16, 4
_FOUND_AT_ONCE = 2**22
_FEW_PAIRS = 2**24  # which fit in any memory
_MOST_SAMPLED, _FEWEST_SAMPLED, _FOUND_IN_SAMPLE = 256, 8, 2**15


@dataclass
class RadiusSearch:
    """Query i wants the rows within radii[i]. With no Q, the queries are the index's own rows."""

    index: Index
    Q: Checked | None
    radii: Vector
    bytes_per_pair: int
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.available = self.index.n_rows - (self.Q is None)

    def results(self) -> Iterator[tuple[int, Vector, Indices]]:
        """Yield each query's number, distances and rows, the nearest first."""
        self._refuse_by_sample()
        pending, n_pairs = np.arange(len(self.radii)), 0
        for k in self._guesses():
            unfinished, size = [], max(_FOUND_AT_ONCE // max(k, 1), 1)
            for queries in np.split(pending, range(size, len(pending), size)):
                (distances, rows), counts = self._ask(queries, k)
                is_done = (counts < k) | (k == self.available)
                n_pairs += int(counts[is_done].sum())
                self._require_room(n_pairs)  # a sample can miss a few crowded queries
                for i in np.flatnonzero(is_done):
                    yield queries[i], distances[i, : counts[i]], rows[i, : counts[i]]
                unfinished.append(queries[~is_done])
            if not len(pending := np.concatenate(unfinished)):
                return
            self._require_room(n_pairs + k * len(pending))

    def _refuse_by_sample(self) -> None:
        """Estimate the number of pairs from a random sample, which is thinned as k grows.

        Each sampled query stands for `weight` of all the queries.
        """
        n_queries = len(self.radii)
        if n_queries * self.available <= _FEW_PAIRS or n_queries < _MOST_SAMPLED:
            return
        size = min(max(n_queries // 32, 4 * _FEWEST_SAMPLED), _MOST_SAMPLED)
        rng = np.random.default_rng(0)
        sample, n_pairs = np.sort(rng.choice(n_queries, size, replace=False)), 0.0
        weight, counted = n_queries / size, 0
        for k in self._guesses():
            counts = self._ask(sample, k)[1]
            n_pairs += weight * float((counts - counted).sum())
            self._require_room(n_pairs)
            sample, counted = sample[counts == k], k
            if len(sample) < _FEWEST_SAMPLED:  # too few to speak for the rest
                return
            size = min(max(_FOUND_IN_SAMPLE // (_GROWTH * k), 2 * _FEWEST_SAMPLED), len(sample))
            weight *= len(sample) / size
            sample = np.sort(rng.choice(sample, size, replace=False))

    def _guesses(self) -> Iterator[int]:
        k = _FIRST_GUESS
        while k < self.available:
            yield k
            k *= _GROWTH
        yield self.available

    def _ask(self, queries: Indices, k: int) -> tuple[Found, Indices]:
        """Return the k nearest to each of these queries, and how many lie within its radius."""
        found = self.index.nearest(self.Q, k, self.n_jobs, among=queries)
        is_within = (found.distances <= self.radii[queries, None]) & (found.rows != NOBODY)
        return found, is_within.sum(axis=1)

    def _require_room(self, n_pairs: float) -> None:
        require_memory(
            self.bytes_per_pair * n_pairs,
            f"A result of about {n_pairs:.1e} pairs or more",
            "Lower the radius, or pass fewer queries at a time.",
        )
