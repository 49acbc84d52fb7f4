"""One two-class problem, solved a working set at a time.

SMO runs on a few hundred rows, whose kernel values are at hand. Then the gradient of every row is
brought up to date, and the rows that violate optimality most join the set.
"""

import numpy as np

from chalklearn._core.types import Indices, Vector
from chalklearn.svm._cache import RowCache
from chalklearn.svm._smo import Dual, new_block, optimise, update_gradient

_FEW_ROWS = 256  # a problem this small is its own working set
_FEWEST_NEW, _MOST_NEW = 12, 128  # rows that join from each side in a round
_PROGRESS = 0.1  # a round ends when it has cut the violation to this share
_STEPS_PER_ROUND = 30_000  # some tens of milliseconds


class Solver:
    """Starts from β = 0, for labels y = ±1 and a bound C_t on each α_t."""

    def __init__(self, y: Vector, C: Vector, cache: RowCache, size: int, shrinking: bool) -> None:
        """A working set has at most `size` rows."""
        self.dual = Dual(np.zeros(len(y)), y.copy(), np.minimum(y * C, 0), np.maximum(y * C, 0))
        self.y, self.cache, self.size, self.shrinking = y, cache, size, shrinking
        self.is_whole = len(y) <= min(size, _FEW_ROWS)
        self.working_set = np.arange(len(y) if self.is_whole else 0)
        self.n_steps = 0
        self._measure()

    def improve(self, tol: float, max_steps: int) -> bool:
        """Run one round, unless the work is over. Return whether it took a step."""
        if self.violation <= tol or self.n_steps == max_steps:
            return False
        if not self.is_whole:
            self.working_set = self._next_working_set()
            tol = max(tol, _PROGRESS * self.violation)
        rows, slots = self.working_set, self.cache.fetch(self.working_set)
        part, block = self.dual.select(rows), new_block(self.cache.values, slots, rows)
        n_steps = optimise(part, block, tol, min(max_steps - self.n_steps, _STEPS_PER_ROUND))
        update_gradient(self.dual.g, part.beta - self.dual.beta[rows], self.cache.values, slots)
        self.dual.beta[rows] = part.beta
        self.n_steps += n_steps
        self._measure()
        return n_steps > 0

    def intercept(self) -> float:
        """b = g_t on the margin, where β_t is at neither bound. With none there, b has a range."""
        beta, g, low, high = self.dual
        on_margin = g[(low < beta) & (beta < high)]
        return float(on_margin.mean() if len(on_margin) else (self.top + self.bottom) / 2)

    def decisions(self) -> Vector:
        """f = K β + b = y - g + b, for every row. One with C = 0 has had no say in it."""
        f: Vector = self.y - self.dual.g + self.intercept()
        return f

    def _measure(self) -> None:
        """violation = max {g_t : β_t can rise} - min {g_t : β_t can fall}"""
        beta, g, low, high = self.dual
        self.rising, self.falling = (
            np.where(beta < high, g, -np.inf),
            np.where(beta > low, g, np.inf),
        )
        self.top, self.bottom = float(self.rising.max()), float(self.falling.min())
        self.violation = self.top - self.bottom
        if not np.isfinite(g).all():
            raise ValueError("The solution overflows. Scale the columns of X, or lower C.")

    def _next_working_set(self) -> Indices:
        """Return the worst violators, and as many of the latest rows as there is room for.

        Shrinking drops the rows that are in no violating pair: they rest at a bound.
        """
        old = self.working_set
        if self.shrinking:
            old = old[(self.rising[old] >= self.bottom) | (self.falling[old] <= self.top)]
        n_new = min(max(len(old) // 4, _FEWEST_NEW), _MOST_NEW, self.size // 4)
        new = np.union1d(
            _largest(self.rising, n_new, self.bottom), _largest(-self.falling, n_new, -self.top)
        )
        return np.concatenate([new, np.setdiff1d(old, new, assume_unique=True)])[: self.size]


def _largest(values: Vector, count: int, floor: float) -> Indices:
    """Return the positions of the `count` largest values above the floor. Ties go to the first."""
    above = np.flatnonzero(values > floor)
    if len(above) > count:
        above = above[values[above] >= np.partition(values[above], -count)[-count]]
    return above[np.argsort(-values[above], kind="stable")[:count]]
