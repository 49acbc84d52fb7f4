"""The kernel matrix K of rows with few columns, which is not stored at all.

To compute such an entry takes about as long as to read it back from memory.
"""

import numpy as np

from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.svm._solver.kernel_matrix import KernelMatrix, Submatrix
from chalklearn.svm._solver.panels import WIDTH, Panels

_ENTRIES_PER_TASK = 2**18  # about 0.3 ms
_MAX_ENTRIES_PER_TASK = 2**24


class RecomputedKernel(KernelMatrix):
    """The kernel among X[rows], which are packed in `panels`. `buffer` holds each submatrix."""

    can_shrink = True

    def __init__(
        self, X: Matrix, rows: Indices, panels: Panels, buffer: Matrix, n_threads: int
    ) -> None:
        self.X, self.rows, self.panels = X, rows, panels
        self.capacity, self.buffer, self.n_threads = len(buffer), buffer, n_threads

    def submatrix(self, rows: Indices) -> Submatrix:
        n, chosen, places = len(rows), self.rows[rows], np.arange(len(rows))
        panels = self.panels.repacked(self.X, chosen)
        K = self.buffer.reshape(-1)[: n * n].reshape(n, n)

        def fill(part: range) -> None:
            block = slice(part.start, part.stop)
            panels.fill(panels.centre(self.X, chosen[block]), K, places[block])

        parallel_map(fill, self._tasks(n, n), self.n_threads)
        return Submatrix(K, places, places, K.diagonal().copy(), K, np.ones(n, bool))

    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        Q = self.panels.centre(self.X, self.rows[rows])
        tasks = self._tasks(self.panels.n_panels, WIDTH * len(rows))
        parallel_map(lambda part: self.panels.add_sums(Q, factors, part, E), tasks, self.n_threads)

    def among(self, rows: Indices) -> KernelMatrix:
        chosen = self.rows[rows]
        panels = self.panels.repacked(self.X, chosen)
        return RecomputedKernel(self.X, chosen, panels, self.buffer, self.n_threads)

    def _tasks(self, n_items: int, entries_per_item: int) -> list[range]:
        """Divide the items among the threads. No result depends on how that is done."""
        n_entries = n_items * entries_per_item
        n_tasks = min(n_entries // _ENTRIES_PER_TASK, 4 * (self.n_threads - 1))
        size = -(-n_items // max(n_tasks, n_entries // _MAX_ENTRIES_PER_TASK, 1))
        return [range(start, min(start + size, n_items)) for start in range(0, n_items, size)]
