"""The four ways of weighing one row against another. Each makes a graph, and weighs new rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.checks import check_matrix, check_not_negative
from chalklearn._core.memory import row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Matrix
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rbf import GaussianKernel, scaled_gamma
from chalklearn.neighbors import NearestNeighbors
from chalklearn.semi_supervised._dense_graph import DenseGraph, Graph
from chalklearn.semi_supervised._sparse_graph import SparseGraph

_BLOCK_ENTRIES = 2**19


class Gaussian:
    """w = exp(-γ ‖q - x‖²)"""

    def __init__(self, X: Checked, gamma: float | str) -> None:
        self.X, self.gamma = X, scaled_gamma(X) if isinstance(gamma, str) else float(gamma)
        self.n_rows = X.shape[0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "kernel"}

    @cached_property
    def kernel(self) -> GaussianKernel:
        return GaussianKernel(self.X, self.gamma)

    def graph(self, n_jobs: int | None) -> Graph:
        return DenseGraph.gaussian(self.kernel, n_jobs)

    def weights(self, Q: Checked) -> Checked:
        """Return w(q, x_j) for each query and training row, up to a factor of the query's own."""
        return self.kernel.weights(Q, relative=True)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        """Return Σ_j w(q, x_j) V_j for each query, up to the same factor."""
        sums = np.empty((Q.shape[0], V.shape[1]))

        def add_up(block: slice) -> None:
            multiply(self.weights(Q[block]), V, sums[block])

        most_rows = max(_BLOCK_ENTRIES // len(V), 24)
        parallel_map(add_up, row_blocks(len(sums), 8 * (len(V) + Q.shape[1]), most_rows), n_jobs)
        return sums


class Neighbours:
    """w = 1 for a row's k nearest, itself among them; or exp(-4 d² / r²), r being the k-th's d."""

    def __init__(self, X: Checked, k: int, is_gaussian: bool, n_jobs: int | None) -> None:
        if k > X.shape[0]:
            raise ValueError(f"n_neighbors={k} exceeds n_samples = {X.shape[0]}. Ask for fewer.")
        self.search = NearestNeighbors(n_neighbors=k, leaf_size=16, n_jobs=n_jobs).fit(X)
        self.X, self.n_rows, self.k, self.is_gaussian = X, X.shape[0], k, is_gaussian

    def graph(self, n_jobs: int | None) -> Graph:
        nothing = sparse.csr_array((self.n_rows, self.n_rows))
        return SparseGraph.symmetrised(self._weights(None, self.k - 1) if self.k > 1 else nothing)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        self.search.n_jobs = n_jobs
        sums: Matrix = self.weights(Q) @ V
        return sums

    def weights(self, Q: Checked) -> Checked:
        return self._weights(Q, self.k)

    def _weights(self, Q: Checked | None, k: int) -> Any:
        A = self.search.kneighbors_graph(
            Q, k, mode="distance" if self.is_gaussian else "connectivity"
        )
        if self.is_gaussian:
            d = A.data.reshape(-1, k)
            A.data = np.exp(-4 * np.square(d / np.where(d[:, -1:] > 0, d[:, -1:], 1))).ravel()
        return A


class Precomputed:
    """X holds the weights."""

    def __init__(self, X: Checked) -> None:
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"With kernel='precomputed', X must be square, and is {X.shape}.")
        self.X, self.n_rows = X, X.shape[0]

    def graph(self, n_jobs: int | None) -> Graph:
        return _undirected(self.X, n_jobs)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        sums: Matrix = self.weights(Q) @ V
        return sums

    def weights(self, Q: Checked) -> Checked:
        check_not_negative(Q, "a graph's weights")
        return Q


class Function:
    """kernel(training rows, other rows) gives a matrix with a column for each of the others."""

    def __init__(self, X: Checked, kernel: Callable[[Any, Any], Any]) -> None:
        self.X, self.n_rows, self.kernel = X, X.shape[0], kernel

    def graph(self, n_jobs: int | None) -> Graph:
        return _undirected(self._weights(self.X), n_jobs)

    def weighted_sums(self, Q: Checked, V: Matrix, n_jobs: int | None) -> Matrix:
        blocks = row_blocks(Q.shape[0], 8 * len(V), Q.shape[0])
        return np.concatenate([self.weights(Q[block]) @ V for block in blocks])

    def weights(self, Q: Checked) -> Checked:
        return self._weights(Q).T

    def _weights(self, Q: Checked) -> Checked:
        A = check_matrix(self.kernel(self.X, Q), "the kernel's result")
        if A.shape != (expected := (self.n_rows, Q.shape[0])):
            raise ValueError(f"The kernel returned the shape {A.shape}, in place of {expected}.")
        check_not_negative(A, "a graph's weights")
        return A


def _undirected(A: Checked, n_jobs: int | None) -> Graph:
    check_not_negative(A, "a graph's weights")
    return SparseGraph.symmetrised(A) if sparse.issparse(A) else DenseGraph.symmetrised(A, n_jobs)


Affinity = Gaussian | Neighbours | Precomputed | Function
