"""Putting a node's categories in an order, after which they are cut like numbers."""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import add_four
from chalklearn._core.memory import aligned_zeros
from chalklearn._core.types import Array, Indices, Integer, Matrix
from chalklearn._core.views import flat
from chalklearn._numerics.vectors import fill
from chalklearn.ensemble._random_trees.cuts import RANK, SUM
from chalklearn.ensemble._random_trees.samples import Samples
from chalklearn.tree._support.ensembles import (
    COUNT,
    FEW_CATEGORIES,
    IS_SUBSET,
    ITEM,
    MISSING_RIGHT,
    SAW_MISSING,
    SQUARED_ERROR,
    WEIGHT,
    Record,
    gain_by_chance,
    pop,
    push,
    uniform,
)

_PLACE = 3  # after COUNT, WEIGHT and SUM: the place in the order from 1 on, or 0 if D lacks it
_HANDFUL = 8  # among more categories, a random subset is rarely a useful one


class Groups(NamedTuple):
    """A column's samples by their codes, of which the last stands for a missing value."""

    sums: Matrix  # [code, COUNT to _PLACE]
    order: Indices  # the codes that D has
    heap: Array


def new_groups(n_codes: int) -> Groups:
    sums = aligned_zeros((n_codes, 4), float)
    return Groups(sums, np.empty(n_codes + 1, np.uint32), np.empty(n_codes, ITEM))


@kernel(exact=True, inline=True)
def order_categories(
    D: Samples, x: Array, n_categories: int, is_random: bool, seed: Indices, groups: Groups
) -> tuple[int, float]:
    """Put the codes of x in order. Return how many differ, and a penalty on their subsets.

    The order is by the mean of y, where the best cut is the best of all subsets (Fisher 1958).
    With more than two classes it is by the share of one class, which is drawn by its frequency.
    For a random split the order is random too, if the column has only a handful of categories.

    For a column with many, the penalty is the `gain_by_chance` that a split must make up.
    """
    label, sums = D.labels[int(uniform(seed) * len(x))], groups.sums[: n_categories + 1]
    are_few = n_categories <= (_HANDFUL if is_random else FEW_CATEGORIES)
    fill(flat(sums), 0.0)
    for i in range(len(x)):
        term = D.terms[i] if D.criterion == SQUARED_ERROR else D.terms[i] * (D.labels[i] == label)
        add_four(flat(sums), 4 * np.int64(min(x[i], n_categories)), 1.0, D.w[i], term, 0.0)
    n_groups, order = 0, groups.order
    for code in range(len(sums)):
        order[np.uint64(n_groups)] = code
        n_groups += sums[code, COUNT] > 0
    for place in range(n_groups):
        own = sums[order[place]]
        key = uniform(seed) if is_random and are_few else own[SUM] / own[WEIGHT]
        push(groups.heap, place, key, int(order[place]))
    for place in range(n_groups):
        order[place] = pop(groups.heap, n_groups - place)
        sums[order[place], _PLACE] = place + 1
    return n_groups, 0.0 if are_few else gain_by_chance(n_groups, len(x))


@kernel(inline=True)
def replace_by_places(x: Array, n_categories: int, groups: Groups) -> None:
    for i in range(len(x)):
        x[i] = groups.sums[np.uint64(min(x[i], n_categories)), _PLACE]


@kernel(exact=True, inline=True)
def cut_after_each_group(groups: Groups, n_groups: int, cuts: Matrix) -> None:
    n = W = S = 0.0
    for p in range(n_groups):
        own = groups.sums[groups.order[p]]
        n, W, S = n + own[COUNT], W + own[WEIGHT], S + own[SUM]
        cuts[COUNT, p], cuts[WEIGHT, p], cuts[SUM, p], cuts[RANK, p] = n, W, S, p + 1


@kernel(inline=True)
def write_subset(
    split: Record, n_categories: int, groups: Groups, subsets: Indices, first_byte: int
) -> None:
    """Turn a cut of ordered categories into bits. Those that D lacks follow the missing values."""
    sums, last_left = groups.sums, split.threshold
    if sums[n_categories, _PLACE]:
        split.flags = SAW_MISSING | (MISSING_RIGHT if sums[n_categories, _PLACE] > last_left else 0)
    bits: Integer
    bits, are_absent_right = 0, split.flags & MISSING_RIGHT > 0
    for code in range(n_categories):
        place = sums[code, _PLACE]
        is_right = (place > last_left) | ((place == 0) & are_absent_right)
        bits = (bits if code & 7 else 0) | np.int64(is_right) << (code & 7)
        subsets[np.uint64(first_byte + (code >> 3))] = bits
    split.flags, split.threshold = split.flags | IS_SUBSET, 8 * first_byte
