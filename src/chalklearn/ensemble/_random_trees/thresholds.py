"""Turning each cut of ranks into the point halfway between the values on either side of it."""

from typing import Any

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices
from chalklearn.tree._support.ensembles import (
    IS_SUBSET,
    FeatureMatrix,
    PackedTrees,
    Record,
    midpoint,
    rank_of,
    row_of,
    value_at,
)

_ZERO, _NO_ROW = -1, -2  # in place of a row: the zeros of a sparse X, and none
_BELOW_ALL = -(2**31)


@kernel(inline=True)
def note_neighbours(
    x: Indices, places: Indices, rows: Indices, missing: int, split: Record
) -> None:
    """Record a row with the highest rank that goes left, and one with the lowest that does not."""
    below: Any
    above: Any
    last_left = np.int64(max(split.threshold, _BELOW_ALL))
    below, above = np.int64(_BELOW_ALL) << 32, np.int64(missing) << 32
    if len(x) < len(rows):  # the zeros' entry has the rank 0, and a place after the last
        below, above = (len(rows), above) if last_left >= 0 else (below, len(rows))
    lowest, highest = below, above
    for p in range(len(x)):
        entry = np.int64(x[p]) << 32 | np.int64(places[p])
        below = max(below, entry if x[p] <= last_left else lowest)
        above = min(above, entry if x[p] > last_left else highest)
    split.below = _NO_ROW if rank_of(below) == _BELOW_ALL else _row_at(rows, row_of(below))
    split.above = _NO_ROW if rank_of(above) == missing else _row_at(rows, row_of(above))


@kernel(inline=True)
def _row_at(rows: Indices, place: int) -> int:
    return int(rows[place]) if place < len(rows) else _ZERO


@kernel(inline=True)
def place_thresholds(X: FeatureMatrix, tree: PackedTrees, splits: Array) -> None:
    """This is left until the tree is complete, when its reads of X can overlap."""
    for t in range(len(splits)):
        split, test = splits[t], tree.tests[t]
        if test.left != t and not split.flags & IS_SUBSET:
            below = _value_of(X, split.below, split.feature, -np.inf)
            test.threshold = midpoint(below, _value_of(X, split.above, split.feature, np.inf))


@kernel(inline=True)
def _value_of(X: FeatureMatrix, row: int, j: int, if_none: float) -> float:
    if row < 0:
        return if_none if row == _NO_ROW else 0.0
    return value_at(X, np.int64(row), np.int64(j))
