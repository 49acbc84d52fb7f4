"""Disjoint sets of rows (union-find), which threads may unite at the same time.

Each set is a tree, and parents[i] is the row above row i. A root is its own parent. A parent is
always an earlier row than its child, so no order of the threads' writes can make a cycle.
"""

from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import compare_and_swap, lowest_bit
from chalklearn._core.types import Indices


class DisjointSets(NamedTuple):
    """The rows lie in runs of up to 64, and a mask names some rows of one run by its bits."""

    parents: Indices
    known: Indices  # for each row, a mask of rows in its run that are known to be in its set


def singletons(n_rows: int) -> DisjointSets:
    return DisjointSets(np.arange(n_rows), np.zeros(n_rows, np.int64))


@kernel(inline=True)
def find(parents: Indices, i: int) -> int:
    """Return the root of row i's set, and halve the path to it."""
    parent = parents[i]
    while parent != i:
        grandparent = parents[parent]
        if grandparent == parent:
            return int(parent)
        parents[i] = grandparent
        i, parent = grandparent, parents[grandparent]
    return i


@kernel(inline=True)
def unite(parents: Indices, i: int, j: int) -> None:
    """Put the later root under the earlier one. If another thread moved it first, try again."""
    while True:
        i, j = find(parents, i), find(parents, j)
        if i == j or compare_and_swap(parents[max(i, j) :], max(i, j), min(i, j)):
            return


@kernel(inline=True)
def unite_with_each(sets: DisjointSets, i: int, start: int, mask: int) -> None:
    """Unite row i with each row start + b for which bit b of `mask` is set.

    Rows that are known to share a set need one union between them. All of these share one now.
    """
    rest, united, n_unions = mask, mask, 0
    while rest:
        j = start + lowest_bit(rest)
        unite(sets.parents, i, j)
        known = sets.known[j]
        rest, united, n_unions = rest & (rest - 1) & ~known, united | known, n_unions + 1
    rest = united if n_unions > 1 else 0
    while rest:
        sets.known[start + lowest_bit(rest)] |= united
        rest &= rest - 1


def first_rows(sets: DisjointSets, row_numbers: Indices) -> Indices:
    """Return for each row the least row number in its set, both in the order of the numbers."""
    least, result = row_numbers.copy(), np.empty_like(row_numbers)
    _first_rows(sets.parents, row_numbers, least, result)
    return result


@kernel
def _first_rows(parents: Indices, row_numbers: Indices, least: Indices, result: Indices) -> None:
    for i in range(len(parents)):
        parents[i] = root = parents[parents[i]]  # the parent is earlier, so it points to the root
        least[root] = min(least[root], row_numbers[i])
    for i in range(len(parents)):
        result[row_numbers[i]] = least[parents[i]]
