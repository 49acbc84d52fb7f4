"""A user's connectivity matrix as the edges of one connected graph."""

from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_matrix
from chalklearn._core.kernel import kernel
from chalklearn._core.memory import require_memory, row_blocks
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.cluster._hierarchy.metrics import Distances

_BYTES_PER_EDGE = 100  # at the peak, with its copies while it is sorted
_ROWS_PER_BLOCK = 256


def edges_of(connectivity: Any, n: int) -> Indices:
    """Return the sorted pairs (i, j), with i < j, for which entry (i, j) or (j, i) is not zero."""
    matrix = check_matrix(connectivity, "connectivity")
    if matrix.shape != (n, n):
        raise ValueError(
            f"connectivity has shape {matrix.shape}, and X has {n:,} rows. It needs a row and a "
            "column for each. If X is a fold of the data, pass a function that builds the graph."
        )
    return _distinct_edges(n, *matrix.nonzero())


def _distinct_edges(n: int, i: Indices, j: Indices) -> Indices:
    low, high = np.minimum(i, j)[i != j], np.maximum(i, j)[i != j]
    graph = sparse.coo_array((np.ones(len(low), bool), (low, high)), (n, n)).tocsr().tocoo()
    return np.column_stack(graph.coords).astype(np.int64)


def components_of(edges: Indices, n: int) -> Indices:
    """Return the number of each row's connected component."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), (n, n))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def with_bridges(edges: Indices, components: Indices, d: Distances) -> Indices:
    """Add an edge between the nearest two rows of every two components."""
    k = int(components.max()) + 1
    if k == 1:
        return edges
    n_bridges = k * (k - 1) // 2
    what = f"Joining the {k:,} connected components of the connectivity matrix"
    require_memory(_BYTES_PER_EDGE * n_bridges, what, "Give each row more neighbours.")
    bridges, lengths = np.empty((n_bridges, 2), np.int64), np.full(n_bridges, np.inf)
    order = np.argsort(components, kind="stable")
    n_earlier = np.searchsorted(components[order], components[order])
    for block in row_blocks(d.n, 8 * d.n, _ROWS_PER_BLOCK):
        rows, others = order[block], order[: n_earlier[block][-1]]
        if len(others):
            _keep_shortest(d.between(rows, others), rows, others, components, bridges, lengths)
    return _distinct_edges(d.n, *np.concatenate([edges, bridges]).T)


@kernel
def _keep_shortest(
    D: Matrix, rows: Indices, others: Indices, components: Indices,
    bridges: Indices, lengths: Vector,
) -> None:  # fmt: skip
    """The bridge from component a to an earlier one, b, is number a (a - 1) / 2 + b."""
    for i in range(len(rows)):
        a = components[rows[i]]
        for j in range(len(others)):
            b = components[others[j]]
            bridge = a * (a - 1) // 2 + b
            if b < a and D[i, j] < lengths[bridge]:
                bridges[bridge, 0], bridges[bridge, 1] = rows[i], others[j]
                lengths[bridge] = D[i, j]
