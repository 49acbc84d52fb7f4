"""Neighbourhoods in many dimensions, or by any symmetric metric. Each pair is compared once.

A block of rows is compared with the rows after it. Its near pairs are kept for the later steps
while a budget that is linear in the rows lasts. The other blocks are compared again.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from chalklearn._core.kernel import kernel
from chalklearn._core.machine import lowest_bit
from chalklearn._core.threads import parallel_map, thread_count
from chalklearn._core.types import Array, Indices, Integer, Vector
from chalklearn.cluster._neighborhoods.disjoint_sets import (
    DisjointSets,
    first_rows,
    singletons,
    unite_with_each,
)
from chalklearn.cluster._neighborhoods.masks import least_label_of, lesser_label, weight_of
from chalklearn.neighbors._support.radius import as_marks, low_bits, positions_of

_KEPT_PER_ROW = 128  # masks, at 16 bytes each
_BLOCKS_PER_THREAD = 8  # that are compared before their pairs are used


class Edges(NamedTuple):
    """Row rows[m] is near to each row 64 · words[m] + b for which bit b of masks[m] is set."""

    rows: Indices
    words: Indices
    masks: Indices


def edges_of(marks: Indices, first: int) -> Edges:
    """Return the marks that are not zero. Their first row is row `first`."""
    places = np.flatnonzero(marks != 0)
    rows, words = np.divmod(places, marks.shape[1])
    return Edges((rows + first).astype(np.int32), words.astype(np.int32), marks.take(places))


class ScanNeighborhoods:
    """mark(block) marks the rows that are near to each row of a block, from its start on.

    It counts the rows in an order of its own, in which the i-th is row order[i].
    """

    def __init__(
        self, mark: Callable[[slice], Indices], blocks: list[slice],
        order: Indices, n_jobs: int | None,
    ) -> None:  # fmt: skip
        self.mark, self.blocks, self.order, self.n_jobs = mark, blocks, order, n_jobs
        self._positions = positions_of(order)
        self._kept: dict[int, Edges] = {}
        self._budget = _KEPT_PER_ROW * len(order)

    def sizes(self, weights: Vector | None, enough: float) -> Vector:
        ordered = np.empty(0) if weights is None else weights[self.order]
        sizes = np.ones(len(self.order)) if weights is None else ordered.copy()
        short = as_marks(sizes < enough)
        for edges in self._edges():
            _count(edges, ordered, enough, short, sizes)
        return sizes[self._positions]

    def components(self, is_member: Array) -> Indices:
        sets, members = singletons(len(self.order)), as_marks(is_member[self.order])
        for edges in self._edges() if is_member.any() else ():
            _connect(edges, members, sets)
        return first_rows(sets, self.order)

    def least_label(self, labels: Indices, is_asked: Array) -> Indices:
        given, asked = labels[self.order], as_marks(is_asked[self.order])
        found = given.copy()
        for edges in self._edges() if is_asked.any() and labels.max() >= 0 else ():
            label_ends(edges, given, asked, found)
            _label_starts(edges, given, asked, found)
        return found[self._positions]

    def _edges(self) -> Iterator[Edges]:
        """Yield the pairs of each row with the later rows, in one order for any threads."""
        size = _BLOCKS_PER_THREAD * thread_count(self.n_jobs)
        for first in range(0, len(self.blocks), size):
            blocks = self.blocks[first : first + size]
            missing = [block for block in blocks if block.start not in self._kept]
            computed = iter(parallel_map(self._compare, missing, self.n_jobs))
            for block in blocks:
                if (edges := self._kept.get(block.start)) is None:
                    edges = next(computed)
                    if len(edges.rows) <= self._budget:
                        self._kept[block.start] = edges
                        self._budget -= len(edges.rows)
                yield edges

    def _compare(self, block: slice) -> Edges:
        _keep_later_rows(marks := self.mark(block), block.start)
        return edges_of(marks, block.start)


@kernel
def _keep_later_rows(marks: Indices, first: int) -> None:
    """Clear each row's marks for itself and the rows before it."""
    for i in range(first, first + len(marks)):
        words = marks[i - first]
        for word in range(i >> 6):
            words[word] = 0
        words[i >> 6] &= ~low_bits((i & 63) + 1)


@kernel(inline=True)
def _has(marks: Indices, i: int) -> bool:
    return bool((marks[i >> 6] >> (i & 63)) & 1)


@kernel(exact=True)
def _count(edges: Edges, weights: Vector, enough: float, short: Indices, sizes: Vector) -> None:
    """Add each row of a pair to the other's size. `short` marks the rows that may have too few."""
    for m in range(len(edges.rows)):
        i, word, mask = edges.rows[m], edges.words[m], edges.masks[m]
        if sizes[i] < enough:
            sizes[i] += weight_of(weights, 64 * word, mask)
        rows = mask & short[word]
        while rows:
            j, rest = 64 * word + lowest_bit(rows), rows & (rows - 1)
            sizes[j] += weights[i] if len(weights) else 1.0
            short[word] ^= rows ^ rest if sizes[j] >= enough else 0
            rows = rest


@kernel
def _connect(edges: Edges, members: Indices, sets: DisjointSets) -> None:
    for m in range(len(edges.rows)):
        i: Integer = np.int64(edges.rows[m])
        word = edges.words[m]
        if _has(members, i):
            unite_with_each(sets, i, 64 * word, edges.masks[m] & members[word])


@kernel
def label_ends(edges: Edges, labels: Indices, asked: Indices, found: Indices) -> None:
    """Offer each row's label to the asked rows in its masks."""
    for m in range(len(edges.rows)):
        word = edges.words[m]
        rows = edges.masks[m] & asked[word]
        while rows:
            j, rows = 64 * word + lowest_bit(rows), rows & (rows - 1)
            found[j] = lesser_label(found[j], labels[edges.rows[m]])


@kernel
def _label_starts(edges: Edges, labels: Indices, asked: Indices, found: Indices) -> None:
    """Offer each asked row the labels of the rows in its masks."""
    for m in range(len(edges.rows)):
        i = edges.rows[m]
        if _has(asked, i):
            found[i] = least_label_of(labels, 64 * edges.words[m], edges.masks[m], found[i])
