"""What a search is looking for, and when it must give up."""

import math
from numbers import Integral
from typing import NamedTuple

ALL, CLOSED, MAXIMAL = range(3)
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


class Goal(NamedTuple):
    min_count: int
    max_len: int
    kind: int
    max_itemsets: int


def least_count(min_support: float, n_baskets: int) -> int:
    """Return the least c with c / n >= min_support. An integer is a count already.

    The product would round twice: 0.28 * 25 exceeds 7, although 7 / 25 is 0.28.
    """
    if isinstance(min_support, Integral):
        return min(int(min_support), n_baskets + 1)
    near = max(math.floor(float(min_support) * n_baskets) - 1, 1)
    return next(c for c in range(near, n_baskets + 2) if c / n_baskets >= min_support)


def check_room(n_itemsets: int, goal: Goal) -> None:
    if n_itemsets > goal.max_itemsets:
        raise ValueError(
            f"The search passed max_itemsets={goal.max_itemsets:,} itemsets with a count of at "
            f"least {goal.min_count:,}. Raise min_support, set max_len, or raise max_itemsets."
            + (' frequent_itemsets(kind="closed") often needs far fewer.' * (goal.kind == ALL))
        )
