"""What tells ID3, C4.5 and CART apart, and the limits on a tree's size."""

from typing import NamedTuple

ID3, C45, CART = range(3)
NO_LIMIT = 2**62


class Recipe(NamedTuple):
    """Kernels compile once for these types: a count must be an int, and a weight a float."""

    algorithm: int
    max_depth: int = NO_LIMIT
    max_leaves: int = NO_LIMIT
    max_features: int = NO_LIMIT
    min_rows_split: int = 2
    min_rows_leaf: int = 1
    min_weight_leaf: float = 0.0
    min_gain: float = 0.0  # the least fall in cost: for ID3, for each unit of the node's weight
    is_random: bool = False


def limit(count: int | None) -> int:
    """Return a user's limit as an int that kernels can hold."""
    return NO_LIMIT if count is None else min(int(count), NO_LIMIT)
