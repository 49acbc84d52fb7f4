"""The Hessian of a working set, of which little changes from one set to the next."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Indices, Matrix
from chalklearn._solvers.cholesky_updates import empty_cholesky


class HessianCache:
    """Row p of H belongs to the coefficient members[p]. The factor's members are rows of H."""

    def __init__(self, n_coefficients: int) -> None:
        self.members: Indices = np.empty(0, np.int64)
        self.H, self.factor = np.empty((0, 0)), empty_cholesky(0)
        self._is_member = np.zeros(n_coefficients, bool)

    def missing(self, chosen: Indices) -> Indices:
        return chosen[~self._is_member[chosen]]

    def include(self, chosen: Indices, block_of: Callable[[Indices, Indices], Matrix]) -> None:
        """Add the rows of the `chosen` coefficients, in place of others where it can."""
        new, is_member = self.missing(chosen), self._is_member
        old_size, size = len(self.members), max(len(self.members), len(chosen))
        self._reserve(size)
        is_member[chosen] = False  # for a moment, so that the members left are those to replace
        replaced = np.flatnonzero(is_member[self.members])[: len(new)]
        is_member[self.members[replaced]], is_member[chosen] = False, True
        is_gone = ~is_member[self.members[self.factor.members[: self.factor.size[0]]]]
        if is_gone.any():  # the factor of the members before that one is still right
            self.factor.size[0] = is_gone.argmax()
        self.members[replaced] = new[: len(replaced)]
        self.members = np.concatenate([self.members, new[len(replaced) :]])
        places = np.concatenate([replaced, np.arange(old_size, size)])
        block = block_of(new, self.members)
        self.H[places, :size], self.H[:size, places] = block, block.T

    def _reserve(self, size: int) -> None:
        if size <= len(self.H):
            return
        capacity, m, k = (size + size // 2) | 8, len(self.members), self.factor.size[0]
        H, factor = np.empty((capacity, capacity)), empty_cholesky(capacity)
        H[:m, :m], factor.U[:k, :k] = self.H[:m, :m], self.factor.U[:k, :k]
        factor.members[:k], factor.size[0] = self.factor.members[:k], k
        self.H, self.factor = H, factor
