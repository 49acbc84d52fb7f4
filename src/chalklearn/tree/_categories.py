"""Tests on a column of categories: a branch for each value, or CART's best subset."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.types import Array, Indices
from chalklearn.tree._heap import pop, push
from chalklearn.tree._impurity import (
    BLOCKS,
    COUNT,
    WEIGHT,
    add_rows,
    cost,
    is_for_classes,
    x_log_x,
)
from chalklearn.tree._nodes import MISSING, Record
from chalklearn.tree._search import (
    GROUPS,
    LEFT,
    NOTHING,
    ROUNDING,
    TOTAL,
    UNKNOWN,
    WHOLE,
    Scratch,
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

GROUP = np.dtype([("code", "i4"), ("rank", "i4"), ("is_left", "?")], align=True)
_MOST_TO_ENUMERATE = 8


@kernel
def tabulate(search: Search, column: Record, groups: Array) -> int:
    """Sum the rows of each category that the node has, and return how many those are."""
    sums, n_groups, at = search.sums, 0, column.start
    if column.n_zeros:
        combine(sums, GROUPS, TOTAL, -1.0, UNKNOWN)
        groups[0].code, n_groups = 0, 1
    while at < column.first_missing:
        end = end_of_run(search.entries, at)
        assign(sums, GROUPS + n_groups, NOTHING)
        add_rows(search.criterion, search.terms, search.entries[at:end], sums[GROUPS + n_groups])
        if column.n_zeros:
            combine(sums, GROUPS, GROUPS, -1.0, GROUPS + n_groups)
        groups[n_groups].code = search.values[level_of(search.entries[at])]
        at, n_groups = end, n_groups + 1
    return n_groups


@kernel(inline=True)
def try_each_value(search: Search, column: Record, n_groups: int) -> None:
    """gain = cost(whole) - Σ_v cost(rows with value v). Two branches must have `min_weight`."""
    sums, n_heavy = search.sums, 0
    gain, column.spread = column.cost, x_log_x(sums[UNKNOWN, WEIGHT])
    for group in range(GROUPS, GROUPS + n_groups):
        if sums[group, COUNT] < search.recipe.min_rows_leaf:
            return
        gain -= cost(search.criterion, sums[group], sums[NOTHING])
        column.spread += x_log_x(sums[group, WEIGHT])
        n_heavy += sums[group, WEIGHT] + ROUNDING * sums[WHOLE, WEIGHT] >= column.min_weight
    if n_heavy >= 2 and gain > column.gain + tolerance(search):
        column.is_found, column.gain, column.missing_branch = True, gain, MISSING


@kernel(inline=True)
def find_subset(
    search: Search, column: Record, scratch: Scratch, n_groups: int, codes: Indices
) -> None:
    """Divide the categories in two, with the missing values as one more. List one side's codes."""
    if column.first_missing < column.stop:
        assign(search.sums, GROUPS + n_groups, UNKNOWN)
        scratch.groups[n_groups].code, n_groups = MISSING, n_groups + 1
    groups, criterion = scratch.groups[:n_groups], search.criterion
    if n_groups <= _MOST_TO_ENUMERATE and not search.recipe.is_random:
        _try_all_subsets(search, column, groups)
    else:
        step = 1 if is_for_classes(criterion) else criterion.block
        stop = BLOCKS + 1 if search.recipe.is_random else search.sums.shape[1]
        for at in range(BLOCKS, stop, step):
            if is_stopped(search):
                break
            _try_in_order(search, column, scratch, n_groups, at)
    if column.is_found:
        _list_codes(search, column, groups, codes)


@kernel(inline=True)
def _try_all_subsets(search: Search, column: Record, groups: Array) -> None:
    """Visit them in Gray code order, where each differs from the last by one category."""
    assign(search.sums, LEFT, NOTHING)
    subset, best = 0, 0
    for step in range(1, 1 << (len(groups) - 1)):
        moved = lowest_bit(step)
        subset ^= 1 << moved
        if _move(search, column, moved, 1.0 if subset >> moved & 1 else -1.0, True):
            best = subset
    for group in range(len(groups)):
        groups[group].is_left = best >> group & 1


@kernel(inline=True)
def _try_in_order(search: Search, column: Record, scratch: Scratch, n_groups: int, at: int) -> None:
    """Sort the categories by one class's share, or one target's mean, and try each cut."""
    sums, groups, is_random = search.sums, scratch.groups, search.recipe.is_random
    for group in range(n_groups):
        mean = sums[GROUPS + group, at] / sums[GROUPS + group, WEIGHT]
        push(scratch.heap, group, uniform(scratch.seed) if is_random else mean, group)
    only = int(uniform(scratch.seed) * (n_groups - 1)) if is_random else -1
    assign(sums, LEFT, NOTHING)
    best = -1
    for rank in range(n_groups):
        group = pop(scratch.heap, n_groups - rank)
        groups[group].rank = rank
        if _move(search, column, group, 1.0, rank == only or not is_random):
            best = rank
    for group in range(n_groups if best >= 0 else 0):
        groups[group].is_left = groups[group].rank <= best


@kernel
def _move(search: Search, column: Record, group: int, sign: float, may_cut: bool) -> bool:
    """Move a category to the left or back, and return whether that is the best cut yet."""
    sums, criterion = search.sums, search.criterion
    combine(sums, LEFT, LEFT, sign, GROUPS + group)
    if not (may_cut and is_large_enough(search, column)):
        return False
    sides = cost(criterion, sums[LEFT], sums[NOTHING]) + cost(criterion, sums[WHOLE], sums[LEFT])
    return accept(search, column, column.cost - sides)


@kernel(inline=True)
def _list_codes(search: Search, column: Record, groups: Array, codes: Indices) -> None:
    """List the side without the missing values, or else the lighter. All else takes branch 1."""
    balance = 0.0
    for group in range(len(groups)):
        weight = search.sums[GROUPS + group, WEIGHT]
        balance += weight if groups[group].is_left else -weight
    last = groups[len(groups) - 1]
    listed = not last.is_left if last.code == MISSING else balance <= 0
    column.n_codes, column.missing_branch = 0, 1
    for group in range(len(groups)):
        if groups[group].is_left == listed:
            codes[column.n_codes] = groups[group].code
            column.n_codes += 1
