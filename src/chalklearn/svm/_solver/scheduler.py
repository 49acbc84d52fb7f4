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
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn.svm._kernels import Kernel
from chalklearn.svm._solver.kernel_cache import KernelCache
from chalklearn.svm._solver.working_set import MAX_ROWS

_MIN_CACHED = 32  # rows, however small cache_size is
_ROWS_FOR_THREADS = 500  # in smaller problems, threads would only wait for Python's lock
_ROWS_PER_TASK, _ENTRIES_PER_TASK = 48, 2**15
_PAIRS_AT_ONCE = 2**16  # listing millions would hold up Ctrl-C
Pair = tuple[int, ...]


class PairScheduler:
    """members[c] lists the rows of class c. `cancelled` is set after an error or Ctrl-C.

    A regression has all its rows in one class, which then stands alone in place of a pair.
    """

    def __init__(
        self, X: Checked, members: list[Indices], kernel: Kernel, n_bytes: float, n_jobs: int | None
    ) -> None:
        self.X, self.members, self.cancelled = X, members, Event()
        most_rows = sum(sorted(map(len, members))[-2:])  # in any one pair
        self.n_threads = thread_count(n_jobs) if most_rows > _ROWS_FOR_THREADS else 1
        # Pairs that run together share the memory, and each needs room for a working set.
        n_cached = max(int(min(n_bytes / (8 * most_rows), 2**40)), _MIN_CACHED)
        n_working_sets = n_cached // min(n_cached, most_rows, MAX_ROWS)
        self.n_parallel = min(self.n_threads, math.comb(len(members), 2) or 1, n_working_sets)
        self.capacity = min(n_cached // self.n_parallel, most_rows)
        n_bytes = 8 * most_rows * self.capacity * self.n_parallel
        require_memory(n_bytes, "The kernel cache", "Lower cache_size.")
        self.kernel_with_class = parallel_map(partial(kernel.against, X), members, self.n_threads)

    def map(self, train: Callable[[Pair, Indices, KernelCache], Any]) -> list[Any]:
        """Return train((a, b), rows, K) for each pair a < b. The rows of class a come first."""

        def run(pair: Pair) -> Any:
            try:
                rows = np.concatenate([self.members[c] for c in pair])
                n, fill = len(rows), partial(self._fill, pair, rows)
                return train(pair, rows, KernelCache(n, min(self.capacity, n), fill))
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

    def _fill(
        self, pair: Pair, rows: Indices, wanted: Indices, out: Matrix, slots: Indices
    ) -> None:
        """out[slots] <- the kernel between the wanted rows and those of the pair's classes"""
        middle = len(self.members[pair[0]])
        size = max(_ROWS_PER_TASK, _ENTRIES_PER_TASK // len(rows))

        def fill(task: tuple[int, slice]) -> None:
            c, block = task
            columns = slice(middle) if c == pair[0] else slice(middle, None)
            out[slots[block], columns] = self.kernel_with_class[c](self.X[rows[wanted[block]]])

        tasks = [(c, slice(i, i + size)) for i in range(0, len(wanted), size) for c in pair]
        parallel_map(fill, tasks, self.n_threads // self.n_parallel)
