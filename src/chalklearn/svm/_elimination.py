"""Solving a small linear system inside a kernel."""

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._numerics.vectors import add_multiple, dot


@kernel
def solve_positive_definite(M: Matrix, p: Vector) -> None:
    """p <- M⁻¹ p, by Gaussian elimination on M's upper triangle"""
    for a in range(len(M)):
        for b in range(a + 1, len(M)):
            factor = M[a, b] / M[a, a]
            add_multiple(-factor, M[a][b:], M[b][b:])
            p[b] -= factor * p[a]
    for a in range(len(M) - 1, -1, -1):
        p[a] = (p[a] - dot(M[a][a + 1 :], p[a + 1 :])) / M[a, a]
