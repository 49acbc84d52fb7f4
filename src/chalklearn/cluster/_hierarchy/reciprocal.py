"""Ward's linkage in linear memory, by merging reciprocal nearest neighbours in rounds.

1. Find the nearest cluster to each cluster.
2. Merge every two clusters that are each other's nearest.
3. Search again for the new clusters, and for those whose nearest has merged. Go back to step 2.

As in the nearest-neighbour chain, no union is nearer to a third cluster than both parts were. So
the other clusters keep their nearest, and the merges are the book's. Unlike the chain, a round has
many searches, which one matrix product serves.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.cluster._hierarchy.centroid_search import CentroidSearch
from chalklearn.cluster._hierarchy.dendrogram import Dendrogram, from_pairs
from chalklearn.cluster._linkages import centroids_of_rows, merge_all_centroids

_UNKNOWN, _MERGED = -1, -2  # in place of a nearest cluster
_SPARE_SEARCHES = 6  # which cost little more than one, since reading the centroids takes longest


class ReciprocalNeighbors:
    """Clusters as centroids. Each has the number of one of its rows."""

    def __init__(self, X: Matrix) -> None:
        self.n, self._G = len(X), centroids_of_rows(X, from_own_rows=True)
        self._pairs, self._costs = np.empty((self.n - 1, 2), np.int64), np.zeros(self.n - 1)
        self._nearest, self._to_nearest = np.full(self.n, _UNKNOWN), np.empty(self.n)
        self.n_merges = self._merge_repeats(X)
        self._queries = self._clusters = np.flatnonzero(self._nearest != _MERGED)
        self._search = CentroidSearch(self._G, self._clusters)

    def merge_nearest(self) -> None:
        nearest, queries, first = self._nearest, self._queries, self.n_merges
        nearest[queries], self._to_nearest[queries] = self._search.nearest(queries)  # Step 1 or 3
        unused = self._pairs[first:], self._costs[first:]
        self.n_merges += _pair_off(self._clusters, nearest, self._to_nearest, *unused)  # Step 2
        merge_all_centroids(self._G, pairs := self._pairs[first : self.n_merges])
        self._search.update(pairs)
        self._clusters = self._clusters[nearest[self._clusters] != _MERGED]
        self._queries = self._next_queries(new=pairs[:, 1])

    def dendrogram(self) -> Dendrogram:
        return from_pairs(self.n, self._pairs, np.sqrt(2 * self._costs))

    def _merge_repeats(self, X: Matrix) -> int:
        """Merge equal rows at once. They would all choose the same one, and merge one a round."""
        rows = (X + 0.0).view(f"V{X[0].nbytes}").ravel()  # -0.0 + 0.0 is 0.0
        order = np.argsort(rows, kind="stable")
        rows = rows[order]
        repeats = np.flatnonzero(rows[:-1] == rows[1:])
        pairs = self._pairs[: len(repeats)]
        pairs[:, 0], pairs[:, 1] = order[repeats], order[repeats + 1]
        merge_all_centroids(self._G, pairs)
        self._nearest[pairs[:, 0]] = _MERGED
        return len(pairs)

    def _next_queries(self, new: Indices) -> Indices:
        """Return the clusters to search for, among those whose nearest is unknown.

        If most clusters choose the same one, a search for all after each merge takes cubic time.
        Only the new clusters must have one, and those that are another's nearest, as in a chain.
        """
        chosen = self._nearest[self._clusters]
        is_needed = np.zeros(self.n, bool)
        is_needed[new] = is_needed[chosen[chosen >= 0]] = True
        unknown = self._clusters[chosen == _UNKNOWN]
        spare = unknown[~is_needed[unknown]][: 2 * len(new) + _SPARE_SEARCHES]
        return np.concatenate([unknown[is_needed[unknown]], spare])


@kernel
def _pair_off(
    clusters: Indices, nearest: Indices, to_nearest: Vector, pairs: Indices, costs: Vector
) -> int:
    """List the pairs to merge and count them. Forget each nearest cluster that is in a pair.

    A cluster p pairs with its nearest, q, if q has none nearer. In a tie q may have named another.
    """
    n_pairs = 0
    for p in clusters:
        q = nearest[p]
        if q >= 0 and nearest[q] >= 0 and to_nearest[q] >= to_nearest[p]:
            pairs[n_pairs, 0], pairs[n_pairs, 1] = min(p, q), max(p, q)
            costs[n_pairs], nearest[p], nearest[q] = to_nearest[p], _MERGED, _MERGED
            n_pairs += 1
    for p in clusters:
        if nearest[p] >= 0 and nearest[nearest[p]] == _MERGED:
            nearest[p] = _UNKNOWN
    for m in range(n_pairs):
        nearest[pairs[m, 1]] = _UNKNOWN  # the union takes the later number
    return n_pairs
