"""Random draws: of the features that a node tries, and of the one split that a feature offers."""

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn.tree._fitted.matrix import FeatureMatrix, value_at
from chalklearn.tree._fitted.nodes import MISSING, THRESHOLD, Record
from chalklearn.tree._heap import push
from chalklearn.tree._splitters.categories import group_by_category, try_in_order
from chalklearn.tree._splitters.search import Samples
from chalklearn.tree._splitters.sorting import row_of
from chalklearn.tree._splitters.statistics import add_rows, assign, combine
from chalklearn.tree._splitters.subsets import EMPTY, LEFT, UNKNOWN, ZEROS
from chalklearn.tree._splitters.thresholds import count_not_above, scan_cuts, sum_zeros


@kernel
def uniform(seed: Indices) -> float:
    """Return the next number in [0, 1) of a linear congruential generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(seed[0] >> np.uint64(11)) / 2.0**53


@kernel(inline=True)
def is_drawn(seed: Indices, n_wanted: int, n_remaining: int) -> bool:
    """Return whether to take the next item, so that every set of `n_wanted` is equally likely."""
    return n_wanted >= n_remaining or uniform(seed) * n_remaining < n_wanted


@kernel(inline=True)
def _draw_threshold(D: Samples, split: Record, X: FeatureMatrix, seed: Indices) -> None:
    """Try one threshold, uniform over the feature's range, with the missing on a random side."""
    known = D.entries[split.start : split.first_missing]
    lowest, highest = (0.0, 0.0) if split.n_zeros else (np.inf, -np.inf)
    if len(known):
        lowest = min(lowest, value_at(X, row_of(known[0]), split.feature))
        highest = max(highest, value_at(X, row_of(known[len(known) - 1]), split.feature))
    share = uniform(seed)
    threshold = (1 - share) * lowest + share * highest
    split.threshold = threshold if lowest < threshold < highest else lowest
    split.test, split.missing_branch = THRESHOLD, MISSING
    if split.first_missing < split.stop:
        split.missing_branch = int(lowest == highest or uniform(seed) < 0.5)
    assign(D.sums, LEFT, UNKNOWN if split.missing_branch == 0 else EMPTY)
    if split.n_zeros and split.threshold >= 0:
        sum_zeros(D, split)
        combine(D.sums, LEFT, LEFT, 1.0, ZEROS)
    n_left = count_not_above(X, known, split.feature, split.threshold)
    add_rows(D.criterion, D.terms, known[:n_left], D.sums[LEFT])
    scan_cuts(D, split, split.start + n_left, split.start + n_left)


@kernel(inline=True)
def draw_split(
    D: Samples, split: Record, X: FeatureMatrix, groups: Array, heap: Array, seed: Indices
) -> None:
    """Try one random threshold, or else shuffle the categories and cut them at a random place."""
    if not split.n_categories:
        _draw_threshold(D, split, X, seed)
        return
    groups = groups[: group_by_category(D, split, groups)]
    for v in range(len(groups)):
        push(heap, v, uniform(seed), v)
    rank = int(uniform(seed) * (len(groups) - 1))
    try_in_order(D, split, groups, heap, rank, rank)
