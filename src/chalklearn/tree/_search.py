"""The search for a node's test: its working space, and the rules that every cut must obey."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import atomic_read
from chalklearn._core.types import Array, Indices, Matrix, Vector
from chalklearn.tree._impurity import (
    BLOCKS,
    COUNT,
    POISSON,
    WEIGHT,
    Criterion,
    Terms,
    is_for_classes,
)
from chalklearn.tree._nodes import Record
from chalklearn.tree._recipe import Recipe

# The rows of `Search.sums`. WHOLE is what a cut divides: the node, or those of its rows that have
# a value. A column's categories take a row each, from GROUPS on.
NOTHING, TOTAL, WHOLE, LEFT, TRIAL, ZEROS, UNKNOWN, GROUPS = range(8)

ROUNDING = 1e-10  # of a node's cost or weight: a smaller difference is a tie

SITE = np.dtype(  # what a node needs only while the tree grows
    [
        ("depth", "i8"),
        ("first_row", "i8"),
        ("first_entry", "i8"),
        ("n_entries", "i8"),
        ("is_set_aside", "?"),  # to be grown as a tree of its own
        ("cost", "f8"),
        ("origin", "f8"),  # what its targets are measured from
        ("lower", "f8"),  # bounds on its prediction, from monotonic constraints
        ("upper", "f8"),
        ("middle", "f8"),  # between its children's predictions
    ],
    align=True,
)
COLUMN = np.dtype(
    [
        ("feature", "i8"),
        ("n_categories", "i8"),  # none if it holds numbers
        ("direction", "i8"),  # of its monotonic constraint
        # Its entries in this node run: negative, positive, missing. The other rows hold zeros.
        ("start", "i8"),
        ("first_positive", "i8"),
        ("first_missing", "i8"),
        ("stop", "i8"),
        ("n_zeros", "i8"),
        ("cost", "f8"),  # of the WHOLE
        # Its best test so far.
        ("is_found", "?"),
        ("gain", "f8"),  # the fall in cost; until a test is found, what one must exceed
        ("below", "f8"),  # the values on either side of the cut
        ("above", "f8"),
        ("missing_branch", "i8"),
        ("n_codes", "i8"),
        ("middle", "f8"),  # between the two sides' predictions
        # For C4.5.
        ("min_weight", "f8"),
        ("n_cuts", "i8"),
        ("left", "f8"),  # the weight below a threshold
        ("spread", "f8"),  # Σ_b W_b log₂ W_b over the branches, and the missing
    ],
    align=True,
)


class Search(NamedTuple):
    """One node, as its columns see it."""

    recipe: Recipe
    criterion: Criterion
    terms: Terms
    sums: Matrix
    entries: Indices
    values: Vector  # of the levels
    site: Record
    stop: Indices  # a flag that another thread sets, when the tree is no longer wanted


class Scratch(NamedTuple):
    columns: Array
    groups: Array
    heap: Array
    seed: Indices


@kernel(inline=True)
def is_stopped(search: Search) -> bool:
    return bool(atomic_read(search.stop))


@kernel(inline=True)
def tolerance(search: Search) -> float:
    """Return how much better a test must be than an earlier one, to replace it."""
    return float(ROUNDING * search.site.cost)


@kernel(inline=True)
def is_large_enough(search: Search, column: Record) -> bool:
    """Return whether LEFT, and the rest of WHOLE, each have enough rows and weight for a leaf."""
    left, whole = search.sums[LEFT], search.sums[WHOLE]
    n_rows = min(left[COUNT], whole[COUNT] - left[COUNT])
    weight = min(left[WEIGHT], whole[WEIGHT] - left[WEIGHT]) + ROUNDING * whole[WEIGHT]
    return bool(n_rows >= search.recipe.min_rows_leaf and weight >= column.min_weight)


@kernel(inline=True)
def accept(search: Search, column: Record, gain: float) -> bool:
    """Make the cut between LEFT and the rest the column's best, unless a tie or a rule forbids."""
    if gain <= column.gain + tolerance(search):
        return False
    if search.criterion.code == POISSON and not _has_positive_means(search):
        return False
    if column.direction and not _is_monotonic(search, column):
        return False
    column.is_found, column.gain, column.left = True, gain, search.sums[LEFT, WEIGHT]
    return True


@kernel(inline=True)
def _has_positive_means(search: Search) -> bool:
    left, whole = search.sums[LEFT], search.sums[WHOLE]
    for at in range(BLOCKS, len(whole), search.criterion.block):
        if min(left[at], whole[at] - left[at]) <= 1e-14 * whole[at]:
            return False
    return True


@kernel(inline=True)
def _is_monotonic(search: Search, column: Record) -> bool:
    """Both sides' predictions must be in the constraint's order, and within the node's bounds."""
    left, whole = search.sums[LEFT], search.sums[WHOLE]
    at = BLOCKS + is_for_classes(search.criterion)  # the second class, or Σ w y
    a = search.site.origin + left[at] / left[WEIGHT]
    b = search.site.origin + (whole[at] - left[at]) / (whole[WEIGHT] - left[WEIGHT])
    if not (search.site.lower <= min(a, b) and max(a, b) <= search.site.upper):
        return False
    if (b - a) * column.direction < 0:
        return False
    column.middle = a / 2 + b / 2
    return True


@kernel
def uniform(seed: Indices) -> float:
    """Return the next number in [0, 1) of a linear congruential generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(seed[0] >> np.uint64(11)) / 2.0**53


@kernel(exact=True)
def combine(sums: Matrix, result: int, a: int, sign: float, b: int) -> None:
    """sums[result] <- sums[a] + sign * sums[b]"""
    for s in range(sums.shape[1]):
        sums[result, s] = sums[a, s] + sign * sums[b, s]


@kernel(inline=True)
def assign(sums: Matrix, result: int, source: int) -> None:
    combine(sums, result, source, 0.0, NOTHING)
