"""The product of a row and a square matrix, which is most of each step of a chain.

The rows of the matrix, and the result, are padded to whole vectors of LANES numbers.
"""

import numpy as np

from chalklearn._core.compiler.emitters import row_products as emit
from chalklearn._core.kernel import intrinsic
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Vector
from chalklearn._numerics.lanes import LANES


def padded_rows(n_rows: int, k: int) -> Vector:
    """Return rows of zeros, end to end, that each have room for k states."""
    return aligned_zeros(n_rows * -(-k // LANES) * LANES, np.float64)


@intrinsic(emit.sums_of_products)
def sums_of_products(x: Vector, A: Vector, y: Vector) -> None:
    """y_j = Σ_i x_i A_ij"""
    y[:] = (x[:, None] * A.reshape(len(x), -1)).sum(axis=0)


@intrinsic(emit.maxima_of_sums)
def maxima_of_sums(x: Vector, A: Vector, y: Vector) -> None:
    """y_j = max_i (x_i + A_ij)"""
    y[:] = (x[:, None] + A.reshape(len(x), -1)).max(axis=0)
