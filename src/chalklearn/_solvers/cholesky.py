"""Solving H x = g, where H may be singular, and its columns may differ greatly in scale."""

from collections.abc import Callable

import numpy as np

from chalklearn._core.types import Matrix, Vector
from chalklearn._solvers import cholesky_updates

Solve = Callable[[Vector], Vector]  # g -> H⁻¹ g
JITTER = 1e-14


def cholesky_solver(H: Matrix, l2: Vector | None = None) -> Solve:
    """Return the function g -> (H + diag(l2))⁻¹ g, by Cholesky's factorisation.

    In case H is singular, a small share of its diagonal (the jitter) is added to it, and raised
    until the factorisation succeeds.
    """
    if not np.isfinite(H).all():
        raise ValueError("X is too large to square in float64. Rescale it.")
    size, factor = len(H), cholesky_updates.empty_cholesky(len(H), JITTER)
    l2 = np.zeros(size) if l2 is None else l2
    cholesky_updates.extend(factor, np.ascontiguousarray(H), l2, size)

    def solve(g: Vector) -> Vector:
        cholesky_updates.solve(factor, x := g.copy())
        return x

    return solve
