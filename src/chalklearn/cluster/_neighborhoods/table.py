"""Neighbourhoods in a precomputed table: N(p) holds the columns of row p that are at most ε.

The table need not be symmetric, as a graph of k nearest neighbours is not. So a cluster is grown
from its first row along the edges, where the other methods unite sets.
"""

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Checked, Indices, Vector
from chalklearn.cluster._neighborhoods.masks import weight_of
from chalklearn.cluster._neighborhoods.scan import Edges, edges_of, label_ends
from chalklearn.neighbors._support.radius import as_marks

_ENTRIES_PER_BLOCK = 2**20


class TableNeighborhoods:
    """In a sparse table a missing entry is far, except on the diagonal, where it is 0."""

    def __init__(self, D: Checked, eps: float, n_jobs: int | None) -> None:
        self.n_rows = D.shape[0]
        self.edges = _stored_edges(D, eps) if sparse.issparse(D) else _dense_edges(D, eps, n_jobs)

    def sizes(self, weights: Vector | None, enough: float) -> Vector:
        sizes = np.zeros(self.n_rows)
        _count(self.edges, np.empty(0) if weights is None else weights.copy(), enough, sizes)
        return sizes

    def components(self, is_member: Array) -> Indices:
        rows = np.arange(self.n_rows + 1, dtype=np.int32)
        starts, (stack, firsts) = self.edges.rows.searchsorted(rows), np.zeros((2, len(rows)), int)
        _expand(self.edges, starts, as_marks(is_member), stack, firsts)
        return firsts[:-1]

    def least_label(self, labels: Indices, is_asked: Array) -> Indices:
        label_ends(self.edges, labels, as_marks(is_asked), found := labels.copy())
        return found


def _dense_edges(D: Checked, eps: float, n_jobs: int | None) -> Edges:
    blocks = row_blocks(len(D), len(D), max(_ENTRIES_PER_BLOCK // len(D), 1))
    limit = D.dtype.type(min(eps, float(np.finfo(D.dtype).max)))  # rounded as the distances were
    parts = parallel_map(lambda b: edges_of(as_marks(D[b] <= limit), b.start), blocks, n_jobs)
    return Edges._make(map(np.concatenate, zip(*parts, strict=True)))


def _stored_edges(D: Checked, eps: float) -> Edges:
    n, limit = D.shape[0], D.dtype.type(min(eps, float(np.finfo(D.dtype).max)))
    near = sparse.csr_array((D.data <= limit, D.indices, D.indptr), D.shape)
    near = near + sparse.diags_array(D.diagonal() <= limit, dtype=bool)  # which drops the False
    rows, columns = np.repeat(np.arange(n, dtype=np.int32), np.diff(near.indptr)), near.indices
    return Edges(rows, (columns >> 6).astype(np.int32), np.int64(1) << (columns & 63).astype(int))


@kernel(exact=True)
def _count(edges: Edges, weights: Vector, enough: float, sizes: Vector) -> None:
    for m in range(len(edges.rows)):
        if sizes[edges.rows[m]] < enough:
            sizes[edges.rows[m]] += weight_of(weights, 64 * edges.words[m], edges.masks[m])


@kernel
def _expand(
    edges: Edges, starts: Indices, unreached: Indices, stack: Indices, firsts: Indices
) -> None:
    """From each member that is still unreached, in order, search for all that it reaches."""
    for own_word in range(len(unreached)):
        while unreached[own_word]:
            first = 64 * own_word + lowest_bit(unreached[own_word])
            unreached[own_word] &= unreached[own_word] - 1
            stack[0], top = first, 1
            while top:
                i, top = stack[top - 1], top - 1
                firsts[i] = first
                for m in range(starts[i], starts[i + 1]):
                    word = edges.words[m]
                    rows = edges.masks[m] & unreached[word]
                    unreached[word] &= ~rows
                    while rows:
                        stack[top], top = 64 * word + lowest_bit(rows), top + 1
                        rows &= rows - 1
