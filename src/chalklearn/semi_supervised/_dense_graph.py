"""An undirected graph in which any two rows may be joined, handled a strip of rows at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse

from chalklearn._core.memory import require_memory, row_blocks, working_bytes
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._numerics.products import multiply
from chalklearn._numerics.rbf import GaussianKernel
from chalklearn.semi_supervised._sparse_graph import SparseGraph

Result = TypeVar("Result")

_STRIP_ENTRIES = 2**18


class DenseGraph:
    """`fill(rows, out)` writes rows of a symmetric W, whose diagonal is then cleared.

    W is held if it fits scikit-learn's `working_memory`. If not, each pass works it out again.
    """

    def __init__(
        self, n_rows: int, fill: Callable[[Indices, Matrix], object], n_jobs: int | None
    ) -> None:
        self.fill, self.n_rows, self.n_jobs = fill, n_rows, n_jobs
        self.held: Matrix | None = None
        held = np.empty((n_rows, n_rows)) if 8 * n_rows**2 <= working_bytes() else None
        everything = np.arange(n_rows)

        def first_pass(block: slice) -> Matrix:
            sums: Matrix = self._compute(
                everything[block], None if held is None else held[block]
            ).sum(axis=1)
            return sums

        with np.errstate(over="ignore"):
            self.degrees = np.concatenate(parallel_map(first_pass, self._strips(n_rows), n_jobs))
        self.held = held

    @classmethod
    def gaussian(cls, kernel: GaussianKernel, n_jobs: int | None) -> "DenseGraph":
        """w_ij = exp(-γ ‖x_i - x_j‖²)"""
        X = kernel.X
        return cls(X.shape[0], lambda rows, out: kernel.weights(X[rows], out=out), n_jobs)

    @classmethod
    def symmetrised(cls, A: Checked, n_jobs: int | None) -> "DenseGraph":
        """W = max(A, Aᵀ)"""
        return cls(len(A), lambda rows, out: np.maximum(A[rows], A[:, rows].T, out=out), n_jobs)

    def times(self, V: Matrix) -> Matrix:
        """Return W v for each row v of V."""
        columns, products = np.ascontiguousarray(V.T), np.empty(V.shape[::-1])
        self._map(lambda block, W: multiply(W, columns, products[block]))
        return np.ascontiguousarray(products.T)

    def reached_from(self, seeds: Indices) -> Indices:
        """Return the seeds and all the rows that a path joins to them."""
        is_seen = np.zeros(self.n_rows, bool)
        self._flood(seeds, is_seen)
        return np.flatnonzero(is_seen)

    def components(self, seeds: Indices) -> Indices:
        """Return a number for each row, the same for two rows if a path joins them to one seed."""
        numbers, is_seen = np.full(self.n_rows, -1), np.zeros(self.n_rows, bool)
        for seed in seeds:
            if not is_seen[seed]:
                self._flood(np.array([seed]), is_seen)
                numbers[is_seen & (numbers < 0)] = seed
        return numbers

    def write_among(self, rows: Indices, out: Matrix) -> None:
        """Write the weights among these rows into `out`, in place of any that are held."""
        self.held = None

        def write(block: slice) -> None:
            out[block] = self._compute(rows[block])[:, rows]

        parallel_map(write, self._strips(len(rows)), self.n_jobs)

    def as_sparse(self) -> SparseGraph:
        self.held = None
        n_edges = sum(self._map(lambda _, W: int(np.count_nonzero(W))))
        require_memory(64 * n_edges, "The graph's list of edges", "Use kernel='knn'.")
        return SparseGraph(sparse.vstack(self._map(lambda _, W: sparse.csr_array(W)), "csr"))

    def _flood(self, frontier: Indices, is_seen: Indices) -> None:
        is_seen[frontier] = True
        pending = frontier.tolist()
        height = self._strips(self.n_rows)[0].stop
        while pending and not is_seen.all():
            rows, pending[-height:] = np.array(pending[-height:]), []
            W = self._compute(rows) if self.held is None else self.held[rows]
            found = np.flatnonzero(W.any(axis=0) & ~is_seen)
            is_seen[found] = True
            pending += found.tolist()

    def _map(self, use: Callable[[slice, Matrix], Result]) -> list[Result]:
        def on_strip(block: slice) -> Result:
            if self.held is not None:
                return use(block, self.held[block])
            return use(block, self._compute(np.arange(block.start, block.stop)))

        return parallel_map(on_strip, self._strips(self.n_rows), self.n_jobs)

    def _strips(self, n_rows: int) -> list[slice]:
        return row_blocks(n_rows, 8 * self.n_rows, max(_STRIP_ENTRIES // self.n_rows, 24))

    def _compute(self, rows: Indices, out: Matrix | None = None) -> Matrix:
        W = np.empty((len(rows), self.n_rows)) if out is None else out
        self.fill(rows, W)
        W[np.arange(len(rows)), rows] = 0
        return W


Graph = DenseGraph | SparseGraph
