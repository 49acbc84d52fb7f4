"""The kernel functions K(q, x), in float64.

linear   q·x                     poly      (γ q·x + coef0)^degree
rbf      exp(-γ ‖q - x‖²)        sigmoid   tanh(γ q·x + coef0)
"""

import math
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Matrix, Vector
from chalklearn._core.views import matrix_at
from chalklearn._numerics.elementary import exp, tanh
from chalklearn._numerics.lanes import LANES, broadcast, load, maximum, store
from chalklearn._numerics.wide_vectors import use_wide_vectors

NAMES = ("linear", "poly", "rbf", "sigmoid")
LINEAR, POLY, RBF, SIGMOID = range(len(NAMES))
_EPS = float(np.finfo(np.float64).eps)
_RESOLUTION = 1e-10  # of the Gaussian kernel's exponent, and so its relative error
_LARGE = 1e300


class Formula(NamedTuple):
    code: int
    gamma: float
    coef0: float
    degree: int

    def is_safe(self, norms: float, n_columns: int) -> bool:
        """Return whether q·x gives a finite and accurate K(q, x) if ‖q‖² + ‖x‖² <= norms."""
        if self.code == RBF:
            return norms < _LARGE and self.gamma * norms * (n_columns + 16) * _EPS <= _RESOLUTION
        power = self.degree if self.code == POLY else 1
        base = self.gamma * norms + abs(self.coef0) + 1
        return norms < _LARGE and power * math.log(base) < math.log(_LARGE)


@kernel(exact=True)
def apply_formula(formula: Formula, s: Vector) -> None:
    """Turn each s = q·x into K(q, x). For the Gaussian kernel, s is ‖q - x‖²."""
    use_wide_vectors()
    code, gamma, coef0, degree = formula
    if code == RBF:
        for j in range(len(s)):
            s[j] = exp(-gamma * s[j])
    elif code == SIGMOID:
        for j in range(len(s)):
            s[j] = tanh(gamma * s[j] + coef0)
    elif code == POLY:
        for j in range(0, len(s), LANES):
            store(s, j, _power(gamma * load(s, j, 0.0) + coef0, degree))


@kernel(exact=True, inline=True)  # exact, so that q is as far from x as x is from q
def to_squared_distances(q_norms: Vector, x_norms: Vector, S: Matrix) -> None:
    """Turn each S_ij = q_i·x_j into ‖q_i - x_j‖² = ‖q_i‖² + ‖x_j‖² - 2 q_i·x_j."""
    x_norms = matrix_at(x_norms, 0, 1, S.shape[1])[0]  # of a known length, which spares masks
    for i in range(len(S)):
        s, norm = S[i], q_norms[i]
        for j in range(0, len(s), LANES):
            store(s, j, maximum((norm + load(x_norms, j, 0.0)) - 2.0 * load(s, j, 0.0), 0.0))


@kernel(exact=True, inline=True)
def _power(base: Vector, exponent: int) -> Any:
    """Raise each lane to a whole power, by repeated squaring."""
    result = broadcast(1.0)
    while exponent > 0:
        if exponent % 2:
            result = result * base
        base, exponent = base * base, exponent // 2
    return result
