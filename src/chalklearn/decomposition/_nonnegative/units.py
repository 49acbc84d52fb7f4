"""Units in which squares and ratios neither overflow nor vanish.

They are powers of two, so changing to them rounds nothing. Ordinary data keeps its own units.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.types import Checked
from chalklearn.decomposition._nonnegative.objective import Objective, Penalty

_ORDINARY = 16  # bits on either side of 1
_LARGEST_PENALTY = 100  # bits: it leaves nothing of a factor, and is finite in float32


class Units(NamedTuple):
    """W is measured in units of 2^w and H in units of 2^h, and so X in units of 2^(w + h)."""

    w: int
    h: int

    @property
    def x(self) -> int:
        return self.w + self.h

    def convert(self, objective: Objective) -> Objective:
        """Return the objective that has the same minimum in these units."""
        of_loss = self.x * objective.beta

        def weight(value: float, bits: float) -> float:
            bits = min(math.log2(value) + bits - of_loss, _LARGEST_PENALTY) if value else -math.inf
            return float(2.0**bits)

        on_w, on_h = (
            Penalty(weight(penalty.l1, bits), weight(penalty.l2, 2 * bits))
            for penalty, bits in ((objective.on_w, self.w), (objective.on_h, self.h))
        )
        return Objective(objective.beta, on_w, on_h)


def units_for_fit(X: Checked) -> Units:
    half = _exponent(X) // 2
    return Units(half, half)


def units_for_transform(X: Checked, H: Checked) -> Units:
    """H sets the units, so that one huge row cannot drown the rest, unless all of X is smaller."""
    h = _exponent(H, _ORDINARY // 2)
    return Units(min(2 * h, _exponent(X)) - h, h)


def times_power_of_two(X: Checked, bits: int) -> Checked:
    if not bits:
        return X
    if sparse.issparse(X):
        return sparse.csr_array((times_power_of_two(X.data, bits), X.indices, X.indptr), X.shape)
    with np.errstate(over="ignore"):  # callers check that their results are finite
        return np.ldexp(X, bits)


def _exponent(X: Checked, ordinary: int = _ORDINARY) -> int:
    bits = math.frexp((X.data if sparse.issparse(X) else X).max(initial=0))[1]
    return bits if abs(bits) > ordinary else 0
