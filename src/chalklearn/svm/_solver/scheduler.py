"""Sharing the threads, and the memory for kernel rows, among the pairs of classes."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations, islice
from threading import Event
from typing import Any

import numpy as np

from chalklearn._core.memory import require_memory
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Checked, Indices
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._panels import centre, origin_for
from chalklearn.svm._solver.class_kernels import ClassKernels
from chalklearn.svm._solver.kernel_cache import KernelCache
from chalklearn.svm._solver.kernel_matrix import KernelMatrix
from chalklearn.svm._solver.recomputed_kernel import RecomputedKernel
from chalklearn.svm._solver.working_set import MAX_ROWS

_MIN_CACHED = 32  # rows, however small cache_size is
_FEW_COLUMNS, _FEW_COLUMNS_IF_CHEAP = 32, 128  # up to which the kernel may be recomputed
_ROWS_FOR_THREADS = 500  # in smaller problems, threads would only wait for Python's lock
_PAIRS_AT_ONCE = 2**16  # listing millions would hold up Ctrl-C
Pair = tuple[int, ...]
MatrixOfPair = Callable[[Pair, Indices], KernelMatrix]


class PairScheduler:
    """members[c] lists the rows of class c. `cancelled` is set after an error or Ctrl-C.

    A regression has all its rows in one class, which then stands alone in place of a pair.
    """

    def __init__(
        self, X: Checked, members: list[Indices], kernel: Kernel, n_bytes: float, n_jobs: int | None
    ) -> None:
        self.X, self.members, self.kernel, self.cancelled = X, members, kernel, Event()
        self.most_rows = sum(sorted(map(len, members))[-2:])  # in any one pair
        self.n_threads = thread_count(n_jobs) if self.most_rows > _ROWS_FOR_THREADS else 1
        self.n_parallel = min(self.n_threads, math.comb(len(members), 2) or 1)
        self.matrix_of = self._recomputed(n_bytes) or self._cached(n_bytes)

    def map(self, train: Callable[[Pair, Indices, KernelMatrix], Any]) -> list[Any]:
        """Return train((a, b), rows, K) for each pair a < b. The rows of class a come first."""

        def run(pair: Pair) -> Any:
            try:
                rows = np.concatenate([self.members[c] for c in pair])
                return train(pair, rows, self.matrix_of(pair, rows))
            except BaseException:
                self.cancelled.set()
                raise

        n_classes, results = len(self.members), []
        pairs = combinations(range(n_classes), min(n_classes, 2))
        try:
            while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
                results += parallel_map(run, batch, self.n_parallel)
            return results
        finally:
            self.cancelled.set()

    def _recomputed(self, n_bytes: float) -> MatrixOfPair | None:
        """Plan to recompute the kernel, or return None if that would be slow or inaccurate."""
        X, capacity = self.X, max(int(min(math.sqrt(n_bytes / 8), MAX_ROWS)), _MIN_CACHED)
        # The linear kernel's sums are cheap, as is a single working set, which is computed once.
        is_cheap = self.kernel.name == "linear" or self.most_rows <= capacity
        is_mostly_cached = 8 * self.most_rows**2 < 2 * n_bytes
        few = _FEW_COLUMNS_IF_CHEAP if is_cheap else 0 if is_mostly_cached else _FEW_COLUMNS
        if X.shape[1] > few or not self.kernel.has_panels(X):
            return None
        formula, used = self.kernel.formula, np.concatenate(self.members)
        centred = centre(X, np.arange(len(X)), origin_for(formula, X, used))
        if not formula.is_safe(2 * float(centred.norms[used].max()), X.shape[1]):
            return None
        self.n_parallel = max(int(min(self.n_parallel, n_bytes / (8 * capacity**2))), 1)
        n_threads = self.n_threads // self.n_parallel

        def matrix_of(_: Pair, rows: Indices) -> KernelMatrix:
            buffer = np.empty((min(capacity, len(rows)),) * 2)
            return RecomputedKernel(formula, centred.among(rows), buffer, n_threads)

        return matrix_of

    def _cached(self, n_bytes: float) -> MatrixOfPair:
        within_bytes, n = 8 * sum(len(rows) ** 2 for rows in self.members), self.most_rows
        is_repeated = len(self.members) > 2 and self.kernel.name != "precomputed"
        is_shared = is_repeated and within_bytes + 8 * n * min(n, MAX_ROWS) < n_bytes / 2
        # Pairs that run together share the memory, and each needs room for a working set.
        n_cached = max(int(min((n_bytes - is_shared * within_bytes) / (8 * n), 2**40)), _MIN_CACHED)
        self.n_parallel = min(self.n_parallel, n_cached // min(n_cached, n, MAX_ROWS))
        capacity = min(n_cached // self.n_parallel, n)
        n_bytes = 8 * n * capacity * self.n_parallel + is_shared * within_bytes
        require_memory(n_bytes, "The kernel cache", "Lower cache_size.")
        kernels = ClassKernels(self.X, self.members, self.kernel, is_shared, self.n_threads)
        n_threads = self.n_threads // self.n_parallel

        def matrix_of(pair: Pair, rows: Indices) -> KernelMatrix:
            fill = partial(kernels.fill, pair, rows, n_threads)
            return KernelCache(len(rows), min(capacity, len(rows)), fill)

        return matrix_of
