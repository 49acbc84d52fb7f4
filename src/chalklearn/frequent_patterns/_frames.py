"""A frame of supports and itemsets, read back into counts."""

import math
from collections.abc import Hashable, Iterator
from fractions import Fraction
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from chalklearn._core.types import Vector
from chalklearn.frequent_patterns._lattice import Level

_MOST_BASKETS = 10**7  # fractions with denominators up to this lie 1e-14 apart
_ROUNDING = 2e-15  # what a trip through a text file may have cost


class Family(NamedTuple):
    """Itemsets of each length from one up, in order. Counts are float64."""

    levels: list[Level]
    items: list[Hashable]
    n_baskets: float


def read_supports(frame: Any) -> dict[frozenset[Hashable], float]:
    if not isinstance(frame, pd.DataFrame) or not {"support", "itemsets"} <= set(frame.columns):
        raise ValueError(
            "df must be the result of frequent_itemsets, or a pandas frame with the columns "
            "'support' and 'itemsets'."
        )
    supports: dict[frozenset[Hashable], float] = {}
    for items, support in zip(frame["itemsets"].tolist(), frame["support"].tolist(), strict=True):
        if not isinstance(items, frozenset | set | tuple | list | np.ndarray) or not len(items):
            raise ValueError(f"The column 'itemsets' holds {items!r:.60}. It needs sets of items.")
        if not (isinstance(support, float | int) and 0 < support <= 1):
            raise ValueError(f"The support of {set(items)} is {support!r}, and not in (0, 1].")
        if supports.setdefault(frozenset(items), support) != support:
            raise ValueError(f"{set(items)} is listed with two different supports. Keep one.")
    return supports


def as_family(supports: dict[frozenset[Hashable], float]) -> Family:
    itemsets = sorted(supports, key=len)
    numbers = {item: j for j, item in enumerate(dict.fromkeys(chain.from_iterable(itemsets)))}
    counts, n_baskets = as_counts(np.array([supports[itemset] for itemset in itemsets], float))
    levels, start = [], 0
    for length, size in list(enumerate(np.bincount([0, *map(len, itemsets)])))[1:]:
        items = chain.from_iterable(itemsets[start : start + size])
        members = np.fromiter(map(numbers.__getitem__, items), np.int32).reshape(size, length)
        levels.append(Level(members, counts[start : start + size]).in_order())
        start += size
    return Family(levels, list(numbers), n_baskets)


def as_counts(supports: Vector) -> tuple[Vector, float]:
    """Return (counts, n) with supports = counts / n, by finding their common denominator.

    That n may be a factor of the true one, which changes no metric. Supports that have none are
    returned as they are, over 1.
    """
    n = 1
    while (misfits := supports[np.abs(_nearest(supports, n) / n - supports) > _ROUNDING]).size:
        wider = math.lcm(n, Fraction(misfits[0]).limit_denominator(_MOST_BASKETS).denominator)
        if not n < wider <= _MOST_BASKETS:
            return supports, 1.0
        n = wider
    return _nearest(supports, n), float(n)


def _nearest(supports: Vector, n: int) -> Vector:
    counts: Vector = np.maximum(np.rint(supports * n), 1)
    return counts


def proper_subsets(itemset: frozenset[Hashable]) -> Iterator[frozenset[Hashable]]:
    sizes = range(1, len(itemset))
    return map(frozenset, chain.from_iterable(combinations(itemset, size) for size in sizes))
