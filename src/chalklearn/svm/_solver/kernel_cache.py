"""The kernel matrix K, of which only the most recently used rows are held."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn.svm._solver.kernel_matrix import FEW_ROWS, KernelMatrix, add_stored_rows
from chalklearn.svm._solver.submatrix import Submatrix

_NONE = -1


class KernelCache(KernelMatrix):
    """Holds `capacity` rows of an n by n matrix. fill(rows, values, slots) computes some."""

    def __init__(
        self, n: int, capacity: int, fill: Callable[[Indices, Matrix, Indices], None]
    ) -> None:
        self.capacity, self.few_rows = capacity, min(capacity, FEW_ROWS)
        self.values, self._fill = np.empty((capacity, n)), fill
        self._slot_of_row = np.full(n + 1, _NONE)  # an empty slot's "row" is the extra last entry
        self._row_in_slot = np.full(capacity, _NONE)
        self._last_used, self._time = np.zeros(capacity, np.int64), 0

    def submatrix(self, rows: Indices) -> Submatrix:
        """Return K among these rows. Those that are missing replace the least recently used."""
        self._time += 1
        slots = self._slot_of_row[rows]
        self._last_used[slots[slots != _NONE]] = self._time
        if len(missing := rows[slots == _NONE]):
            oldest = np.argsort(self._last_used, kind="stable")[: len(missing)]
            self._slot_of_row[self._row_in_slot[oldest]] = _NONE
            self._slot_of_row[missing], self._row_in_slot[oldest] = oldest, missing
            self._last_used[oldest] = self._time
            self._fill(missing, self.values, oldest)
        n, slots = len(rows), self._slot_of_row[rows]
        diagonal = self.values[slots, rows]
        return Submatrix(np.empty((n, n)), np.zeros(n, bool), diagonal, self.values, slots, rows)

    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        add_stored_rows(self.values, self._slot_of_row[rows], factors, E)
