"""Cholesky's factor of some rows and columns of H, kept up to date as they come and go.

For k members, factorising afresh takes k³ / 6 multiplications, and one change takes about k².
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Matrix, Vector
from chalklearn._numerics.products import multiply_add
from chalklearn._numerics.vectors import add_multiple, dot

_JITTER = 1e-13
_BLOCK_ROWS = 16
_FEW_MEMBERS, _SHORTFALL = 100, 0.05


class UpdatedCholesky(NamedTuple):
    """Uᵀ U = (H + D)[members, members], over the first size[0] members. U is upper triangular.

    The diagonal matrix D holds λ₂, and a small share of H_jj (the jitter) since H may be singular.
    """

    U: Matrix
    members: Indices
    size: Indices
    jitter: Vector

    def serves_with_less(self, excess: float) -> bool:
        """Return whether this factor will do for a matrix whose diagonal is smaller by `excess`.

        Its steps then fall short by a share of about excess / pivot, which the next ones make up.
        """
        pivots = self.U.diagonal()[: self.size[0]] ** 2
        return len(pivots) > _FEW_MEMBERS and bool(0 <= excess < _SHORTFALL * pivots.min())


def empty_cholesky(capacity: int, jitter: float = _JITTER) -> UpdatedCholesky:
    U, members = np.empty((capacity, capacity)), np.arange(capacity, dtype=np.int64)
    return UpdatedCholesky(U, members, np.zeros(1, np.int64), np.array([jitter]))


@kernel
def extend(factor: UpdatedCholesky, H: Matrix, l2: Vector, size: int) -> None:
    """Take in the members up to `size`. If that breaks down, start again with more jitter."""
    while not _try_to_extend(factor, H, l2, size):
        factor.size[0] = 0
        factor.jitter[0] *= 100
        if factor.jitter[0] > 1e6:
            raise ValueError("The matrix of products XᵀX is not finite and positive semidefinite.")
    factor.size[0] = size


@kernel
def _try_to_extend(factor: UpdatedCholesky, H: Matrix, l2: Vector, size: int) -> bool:
    """U_ij = (H_ij - Σ_(k<i) U_ki U_kj) / U_ii for each new column j, and U_ii² is that numerator.

    The sum over the earlier blocks of rows is one matrix product. An entry holds minus its
    numerator until it is finished.
    """
    U, members, old = factor.U, factor.members, factor.size[0]
    for top in range(0, size if size > old else 0, _BLOCK_ROWS):
        bottom, left = min(top + _BLOCK_ROWS, size), max(top, old)
        for i in range(top, bottom):
            for j in range(left, size):
                U[i, j] = -H[members[i], members[j]]
        multiply_add(U[:top, top:bottom].T, U[:top, left:size], U[top:bottom, left:size])
        for i in range(top, bottom):
            first = max(i, old)
            row = U[i][first:size]
            for k in range(top, i):
                add_multiple(U[k, i], U[k][first:size], row)
            if i >= old:
                curvature = H[members[i], members[i]] + l2[members[i]]
                jitter = factor.jitter[0] * curvature if curvature > 0 else 1.0
                pivot = l2[members[i]] + jitter - U[i, i]
                if not pivot > jitter / 4:
                    return False
                U[i, i], row = np.sqrt(pivot), row[1:]
            inverse = -1 / U[i, i]
            for j in range(len(row)):
                row[j] *= inverse
    return True


@kernel
def remove(factor: UpdatedCholesky, position: int) -> None:
    """Delete one column of U. Givens rotations of neighbouring rows make it triangular again."""
    U, size = factor.U, factor.size[0] - 1
    for i in range(position):
        row = U[i][position : size + 1]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(position, size):
        factor.members[i] = factor.members[i + 1]
        upper, lower = U[i][i : size + 1], U[i + 1][i + 1 : size + 1]
        length = np.hypot(upper[1], lower[0])
        cosine, sine = upper[1] / length, lower[0] / length
        for j in range(len(lower)):  # the upper row moves one place to the left as it is finished
            a, b = upper[j + 1], lower[j]
            upper[j], lower[j] = cosine * a + sine * b, cosine * b - sine * a
    factor.size[0] = size


@kernel
def solve(factor: UpdatedCholesky, x: Vector) -> None:
    """x <- (Uᵀ U)⁻¹ x, by forward and then back substitution"""
    U, size = factor.U, factor.size[0]
    for i in range(size):
        x[i] /= U[i, i]
        add_multiple(-x[i], U[i][i + 1 : size], x[i + 1 : size])
    for i in range(size - 1, -1, -1):
        x[i] = (x[i] - dot(U[i][i + 1 : size], x[i + 1 : size])) / U[i, i]
