"""A node's record, and the branch that its test gives to a value.

Every value is a float: a number, the code of a category, or NaN if it is missing.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Array, Indices, Matrix
from chalklearn._numerics.rows import Rows

Record: TypeAlias = Any
"""One element of a structured array. A kernel reads and writes its fields in place."""

THRESHOLD, SUBSET, EACH_VALUE = range(3)
MISSING = -1

NODE = np.dtype(
    [
        ("test", "i4"),  # THRESHOLD, SUBSET or EACH_VALUE
        ("feature", "i4"),
        ("threshold", "f8"),
        ("first_code", "i8"),  # where its subset starts in `codes`
        ("first_child", "i8"),  # where its children start in `children`
        ("n_codes", "i4"),
        ("n_children", "i4"),  # none in a leaf
        ("missing_branch", "i4"),  # for a missing value, unless the branches share it
        ("n_missing", "i4"),  # how many of its training rows lacked the feature
        ("n_rows", "i8"),
        ("weight", "f8"),
        ("impurity", "f8"),
    ],
    align=True,
)


class Structure(NamedTuple):
    """A tree in flat arrays. Node 0 is the root, and a child comes after its parent."""

    nodes: Array
    children: Indices
    codes: Indices  # each SUBSET's categories, in order
    values: Matrix  # for each node, its class shares or its mean targets


@kernel(inline=True)
def branch_of(node: Record, codes: Indices, x: float) -> int:
    """Return the number of the branch that the value x takes, or MISSING."""
    if np.isnan(x):
        return MISSING
    if node.test == THRESHOLD:
        return int(x > node.threshold)
    if node.test == EACH_VALUE:
        return int(x) if 0 <= x < node.n_children else MISSING
    return int(_find(codes, node.first_code, node.first_code + node.n_codes, int(x)) < 0)


@kernel(inline=True)
def cell(X: Rows, row: int, column: Any) -> Any:
    """X[row, column]"""
    if not X.is_sparse:
        return X.dense[row, column]
    at = _find(X.columns, X.spans[row, 0], X.spans[row, 1], column)
    return X.values[at] if at >= 0 else 0.0


@kernel
def _find(ordered: Indices, start: int, stop: int, wanted: int) -> int:
    """Return where `wanted` stands in ordered[start:stop], or -1."""
    while start < stop:
        middle = (start + stop) // 2
        if ordered[middle] == wanted:
            return middle
        start, stop = (middle + 1, stop) if ordered[middle] < wanted else (start, middle)
    return -1
