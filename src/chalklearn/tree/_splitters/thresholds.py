"""The exact splitter for a numeric feature: the threshold s with the greatest gain.

    gain(s) = cost(WHOLE) - cost(x <= s) - cost(x > s)

A cost is a weight times an impurity (`_impurity.cost`), and WHOLE is the set of samples that the
split is judged on. In CART, that is all of the node's samples D. The samples move from the right
side to the left in order of x, and each gap between two different values is a possible cut.
"""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read
from chalklearn._core.types import Indices
from chalklearn.tree._fitted.matrix import FeatureMatrix, value_at
from chalklearn.tree._fitted.nodes import MISSING, THRESHOLD, Record
from chalklearn.tree._impurity import ABSOLUTE_ERROR, COUNT, GINI, SQUARED_ERROR, WEIGHT, cost
from chalklearn.tree._splitters.gini import MOST_PASSED, pass_poor_cuts
from chalklearn.tree._splitters.search import ROUNDING, Samples, accept, is_large_enough
from chalklearn.tree._splitters.sorting import end_of_run, rank_of, row_of
from chalklearn.tree._splitters.squared_error import Rules, best_cut
from chalklearn.tree._splitters.statistics import add_rows, assign, combine
from chalklearn.tree._splitters.subsets import EMPTY, LEFT, SAVED, TOTAL, UNKNOWN, WHOLE, ZEROS

_SHORTEST_SKIP, _SHORTEST_GINI_SKIP = 3, 48  # below which it is quicker to try each cut


@kernel(inline=True)
def find_threshold(D: Samples, split: Record, X: FeatureMatrix) -> None:
    """Try each cut. If WHOLE has missing values, try them on the right and then on the left."""
    places_missing = split.left_out == EMPTY and split.first_missing < split.stop
    if split.n_zeros:
        sum_zeros(D, split)
    for missing_go_left in range(1 + places_missing):
        assign(D.sums, LEFT, UNKNOWN if missing_go_left else EMPTY)
        start, stop = split.start, split.first_positive if split.n_zeros else split.first_missing
        for zeros_go_left in range(1 + (split.n_zeros > 0)):
            if zeros_go_left:
                combine(D.sums, LEFT, LEFT, 1.0, ZEROS)
                start, stop = stop, split.first_missing
            if _is_one_mean(D, D.criterion.n_regression_outputs, split):
                cut = _scan_one_mean(D, D.criterion.n_regression_outputs, split, start, stop)
            else:
                cut = scan_cuts(D, split, start, stop)
            if cut >= 0:
                split.missing_branch = 1 - missing_go_left if places_missing else MISSING
                _set_midpoint(split, X, D.entries, cut, zeros_go_left)


@kernel(inline=True)
def _is_one_mean(D: Samples, n_outputs: int | None, split: Record) -> bool:
    """Return whether `best_cut` applies: to free squared error, in sums that are safe to square."""
    if n_outputs is None:
        return False
    sizes = D.cost, D.sums[WHOLE, WEIGHT]
    is_moderate = min(sizes) > 1e-100 and max(sizes) < 1e100
    return (
        D.criterion.code == SQUARED_ERROR and n_outputs == 1 and is_moderate and not split.direction
    )


@kernel(inline=True)
def _scan_one_mean(D: Samples, n_outputs: int | None, split: Record, start: int, stop: int) -> int:
    """Do as `scan_cuts` does, but more quickly. LEFT's Σ w y² is not kept up."""
    if n_outputs is None:
        return -1
    left, whole, terms = D.sums[LEFT], D.sums[WHOLE], D.terms
    rules = Rules(split.min_rows, split.min_weight - ROUNDING * whole[WEIGHT], ROUNDING * D.cost)
    cut, gain, left_weight = best_cut(
        D.entries[start:stop], terms.weights, terms.first[0], left, whole, rules, split.gain
    )
    if cut < 0:
        return -1
    split.is_found, split.gain, split.left_weight = True, gain, left_weight
    return start + cut


@kernel(inline=True)
def sum_zeros(D: Samples, split: Record) -> None:
    """Zeros have no entries, so their sums are those of D minus those of all the entries."""
    assign(D.sums, SAVED, UNKNOWN)
    add_rows(D.criterion, D.terms, D.entries[split.start : split.first_missing], D.sums[SAVED])
    combine(D.sums, ZEROS, TOTAL, -1.0, SAVED)


@kernel
def scan_cuts(D: Samples, split: Record, start: int, stop: int) -> int:
    """Try the cuts before, among and after entries[start:stop], and move those entries to LEFT.

    Return the position of the best cut, or -1 if none beats the split that was already recorded.

    A cost never falls when samples join a set. So every cut inside a block B of samples has

        gain <= cost(WHOLE) - cost(left without B) - cost(right without B).

    If that bound cannot beat the best gain, the scan skips over B, and is still exact. If it can,
    the scan returns B to the right side and tries a shorter block.
    """
    criterion, sums, entries = D.criterion, D.sums, D.entries
    left, whole, empty = sums[LEFT], sums[WHOLE], sums[EMPTY]
    at = end = next_cut = start
    best, cost_minus_left = -1, 0.0
    length: Any = 0  # of the next block
    rows_per_gain = 0.0  # how far to skip, for each unit by which the best gain leads this one
    if split.cost > 0 and criterion.code != ABSOLUTE_ERROR:  # whose sums are too many to save
        rows_per_gain = 0.6 * whole[COUNT] / split.cost
    is_gini = criterion.code == GINI and len(D.terms.first) == 1
    shortest_skip = _SHORTEST_GINI_SKIP if is_gini else _SHORTEST_SKIP
    while True:
        is_skip = end > next_cut
        if is_skip:
            assign(sums, SAVED, LEFT)
        add_rows(criterion, D.terms, entries[at:end], left)
        right_cost, is_valid = cost(criterion, whole, left), is_large_enough(sums, split)
        may_win = cost_minus_left - right_cost > split.gain + ROUNDING * D.cost
        is_countable = is_valid or not split.counts_cuts  # between valid cuts, all cuts are valid
        if is_skip and (may_win or not is_countable):
            assign(sums, LEFT, SAVED)
            length //= 3
        else:
            if is_skip and split.counts_cuts:
                split.n_cuts += _n_cuts_inside(entries[at:end])
            split.n_cuts += is_valid
            at, cost_minus_left = end, split.cost - cost(criterion, left, empty)
            gain = cost_minus_left - right_cost  # cost(WHOLE) - cost(x <= s) - cost(x > s)
            if is_valid and accept(D, split, gain):
                best = at
            if at == stop or atomic_read(D.cancelled):
                return best
            n_rows = (
                rows_per_gain * (split.gain - gain) if is_countable and split.gain > gain else 0
            )
            next_cut = end_of_run(entries, at)
            length = np.int64(n_rows) if n_rows < stop - at else stop - at
        may_skip = length >= shortest_skip and at + length > next_cut
        if is_gini and not may_skip and next_cut < at + shortest_skip:
            ahead = entries[at : min(at + MOST_PASSED, stop - 1)]
            at += _pass_poor_cuts(D, criterion.n_class_outputs, ahead, split.gain)
            next_cut = end_of_run(entries, at)
        end = end_of_run(entries, at + length - 1) if may_skip else next_cut


@kernel(inline=True)
def _pass_poor_cuts(D: Samples, n_outputs: int | None, entries: Indices, gain: float) -> int:
    if n_outputs is None:
        return 0
    return pass_poor_cuts(
        D.terms, entries, D.sums[LEFT], D.sums[WHOLE], gain + ROUNDING * D.cost / 2
    )


@kernel
def _n_cuts_inside(entries: Indices) -> int:
    later, n_cuts = entries[1:], 0
    for i in range(len(later)):
        n_cuts += rank_of(later[i]) != rank_of(entries[i])
    return n_cuts


@kernel(exact=True, inline=True)
def _set_midpoint(
    split: Record, X: FeatureMatrix, entries: Indices, cut: int, zeros_go_left: int
) -> None:
    """Put the threshold halfway between the values on either side of a cut."""
    below, above = -np.inf, np.inf
    if cut > split.start:
        below = value_at(X, row_of(entries[cut - 1]), split.feature)
    if cut < split.first_missing:
        above = value_at(X, row_of(entries[cut]), split.feature)
    if split.n_zeros and below < 0 < above:
        below, above = (0.0, above) if zeros_go_left else (below, 0.0)
    split.test, split.threshold, split.above = THRESHOLD, midpoint(below, above), above


@kernel(exact=True, inline=True)
def midpoint(below: float, above: float) -> float:
    middle = below / 2 + above / 2  # between neighbouring floats, this may round up to `above`
    return middle if below <= middle < above or above == np.inf else below


@kernel
def count_not_above(X: FeatureMatrix, entries: Indices, feature: int, limit: float) -> int:
    """Return how many of a feature's sorted entries have a value of at most `limit`."""
    start, stop = 0, len(entries)
    while start < stop:
        middle = (start + stop) // 2
        if value_at(X, row_of(entries[middle]), feature) <= limit:
            start = middle + 1
        else:
            stop = middle
    return start
