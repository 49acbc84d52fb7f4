"""The best threshold on a column of numbers.

    gain = cost(whole) - cost(left) - cost(right)

Rows cross from right to left in order of value, and a cut lies between two different values.
"""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
from chalklearn.tree._impurity import ABSOLUTE_ERROR, COUNT, add_rows, add_rows_inline, cost_inline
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
    is_stopped,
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
    """Try the cuts around entries[start:stop], whose neighbours hold `before` and `after`.

    A cost never falls when rows join. So every cut inside a block B of rows has

        gain <= cost(whole) - cost(left without B) - cost(right without B),

    and the sweep leaps over each block where that cannot win.
    """
    criterion, sums, entries = search.criterion, search.sums, search.entries
    at = end = next_run = start
    pace, length, ceiling = _pace(search, column), 0, 0.0
    counts_cuts = search.recipe.algorithm == C45  # so it leaps only from one valid cut to another
    while True:
        if end > next_run:
            assign(sums, TRIAL, LEFT)
        add_rows_inline(criterion, search.terms, entries[at:end], sums[LEFT])
        right = cost_inline(criterion, sums[WHOLE], sums[LEFT])
        is_valid = is_large_enough(search, column)
        may_win = ceiling - right > column.gain + tolerance(search)
        if end > next_run and (may_win or (counts_cuts and not is_valid)):
            assign(sums, LEFT, TRIAL)
            length //= 3
        else:
            column.n_cuts += (
                _n_cuts_inside(entries[at:end]) if counts_cuts and end > next_run else 0
            )
            column.n_cuts += is_valid
            at, ceiling = end, column.cost - cost_inline(criterion, sums[LEFT], sums[NOTHING])
            if is_valid and accept(search, column, ceiling - right):
                column.below = _value(search, at - 1) if at > start else before
                column.above = _value(search, at) if at < stop else after
            if at == stop or is_stopped(search):
                return
            lead = max(column.gain - (ceiling - right), 0.0) if is_valid or not counts_cuts else 0.0
            next_run, length = end_of_run(entries, at), int(min(pace * lead, stop - at))
        is_leap = length >= _SHORTEST_LEAP and at + length > next_run
        end = end_of_run(entries, at + length - 1) if is_leap else next_run


@kernel(inline=True)
def _pace(search: Search, column: Record) -> float:
    """Return how many rows to leap for each unit by which the best gain leads the present one.

    A tree of ranks is too large to copy before a leap.
    """
    if search.criterion.code == ABSOLUTE_ERROR:
        return 0.0
    return float(0.6 * search.sums[WHOLE, COUNT] / column.cost) if column.cost > 0 else 0.0


@kernel
def _n_cuts_inside(entries: Indices) -> int:
    later, n_cuts = entries[1:], 0
    for i in range(len(later)):
        n_cuts += level_of(later[i]) != level_of(entries[i])
    return n_cuts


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
