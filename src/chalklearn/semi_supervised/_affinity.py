"""Step 1 of every graph model: the affinity w_ij, which says how alike rows i and j are.

The graph has a node for each training row, and an edge of weight w_ij between rows i and j. Its
matrix W is symmetric, with zeros on the diagonal. Row i's degree is d_i = Σ_j w_ij, and D is the
diagonal matrix of the degrees. The same affinity weighs the training rows for a new row q.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_matrix, check_not_negative
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rbf import GaussianKernel
from chalklearn.neighbors import NearestNeighbors
from chalklearn.semi_supervised._graphs.dense import MANY_ROWS, DenseGraph, Graph
from chalklearn.semi_supervised._graphs.gaussian import GaussianGraph
from chalklearn.semi_supervised._graphs.neighbor_edges import undirected
from chalklearn.semi_supervised._graphs.sparse import SparseGraph, symmetrised

_BLOCK_ENTRIES = 2**19


@dataclass(eq=False)
class Affinity:
    """Precomputed weights, with a column for each training row. Subclasses compute theirs."""

    X: Checked

    def weights(self, Q: Checked) -> Checked:
        """Return w(q, x_j) for each query and training row. A query's weights may be rescaled."""
        check_not_negative(Q, "a graph's weights")
        return Q

    def graph(self, n_jobs: int | None) -> Graph:
        """Return the graph with W = max(A, Aᵀ), where A holds the training rows' weights."""
        A = self.weights(self.X)

        def fill(rows: Indices, out: Matrix) -> None:
            np.maximum(A[rows, : out.shape[1]], A[: out.shape[1], rows].T, out=out)

        if sparse.issparse(A):
            return SparseGraph(symmetrised(A))
        return DenseGraph(len(A), fill, n_jobs)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        """Return Σ_j w(q, x_j) V_j for each query, where V has a row for each training row."""
        return np.asarray(self.weights(Q) @ V)


@dataclass(eq=False)
class GaussianAffinity(Affinity):
    """w = exp(-γ ‖q - x‖²)"""

    gamma: float

    def __getstate__(self) -> dict[str, Any]:
        return {"X": self.X, "gamma": self.gamma}

    @cached_property
    def kernel(self) -> GaussianKernel:
        return GaussianKernel(self.X, self.gamma)

    def weights(self, Q: Checked) -> Checked:
        return self.kernel.weights(Q, relative=True)

    def graph(self, n_jobs: int | None) -> Graph:
        X, weights = self.kernel.X, self.kernel.weights
        if not sparse.issparse(X) and len(X) > MANY_ROWS:
            return GaussianGraph(self.kernel, n_jobs)
        return DenseGraph(X.shape[0], lambda rows, out: weights(X[rows], out=out), n_jobs)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        sums, most_rows = np.empty((Q.shape[0], V.shape[1])), max(_BLOCK_ENTRIES // len(V), 24)
        blocks = row_blocks(len(sums), 8 * (len(V) + Q.shape[1]), most_rows)
        parallel_map(lambda rows: multiply(self.weights(Q[rows]), V, sums[rows]), blocks, n_jobs)
        return sums


class NeighborAffinity(Affinity):
    """w = 1 for a row's k nearest, itself among them, and 0 for the other rows.

    With `is_gaussian`, a neighbour at distance d has w = exp(-4 d² / r²), where r is the distance
    to the k-th nearest.
    """

    def __init__(self, X: Checked, k: int, is_gaussian: bool, n_jobs: int | None = None) -> None:
        if k > X.shape[0]:
            raise ValueError(f"n_neighbors={k} exceeds n_samples = {X.shape[0]}. Ask for fewer.")
        self.search = NearestNeighbors(n_neighbors=k, leaf_size=16, n_jobs=n_jobs).fit(X)
        self.X, self.k, self.is_gaussian = X, k, is_gaussian

    def weights(self, Q: Checked) -> Checked:
        A = self.search.kneighbors_graph(Q, mode="distance" if self.is_gaussian else "connectivity")
        if self.is_gaussian:
            d = A.data.reshape(-1, self.k)
            A.data = _gaussian_weights(d, d[:, -1:]).ravel()
        return A

    def graph(self, n_jobs: int | None) -> Graph:
        """An edge's greater weight comes from the end with the greater r."""
        if self.k == 1:
            return SparseGraph(sparse.csr_array((self.X.shape[0],) * 2))
        d, neighbors = self.search.kneighbors(None, self.k - 1)  # without each row itself
        if not self.is_gaussian:
            return SparseGraph(undirected(neighbors, d, np.ones(d.shape)))
        r = np.maximum(d[:, -1:], d[:, -1].take(neighbors))
        return SparseGraph(undirected(neighbors, d, _gaussian_weights(d, r)))

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        self.search.n_jobs = n_jobs
        return super().weighted_sums(Q, V, n_jobs)


def _gaussian_weights(d: Matrix, r: Matrix) -> Matrix:
    return np.asarray(np.exp(-4 * np.square(d / np.where(r > 0, r, 1))))


@dataclass(eq=False)
class CallableAffinity(Affinity):
    """w = kernel(X, Q)ᵀ, since the user's function returns a column for each query."""

    kernel: Callable[[Any, Any], Any]

    def weights(self, Q: Checked) -> Checked:
        A = check_matrix(self.kernel(self.X, Q), "the kernel's result")
        if A.shape != (expected := (self.X.shape[0], Q.shape[0])):
            raise ValueError(f"The kernel returned the shape {A.shape}, in place of {expected}.")
        return super().weights(A).T

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        blocks = row_blocks(Q.shape[0], 8 * len(V), Q.shape[0])
        return np.concatenate([self.weights(Q[block]) @ V for block in blocks])
