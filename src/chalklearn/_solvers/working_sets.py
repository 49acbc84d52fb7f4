"""Working sets, which minimise a quadratic plus an elastic net penalty a few columns at a time.

Under an L1 penalty most coefficients are zero, and stay so. Little work should be spent on them.

1. Compute the slope in every coefficient.
2. Stop if each coefficient meets its optimality condition.
3. Choose the working set: the coefficients that are not zero, and up to as many again of those
   with the steepest slopes.
4. Minimise over the working set, with the rest left at zero. Return to step 1.

Step 4 is `coordinate_descent` on the working set's Hessian, which is exact. If forming and
factorising that would take long, `ColumnDescent` is first given as long to do without it.

References
----------
Bertrand, Klopfenstein, Bannier, Gidel and Massias (2022). Beyond L1: faster and better sparse
models with skglm. NeurIPS 35.
"""

import math
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Vector
from chalklearn._solvers.cholesky_updates import empty_cholesky
from chalklearn._solvers.coordinate_descent import coordinate_descent
from chalklearn._solvers.coordinate_descent_by_columns import (
    SWEEPS_PER_ITERATION,
    ColumnDescent,
)
from chalklearn._solvers.hessian_cache import HessianCache
from chalklearn._solvers.optimality import Coordinates, worst_violation
from chalklearn._solvers.quadratics import FromGram, FromRows, Quadratic

_FEWEST_CANDIDATES = 32
_NEARLY = 0.85  # a slope of this share of λ₁ may well pass it as the other coefficients move
_ALWAYS_EXACT, _MAX_FACTORISED = 400, 4096  # sizes of a working set
_FEW_ITERATIONS = 4
_FALL, _MAX_EASIER, _ROUGH_TOL = 5.0, 8, 0.3  # each easier penalty is the last over _FALL


class Solution(NamedTuple):
    x: Coordinates
    n_iter: int
    has_converged: bool


class WorkingSetSolver:
    """Minimises one quadratic under one penalty after another, each from the last solution."""

    def __init__(self, q: Quadratic, theta: Vector, is_positive: bool) -> None:
        theta = np.maximum(theta, 0.0) if is_positive else theta.astype(np.float64)
        self._q, self._theta, self._is_positive = q, theta, bool(is_positive)
        self._slopes, self._l2 = q.slopes(theta), 0.0  # step 1
        self._cache, self._iterations_by_columns = HessianCache(len(theta)), _FEW_ITERATIONS
        if isinstance(q, FromGram):
            self._cache.factor = empty_cholesky(len(theta))

    def solve(self, l1: float, l2: float, tol: float, max_iter: int) -> Solution:
        """Iterate until no violation is above tol, or where step 4 is exact, above tol²."""
        n_iter = 0
        for stronger in self._easier_penalties(l1):
            n_iter += self._minimise(stronger, l2, _ROUGH_TOL, (max_iter - n_iter) // 4).n_iter
        found = self._minimise(l1, l2, tol, max_iter - n_iter)
        return found._replace(n_iter=n_iter + found.n_iter)

    def _easier_penalties(self, l1: float) -> list[float]:
        """Return values of λ₁ to pass through roughly on the way down. This is continuation.

        After a long jump, far more columns join the working set than will stay in it. On sparse
        columns that costs less than the extra passes would.
        """
        if isinstance(self._q, FromGram) or sparse.issparse(self._q.X) or not l1 > 0:
            return []
        steepest = (-self._slopes if self._is_positive else np.abs(self._slopes)).max()
        penalties = steepest / _FALL ** np.arange(1, _MAX_EASIER + 1)
        return [float(x) for x in penalties if x > 2 * l1]

    def _minimise(self, l1: float, l2: float, tol: float, max_iter: int) -> Solution:
        q, x, n_iter = self._q, self._coordinates(l1, l2), 0
        precision = exact = float(min(tol * tol, tol))
        while (violation := worst_violation(x)) > precision and n_iter < max_iter:  # step 2
            if isinstance(q, FromGram):  # H is at hand, so every coefficient is worked on
                n_iter += coordinate_descent(q.H, x, self._cache.factor, exact, max_iter - n_iter)
            else:
                chosen = working_set(x)  # step 3
                goal = max(tol / 2, min(violation, 1) / 100)  # the set may yet change
                n_more, is_done = self._by_columns(q, x, chosen, goal, max_iter - n_iter)  # step 4
                n_iter, precision = n_iter + n_more, tol if is_done else exact
                if not is_done:
                    n_iter += self._exactly(q, x, chosen, exact, max_iter - n_iter)
            x.slopes[:] = q.slopes(x.theta)  # step 1
        if math.isnan(violation):
            raise ValueError("The coefficients are too large for float64. Rescale X or y.")
        self._theta, self._slopes = x.theta, x.slopes
        return Solution(x, n_iter, violation <= tol)

    def _coordinates(self, l1: float, l2: float) -> Coordinates:
        """Return a copy of the last solution, under a new penalty."""
        if l2 != self._l2 and not self._cache.factor.serves_with_less(self._l2 - l2):
            self._cache.factor.size[0], self._l2 = 0, l2  # λ₂ is part of what was factorised
        theta, slopes, q = self._theta.copy(), self._slopes.copy(), self._q
        l1s, l2s = np.full(len(theta), float(l1)), np.full(len(theta), float(l2))
        sizes = q.lengths, float(q.target_length)
        return Coordinates(theta, slopes, l1s, l2s, *sizes, self._is_positive)

    def _by_columns(
        self, q: FromRows, x: Coordinates, chosen: Indices, tol: float, max_iter: int
    ) -> tuple[int, bool]:
        """Return the number of iterations, and whether they spare us the exact method."""
        if len(chosen) <= _ALWAYS_EXACT:
            return 0, False
        n_active = int(np.count_nonzero(x.theta != 0))
        budget = iterations_worth_hessian(q.X, chosen, len(self._cache.missing(chosen)), n_active)
        if budget < self._iterations_by_columns:
            return 0, False
        part, n_iter, report = x.subset(chosen), 0, Progress(is_shown=False)
        descent, every = ColumnDescent(q.by_columns(chosen), part), SWEEPS_PER_ITERATION
        sweeps = descent.sweeps(revisits_zeros=True)
        for _ in islice(sweeps, every - 1, every * min(budget, max_iter), every):
            n_iter += 1
            report.advance()  # which ends a fit on another thread after Ctrl-C
            violation = worst_violation(part._replace(slopes=descent.slopes()))
            if is_done := not violation > tol or n_iter == max_iter:
                break
        x.theta[chosen] = part.theta
        if not is_done:
            x.slopes[:], self._iterations_by_columns = q.slopes(x.theta), 2 * n_iter
        return n_iter, is_done

    def _exactly(
        self, q: FromRows, x: Coordinates, chosen: Indices, tol: float, max_iter: int
    ) -> int:
        """Return the number of iterations. The cache may hold a few more columns, which join in."""
        cache = self._cache
        new = x.subset(cache.missing(chosen))
        if new.theta.any() or (new.pulls() > new.l1).any():  # else none is needed yet
            cache.include(chosen, q.hessian)
        part = x.subset(cache.members)
        n_iter = coordinate_descent(cache.H, part, cache.factor, tol, max_iter)
        x.theta[cache.members] = part.theta
        return n_iter


def working_set(x: Coordinates) -> Indices:
    """Take step 3. A coefficient with no L1 penalty is always chosen."""
    is_chosen, pulls = (x.theta != 0) | (x.l1 == 0), x.pulls()
    candidates = np.flatnonzero((pulls > _NEARLY * x.l1) & ~is_chosen)
    if len(candidates) > (most := max(int(np.count_nonzero(is_chosen)), _FEWEST_CANDIDATES)):
        steepness = pulls[candidates] / x.l1[candidates]
        candidates = candidates[np.argpartition(-steepness, most)[:most]]
    is_chosen[candidates] = True
    return np.flatnonzero(is_chosen)


def iterations_worth_hessian(X: Any, chosen: Indices, n_missing: int, n_active: int) -> int:
    """Return how many iterations on some columns of X take as long as the exact method would.

    `n_missing` rows of their Hessian are yet to be computed. The times are in rough nanoseconds.
    """
    n, m = X.shape[0], len(chosen)
    if m > _MAX_FACTORISED:
        return 2**50  # no limit
    if sparse.issparse(X):
        n_entries = int((X.indptr[chosen + 1] - X.indptr[chosen]).sum())
        sweep, row_of_hessian = 2.0 * n_entries, 8.0 * (n_entries / m * n_entries / n + 2 * m)
    else:
        sweep, row_of_hessian = 1.0 * n * m, n * m / 25
    exact = n_missing * row_of_hessian + ((m + 3 * n_active) / 4) ** 3 / 20
    return int(exact / (SWEEPS_PER_ITERATION * (sweep + 3 * n) + 1e5))
