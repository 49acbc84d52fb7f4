"""The kernel matrix K, of which only the most recently used rows are held."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Indices, Matrix
from chalklearn.svm._solver.kernel_matrix import StoredKernel, Submatrix

_NONE = -1


class KernelCache(StoredKernel):
    """Holds `capacity` rows of an n by n matrix. fill(rows, values, slots) computes some."""

    def __init__(
        self, n: int, capacity: int, fill: Callable[[Indices, Matrix, Indices], None]
    ) -> None:
        # An empty slot's "row" is the extra last entry of `slot_of_row`.
        super().__init__(np.empty((capacity, n)), np.full(n + 1, _NONE))
        self._fill, self._row_in_slot = fill, np.full(capacity, _NONE)
        self._last_used, self._time = np.zeros(capacity, np.int64), 0

    def submatrix(self, rows: Indices) -> Submatrix:
        """Return K among these rows. Those that are missing replace the least recently used."""
        self._time += 1
        slots = self.slot_of_row[rows]
        self._last_used[slots[slots != _NONE]] = self._time
        if len(missing := rows[slots == _NONE]):
            oldest = np.argsort(self._last_used, kind="stable")[: len(missing)]
            self.slot_of_row[self._row_in_slot[oldest]] = _NONE
            self.slot_of_row[missing], self._row_in_slot[oldest] = oldest, missing
            self._last_used[oldest] = self._time
            self._fill(missing, self.values, oldest)
        return super().submatrix(rows)
