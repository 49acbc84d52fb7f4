"""Running a solver until W and H have converged.

Each solver measures its progress against the start: coordinate descent by its violation, and
multiplicative updates by the fall of the error in ten iterations.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices, Matrix
from chalklearn.decomposition._nonnegative import one_pass
from chalklearn.decomposition._nonnegative.coordinate_descent import coordinate_descent
from chalklearn.decomposition._nonnegative.machinery.blocks import Blocks
from chalklearn.decomposition._nonnegative.machinery.sums import FixedFactor, divergences
from chalklearn.decomposition._nonnegative.multiplicative_updates import multiplicative_updates
from chalklearn.decomposition._nonnegative.objective import Objective, error_of

ROUND = 10  # iterations between two looks at the error, which costs as much as one
_OVERSIZED = 4  # times X
_LARGEST_REFERENCE = 10  # times what is measured one iteration later


class Limits(NamedTuple):
    tol: float
    max_iter: int


class Outcome(NamedTuple):
    n_iter: int
    has_converged: bool


def fit_by_descent(
    X: Blocks, W: Matrix, Ht: Matrix, objective: Objective, limits: Limits, report: Progress,
    next_order: Callable[[], Indices],
) -> Outcome:  # fmt: skip
    """Stop when the violation is `tol` times the first one, or is only rounding error."""
    is_oversized, reference, noise = _is_oversized(X, W, Ht), 0.0, 0.0
    solver = one_pass.alternate if one_pass.suits(X, W.shape[1], 2) else coordinate_descent
    violations = solver(X, W, Ht, objective, next_order)
    for n_iter in range(1, limits.max_iter + 1):
        violation = next(violations)
        if n_iter == 1:
            reference, noise = violation, _rounding_error(W, Ht) if limits.tol else 0
        elif n_iter == 2 and is_oversized:
            reference = min(reference, _LARGEST_REFERENCE * violation)
        report.advance(violation=violation / reference if reference else 0)
        if not violation > max(limits.tol * reference, noise):
            return Outcome(n_iter, True)
    return Outcome(limits.max_iter, False)


def fit_by_updates(
    X: Blocks, W: Matrix, Ht: Matrix, objective: Objective, limits: Limits, report: Progress,
    unit: float,
) -> Outcome:  # fmt: skip
    """Stop when ten iterations lower the error by less than `tol` times the start's error.

    `unit` turns an error into the user's units, for the report.
    """

    def error() -> float:
        return error_of(divergences(X, W, FixedFactor(Ht), objective.beta))

    is_oversized = _is_oversized(X, W, Ht)
    reference = previous = error() if limits.tol else 0
    updates: Iterator[object] = multiplicative_updates(X, W, Ht, objective)
    if one_pass.suits(X, W.shape[1], objective.beta):
        updates = one_pass.alternate(X, W, Ht, objective, lambda: np.arange(0))
    for n_iter in range(1, limits.max_iter + 1):
        next(updates)
        report.advance(error=error() * unit if report.is_shown else 0)
        if limits.tol and n_iter == 1 and is_oversized:
            reference = min(reference, _LARGEST_REFERENCE * error())
        if limits.tol and n_iter % ROUND == 0:
            if not previous - (latest := error()) > limits.tol * reference:
                return Outcome(n_iter, True)
            previous = latest
    return Outcome(limits.max_iter, False)


def _is_oversized(X: Blocks, W: Matrix, Ht: Matrix) -> bool:
    """Return whether the start's W H is many times X.

    The first iteration then does little but shrink it, and beside that step any progress would
    look finished. So the reference is held to a multiple of what is measured after that step.
    """
    return bool(FixedFactor(W).totals @ FixedFactor(Ht).totals > _OVERSIZED * X.row_totals().sum())


def _rounding_error(W: Matrix, Ht: Matrix) -> float:
    """Return the violation that rounding leaves at an exact minimum: ε Σ (W H Hᵀ + Wᵀ W H)."""
    w, h = FixedFactor(W), FixedFactor(Ht)
    terms = w.totals @ h.gram.sum(axis=1) + h.totals @ w.gram.sum(axis=1)
    return float(np.finfo(W.dtype).eps * terms)
