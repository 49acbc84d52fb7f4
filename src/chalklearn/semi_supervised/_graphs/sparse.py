"""An undirected graph stored by its edges."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.types import Array, Indices, Matrix, Vector

_ROWS_AHEAD = 8


class Edges(NamedTuple):
    """Row i is joined to targets[p] with weights[p], for p in range(starts[i], starts[i + 1]).

    The indices are unsigned, which spares kernels a test for negative ones at every edge.
    """

    starts: Indices
    targets: Indices
    weights: Vector


def edges_of(W: Any) -> Edges:
    return Edges(W.indptr.astype(np.uint64), W.indices.astype(np.uint32), W.data)


def new_edges(n_rows: int, n_edges: int) -> Edges:
    return Edges(np.zeros(n_rows + 1, np.uint64), np.empty(n_edges, np.uint32), np.empty(n_edges))


def as_matrix(edges: Edges) -> Any:
    n_rows, n_edges = len(edges.starts) - 1, int(edges.starts[-1])
    starts = edges.starts.astype(np.int32 if n_edges < 2**31 else np.int64)
    entries = edges.weights[:n_edges], edges.targets[:n_edges].view(np.int32), starts
    return sparse.csr_array(entries, (n_rows, n_rows))


def symmetrised(A: Any) -> Any:
    """Return max(A, Aᵀ) without its diagonal."""
    A = sparse.csr_array(A, dtype=np.float64)
    return without_loops(A.maximum(A.T.tocsr()))


def without_loops(W: Any) -> Any:
    """Drop a CSR matrix's diagonal and its stored zeros, in place."""
    rows = np.repeat(np.arange(W.shape[0], dtype=W.indices.dtype), np.diff(W.indptr))
    W.data[W.indices == rows] = 0
    W.eliminate_zeros()
    return W


class SparseGraph:
    """The graph of a symmetric CSR matrix W of positive weights, with no diagonal."""

    def __init__(self, W: Any) -> None:
        self.W, self.edges, self.degrees = W, edges_of(W), W @ np.ones(W.shape[0])

    def times(self, V: Matrix) -> Matrix:
        """Return W v for each row v of V."""
        return np.array([self.W @ v for v in V])

    def reached_from(self, seeds: Indices) -> Indices:
        """Return the seeds and all the rows that a path joins to them, the nearest first."""
        order, is_seen = np.empty(len(self.degrees), np.int64), np.zeros(len(self.degrees), bool)
        order[: len(seeds)], is_seen[seeds] = seeds, True
        return order[: _breadth_first(self.edges, order, len(seeds), is_seen)]

    def components(self, seeds: Indices) -> Indices:
        """Return the number of each row's connected component. Only a dense graph needs seeds."""
        return np.asarray(connected_components(self.W, connection="strong")[1])

    def edges_among(self, rows: Indices) -> Edges:
        """Return the edges among these rows, numbered in this order."""
        positions = np.full(len(self.degrees), -1, np.int32)
        positions[rows] = np.arange(len(rows))
        among = new_edges(len(rows), self.W.nnz)
        _select_edges(self.edges, np.ascontiguousarray(rows, np.int64), positions, among)
        return among

    def write_among(self, rows: Indices, out: Matrix) -> None:
        """Write the weights among these rows into a matrix of zeros."""
        W = as_matrix(self.edges_among(rows)).tocoo()
        out[W.row, W.col] = W.data


@kernel
def _select_edges(edges: Edges, rows: Indices, positions: Indices, among: Edges) -> None:
    """Copy the edges of these rows, but for those to a row whose position is -1."""
    n_edges = 0
    for place in range(len(rows)):
        _prefetch_edges(edges, rows[min(place + _ROWS_AHEAD, len(rows) - 1)])
        for p in range(edges.starts[rows[place]], edges.starts[rows[place] + 1]):
            target = positions[edges.targets[p]]
            if target >= 0:
                among.targets[n_edges], among.weights[n_edges] = target, edges.weights[p]
                n_edges += 1
        among.starts[place + 1] = n_edges


@kernel(inline=True)
def _prefetch_edges(edges: Edges, i: int) -> None:
    for p in edges.starts[i], edges.starts[i + 1]:
        prefetch(edges.targets, p)
        prefetch(edges.weights, p)


@kernel
def _breadth_first(edges: Edges, queue: Indices, length: int, is_seen: Array) -> int:
    """Extend the queue with every row that can be reached from it. Return its new length."""
    head = 0
    while head < length:
        i = queue[head]
        _prefetch_edges(edges, queue[min(head + _ROWS_AHEAD, length - 1)])
        for p in range(edges.starts[i], edges.starts[i + 1]):
            j = edges.targets[p]
            if not is_seen[j]:
                is_seen[j], queue[length] = True, j
                length += 1
        head += 1
    return length


@kernel(exact=True, inline=True)  # a few edges are summed faster one by one than as vectors
def neighbor_sum(edges: Edges, i: int, x: Vector) -> float:
    """Σ_j w_ij x_j"""
    total = 0.0
    for p in range(edges.starts[i], edges.starts[i + 1]):
        total += edges.weights[p] * x[edges.targets[p]]
    return total
