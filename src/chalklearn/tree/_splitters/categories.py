"""The exact splitters for a categorical feature: a branch for each value, or the best subset."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read, lowest_bit
from chalklearn._core.types import Array, Indices
from chalklearn.tree._fitted.matrix import FeatureMatrix, value_at
from chalklearn.tree._fitted.nodes import EACH_VALUE, SUBSET, Record
from chalklearn.tree._heap import pop, push
from chalklearn.tree._impurity import COUNT, ENTROPY, FIRST_BLOCK, WEIGHT, x_log_x
from chalklearn.tree._splitters.search import ROUNDING, Samples, accept, is_large_enough
from chalklearn.tree._splitters.sorting import end_of_run, row_of
from chalklearn.tree._splitters.statistics import add_rows, assign, combine, cost_of
from chalklearn.tree._splitters.subsets import EMPTY, GROUPS, LEFT, TOTAL, UNKNOWN, WHOLE

# The samples of D in one category. `row` is one of them, and `rank` is the group's place in order.
GROUP = np.dtype([("row", "i8"), ("rank", "i4"), ("is_left", "?")], align=True)
_MAX_TO_ENUMERATE = 8
FEW_CATEGORIES = 32  # up to which an ensemble's trees choose freely among the subsets


@kernel
def group_by_category(D: Samples, split: Record, groups: Array) -> int:
    """Sum the samples of each category in WHOLE, and count those groups.

    The category whose code is 0 comes first, and the missing values, as one more, come last.
    """
    sums, n_groups, at = D.sums, 0, split.start
    if split.n_zeros:
        combine(sums, GROUPS, TOTAL, -1.0, UNKNOWN)
        n_groups = 1
    while at < split.first_missing:
        end = end_of_run(D.entries, at)
        assign(sums, GROUPS + n_groups, EMPTY)
        add_rows(D.criterion, D.terms, D.entries[at:end], sums[GROUPS + n_groups])
        if split.n_zeros:
            combine(sums, GROUPS, GROUPS, -1.0, GROUPS + n_groups)
        groups[n_groups].row = row_of(D.entries[at])
        at, n_groups = end, n_groups + 1
    if split.left_out == EMPTY and split.first_missing < split.stop:
        assign(sums, GROUPS + n_groups, UNKNOWN)
        n_groups += 1
    split.n_groups = n_groups
    return n_groups


@kernel(inline=True)
def try_multiway_split(D: Samples, split: Record, groups: Array) -> None:
    """Try the split with a branch D_v for each value v, two of which must have `min_weight`.

    gain = cost(WHOLE) - Σ_v cost(D_v)
    """
    sums, n_heavy = D.sums, 0
    gain, split.sum_w_log_w = split.cost, x_log_x(sums[UNKNOWN, WEIGHT])
    for v in range(GROUPS, GROUPS + group_by_category(D, split, groups)):
        if sums[v, COUNT] < split.min_rows:
            return
        gain -= cost_of(D.criterion, sums, v, EMPTY)
        split.sum_w_log_w += x_log_x(sums[v, WEIGHT])
        n_heavy += sums[v, WEIGHT] + ROUNDING * sums[WHOLE, WEIGHT] >= split.min_weight
    if n_heavy >= 2 and gain > split.gain + ROUNDING * D.cost:
        split.is_found, split.gain, split.test, split.missing_branch = True, gain, EACH_VALUE, 0


@kernel(inline=True)
def find_subset(D: Samples, split: Record, groups: Array, heap: Array, penalises: bool) -> None:
    """Find the best division of the categories in two, and mark it in `groups`.

    With few categories, try every subset. Otherwise sort them by each class's share, or each
    output's mean, and try the cuts in that order. For two classes or one mean, that is exact too.
    If it `penalises`, the gain on a feature of many categories is lowered by its `gain_by_chance`.
    """
    groups = groups[: group_by_category(D, split, groups)]
    if len(groups) <= _MAX_TO_ENUMERATE:
        _try_all_subsets(D, split, groups)
        return
    to_beat, penalty = split.gain, 0.0
    if penalises and split.n_categories > FEW_CATEGORIES:
        penalty = D.cost * gain_by_chance(len(groups), D.n_rows)
    split.gain += penalty
    step = 1 if D.criterion.code <= ENTROPY else D.criterion.block
    for at in range(FIRST_BLOCK, D.sums.shape[1], step):
        if atomic_read(D.cancelled):
            return
        for v in range(len(groups)):
            push(heap, v, D.sums[GROUPS + v, at] / D.sums[GROUPS + v, WEIGHT], v)
        try_in_order(D, split, groups, heap, 0, len(groups))
    split.gain = split.gain - penalty if split.is_found else to_beat


@kernel(inline=True)
def gain_by_chance(n_categories: int, n_rows: int) -> float:
    """Return the share of the cost by which a subset of categories may beat one split of noise.

    Each category that is put in order by its targets adds about one row's share.
    """
    return max(n_categories - 2, 0) / n_rows


@kernel(inline=True)
def _try_all_subsets(D: Samples, split: Record, groups: Array) -> None:
    """Visit the subsets in Gray code order, where each differs from the last by one category."""
    assign(D.sums, LEFT, EMPTY)
    subset, best = 0, 0  # bit v is set if category v is on the left
    for step in range(1, 1 << (len(groups) - 1)):
        v = lowest_bit(step)
        subset ^= 1 << v
        combine(D.sums, LEFT, LEFT, 1.0 if subset >> v & 1 else -1.0, GROUPS + v)
        if _try_left(D, split):
            best = subset
    for v in range(len(groups)):
        groups[v].is_left = best >> v & 1


@kernel(inline=True)
def try_in_order(
    D: Samples, split: Record, groups: Array, heap: Array, first: int, last: int
) -> None:
    """Move the categories to the left in the heap's order. Try a cut after ranks first to last."""
    assign(D.sums, LEFT, EMPTY)
    best = -1
    for rank in range(len(groups)):
        v = pop(heap, len(groups) - rank)
        groups[v].rank = rank
        combine(D.sums, LEFT, LEFT, 1.0, GROUPS + v)
        if first <= rank <= last and _try_left(D, split):
            best = rank
    if best >= 0:
        for v in range(len(groups)):
            groups[v].is_left = groups[v].rank <= best


@kernel
def _try_left(D: Samples, split: Record) -> bool:
    """Return whether LEFT against the rest is the best split yet, and if so record it."""
    if not is_large_enough(D.sums, split):
        return False
    sides = cost_of(D.criterion, D.sums, LEFT, EMPTY) + cost_of(D.criterion, D.sums, WHOLE, LEFT)
    return accept(D, split, split.cost - sides)


@kernel(inline=True)
def write_subset_codes(
    D: Samples, split: Record, groups: Array, X: FeatureMatrix, codes: Indices
) -> None:
    """Write the codes of one side of the latest division of the categories.

    Missing and unseen values take the other branch. So the side that is listed is the one without
    the missing values, or if there are none, the lighter one.
    """
    balance, split.test, split.missing_branch = 0.0, SUBSET, 1
    for v in range(split.n_groups):
        balance += D.sums[GROUPS + v, WEIGHT] if groups[v].is_left else -D.sums[GROUPS + v, WEIGHT]
    has_missing = split.first_missing < split.stop
    lists_left = not groups[split.n_groups - 1].is_left if has_missing else balance <= 0
    for v in range(split.n_groups):
        if groups[v].is_left == lists_left:
            is_zero = v == 0 and split.n_zeros > 0
            codes[split.n_codes] = 0.0 if is_zero else value_at(X, groups[v].row, split.feature)
            split.n_codes += 1
