"""The best threshold on a column of numbers.

    gain = cost(whole) - cost(left) - cost(right)

Rows cross from right to left in order of value, and a cut lies between two different values.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
from chalklearn.tree._impurity import ABSOLUTE_ERROR, COUNT, WEIGHT, add_rows, cost, x_log_x
from chalklearn.tree._nodes import MISSING, Record
from chalklearn.tree._recipe import C45, CART
from chalklearn.tree._search import (
    LEFT,
    NOTHING,
    TOTAL,
    TRIAL,
    UNKNOWN,
    WHOLE,
    ZEROS,
    Search,
    accept,
    assign,
    combine,
    is_large_enough,
    tolerance,
    uniform,
)
from chalklearn.tree._sorting import end_of_run, level_of

_SHORTEST_LEAP = 3


@kernel(inline=True)
def find_threshold(search: Search, column: Record, seed: Indices) -> None:
    """Try each cut. CART tries it with the missing values on the right, and then on the left."""
    sums, may_choose = search.sums, search.recipe.algorithm == CART
    has_missing = column.first_missing < column.stop
    if column.n_zeros:
        assign(sums, TRIAL, UNKNOWN)
        _add(search, column.start, column.first_missing, TRIAL)
        combine(sums, ZEROS, TOTAL, -1.0, TRIAL)
    if search.recipe.is_random:
        _draw_threshold(search, column, seed)
        return
    for attempt in range(2 if may_choose and has_missing else 1):
        gain = column.gain
        assign(sums, LEFT, UNKNOWN if attempt else NOTHING)
        middle = column.first_positive if column.n_zeros else column.first_missing
        _sweep(search, column, column.start, middle, -np.inf, 0.0 if column.n_zeros else np.inf)
        if column.n_zeros:
            combine(sums, LEFT, LEFT, 1.0, ZEROS)
            _sweep(search, column, middle, column.first_missing, 0.0, np.inf)
        if column.gain > gain:
            column.missing_branch = 1 - attempt if may_choose and has_missing else MISSING


@kernel
def _sweep(
    search: Search, column: Record, start: int, stop: int, before: float, after: float
) -> None:
    """Try the cuts around entries[start:stop], whose neighbours hold `before` and `after`."""
    criterion, left, whole = search.criterion, search.sums[LEFT], search.sums[WHOLE]
    whole_cost = cost(criterion, whole, search.sums[NOTHING])
    # C4.5 has to count its cuts, and a tree of ranks is too large to copy for a trial.
    may_leap = search.recipe.algorithm != C45 and criterion.code != ABSOLUTE_ERROR
    pace = 0.6 * whole[COUNT] / whole_cost if may_leap and whole_cost > 0 else 0.0
    at = start
    while True:
        most_gain = whole_cost - cost(criterion, left, search.sums[NOTHING])
        gain = most_gain - cost(criterion, whole, left)
        if is_large_enough(search, column):
            column.n_cuts += 1
            if accept(search, column, gain):
                column.below = _value(search, at - 1) if at > start else before
                column.above = _value(search, at) if at < stop else after
                column.spread = _spread(search)
        if at == stop:
            return
        length = min(pace * (column.gain - gain), stop - at) if column.gain > gain else 0.0
        at = _advance(search, at, int(length), most_gain - column.gain - tolerance(search))


@kernel(inline=True)
def _advance(search: Search, at: int, length: int, hopeless: float) -> int:
    """Move rows to the left: `length` of them if no cut among them can win, or else one run.

    A cost never falls when rows join. So each cut inside a block B of rows has

        gain <= cost(whole) - cost(left) - cost(right without B),

    and it cannot win if that last cost is `hopeless` or more.
    """
    sums, next_run = search.sums, end_of_run(search.entries, at)
    while length >= _SHORTEST_LEAP and at + length > next_run:
        end = end_of_run(search.entries, at + length - 1)
        assign(sums, TRIAL, LEFT)
        _add(search, at, end, TRIAL)
        if cost(search.criterion, sums[WHOLE], sums[TRIAL]) >= hopeless:
            assign(sums, LEFT, TRIAL)
            return end
        length //= 3
    _add(search, at, next_run, LEFT)
    return next_run


@kernel(inline=True)
def _draw_threshold(search: Search, column: Record, seed: Indices) -> None:
    """Try one threshold, uniform over the column's range, with the missing on a random side."""
    lowest, highest = (0.0, 0.0) if column.n_zeros else (np.inf, -np.inf)
    if column.start < column.first_missing:
        lowest = min(lowest, _value(search, column.start))
        highest = max(highest, _value(search, column.first_missing - 1))
    share = uniform(seed)
    threshold = (1 - share) * lowest + share * highest
    threshold = threshold if lowest < threshold < highest else lowest
    at = column.start
    while at < column.first_missing and _value(search, at) <= threshold:
        at += 1
    has_missing = column.first_missing < column.stop
    column.missing_branch = (
        int(lowest == highest or uniform(seed) < 0.5) if has_missing else MISSING
    )
    assign(search.sums, LEFT, UNKNOWN if column.missing_branch == 0 else NOTHING)
    if column.n_zeros and threshold >= 0:
        combine(search.sums, LEFT, LEFT, 1.0, ZEROS)
    _add(search, column.start, at, LEFT)
    _sweep(search, column, at, at, threshold, threshold)


@kernel(inline=True)
def _add(search: Search, start: int, stop: int, into: int) -> None:
    add_rows(search.criterion, search.terms, search.entries[start:stop], search.sums[into])


@kernel(inline=True)
def _value(search: Search, at: int) -> float:
    return float(search.values[level_of(search.entries[at])])


@kernel(inline=True)
def _spread(search: Search) -> float:
    """Σ_b W_b log₂ W_b, which only C4.5 needs"""
    if search.recipe.algorithm != C45:
        return 0.0
    left, whole = search.sums[LEFT, WEIGHT], search.sums[WHOLE, WEIGHT]
    return x_log_x(left) + x_log_x(whole - left)
