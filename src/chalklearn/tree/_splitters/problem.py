"""What a tree is grown from: the training data, and the settings that limit its size."""

from typing import NamedTuple

from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn.tree._splitters.sorting import SortedTable

NO_LIMIT = 2**62


class Problem(NamedTuple):
    """Checked training data, in which every row has a positive weight.

    A tree takes over `table.entries` and reorders them in place, unless the problem `is_reused`.
    A reused problem may give rows no weight, and the tree is then grown without them.
    """

    X: Checked
    table: SortedTable
    n_categories: Indices  # [feature], and 0 for a numeric feature
    targets: Matrix  # [output, row]: numbers, or the positions of classes
    n_classes: Indices  # [output], and 1 in regression
    weights: Vector
    is_reused: bool = False


class Settings(NamedTuple):
    """Kernels are compiled for exactly these types, so an int may not stand for a float."""

    max_depth: int = NO_LIMIT
    max_leaves: int = NO_LIMIT
    max_features: int = NO_LIMIT
    min_rows_split: int = 2
    min_rows_leaf: int = 1
    min_weight_leaf: float = 0.0
    min_gain: float = 0.0  # the least fall in cost; in ID3, for each unit of the node's weight
    has_random_splits: bool = False
    is_seeded: bool = False  # whether the splits or the features are drawn at random
    penalises_subsets: bool = False  # of many categories, as an ensemble's trees do


def as_limit(count: int | None) -> int:
    """Return a user's limit as an int that a kernel can hold."""
    return NO_LIMIT if count is None else min(int(count), NO_LIMIT)
