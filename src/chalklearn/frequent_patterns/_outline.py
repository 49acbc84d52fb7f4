"""Itemsets in twelve bytes each, written as a depth-first search meets them.

A line (item, length, count) stands for its item together with the itemset of the latest line that
is one shorter. A count of zero marks a line that only leads on to others.
"""

from collections.abc import Iterator

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.types import Indices
from chalklearn.frequent_patterns._lattice import Level

ITEM, LENGTH, COUNT = range(3)


@kernel(inline=True)
def write_line(line: Indices, item: int, length: int) -> None:
    line[ITEM], line[LENGTH], line[COUNT] = item, length, 0


class Outline:
    """Pages of lines, in order."""

    def __init__(self, pages: list[Indices]) -> None:
        self.pages = [np.empty((0, 3), np.int32), *pages]

    def __len__(self) -> int:
        return int(sum(np.count_nonzero(page[:, COUNT]) for page in self.pages))

    def __iter__(self) -> Iterator[Level]:
        """Spell the itemsets out, those of one length at a time."""
        items, lengths, counts = np.concatenate(self.pages).T
        by_length = np.argsort(lengths, kind="stable")
        shorter, members = np.array([-1]), np.empty((1, 0), np.int32)
        for lines in np.split(by_length, np.cumsum(np.bincount(lengths)))[1:-1]:
            parents = np.searchsorted(shorter, lines) - 1
            shorter, members = lines, np.column_stack([members[parents], items[lines]])
            yield Level(members, counts[lines]).select(counts[lines] > 0)
