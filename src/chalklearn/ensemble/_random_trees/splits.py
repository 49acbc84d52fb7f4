"""One feature's split of a node: the best threshold, or a random one.

x holds the node's stored cells of the feature, and x[p] belongs to sample places[p]. The samples
that have no cell are zero.
"""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Integer, Matrix, Vector
from chalklearn._numerics.vectors import copy, fill
from chalklearn.ensemble._random_trees.classes import best_class_cut, cut_after_each_rank
from chalklearn.ensemble._random_trees.cuts import cut_after_each, greatest_gain, lowest_cut
from chalklearn.ensemble._random_trees.histograms import Histogram, list_promising_cuts
from chalklearn.ensemble._random_trees.samples import Samples, add_to_left
from chalklearn.ensemble._random_trees.sorting import Sorter, sort_ranks
from chalklearn.tree._support.ensembles import (
    COUNT,
    FIRST_BLOCK,
    MISSING_RIGHT,
    SAW_MISSING,
    SQUARED_ERROR,
    WEIGHT,
    Record,
    Rules,
    best_cut,
    rank_of,
    uniform,
)

FEW_SAMPLES = 32  # among which it is quickest to compare all pairs

SPLIT = np.dtype(
    [
        ("cost", "f8"),  # of the node
        ("gain", "f8"),  # of its best split so far, or the gain to beat if there is none
        ("threshold", "f8"),  # in the units of the cells, or else the first bit of a subset
        ("feature", "i4"),  # -1 if there is none
        ("flags", "i4"),
        ("below", "i4"),  # once it is made, the rows on either side of a cut of ranks
        ("above", "i4"),
        ("start", "i4"),  # where the node's rows begin
        ("depth", "i4"),
    ],
    align=True,
)


@kernel(inline=True)
def extremes(x: Array, has_zeros: bool, missing: Any) -> tuple[Any, Any, int]:
    """Return the lowest and the highest cell that is not missing, and how many are missing."""
    zero = type(missing)(0)
    lowest = highest = zero
    if not has_zeros:
        lowest, highest = missing, x[0]
    for p in range(len(x)):
        lowest, highest = x[p] if x[p] < lowest else lowest, x[p] if x[p] > highest else highest
    if highest != missing:
        return lowest, highest, 0
    highest, n_missing = zero if has_zeros else lowest, 0
    for p in range(len(x)):
        known = x[p] if x[p] != missing else highest
        highest, n_missing = max(highest, known), n_missing + (x[p] == missing)
    return lowest, highest, n_missing


@kernel(inline=True)
def _try_cuts(D: Samples, entries: Indices, rules: Rules, split: Record) -> int:
    """Return the best cut that beats the split, or -1. Record its gain, and its heavier side."""
    if D.criterion == SQUARED_ERROR:
        cut, gain, W_L = best_cut(entries, D.w, D.terms, D.left, D.sums, rules, split.gain)
    else:
        cut, gain, W_L = best_class_cut(D, entries, split.cost, rules, split.gain)
    if cut >= 0:
        _accept(D, split, gain, W_L)
    return cut


@kernel(inline=True)
def _accept(D: Samples, split: Record, gain: float, W_L: float) -> None:
    is_right_heavier = D.sums[WEIGHT] - W_L >= W_L * (1 - 1e-10)
    split.gain, split.flags = gain, MISSING_RIGHT if is_right_heavier else 0


@kernel(inline=True)
def try_listed_cuts(D: Samples, cuts: Matrix, n_cuts: int, rules: Rules, split: Record) -> bool:
    """Record the best of the cuts, or the lowest that ties with it, if that beats the split."""
    gain, to_beat = greatest_gain(D, cuts, n_cuts, rules), split.gain + rules.tie
    if not gain > to_beat:
        return False
    split.threshold, W_L = lowest_cut(cuts, n_cuts, max(gain - rules.tie, to_beat))
    _accept(D, split, gain, W_L)
    return True


@kernel(inline=True)
def try_promising_thresholds(
    D: Samples, x: Indices, ends: tuple[Any, Any, int], rules: Rules, split: Record,
    histogram: Histogram, sorter: Sorter, cuts: Matrix,
) -> bool:  # fmt: skip
    """Do as `try_every_threshold` does, for a dense X and cuts that can be listed.

    The missing values are given a rank above the others, and then one below them.
    """
    (lowest, highest, n_missing), is_found = ends, False
    for missing_go_left in range(1 + (n_missing > 0)):
        first, last = lowest, highest
        if n_missing:
            first, last = (lowest - 1, highest) if missing_go_left else (lowest, highest + 1)
            for i in range(len(x)):
                x[i] = x[i] if x[i] <= highest else first if missing_go_left else last
        if D.criterion != SQUARED_ERROR:
            n_cuts = last - first + 1
            cut_after_each_rank(D, x, first, n_cuts, histogram, cuts)
        elif len(x) <= FEW_SAMPLES:
            cut_after_each(D, x, cuts)
            n_cuts = len(x)
        else:
            n_cuts = list_promising_cuts(
                D, x, first, last, rules, split.gain, histogram, sorter, cuts
            )
        if try_listed_cuts(D, cuts, n_cuts, rules, split):
            is_found = True
            if n_missing:
                split.flags = SAW_MISSING | (0 if missing_go_left else MISSING_RIGHT)
    return is_found


@kernel(inline=True)
def _clear_left(D: Samples) -> None:
    if D.criterion == SQUARED_ERROR:  # quicker than a loop
        D.left[COUNT] = D.left[WEIGHT] = D.left[FIRST_BLOCK] = 0.0
    else:
        fill(D.left, 0.0)


@kernel(inline=True)
def try_every_threshold(
    D: Samples, x: Indices, places: Indices, ends: tuple[Integer, Integer, int], rules: Rules,
    split: Record, sorter: Sorter,
) -> bool:  # fmt: skip
    """Sort the ranks, and try each cut with the missing values on the right and then on the left.

    `ends` holds the lowest rank, the rank of the last cell in order, and the number missing. Sparse
    zeros have no entries, so the negative entries and the positive ones are scanned apart.
    """
    lowest, last, n_missing = ends
    entries = sorter.entries[sort_ranks(x, places, lowest, last - lowest, sorter), : len(x)]
    n_known, has_zeros, is_found = len(x) - n_missing, len(x) < D.sums[COUNT], False
    n_negative = 0 if has_zeros else n_known
    while n_negative < n_known and rank_of(entries[n_negative]) + lowest < 0:
        n_negative += 1
    for missing_go_left in range(1 + (n_missing > 0)):
        for zeros_go_left in range(1 + has_zeros):
            start, stop = (n_negative, n_known) if zeros_go_left else (0, n_negative)
            if zeros_go_left:
                copy(D.sums, D.left)
                add_to_left(D, entries[start : n_known if missing_go_left else len(x)], -1.0)
            else:
                _clear_left(D)
                if missing_go_left:
                    add_to_left(D, entries[n_known:], 1.0)
            cut = _try_cuts(D, entries[start:stop], rules, split)
            if cut < 0:
                continue
            is_found = True
            if n_missing:
                split.flags = SAW_MISSING | (0 if missing_go_left else MISSING_RIGHT)
            split.threshold = 0.0 if zeros_go_left else -np.inf  # the last rank that goes left
            if cut > 0:
                split.threshold = rank_of(entries[start + cut - 1]) + lowest
    return is_found


@kernel(inline=True)
def try_random_threshold(
    D: Samples, x: Vector, places: Indices, ends: tuple[float, float, int], rules: Rules,
    split: Record, seed: Indices,
) -> bool:  # fmt: skip
    """Try a threshold that is uniform between the `ends`, with the missing on a random side."""
    lowest, highest, n_missing = ends
    threshold = _between(lowest, highest, uniform(seed))
    missing_go_left = n_missing > 0 and lowest < highest and uniform(seed) < 0.5
    missing_if_left = np.inf if missing_go_left else np.nan  # NaN equals nothing
    if D.criterion == SQUARED_ERROR and len(x) == D.sums[COUNT]:
        n, W_L, S_L = 0, 0.0, 0.0
        for i in range(len(x)):
            is_left, w, wy = (x[i] <= threshold) | (x[i] == missing_if_left), D.w[i], D.terms[i]
            n, W_L, S_L = n + is_left, W_L + (w if is_left else 0.0), S_L + (wy if is_left else 0.0)
        D.left[COUNT], D.left[WEIGHT], D.left[FIRST_BLOCK] = n, W_L, S_L
    else:
        _sum_left(D, x, places, threshold, missing_if_left)
    if _try_cuts(D, places[:0], rules, split) < 0:  # with no entries, there is the one cut
        return False
    if n_missing:
        split.flags = SAW_MISSING | (0 if missing_go_left else MISSING_RIGHT)
    split.threshold = threshold if lowest < highest else np.inf
    return True


@kernel(exact=True, inline=True)
def _between(lowest: float, highest: float, share: float) -> float:
    x = (1 - share) * lowest + share * highest
    return x if lowest < x < highest else lowest


@kernel
def _sum_left(
    D: Samples, x: Vector, places: Indices, threshold: float, missing_if_left: float
) -> None:
    """If there are zeros and they go left, take the cells that go right from the sums of D."""
    by_difference, n, W = len(x) < D.sums[COUNT] and threshold >= 0, 0, 0.0
    fill(D.left, 0.0)
    for p in range(len(x)):
        is_counted, i = (
            ((x[p] <= threshold) | (x[p] == missing_if_left)) != by_difference,
            places[p],
        )
        D.left[FIRST_BLOCK + D.labels[i]] += is_counted * D.terms[i]
        n, W = n + is_counted, W + is_counted * D.w[i]
    D.left[COUNT], D.left[WEIGHT] = n, W
    if by_difference:
        for k in range(len(D.left)):
            D.left[k] = D.sums[k] - D.left[k]
