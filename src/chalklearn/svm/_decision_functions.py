"""The fitted decision functions, f(q) = Σ_t β_t K(q, x_t) + b, one for each pair of classes.

The x_t are the support vectors, and β_t = y_t α_t. With the linear kernel the sum is w·q, where
w = Σ_t β_t x_t. A regression has one function, which is stored as a pair whose second class has no
support vectors.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from chalklearn._core.kernel import kernel
from chalklearn._core.memory import read_only, require_memory, row_blocks
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.stored_columns import StoredColumns
from chalklearn._numerics.vectors import dot
from chalklearn._solvers.design import sparse_minus, typical_row
from chalklearn.svm._kernels import Kernel, KernelRows, products_with

_ROWS_PER_BLOCK = 192
_LINEAR_ROWS_PER_BLOCK = 8192
_ENTRIES_FOR_THREADS = 2**17


@dataclass
class DecisionFunctions:
    """The support vectors, grouped by class, and their coefficients against the other classes."""

    kernel: Kernel
    support: Indices  # their rows in the training table
    vectors: Checked  # empty if the kernel is precomputed
    starts: Indices  # class c has those from starts[c] up to starts[c + 1]
    beta: Matrix  # beta[k, t] is β_t against class k, or k + 1 if t's own class is k or less
    intercepts: Vector

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def evaluate(self, Q: Checked, n_jobs: int | None) -> Matrix:
        """Return f(q), with a row for each query and a column for each pair."""
        n_rows, n_vectors = Q.shape[0], len(self.support)
        if not n_vectors:
            return np.tile(self.intercepts, (n_rows, 1))
        F = np.empty((n_rows, len(self.intercepts)))
        stays_sparse = sparse.issparse(Q) and sparse.issparse(self.vectors)
        width = Q.nnz / n_rows if stays_sparse else Q.shape[1]
        if self.kernel.name == "linear":
            for block in row_blocks(n_rows, 8 * width, _LINEAR_ROWS_PER_BLOCK):
                F[block] = self._times_weights(Q[block]) + self.intercepts
            return F
        K = self.kernel_with_support
        starts, beta, b = map(read_only, (self.starts, self.beta, self.intercepts))
        blocks = row_blocks(n_rows, 8 * (n_vectors + width), _ROWS_PER_BLOCK)
        n_jobs = n_jobs if n_rows * n_vectors > _ENTRIES_FOR_THREADS else 1
        parallel_map(lambda q: _sum_kernels(K(Q[q]), starts, beta, b, F[q]), blocks, n_jobs)
        return F

    @cached_property
    def kernel_with_support(self) -> KernelRows:
        rows = self.support if self.kernel.name == "precomputed" else np.arange(len(self.support))
        return self.kernel.against(self.vectors, rows)

    @cached_property
    def weights(self) -> Checked:
        """Each pair's w. Since Σ β_t = 0, shifting the x_t changes only w's rounding error."""
        if sparse.issparse(self.vectors):
            stored = StoredColumns(self.vectors)
            X = stored.select(self.vectors)
            X = sparse_minus(X, typical_row(X, np.ones(X.shape[0]))) if X.nnz else X
            return stored.restore(self._beta_by_pair() @ X)
        n_bytes = 8 * len(self.intercepts) * self.vectors.shape[1]
        require_memory(n_bytes, "A weight vector for each pair of classes", "Use fewer classes.")
        return self._beta_by_pair() @ (self.vectors - self.vectors[:1])

    @cached_property
    def _times_weights(self) -> KernelRows:
        W = self.weights
        return products_with(W) if sparse.issparse(W) else lambda Q: Q @ W.T

    def _beta_by_pair(self) -> Checked:
        """Return β as a sparse matrix with a row for each pair, in the order of the intercepts."""
        n_classes, (k, t) = len(self.starts) - 1, np.nonzero(self.beta)
        own = np.searchsorted(self.starts, t, side="right") - 1
        a, b = np.minimum(own, k), np.where(k < own, own, k + 1)
        pairs = a * (2 * n_classes - a - 1) // 2 + (b - a - 1)
        shape = len(self.intercepts), len(self.support)
        return sparse.csr_array((self.beta[k, t], (pairs, t)), shape)


@kernel
def _sum_kernels(K: Matrix, starts: Indices, beta: Matrix, intercepts: Vector, F: Matrix) -> None:
    """F[q, pair] <- Σ_t β_t K[q, t] + intercept, over the support vectors of the pair's classes"""
    for q in range(len(K)):
        pair = 0
        for a in range(len(beta)):
            for b in range(a + 1, len(beta) + 1):
                from_a = dot(K[q][starts[a] : starts[a + 1]], beta[b - 1][starts[a] :])
                from_b = dot(K[q][starts[b] : starts[b + 1]], beta[a][starts[b] :])
                F[q, pair] = from_a + from_b + intercepts[pair]
                pair += 1
