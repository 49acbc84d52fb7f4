"""Clusters that may merge only where an edge of a graph joins them.

A union takes over its parts' edges. Where both had an edge to the same cluster, the two become one,
whose length the linkage gives. A union may now be nearer to a cluster than its parts were, since
one of them had no edge to it. So the merges are made strictly in the book's order, shortest edge
first, and their heights can fall.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector
from chalklearn.cluster._hierarchy.dendrogram import Dendrogram, from_pairs
from chalklearn.cluster._hierarchy.metrics import Distances
from chalklearn.cluster._linkages import (
    COMPLETE,
    WARD,
    Centroids,
    average,
    centroids_of_rows,
    complete,
    merge_centroids,
    ward_cost,
)

_NONE = -1
_WORK_PER_CALL = 50_000_000  # columns read, with 32 more for each edge
_FAR_FROM_ZERO = 1e6  # times a usual edge. Nearer rows are summed as they are, and keep ten digits.


class _Graph(NamedTuple):
    """Edge e has the ends 2e and 2e + 1. Each node of the dendrogram has a linked list of ends."""

    nodes: Indices  # the node at each end, or _NONE once the edge is gone
    following: Indices  # the next end in the same list
    heads: Indices  # the first end in each node's list
    lengths: Vector  # of the edges. For Ward's linkage, they are costs.
    ends_seen: Indices  # the end that last led to each node


class _Queue(NamedTuple):
    """Each node's shortest edge to an earlier node, in a tournament tree with the least on top."""

    partners: Indices
    keys: Vector  # the edge's length, which is a lower bound if the partner has merged since
    winners: Indices  # entry i is the better of entries 2i and 2i + 1. The second half are leaves.


class _Clusters(NamedTuple):
    linkage: int
    G: Centroids  # which have no columns, unless the linkage is Ward's
    rows: Indices  # each node's place in G, or _NONE once it has merged
    children: Indices
    heights: Vector


class ShortestEdges:
    """Single linkage on a graph is Kruskal's algorithm, which is what `from_pairs` does."""

    def __init__(self, d: Distances, edges: Indices) -> None:
        self._d, self._edges, self.n_merges = d, edges, 0

    def merge_nearest(self) -> None:
        lengths = self._d.of_pairs(self._edges)
        self._dendrogram = from_pairs(self._d.n, self._edges, lengths, keep_sides=True)
        self.n_merges = self._d.n - 1

    def dendrogram(self) -> Dendrogram:
        return self._dendrogram


class ConstrainedClusters:
    """Clusters that are joined by the edges of a connected graph."""

    def __init__(self, d: Distances, linkage: int, edges: Indices, most_merges: int) -> None:
        self.n_merges, n_nodes, lengths = 0, 2 * d.n - 1, d.of_pairs(edges)
        G = _centroids(d, linkage, lengths)
        children, heights = np.empty((most_merges, 2), np.int64), np.empty(most_merges)
        self._clusters = _Clusters(linkage, G, np.arange(n_nodes), children, heights)
        heads, ends_seen, partners = np.full((3, n_nodes), _NONE)
        self._graph = _Graph(
            edges.flatten(), np.empty(edges.size, np.int64), heads, lengths, ends_seen
        )
        n_leaves = 1 << n_nodes.bit_length()  # those past the last node name one that never wins
        winners = np.full(2 * n_leaves, n_nodes)
        self._queue = _Queue(partners, np.full(n_nodes + 1, np.inf), winners)
        _start(self._graph, self._queue, self._clusters)

    def merge_nearest(self) -> None:
        self.n_merges = _merge_shortest(self._graph, self._queue, self._clusters, self.n_merges)

    def dendrogram(self) -> Dendrogram:
        linkage, *_, children, heights = self._clusters
        return Dendrogram(children, np.sqrt(2 * heights) if linkage == WARD else heights)


def _centroids(d: Distances, linkage: int, lengths: Vector) -> Centroids:
    """Plain sums break ties as scikit-learn does, so they serve unless they would lose digits."""
    if linkage != WARD:
        return centroids_of_rows(np.empty((d.n, 0)), from_own_rows=False)
    usual = np.quantile(lengths[lengths > 0], 0.25) if lengths.any() else 0
    return centroids_of_rows(d.X, from_own_rows=np.abs(d.X).max() > _FAR_FROM_ZERO * usual)


@kernel
def _start(graph: _Graph, queue: _Queue, clusters: _Clusters) -> None:
    for end in range(len(graph.nodes)):
        _link(graph, end, graph.nodes[end])
    for node in range(len(clusters.G.sizes)):
        _measure_centroids(graph, clusters, node)
        _offer_shortest(graph, queue, node)


@kernel
def _merge_shortest(graph: _Graph, queue: _Queue, clusters: _Clusters, m: int) -> int:
    """Make merges from number m on, for a moment, and return the number made in all."""
    G, rows, work = clusters.G, clusters.rows, 0
    while m < len(clusters.heights) and work < _WORK_PER_CALL:
        q = queue.winners[1]
        p, r = queue.partners[q], len(G.sizes) + m
        if rows[p] == _NONE:
            _offer_shortest(graph, queue, q)
            continue
        clusters.children[m, 0], clusters.children[m, 1], clusters.heights[m] = p, q, queue.keys[q]
        n_edges = _take_edges(graph, clusters, p, q, r) + _take_edges(graph, clusters, q, p, r)
        merge_centroids(G, rows[p], rows[q])
        rows[r], rows[p], rows[q] = rows[q], _NONE, _NONE
        _measure_centroids(graph, clusters, r)
        _set_key(queue, p, np.inf)
        _set_key(queue, q, np.inf)
        _offer_shortest(graph, queue, r)
        m, work = m + 1, work + (n_edges + 8) * (G.sums.shape[1] + 32)
    return m


@kernel
def _take_edges(graph: _Graph, clusters: _Clusters, part: int, other: int, union: int) -> int:
    """Move one part's edges to the union, combining them with the other part's. Count them."""
    nodes, lengths, following, n_edges = graph.nodes, graph.lengths, graph.heads[part], 0
    n_part, n_other = clusters.G.sizes[clusters.rows[part]], clusters.G.sizes[clusters.rows[other]]
    while following != _NONE:
        end, following, n_edges = following, graph.following[following], n_edges + 1
        k = nodes[end ^ 1]
        if k == _NONE:
            continue
        twin = graph.ends_seen[k]
        has_twin = twin != _NONE and nodes[twin] == union
        if has_twin:
            D_pk, D_qk = lengths[twin // 2], lengths[end // 2]
            is_complete = clusters.linkage == COMPLETE
            lengths[twin // 2] = (
                complete(D_pk, D_qk) if is_complete else average(D_pk, D_qk, n_other, n_part)
            )
        if has_twin or k == other:
            nodes[end] = nodes[end ^ 1] = _NONE
        else:
            _link(graph, end, union)
            graph.ends_seen[k] = end
    return n_edges


@kernel(inline=True)
def _link(graph: _Graph, end: int, node: int) -> None:
    graph.nodes[end], graph.following[end], graph.heads[node] = node, graph.heads[node], end


@kernel
def _measure_centroids(graph: _Graph, clusters: _Clusters, node: int) -> None:
    """For Ward's linkage, give a new node's edges to earlier ones their costs."""
    end = graph.heads[node] if clusters.linkage == WARD else _NONE
    while end != _NONE:
        k = graph.nodes[end ^ 1]
        if k < node:
            graph.lengths[end // 2] = ward_cost(clusters.G, clusters.rows[node], clusters.rows[k])
        end = graph.following[end]


@kernel
def _offer_shortest(graph: _Graph, queue: _Queue, node: int) -> None:
    """Enter the node's shortest edge to an earlier node. In a tie, the earliest wins."""
    end, partner, least = graph.heads[node], _NONE, np.inf
    while end != _NONE:
        k, length = graph.nodes[end ^ 1], graph.lengths[end // 2]
        if _NONE < k < node and (length < least or (length == least and k < partner)):
            partner, least = k, length
        end = graph.following[end]
    queue.partners[node] = partner
    _set_key(queue, node, least)


@kernel
def _set_key(queue: _Queue, node: int, key: float) -> None:
    """Replay the node's matches, as far up as they can change. In a tie, the earlier node wins."""
    winners, at = queue.winners, len(queue.winners) // 2 + node
    queue.keys[node], winners[at] = key, node
    while at > 1:
        at //= 2
        left, right = winners[2 * at], winners[2 * at + 1]
        winner = right if queue.keys[right] < queue.keys[left] else left
        if winner == winners[at] and winner != node:
            return
        winners[at] = winner
