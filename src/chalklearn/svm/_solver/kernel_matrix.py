"""What SMO needs of the kernel matrix K."""

from abc import ABC, abstractmethod

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.vectors import add_multiple
from chalklearn.svm._solver.submatrix import Submatrix

FEW_ROWS = 256


class KernelMatrix(ABC):
    """A kernel matrix, which is never held whole unless it is small."""

    capacity: int  # the most rows of a working set
    few_rows: int  # a problem of up to this many rows is its own working set
    can_shrink = False

    @abstractmethod
    def submatrix(self, rows: Indices) -> Submatrix:
        """Return K among these rows."""

    @abstractmethod
    def add_rows(self, rows: Indices, factors: Vector, E: Vector) -> None:
        """E <- E + Σ_s factors[s] K[rows[s]], for rows whose variables have just moved"""

    def among(self, rows: Indices) -> "KernelMatrix":
        """Return the kernel matrix of these rows alone, if it `can_shrink`."""
        raise NotImplementedError


@kernel
def add_stored_rows(stored: Matrix, slots: Indices, factors: Vector, E: Vector) -> None:
    """E <- E + Σ_s factors[s] stored[slots[s]]"""
    for s in range(len(factors)):
        add_multiple(factors[s], stored[slots[s]], E)
