"""The Hessian of a working set, of which little changes from one set to the next."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Indices, Matrix
from chalklearn._solvers.cholesky_updates import empty_cholesky


class HessianCache:
    """Row p of H belongs to the coefficient members[p]. The factor's members are rows of H."""

    def __init__(self) -> None:
        self.members: Indices = np.empty(0, np.int64)
        self.H, self.factor = np.empty((0, 0)), empty_cholesky(0)

    def n_missing(self, chosen: Indices) -> int:
        return len(chosen) - np.count_nonzero(_is_in_sorted(self.members, chosen))

    def include(self, chosen: Indices, block_of: Callable[[Indices, Indices], Matrix]) -> None:
        """Add the rows of the sorted coefficients `chosen`, in place of others where it can."""
        is_kept = _is_in_sorted(self.members, chosen)
        is_new = np.ones(len(chosen), bool)
        is_new[np.searchsorted(chosen, self.members[is_kept])] = False
        if not len(new := chosen[is_new]):
            return
        old_size, size = len(self.members), max(len(self.members), len(chosen))
        self._reserve(size)
        places = np.append(np.flatnonzero(~is_kept), np.arange(old_size, size))[: len(new)]
        self.members = np.resize(self.members, size) if old_size else np.empty(size, np.int64)
        self.members[places] = new
        block = block_of(new, self.members)
        self.H[places, :size], self.H[:size, places] = block, block.T
        is_replaced = _is_in_sorted(self.factor.members[: self.factor.size[0]], places)
        if is_replaced.any():  # the factor of the members before that one is still right
            self.factor.size[0] = is_replaced.argmax()

    def _reserve(self, size: int) -> None:
        if size <= len(self.H):
            return
        capacity, m, k = (size + size // 2) | 8, len(self.members), self.factor.size[0]
        H, factor = np.empty((capacity, capacity)), empty_cholesky(capacity)
        H[:m, :m], factor.U[:k, :k] = self.H[:m, :m], self.factor.U[:k, :k]
        factor.members[:k], factor.size[0] = self.factor.members[:k], k
        self.H, self.factor = H, factor


def _is_in_sorted(values: Indices, ordered: Indices) -> Indices:
    return np.asarray(ordered[np.searchsorted(ordered, values) % len(ordered)] == values)
