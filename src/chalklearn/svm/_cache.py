"""The kernel matrix's most recently used rows."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Indices, Matrix

_NOWHERE = -1


class RowCache:
    """Holds `capacity` rows of an n by n matrix. fill(rows, values, slots) computes some."""

    def __init__(
        self, n: int, capacity: int, fill: Callable[[Indices, Matrix, Indices], None]
    ) -> None:
        self.values, self._fill = np.empty((capacity, n)), fill
        self._slot_of_row = np.full(n + 1, _NOWHERE)  # the last entry is that of no row
        self._row_in_slot = np.full(capacity, _NOWHERE)
        self._last_used, self._time = np.zeros(capacity, np.int64), 0

    def fetch(self, rows: Indices) -> Indices:
        """Return where in `values` these rows are. The missing ones are computed as one block."""
        self._time += 1
        slots = self._slot_of_row[rows]
        self._last_used[slots[slots != _NOWHERE]] = self._time
        if len(missing := rows[slots == _NOWHERE]):
            stalest = np.argsort(self._last_used, kind="stable")[: len(missing)]
            self._slot_of_row[self._row_in_slot[stalest]] = _NOWHERE
            self._slot_of_row[missing], self._row_in_slot[stalest] = stalest, missing
            self._last_used[stalest] = self._time
            self._fill(missing, self.values, stalest)
        return self._slot_of_row[rows]
