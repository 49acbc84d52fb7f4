"""What SMO needs of the kernel matrix K, and a small K that is simply stored."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple


class Submatrix(NamedTuple):
    """The kernel among a working set, K_st = stored[slots[s], rows[t]], gathered as needed."""

    stored: Matrix
    slots: Indices
    rows: Indices
    diagonal: Vector
    values: Matrix
    is_gathered: Array


class KernelMatrix:
    """A kernel matrix, which can serve a working set of up to `capacity` rows."""

    capacity: int
    can_shrink = False

    def submatrix(self, rows: Indices) -> Submatrix:
        """Return K among these rows."""
        raise NotImplementedError

    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        """E <- E + Σ_s factors[s] K[rows[s]]. Unless it `can_shrink`, the last submatrix had them."""
        raise NotImplementedError

    def among(self, rows: Indices) -> "KernelMatrix":
        """Return the kernel matrix of these rows alone, if it `can_shrink`."""
        raise NotImplementedError


class StoredKernel(KernelMatrix):
    """Holds row t of K in values[slot_of_row[t]]."""

    def __init__(self, values: Matrix, slot_of_row: Indices) -> None:
        self.capacity, self.values, self.slot_of_row = len(values), values, slot_of_row

    def submatrix(self, rows: Indices) -> Submatrix:
        n, slots = len(rows), self.slot_of_row[rows]
        diagonal = self.values[slots, rows]
        return Submatrix(self.values, slots, rows, diagonal, np.empty((n, n)), np.zeros(n, bool))

    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        _add_stored_rows(self.values, self.slot_of_row[rows], factors, E)


@kernel
def gather_row(K: Submatrix, s: int) -> None:
    """Fill in K.values[s], unless that has been done."""
    if not K.is_gathered[s]:
        K.is_gathered[s] = True
        row, K_s = K.stored[K.slots[s]], K.values[s]
        for t in range(len(K_s)):
            K_s[t] = row[np.uint64(K.rows[t])]


@kernel
def _add_stored_rows(stored: Matrix, slots: Indices, factors: Vector, E: Vector) -> None:
    for s in range(len(factors)):
        add_multiple(factors[s], stored[slots[s]], E)
