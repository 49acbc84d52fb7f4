"""Anderson acceleration, which estimates the limit of an iteration from its last few iterates.

1. Let u_k = θ_k - θ_(k-1) be the steps between the iterates θ_0, ..., θ_K.
2. Find the weights c that sum to 1 and make ‖Σ c_k u_k‖ least. They are in proportion to
   (U Uᵀ)⁻¹ 1, where the rows of U are the steps.
3. The estimate is Σ c_k θ_k. If the iteration is linear, its step from there is that small sum.

References
----------
Anderson (1965). Iterative procedures for nonlinear integral equations. Journal of the ACM 12(4).

Bertrand and Massias (2021). Anderson acceleration of coordinate descent. AISTATS.
"""

import numpy as np

from chalklearn._core.types import Matrix, Vector
from chalklearn._solvers.cholesky import cholesky_solver


def extrapolate(iterates: Matrix, units: Vector) -> Vector:
    """Return the estimate. Lengths are measured with coordinate j multiplied by units[j].

    >>> halving = np.array([[8.0], [4.0], [2.0]]) + 3
    >>> extrapolate(halving, np.ones(1)).round(6).tolist()
    [3.0]
    """
    U = np.diff(iterates, axis=0) * units  # step 1
    if not (U[-1].any() and np.isfinite(U).all()):
        return np.array(iterates[-1])
    U /= np.abs(U).max()
    c = cholesky_solver(U @ U.T)(np.ones(len(U)))  # step 2
    return np.asarray(iterates[-1] + c / c.sum() @ (iterates[1:] - iterates[-1]))  # step 3
