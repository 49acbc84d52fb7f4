"""The undirected graph of nearest neighbours, made without transposing a matrix.

Row i lists row j if j is among its k nearest. Then j also lists i if their distance is less than
r_j, the distance to j's last neighbour. Only the other edges have to be added in reverse.
"""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.semi_supervised._graphs.sparse import Edges, as_matrix, new_edges


def undirected(neighbors: Indices, distances: Matrix, weights: Matrix) -> Any:
    """Return the CSR matrix with w_ij = w_ji = weights[i, m], for each j = neighbors[i, m]."""
    n, k = neighbors.shape
    is_one_way, counts = np.empty((n, k), bool), np.full(n, k)
    _find_one_way_edges(neighbors, distances, distances[:, -1].copy(), is_one_way, counts)
    edges = new_edges(n, counts.sum())
    edges.starts[1:] = np.cumsum(counts)
    _write_edges(neighbors, weights, is_one_way, np.cumsum(counts), edges)
    return as_matrix(edges)


@kernel
def _find_one_way_edges(
    neighbors: Indices, distances: Matrix, radii: Vector, is_one_way: Array, counts: Indices
) -> None:
    """Mark each edge from i to a row j that does not list i, and count it among j's edges."""
    for i in range(len(neighbors)):
        for m in range(neighbors.shape[1]):
            j = neighbors[i, m]
            is_missing = distances[i, m] >= radii[j]
            if distances[i, m] == radii[j]:
                for other in neighbors[j]:
                    is_missing &= other != i
            is_one_way[i, m] = is_missing
            counts[j] += is_missing


@kernel
def _write_edges(
    neighbors: Indices, weights: Matrix, is_one_way: Array, ends: Indices, edges: Edges
) -> None:
    """Fill each row's range with its own neighbours from the start, and the others from the end."""
    for i in range(len(neighbors)):
        for m in range(neighbors.shape[1]):
            j, p = neighbors[i, m], np.int64(edges.starts[i]) + m
            edges.targets[p], edges.weights[p] = j, weights[i, m]
            if is_one_way[i, m]:
                ends[j] -= 1
                edges.targets[ends[j]], edges.weights[ends[j]] = i, weights[i, m]
