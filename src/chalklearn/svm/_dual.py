"""The variables of the dual problem that `_smo.py` states."""

from typing import NamedTuple

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices, Vector

MIN_CURVATURE = 1e-12  # relative to the diagonal of K
_ROUNDING = 1e-14


class Dual(NamedTuple):
    """The variables of the dual problem, with their errors and bounds."""

    beta: Vector
    E: Vector
    low: Vector
    high: Vector

    def among(self, rows: Indices) -> "Dual":
        """Return a copy of some variables. They form a dual problem, if the rest stay fixed."""
        return Dual(self.beta[rows], self.E[rows], self.low[rows], self.high[rows])


@kernel(exact=True)
def add_up_to_bound(beta: float, change: float, bound: float) -> float:
    """Return β + change, or the bound itself if only rounding lies between them."""
    is_at_bound = abs(bound - (beta + change)) <= _ROUNDING * (abs(beta) + abs(change))
    return bound if is_at_bound else beta + change
