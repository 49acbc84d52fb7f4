"""The schedule of a dual descent: which rows a sweep visits, in what order, and when it all ends.

A sweep drops the rows that rest firmly at a bound, which is called shrinking. Each time that the
violation among the others has fallen tenfold, one sweep looks at all the rows again. Only such a
sweep can end the descent.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.progress import Progress
from chalklearn._core.types import Indices
from chalklearn._numerics.rows import Rows
from chalklearn.svm._linear.problem import Fit, Settings

_ENTRIES_PER_CALL, _VISIT_COST = 2**24, 32  # some tens of milliseconds; and a visit, in entries
_RECHECK_FRACTION = 0.1


class State(NamedTuple):
    n_active: int  # the rows at the front of the order
    n_visits: int
    violation: float  # in the last sweep
    target: float  # the violation at which all the rows are next looked at
    has_converged: bool


# What a kernel returns to Python. To build a named tuple, Numba runs Python code, and it crashes if
# Ctrl-C arrives there.
PlainState = tuple[int, int, float, float, bool]


def descend(
    sweep_until: Callable[..., PlainState], X: Rows, dual: Any, order: Indices,
    settings: Settings, report: Progress,
) -> Fit:  # fmt: skip
    """Sweep over the rows in `order`, and return to Python often enough for Ctrl-C.

    An iteration is as many visits as there are rows, however many short sweeps that takes.
    """
    n, state = len(order), State(len(order), 0, np.inf, np.inf, not len(order))
    tol = settings.row_tol
    row_size = max(X.dense.size, len(X.values)) // len(dual.alpha)
    per_call = _ENTRIES_PER_CALL // ((row_size + _VISIT_COST) * dual.alpha[0].size) + 1
    while not state.has_converged and state.n_visits < n * settings.max_iter:
        limit = min(state.n_visits + per_call, n * settings.max_iter)
        state = State(*sweep_until(X, dual, order, state, limit, tol, settings.seed))
        report.advance(violation=state.violation)
    n_iter = min(-(-state.n_visits // (n or 1)), settings.max_iter)
    return Fit(np.atleast_2d(dual.theta).T, int(n_iter), bool(state.has_converged))


@kernel
def shuffle_anew(rows: Indices, number: int) -> None:
    """Shuffle the rows, in another way for each `number`. A fixed order can be far slower.

    This is Fisher and Yates's method, on 32 bits from a linear congruential generator.
    """
    bits = number % 2**31 * 2654435761 % 2**32
    for i in range(1, len(rows)):
        bits = (1664525 * bits + 1013904223) & 0xFFFFFFFF
        j = np.uint64(bits * (i + 1) >> 32)
        rows[i], rows[j] = rows[j], rows[i]


@kernel
def after_sweep(state: State, n_rows: int, n_kept: int, violation: float, tol: float) -> State:
    """Return the state after a sweep that kept `n_kept` rows active."""
    n_visits = state.n_visits + state.n_active
    if state.n_active == n_rows:
        target = max(_RECHECK_FRACTION * violation, tol / 2)
        return State(n_kept or n_rows, n_visits, violation, target, violation <= tol)
    n_active = n_rows if violation <= state.target or not n_kept else n_kept
    return State(n_active, n_visits, violation, state.target, False)
