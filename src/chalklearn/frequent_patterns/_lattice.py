"""Itemsets by length, and the steps from one to its subsets and supersets, for many at once."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from chalklearn._core.types import Array, Indices

ABSENT = -1


class Level(NamedTuple):
    """The itemsets of one length: a row of item numbers, and a count, for each."""

    members: Indices
    counts: Array

    def select(self, rows: Array) -> "Level":
        return Level(self.members[rows], self.counts[rows])

    def in_order(self) -> "Level":
        """Sort the items of each itemset, and then the itemsets as in a dictionary."""
        members = np.sort(self.members, axis=1)
        return Level(members, self.counts).select(np.lexsort(members.T[::-1]))


def as_frozensets(members: Indices, items: Sequence[Hashable]) -> Array:
    columns = np.fromiter(items, object, len(items))[members.T].tolist()
    return np.fromiter(map(frozenset, zip(*columns, strict=True)), object, len(members))


class Lattice:
    """Levels in order, from the empty set up, in which an itemset is known by its row.

    Its key is made of its first item and the row of the rest. Dictionary order sorts the keys, so
    finding one is a bisection.
    """

    def __init__(self, n_baskets: float) -> None:
        self.levels = [Level(np.empty((1, 0), np.int32), np.array([n_baskets]))]
        self._keys = [np.zeros(1, np.int64)]

    def add(self, level: Level) -> None:
        """Add the next length, whose subsets must be here already."""
        members, length = level.members, len(self.levels)
        self._keys.append(self._key(length, members[:, 0], self.find(members[:, 1:])))
        self.levels.append(level)

    def find(self, members: Indices) -> Indices:
        """Return the row of each itemset, or ABSENT."""
        rows = np.zeros(len(members), np.int64)
        for length, items in enumerate(members.T[::-1], start=1):
            rows = self.prepend(length, items, rows)
        return rows

    def prepend(self, length: int, items: Indices, rests: Indices) -> Indices:
        """Return the row of each {item} ∪ rest, of this length, where the item comes first."""
        keys, wanted = self._keys[length], self._key(length, items, rests)
        if not len(keys):
            return np.full(len(wanted), ABSENT)
        rows = np.searchsorted(keys, wanted)
        return np.where((keys.take(rows, mode="clip") == wanted) & (rests != ABSENT), rows, ABSENT)

    def subsets(self, members: Indices) -> Indices:
        """Return, at [p, r], the row of itemset r without its p-th item."""
        length = members.shape[1]
        rows = np.zeros((length, len(members)), np.int64)
        for p in reversed(range(length - 1)):
            # Each subset grows leftwards. Those that have yet to skip an item are still alike.
            rows[p] = self.prepend(length - 1 - p, members[:, p + 1], rows[p + 1])
            for skipped in range(p + 1, length):
                rows[skipped] = self.prepend(length - 1 - p, members[:, p], rows[skipped])
        return rows

    def _key(self, length: int, items: Indices, rests: Indices) -> Indices:
        keys: Indices = items.astype(np.int64) * len(self._keys[length - 1]) + rests
        return keys
